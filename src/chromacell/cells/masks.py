"""Quick operations on (z, y, x) masks and labels."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

Mask: TypeAlias = NDArray[np.bool_]
Labels: TypeAlias = NDArray[np.int32]

_CONVEX = 0.88
_TINY_HOLE = 12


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


def around(mask: Mask, margin: int) -> tuple[slice, ...]:
    """Give the slices of all planes that hold a mask's pixels, with a margin in Y and X."""
    left, top, width, height = cv2.boundingRect(np.asarray(mask.any(axis=0)).view(np.uint8))
    rows = slice(max(top - margin, 0), top + max(height, 1) + margin)
    return slice(None), rows, slice(max(left - margin, 0), left + max(width, 1) + margin)


def blurred(volume: NDArray[Any], sigma: float) -> NDArray[np.float32]:
    """Blur each plane. A wide blur is made of two box filters, so it costs no more."""
    planes = np.ascontiguousarray(volume, np.float32)
    result = np.empty_like(planes)
    for plane, out in zip(planes, result, strict=True):
        if sigma < 3:
            side = 2 * int(2.5 * sigma + 0.5) + 1
            cv2.GaussianBlur(plane, (side, side), sigma, dst=out)
        else:
            side = 2 * int(1.22 * sigma) + 1
            cv2.blur(cv2.blur(plane, (side, side)), (side, side), dst=out)
    return result


def majority(mask: Mask, side: int) -> Mask:
    """Smooth each plane of a mask by a vote in a square of odd side."""
    return np.stack([cv2.blur(plane.view(np.uint8), (side, side)) for plane in mask]).view(bool)


class Holes:
    """The gaps of at most `limit` pixels that a mask encloses on a plane.

    `filled` is the mask with them closed, ready to be split. If `wary`, a hole with sharp corners
    is taken for the gap between round objects, and stays open until `settle` knows better.
    """

    def __init__(self, mask: Mask, limit: float, wary: bool = False) -> None:
        where, owners, count = [], [], 0
        for z, plane in enumerate(mask):
            gaps = cv2.copyMakeBorder(
                (~plane).view(np.uint8), 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=1
            )
            cv2.floodFill(gaps, None, (0, 0), 0)
            gaps = gaps[1:-1, 1:-1]
            pixels = np.flatnonzero(gaps != 0)
            n, numbers = cv2.connectedComponents(gaps, connectivity=4) if len(pixels) else (1, gaps)
            numbers = numbers.flat[pixels]
            small = np.bincount(numbers, minlength=n)[numbers] <= limit
            where.append(pixels[small] + z * plane.size)
            owners.append(numbers[small] + np.int64(count))
            count += n
        self._where = np.unravel_index(np.concatenate(where), mask.shape)
        self._owners, self._count = np.concatenate(owners), count
        self.filled = mask.copy()
        rounded = self._likeness() > _CONVEX if wary else np.ones(count, bool)
        self.filled[tuple(axis[rounded[self._owners]] for axis in self._where)] = True

    def _likeness(self) -> NDArray[np.float64]:
        """Compare each hole's area with that of the ellipse of equal moments."""
        _, y, x = self._where
        sizes = np.maximum(np.bincount(self._owners, minlength=self._count), 1)
        my, mx, yy, xx, yx = (
            np.bincount(self._owners, values, self._count) / sizes
            for values in (y, x, y * y, x * x, y * x)
        )
        spread = (yy - my * my + 1 / 12) * (xx - mx * mx + 1 / 12) - (yx - my * mx) ** 2
        return np.where(sizes < _TINY_HOLE, 1, sizes / (4 * np.pi * np.sqrt(spread)))

    def settle(self, labels: Labels) -> None:
        """Fill the holes that lie in one object, and clear those between several."""
        z, y, x = self._where
        lowest = np.full(self._count, np.iinfo(np.int32).max, np.int32)
        highest = np.zeros(self._count, np.int32)
        for beside in (
            labels[z, y - 1, x],
            labels[z, y + 1, x],
            labels[z, y, x - 1],
            labels[z, y, x + 1],
        ):
            np.minimum.at(lowest, self._owners[beside > 0], beside[beside > 0])
            np.maximum.at(highest, self._owners, beside)
        labels[self._where] = (highest * (lowest == highest))[self._owners]
