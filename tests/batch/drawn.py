"""Regions and films for runs."""

from functools import cache

import numpy as np
import tifffile

import chromacell as cc
from chromacell.synthetic.film import draw_film


def rectangle(top, left, bottom, right, name=""):
    corners = [(top, left), (top, right), (bottom, right), (bottom, left)]
    return cc.Shape("rectangle", np.pad(np.array(corners, float), ((0, 0), (2, 0))), name)


@cache
def film():
    """Give clear nuclei as TYX, and a model. One is missing in frame 3, and all in frame 8."""
    labels = draw_film(14, (96, 112), seed=2, cover=0.1, division_rate=0.05).labels
    labels[3][labels[3] == labels[3, 24:72, 24:88].max()] = 0
    labels[8] = 0
    pixels = (
        100 + 900 * (labels > 0) + np.random.default_rng(0).integers(0, 40, labels.shape)
    ).astype(np.uint16)
    model = cc.train([pixels[0]], [1 + (labels[0] > 0)], ["background", "nucleus"], method="lvq1")
    return pixels, cc.CellSetup(nucleus=(2,)).into_model(model)


def write_film(path, pixels=None, axes="TYX"):
    sizes = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5, "TimeIncrement": 60}
    pixels = film()[0] if pixels is None else pixels
    tifffile.imwrite(path, pixels, photometric="minisblack", metadata={"axes": axes, **sizes})
    return path
