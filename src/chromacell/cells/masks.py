"""Quick operations on (z, y, x) masks and labels."""

from collections.abc import Sequence
from typing import TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

Mask: TypeAlias = NDArray[np.bool_]
Labels: TypeAlias = NDArray[np.int32]


def among(classes: NDArray[np.uint8], values: Sequence[int]) -> NDArray[np.bool_]:
    """Mark the pixels that have one of a few classes. It is much faster than ``np.isin``."""
    mask = classes == values[0] if values else np.zeros(classes.shape, bool)
    for value in values[1:]:
        mask |= classes == value
    return mask


def commonest(
    labels: NDArray[np.int32], classes: NDArray[np.uint8], values: Sequence[int], count: int
) -> NDArray[np.uint8]:
    """Give, for labels 0 to `count`, which of the class `values` most of its pixels have."""
    if len(values) == 1:
        return np.full(count + 1, values[0], np.uint8)
    votes = [np.bincount(labels[classes == value], minlength=count + 1) for value in values]
    return np.array(values, np.uint8)[np.argmax(votes, axis=0)]


def background_class(classes: NDArray[np.uint8], cell_values: Sequence[int]) -> int:
    """Give the commonest class that is no part of a cell, or else 0."""
    counts = np.bincount(classes[..., ::7, ::7].ravel(), minlength=256)
    counts[list(cell_values)] = 0
    if not counts.any():
        counts = np.bincount(classes[~among(classes, cell_values)], minlength=1)
    return int(counts.argmax())


def kept(labels: Labels, keep: Mask) -> Labels:
    """Keep the labels chosen among 1 to n, and count them from 1 without gaps."""
    numbers = np.zeros(len(keep) + 1, np.int32)
    numbers[1:][keep] = np.arange(keep.sum()) + 1
    return numbers.take(labels)


def around(mask: Mask, margin: int) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """Give the start and stop of the box of all planes that holds a mask, with a margin."""
    left, top, width, height = cv2.boundingRect(np.asarray(mask.any(axis=0)).view(np.uint8))
    stop = np.minimum((top + height + margin, left + width + margin), mask.shape[1:]).tolist()
    return (0, max(top - margin, 0), max(left - margin, 0)), (len(mask), *stop)


def components(mask: Mask) -> NDArray[np.integer]:
    """Number the parts of a mask that touch, even at a corner."""
    if len(mask) == 1:
        return np.asarray(cv2.connectedComponents(mask[0].view(np.uint8))[1], np.int32)[None]
    from scipy import ndimage

    return ndimage.label(mask, np.ones((3, 3, 3)))[0]


def enclosed(mask: Mask) -> Mask:
    """Mark what a mask holds or surrounds on each plane."""
    planes = np.pad(mask.view(np.uint8), [(0, 0), (1, 1), (1, 1)])
    for plane in planes:
        cv2.floodFill(plane, None, (0, 0), 2)
    return planes[:, 1:-1, 1:-1] != 2


def opened(mask: Mask, width: float) -> Mask:
    """Keep what is at least so wide, on each plane."""
    square = np.ones((2 * int(width / 2) + 1,) * 2, np.uint8)
    return np.stack([cv2.morphologyEx(z.view(np.uint8), cv2.MORPH_OPEN, square) for z in mask]) > 0
