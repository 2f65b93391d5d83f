"""Telling colours that are unlike every sample of a context model."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from chromacell.classifiers.context.pyramid import Floats, kernel, larger, smaller
from chromacell.classifiers.context.recipe import ContextRecipe

_DENSEST = 1.3  # a sampled colour stays familiar from no stain up to this strength
_BATCH = 256


class Familiarity:
    """The colours within `reach` of a ray from the background through a colour of the palette."""

    def __init__(self, recipe: ContextRecipe, reach: float) -> None:
        self._metric = np.ascontiguousarray(recipe.color_metric, np.float32)
        self._limit = np.float32(min(reach, 1e18) ** 2)
        ends = np.einsum("pc,cd->pd", recipe.palette * _DENSEST, self._metric)
        # Long rays cover the most pixels, so a batch is often done after the first few.
        longest_first = np.argsort(-np.square(ends).sum(axis=1), kind="stable")
        self._ends = np.ascontiguousarray(ends[longest_first], np.float32)

    def excludes(self, toned: Floats) -> NDArray[np.bool_]:
        """Flag the unfamiliar among (channel, pixel) densities."""
        return _beyond_rays(toned, self._metric, self._ends, self._limit)


@kernel
def _beyond_rays(toned: Floats, metric: Floats, ends: Floats, limit: Any) -> NDArray[np.bool_]:
    channels, count = toned.shape
    beyond = np.empty(count, np.bool_)
    points, work = np.empty((channels, _BATCH), np.float32), np.empty((2, _BATCH), np.float32)
    length, along = work[0], work[1]
    for start in range(0, count, _BATCH):
        flags = beyond[start : start + _BATCH]
        size = len(flags)
        flags[:], points[:], length[:] = True, 0, 0
        for axis in range(channels):
            point = points[axis]
            for channel in range(channels):
                density, factor = toned[channel][start:], metric[channel, axis]
                for i in range(size):
                    point[i] += factor * density[i]
            for i in range(size):
                length[i] += point[i] * point[i]
        for end in ends:
            along[:], squared = 0, np.float32(1e-12)
            for axis in range(channels):
                point, factor = points[axis], end[axis]
                squared += factor * factor
                for i in range(size):
                    along[i] += factor * point[i]
            inverse, remaining = np.float32(1) / squared, False
            for i in range(size):
                t = smaller(larger(along[i] * inverse, np.float32(0)), np.float32(1))
                flags[i] &= length[i] + t * (t * squared - along[i] - along[i]) > limit
                remaining |= flags[i]
            if not remaining:
                break
    return beyond
