"""Getting the default classifier ready before it is needed."""

import numpy as np


def warm_up() -> None:
    """Import, and compile or load, all that training and predicting with a default model run.

    It serves every dtype and number of channels, and may be called on any thread.
    """
    from chromacell.learning.train import train

    halves = np.repeat(np.array([1, 2], np.uint8), 16 * 32).reshape(32, 32)
    pixels = halves * 50 + np.random.default_rng(0).normal(size=halves.shape)
    train([pixels], [halves]).predict(pixels)
