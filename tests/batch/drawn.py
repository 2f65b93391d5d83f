"""Regions and films for runs."""

import numpy as np

import chromacell as cc


def rectangle(top, left, bottom, right, name=""):
    corners = [(top, left), (top, right), (bottom, right), (bottom, left)]
    return cc.Shape("rectangle", np.pad(np.array(corners, float), ((0, 0), (2, 0))), name)
