"""Small pictures of stained nuclei, and a model for them, for tests of runs over files."""

from functools import cache

import cv2
import imageio.v3 as iio
import numpy as np

import chromacell as cc

NAMES = ["background", "positive", "negative"]
COLORS = np.array([(0, 0, 0), (232, 226, 228), (130, 80, 40), (60, 70, 160)])
NUCLEI = ("positive", "negative")


def painted(seed=0, shape=(96, 128), spacing=30):
    """Give a picture and its classes: a jittered grid of brown and blue discs."""
    rng = np.random.default_rng(seed)
    truth = np.ones(shape, np.uint8)
    for y in range(14, shape[0], spacing):
        for x in range(4, shape[1], spacing):
            centre = (x + int(rng.integers(-4, 5)), y + int(rng.integers(-4, 5)))
            cv2.circle(truth, centre, int(rng.integers(6, 10)), int(rng.integers(2, 4)), -1)
    noise = rng.integers(-8, 9, (*shape, 3), np.int16)
    return (COLORS[truth] + noise).astype(np.uint8), truth


def picture(seed=0, shape=(96, 128), spacing=30):
    return painted(seed, shape, spacing)[0]


@cache
def model(method="auto", names=tuple(NAMES)):
    image, truth = painted(100)
    return cc.train([image], [truth], names, method=method, prototypes=12)


def write_pictures(folder, *names):
    for seed, name in enumerate(names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(
            iio.imwrite("<bytes>", picture(seed), extension=(folder / name).suffix.lower())
        )
    return folder


def visible_files(folder):
    """Give the content of each file in a folder, where nothing half-written may lie."""
    assert not list(folder.glob(".partial*"))
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def assert_same_results(folder, expected):
    ours, theirs = visible_files(folder), visible_files(expected)
    assert ours.keys() == theirs.keys()
    for name in ours:
        if name.endswith((".csv", ".jpg")):
            assert ours[name] == theirs[name], name
        elif name.endswith(".tif"):
            assert np.array_equal(cc.read(folder / name).data, cc.read(expected / name).data), name
