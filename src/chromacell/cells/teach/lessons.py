"""What outlines and strokes teach. Elsewhere, the network is held to its old answers."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from chromacell.cells.masks import Labels, among
from chromacell.cells.segment.network.descent import Lesson
from chromacell.cells.segment.network.run import run_network
from chromacell.cells.segment.network.targets import target_maps
from chromacell.cells.segment.network.unet import DEPTH, INSIDE, NUCLEUS, SEAM
from chromacell.cells.segment.population import Window
from chromacell.cells.segment.search import Search
from chromacell.model.patches import NO_CELL

# Beside 1 for an outline or a stroke. Shown only cells, the network would find them everywhere.
_OLD_CELLS, _OLD_BACKGROUND = 0.02, 0.3
_WRONG, _CORRECTION = 0.35, 3
_LEAST_DEPTH = 0.25
_RIM = np.ones((3, 3), np.uint8)


@dataclass(frozen=True, eq=False)
class Example:
    """A plane with its strokes, its (y, x) outlines, and the search that it is shown to."""

    search: Search
    window: Window
    outlines: Labels


def lesson_of(example: Example, hidden: NDArray[np.bool_]) -> Lesson:
    """Give the lesson of an example, which must say nothing about the `hidden` pixels."""
    search, window = example.search, example.window
    population, zoom, inputs = search.population, search.zoom(window), search.inputs(window)[0]
    old = run_network(population.weights, inputs)
    targets = np.dstack([old[..., :SEAM], np.zeros_like(old[..., 0])])
    weight = _OLD_CELLS + _OLD_BACKGROUND * (old[..., DEPTH] < _LEAST_DEPTH / 2)

    drawn = np.zeros_like(window.classes)
    drawn[*window.marks.places.T] = window.marks.classes
    is_cell = zoom.there(among(drawn[0], population.values)) > 0.3
    is_none = (drawn[0] > 0) & ~among(drawn[0], population.values) | (example.outlines == NO_CELL)
    is_none = zoom.there(is_none) > 0.3
    targets[is_cell, INSIDE] = 1
    targets[is_cell, DEPTH] = np.maximum(targets[is_cell, DEPTH], _LEAST_DEPTH)
    if population.cytoplasm:
        targets[zoom.there(among(drawn[0], population.kinds)) > 0.3, NUCLEUS] = 1
    targets[is_none] = 0
    weight[is_cell | is_none] = 1

    outlines = np.where(hidden, 0, example.outlines.clip(0))
    cells = zoom.labels_there(outlines)
    known = target_maps(outlines, np.zeros_like(hidden), zoom)
    if population.cytoplasm:
        # An outline says that there is a nucleus, though not where, so the likeliest place serves.
        likeliest = np.full(cells.max() + 1, 1e-3, np.float32)
        np.maximum.at(likeliest, cells, targets[..., NUCLEUS])
        known[..., NUCLEUS] = (cells > 0) * targets[..., NUCLEUS] / likeliest[cells]
    # The rim may belong to a neighbour that was not outlined, but is not deep in it.
    near = cv2.dilate((cells > 0).view(np.uint8), _RIM).view(bool)
    known[..., SEAM] = np.maximum(
        known[..., SEAM], old[..., INSIDE] * ~cv2.erode((cells > 0).view(np.uint8), _RIM).view(bool)
    )
    # A correction is a few pixels at a seam or a waist, which would drown among the rest.
    is_wrong = np.abs(known[..., DEPTH] - old[..., DEPTH]) > _WRONG
    targets[near], weight[near] = known[near], 1 + _CORRECTION * is_wrong[near]
    weight[zoom.there(hidden) > 0.5] = 0
    return np.dstack([inputs, targets, weight]).astype(np.float16)
