"""What a model knows about cells, from the patches of its images that it keeps."""

import threading
from itertools import groupby
from typing import Any
from weakref import WeakKeyDictionary

import cv2
import numpy as np

from chromacell.cells.completion import without_spots
from chromacell.cells.segment.network.unet import checked_weights
from chromacell.cells.segment.population import NO_MARKS, Marks, Population, Window
from chromacell.cells.segment.sizing.census import take_census
from chromacell.cells.setup import CellSetup
from chromacell.image import Image
from chromacell.model.data import ModelData
from chromacell.model.patches import Patch
from chromacell.model.predictor import Predictor
from chromacell.model.rescaling import zoom_factor
from chromacell.model.samples import Samples

# By recipe, which a copy of a model with another set-up shares.
_KNOWN: WeakKeyDictionary[Any, dict[Any, tuple[Population, ...]]] = WeakKeyDictionary()
_LOCK = threading.RLock()


def learned_populations(model: ModelData, setup: CellSetup) -> tuple[Population, ...]:
    """Give the populations of a set-up's classes, or none unless the patches show them all.

    They are worked out once. The sizes are in the model's own pixels.
    """
    key = *setup.roles.values(), model.samples, model.adaptation
    with _LOCK:
        known = _KNOWN.setdefault(model.recipe, {})
        if key not in known:
            known[key] = _learn(model, setup)
        return known[key]


def _learn(model: ModelData, setup: CellSetup) -> tuple[Population, ...]:
    images, taught = drawn_windows(model, setup), []
    if (adaptation := model.adaptation) and adaptation.weights:
        weights = checked_weights(adaptation.weights)
        taught = [Population(*each, weights=weights) for each in adaptation.taught]
        images = images or [
            [patch_window(model, patch, setup) for patch in patches]
            for _, patches in groupby(adaptation.patches, lambda patch: patch.name)
        ]
    found = take_census(setup, images, taught) if images else []
    return tuple(found) if all(each.rough_radius for each in found) else ()


def drawn_windows(model: ModelData, setup: CellSetup) -> list[list[Window]]:
    """Give the patches of each image that was drawn on."""
    return [
        [patch_window(model, patch, setup, samples) for patch in samples.patches]
        for samples in model.samples
        if samples.patches
    ]


def patch_window(
    model: ModelData, patch: Patch, setup: CellSetup, samples: Samples | None = None
) -> Window:
    """Classify a patch at the model's pixel size, and mark on it what was drawn there."""
    zoom, pixels, marks = zoom_factor(patch.pixel_size, model.pixel_size), patch.pixels, NO_MARKS
    if samples is not None:
        t, *start = patch.corner
        marks = Marks.drawn(samples, t).within(start, np.add(start, (1, *pixels.shape[:2])))
    if zoom != 1:
        size = np.ceil(np.multiply(pixels.shape[1::-1], zoom)).astype(int).tolist()
        planes = pixels.astype(np.float32).transpose(2, 0, 1)
        pixels = np.dstack([cv2.resize(c, size, interpolation=cv2.INTER_AREA) for c in planes])
        marks = marks._replace(places=(marks.places * zoom).astype(int))
    image = Image(pixels, "YXC")
    classes = Predictor(model, image, warn=None).compute(image.volume(), "classes")["classes"]
    return Window((0, 0, 0), without_spots(classes, setup, np.ones(3)), pixels[None], marks)
