"""Fixed, evenly spread choices of pixels and patches. They depend on a shape alone."""

import math
from itertools import product

import numpy as np
from numpy.typing import NDArray

from chromacell.image import Box, Triple

_GOLDEN_RATIO = (math.sqrt(5) - 1) / 2


def spread_indices(count: int, limit: int) -> NDArray[np.intp]:
    """Choose at most `limit` of `count` places."""
    if count <= limit:
        return np.arange(count)
    # One from each equal stretch, at an offset that no stripe or row length can match.
    steps = np.arange(limit)
    return ((steps + steps * _GOLDEN_RATIO % 1) * (count / limit)).astype(np.intp)


def spread_depths(depth: int, count: int) -> NDArray[np.intp]:
    """Choose `count` planes, of which any few in a row are spread through the stack."""
    return (np.arange(count) * _GOLDEN_RATIO % 1 * depth).astype(np.intp)


def spread_boxes(volume: Box, shape: Triple, a_side: int) -> list[Box]:
    """Lay a square grid of patches, of at most the (z, y, x) `shape`, over a box."""
    size = np.minimum(shape, volume.shape)
    shares = (np.arange(a_side) + 0.5) / a_side
    boxes = []
    for index, (down, across) in enumerate(product(shares, shares)):
        center = np.multiply((index * _GOLDEN_RATIO % 1, down, across), volume.shape)
        start = np.clip(center.astype(int) - size // 2, 0, volume.shape - size) + volume.start
        boxes.append(Box(volume.t, tuple(start.tolist()), tuple((start + size).tolist())))
    return boxes
