"""Small pictures of cells whose places are known, and a model for them."""

from functools import cache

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


def answer(monkeypatch, widget, *, path=None, yes=False):
    """Stand in for the user at the widget's dialogs. Gives the list of questions asked."""
    asked = []
    monkeypatch.setattr(type(widget), "ask_path", lambda *_, **__: path)
    monkeypatch.setattr(type(widget), "confirm", lambda _, question: asked.append(question) or yes)
    return asked
