"""Train the network that outlines stained nuclei, and write it into the package."""

import argparse
import multiprocessing

import numpy as np
import torch
from tqdm import tqdm

from chromacell.cells.segment.network import WEIGHTS
from tests.training.examples import example
from tests.training.network import UNet, export, learn


def main(sections=3600, steps=32_000):
    with multiprocessing.get_context("spawn").Pool() as pool:
        drawn = tqdm(pool.imap(example, range(sections), 8), "Drawing", sections)
        examples = list(filter(None, drawn))
    # A second thread gains little on so small a network, and would change the rounding.
    torch.set_num_threads(1)
    torch.manual_seed(0)
    network = UNet()
    losses = list(tqdm(learn(network, examples, steps), "Learning", steps))
    print("Losses of inside, depth, seam and way:", np.mean(losses[-1000:], axis=0))
    export(network, WEIGHTS)
    return network


if __name__ == "__main__":
    argparse.ArgumentParser("python -m tests.training", description=__doc__).parse_args()
    main()
