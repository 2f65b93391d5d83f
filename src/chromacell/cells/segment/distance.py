"""Distances inside regions.

The kernels work on flat, padded arrays and visit only the listed foreground pixels, so they serve
pictures and stacks alike, and background costs nothing.
"""

from functools import cache
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chromacell.kernels import kernel

_MAX_SWEEPS = 40


class PaddedGrid:
    """Flat indices into a volume with a rim. A single plane gets no rim in depth."""

    def __init__(self, shape: tuple[int, ...], steps: NDArray[np.float64]) -> None:
        self.ndim = 3 if shape[0] > 1 else 2
        self.shape = (shape[0] + 2 * (self.ndim == 3), shape[1] + 2, shape[2] + 2)
        self._inner: Any = (..., *[slice(1, -1)] * self.ndim)
        self.strides = np.array([self.shape[1] * self.shape[2], self.shape[2], 1][-self.ndim :])
        self.steps = steps[-self.ndim :].copy()
        moves = _moves(self.ndim)
        self.offsets = moves @ self.strides
        self.lengths = np.linalg.norm(moves * self.steps, axis=1)

    def pad(self, volume: NDArray[Any], dtype: type) -> NDArray[Any]:
        padded: NDArray[Any] = np.zeros(self.shape, dtype)
        padded[self._inner] = volume
        return padded.ravel()

    def unpad(self, flat: NDArray[Any]) -> NDArray[Any]:
        return flat.reshape(self.shape)[self._inner]


@cache
def _moves(ndim: int) -> NDArray[np.int64]:
    return np.array([move for move in product((-1, 0, 1), repeat=ndim) if any(move)])


def edge_distance(regions: NDArray[Any], steps: NDArray[np.float64]) -> NDArray[np.float32]:
    """Give each pixel's distance to the edge of its region, which ends at the array's border."""
    grid = PaddedGrid(regions.shape, steps)
    flat = grid.pad(regions, np.int32)
    return grid.unpad(_distances(flat, np.flatnonzero(flat), grid.strides, grid.steps))


@kernel
def _distances(
    regions: NDArray[np.int32],
    pixels: NDArray[np.int64],
    strides: NDArray[np.int64],
    steps: NDArray[np.float64],
) -> NDArray[np.float32]:
    """Give the exact distance to each region's edge, by Felzenszwalb and Huttenlocher's method."""
    squared = np.zeros(len(regions), np.float32)
    longest = strides[-2]
    for axis in range(len(strides) - 1):
        longest = max(longest, (strides[axis - 1] if axis else len(regions)) // strides[axis])
    heights, bounds = np.empty(longest + 1), np.empty(longest + 1)
    apexes = np.empty(longest + 1, np.int64)
    for axis in range(len(strides) - 1, -1, -1):
        stride, unit = strides[axis], steps[axis] ** 2
        for first in pixels:
            if regions[first - stride] == regions[first]:
                continue
            n = 1
            while regions[first + n * stride] == regions[first]:
                n += 1
            if stride == 1:
                for i in range(n):
                    squared[first + i] = unit * min(i + 1, n - i) ** 2
                continue
            for i in range(n):
                heights[i + 1] = squared[first + i * stride] / unit
            heights[0] = heights[n + 1] = 0
            top, apexes[0], bounds[0] = 0, 0, -np.inf
            for i in range(1, n + 2):
                while True:
                    j = apexes[top]
                    crossing = (heights[i] - heights[j] + i * i - j * j) / (2 * (i - j))
                    if crossing > bounds[top]:
                        break
                    top -= 1
                top += 1
                apexes[top], bounds[top] = i, crossing
            for i in range(n, 0, -1):
                while bounds[top] > i:
                    top -= 1
                j = apexes[top]
                squared[first + (i - 1) * stride] = unit * (heights[j] + (i - j) ** 2)
    for pixel in pixels:
        squared[pixel] = np.sqrt(squared[pixel])
    return squared


def spread(
    seeds: NDArray[np.int32], regions: NDArray[Any], steps: NDArray[np.float64]
) -> NDArray[np.int32]:
    """Give each pixel of a region the seed that is nearest by a path inside that region."""
    grid = PaddedGrid(regions.shape, steps)
    labels, flat = grid.pad(seeds, np.int32), grid.pad(regions, np.int32)
    _sweep(labels, flat, np.flatnonzero((flat != 0) & (labels == 0)), grid.offsets, grid.lengths)
    return grid.unpad(labels)


@kernel
def _sweep(
    labels: NDArray[np.int32],
    regions: NDArray[np.int32],
    pixels: NDArray[np.int64],
    offsets: NDArray[np.int64],
    lengths: NDArray[np.float64],
) -> None:
    """Pass labels on, forwards and backwards by turns, until no path gets shorter."""
    way = np.zeros(len(labels), np.float32)
    for turn in range(_MAX_SWEEPS):
        changed, direction = False, 1 - 2 * (turn % 2)
        for pixel in pixels[::direction]:
            for k in range(len(offsets) // 2):
                other = pixel + direction * offsets[k]
                if labels[other] and regions[other] == regions[pixel]:
                    length = way[other] + lengths[k]
                    if labels[pixel] == 0 or length < way[pixel] - 1e-3:
                        labels[pixel], way[pixel], changed = labels[other], length, True
        if turn and not changed:
            break
