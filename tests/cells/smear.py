"""A small smear whose cells are known exactly: four white cells of two types, and three red."""

import numpy as np

import chromacell as cc
from tests.cells.drawing import CYTOPLASM, NUCLEUS, RED_CELL, drawn, stained

NAMES = ["glass", "cytoplasm", "nucleus", "red cell"]
_WHITE = [(25, 14, 11), (65, 17, 7), (105, 13, 10), (145, 18, 8)]
CLASSES = drawn(
    (85, 170),
    *[(CYTOPLASM, (25, x), radius) for x, radius, _ in _WHITE],
    *[(NUCLEUS, (25, x), radius) for x, _, radius in _WHITE],
    *[(RED_CELL, (65, x), radius) for x, radius in [(30, 9), (80, 12), (130, 10)]],
)
# No random numbers, whose stream may change: stored files were measured on these very pixels.
IMAGE = (
    stained(CLASSES, noise=0)
    + (np.indices(CLASSES.shape).prod(axis=0) % 7).astype(np.uint8)[..., None]
)


def smear_model():
    return cc.train([IMAGE], [CLASSES], NAMES, method="lvq1", features="color", prototypes=9)
