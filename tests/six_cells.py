"""Small pictures of cells whose places are known, and a model for them."""

from functools import cache

import imageio.v3 as iio
import numpy as np

import chromacell as cc

COLORS = np.array([(230, 225, 220), (160, 170, 220), (90, 40, 130)])
NAMES = ["background", "cytoplasm", "nucleus"]
BOXES = np.array([[(52, 10), (60, 150)], [(14, 26), (18, 34)], [(80, 75), (90, 85)]])  # per class
CENTRES = [(30, 30), (30, 80), (30, 130), (85, 30), (85, 80), (85, 130)]


def true_classes(count=6):
    """Six round cells. Those of the lower line have the larger nuclei."""
    y, x = np.indices((120, 160))
    classes = np.ones(y.shape, np.uint8)
    for cy, cx in CENTRES[:count]:
        distance = np.hypot(y - cy, x - cx)
        classes += (distance <= 18).astype(np.uint8) + (distance <= (13 if cy > 60 else 9))
    return classes


def picture(count=6):
    pixels = COLORS[true_classes(count) - 1]
    return (pixels + np.random.default_rng(count).normal(0, 3, pixels.shape)).astype(np.uint8)


@cache
def model(names=tuple(NAMES), seed=0):
    settings = {"method": "lvq1", "features": "color", "prototypes": 12, "seed": seed}
    return cc.train([picture()], [true_classes()], class_names=list(names), **settings)


def shapes():
    """A rectangle inside each class."""
    corners = [
        np.array([[0, 0, y, x] for y, x in (a, (a[0], b[1]), b, (b[0], a[1]))]) for a, b in BOXES
    ]
    return [
        cc.Shape("rectangle", each.astype(float), name)
        for each, name in zip(corners, NAMES, strict=True)
    ]


def outline(index):
    """One of the cells, outlined whole."""
    angles = np.linspace(0, 2 * np.pi, 16, endpoint=False)
    ring = CENTRES[index] + 18.5 * np.c_[np.sin(angles), np.cos(angles)]
    return cc.Shape("polygon", np.pad(ring, ((0, 0), (2, 0))), "cell")


def folder_of(place, counts):
    """Write a picture with each number of cells, under its name."""
    place.mkdir(parents=True)
    for name, count in counts.items():
        iio.imwrite(place / name, picture(count))
    return place


def film(frames=6):
    """Three discs that move to the right, the lowest of which fades."""
    t, y, x = np.indices((frames, 90, 120))
    discs = [np.hypot(y - row, x - 20 - 4 * t) <= 9 for row in (18, 45, 72)]
    pixels = 100 + 2000 * (discs[0] | discs[1]) + (2000 - 60 * t) * discs[2]
    return (pixels + np.random.default_rng(0).normal(0, 20, t.shape)).astype(np.uint16)
