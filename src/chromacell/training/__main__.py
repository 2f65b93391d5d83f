"""Make the cell finder's weights anew. It needs the ``training`` extra, and an hour of one core."""

import sys
from collections import deque
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import tyro
from tqdm import tqdm

from chromacell.atomic import atomic_path
from chromacell.cells.segment.network.descent import Lesson, descend, random_crop
from chromacell.cells.segment.network.layers import Floats
from chromacell.cells.segment.network.unet import N_INPUTS, WEIGHTS_FILE, random_weights
from chromacell.io.images.read import read, read_mask
from chromacell.model.channels import as_grey, is_grey_picture
from chromacell.synthetic.fields.field import Field, plain_field
from chromacell.threads import serial_blas
from chromacell.training.lessons import lessons

_CROPS, _SIDE = 8, 96
_RATE, _DECAY, _WARM_UP, _COOLING = 0.012, 0.02, 100, 0.8
_POOL, _STEPS_PER_LESSON = 3000, 8


def main(
    folders: list[Path], /, steps: int = 72_000, seed: int = 0, out: Path = Path(str(WEIGHTS_FILE))
) -> None:
    """Train the network on drawn fields, and on real ones.

    Parameters
    ----------
    folders
        Each holds ``images``, and ``instances`` of the same names with a number for each object.
    """
    import torch

    from chromacell.training.autograd import backpropagate

    # The next lesson depends on no result, so more threads would only wait for each other.
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    rng = np.random.default_rng(seed)
    weights, crops = random_weights(rng), batches(real_fields(folders), rng, min(_POOL, steps))
    done = np.arange(1, steps + 1)
    rates = _RATE * np.minimum(done / _WARM_UP, (1 - done / steps) / _COOLING).clip(max=1)
    with serial_blas():
        errors = descend(weights, lambda now: backpropagate(now, next(crops)), rates, _DECAY)
        for _ in tqdm(errors, total=steps, file=sys.stdout, mininterval=60):
            pass
    halved: Any = {name: each.astype(np.float16) for name, each in weights.items()}
    with atomic_path(out) as scratch, scratch.open("wb") as file:
        np.savez_compressed(file, **halved)


def real_fields(folders: list[Path]) -> list[Field]:
    fields = []
    for path in (path for folder in folders for path in sorted((folder / "images").iterdir())):
        image = read(path)
        image = as_grey(image) if is_grey_picture(image) else image
        labels = np.asarray(read_mask(path.parents[1] / "instances" / path.name).data, np.int32)
        fields.append(plain_field(image.block(image.volume())[0], labels))
    return fields


def batches(real: list[Field], rng: np.random.Generator, size: int) -> Iterator[Floats]:
    """Crop from a pool of lessons, in which a new one keeps taking the place of the oldest."""
    first = int(rng.integers(2**31))
    fresh = (lesson for seed in count(first) for lesson in lessons(seed, real))
    pool, odds = deque[Lesson](maxlen=size), deque[float](maxlen=size)
    for step in count():
        for lesson in islice(fresh, (step % _STEPS_PER_LESSON == 0) if step else size):
            pool.append(lesson)
            odds.append(np.sqrt(lesson[..., N_INPUTS].sum(dtype=float) + 300))
        crops = []
        for index in rng.choice(size, _CROPS, p=np.divide(odds, sum(odds))):
            middle = np.divide(pool[index].shape[:2], 2)
            shift = rng.uniform(-1, 1, 2) * np.maximum(middle - 0.4 * _SIDE, 0)
            crops.append(random_crop(pool[index], middle + shift, _SIDE, rng))
        yield np.stack(crops)


if __name__ == "__main__":
    tyro.cli(main)
