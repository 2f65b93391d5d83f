"""Where another sample would teach a model most."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from chromacell.classifiers.spread import spread_boxes
from chromacell.image import Box
from chromacell.model.predictor import Predictor

_SEARCHED_WHOLE = 2**22
_PATCH, _PATCHES_A_SIDE = (1, 384, 384), 4
_STROKE_SIZE = 15  # doubt along a boundary is thinner than this, and no sample would remove it
_AVOIDED_RADIUS = 40


def most_helpful_spot(
    predictor: Predictor, box: Box, avoid: Sequence[Sequence[float]] = ()
) -> tuple[int, int, int, int]:
    """Find the middle of the most doubtful or unfamiliar area of a box, as (t, z, y, x).

    Spots near the points in `avoid`, such as earlier suggestions, come last. Of a very large box,
    spread patches are searched.
    """
    patches = [box]
    if np.prod(box.shape) > _SEARCHED_WHOLE:
        patches = spread_boxes(box, _PATCH, _PATCHES_A_SIDE)
    return max(_best_spot(predictor, patch, avoid) for patch in patches)[1]


def _best_spot(
    predictor: Predictor, box: Box, avoid: Sequence[Sequence[float]]
) -> tuple[float, tuple[int, int, int, int]]:
    maps = predictor.compute(box, "confidence", "unfamiliar")
    doubt = np.maximum(1 - maps["confidence"], maps["unfamiliar"])
    doubt = ndimage.uniform_filter(doubt, (1, _STROKE_SIZE, _STROKE_SIZE), mode="constant")
    for t, *point in np.rint(avoid).astype(int).reshape(-1, 4):
        if t == box.t:
            reach = np.array((2, _AVOIDED_RADIUS, _AVOIDED_RADIUS))
            center = np.subtract(point, box.start)
            doubt[tuple(map(slice, (center - reach).clip(0), (center + reach + 1).clip(0)))] -= 1
    spot = np.unravel_index(doubt.argmax(), doubt.shape)
    z, y, x = np.add(spot, box.start).tolist()
    return float(doubt[spot]), (box.t, z, y, x)
