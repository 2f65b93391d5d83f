"""Small drawn jobs: an image with its true cells, and a model from strokes on another one."""

from functools import cache

import numpy as np
from scipy import ndimage

import chromacell as cc
from tests.benchmarks.protocol import nuclei_draw
from tests.cells.drawing import ball


def nuclei(seed, radius=9.0, count=8):
    """Give the labels of ellipses on a jittered grid, some of which touch, and their stain."""
    rng, pitch = np.random.default_rng(seed), 3.3 * radius
    labels = np.zeros((int(count * pitch),) * 2, np.int32)
    for label, place in enumerate(np.ndindex(count, count), 1):
        centre = (np.add(place, 0.5) + rng.uniform(-0.22, 0.22, 2)) * pitch
        labels[ball(labels.shape, centre, radius * rng.uniform(0.8, 1.25, 2))] = label
    grain = ndimage.gaussian_filter(rng.normal(size=labels.shape), radius / 6)
    stain = rng.uniform(0.6, 1.3, labels.max() + 1)[labels] * (1 + 0.12 * grain / grain.std())
    return labels, ndimage.gaussian_filter(stain * (labels > 0), radius / 12)


def photographed(kind, stain, seed=0, noise=1):
    rng = np.random.default_rng(seed)
    if kind == "fluorescence":
        return rng.normal(300 + 800 * stain, 40 * noise).clip(0).astype(np.uint16)
    light = 228 * np.exp(-0.1 - stain[..., None] * [0.9, 1.2, 0.5])
    return rng.normal(light, 4 * noise).clip(0, 255).astype(np.uint8)


def field(kind, seed, **sizes):
    labels, stain = nuclei(seed, **sizes)
    return photographed(kind, stain, seed), labels


@cache
def model_for(kind, radius=9.0):
    image, labels = field(kind, 100, radius=radius)
    return cc.train([image], [nuclei_draw(labels, 0)], ["background", "nucleus"])


def cells_of(model, image, nucleus=2, **options):
    return cc.find_cells(model.predict(image), nucleus, image=image, model=model, **options)


def f1(model, image, truth):
    return cc.match_cells(cells_of(model, image).labels, truth).f1
