"""The watershed of a distance map, as a graph of basins that can be merged.

The kernels work on flat, padded arrays and visit only the listed foreground pixels, so they serve
pictures and stacks alike and background costs nothing.
"""

from functools import cache
from itertools import product
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

_FAR = 1e12


class Basins:
    """Cuts regions into the basins of the distance to their edge.

    Parameters
    ----------
    regions
        Shape (z, y, x): a mask, or labels that are each cut on their own.
    steps
        The (z, y, x) size of a voxel.

    Attributes
    ----------
    radii, sizes, regions
        Per basin: the greatest distance to the edge, the voxel count, and its region's label.
    pairs, saddles
        The basins that touch, and the greatest distance where they do, widest first.
    """

    def __init__(self, regions: NDArray[Any], steps: NDArray[np.float64]) -> None:
        self._grid = grid = PaddedGrid(regions.shape, steps)
        flat = grid.pad(regions, np.int32)
        self._pixels = pixels = np.flatnonzero(flat != 0)
        distance = _distances(flat, pixels, grid.strides, grid.steps)
        self._basin, tops = _ascend(flat, pixels, distance, grid.offsets, grid.lengths)
        self.radii = distance[tops]
        self.regions = flat[tops]
        self.sizes = np.bincount(self._basin[pixels], minlength=len(tops))
        pairs, saddles = _contacts(flat, pixels, distance, self._basin, grid.offsets)
        order = np.argsort(-saddles, kind="stable")
        self.pairs, self.saddles = pairs[order], saddles[order]

    def merged(self, waist: float, min_radius: float = 0.0, slack: float = 0.5) -> NDArray[Any]:
        """Join basins, and give for each the index of the widest one in its group.

        Two groups stay apart if the neck between them is narrower than `waist` times the
        smaller one's radius, less `slack` pixels, and that radius is at least `min_radius`.
        """
        return _merge(self.radii, self.pairs, self.saddles, waist, min_radius, slack)

    def paint(self, values: NDArray[Any]) -> NDArray[np.int32]:
        """Give the (z, y, x) image in which each basin has its value."""
        flat = np.zeros(len(self._basin), np.int32)
        flat[self._pixels] = values[self._basin[self._pixels]]
        return self._grid.unpad(flat)


class PaddedGrid:
    """Flat indices into a volume with a rim of zeros. A single plane gets no rim in depth."""

    def __init__(self, shape: tuple[int, ...], steps: NDArray[np.float64]) -> None:
        self.ndim = 3 if shape[0] > 1 else 2
        self.shape = (shape[0] + 2 * (self.ndim == 3), shape[1] + 2, shape[2] + 2)
        self._inner = (..., *[slice(1, -1)] * self.ndim)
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


@njit(nogil=True, cache=True)
def _distances(
    regions: NDArray[np.int32],
    pixels: NDArray[np.int64],
    strides: NDArray[np.int64],
    steps: NDArray[np.float64],
) -> NDArray[np.float32]:
    """Felzenszwalb and Huttenlocher's exact transform, along each run of one label."""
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
            # A stack often cuts through every cell, so its first and last planes are no edge.
            is_depth = len(strides) == 3 and axis == 0
            heights[0] = _FAR if is_depth and first < 2 * stride else 0
            heights[n + 1] = _FAR if is_depth and first + (n + 1) * stride >= len(regions) else 0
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


@njit(nogil=True, cache=True)
def _ascend(
    regions: NDArray[np.int32],
    pixels: NDArray[np.int64],
    height: NDArray[np.float32],
    offsets: NDArray[np.int64],
    lengths: NDArray[np.float64],
) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
    """Follow the steepest way up from each pixel. Give each pixel's basin, and their tops."""
    uphill = np.zeros(len(regions), np.int32)
    basin = np.zeros(len(regions), np.int32)
    tops = np.empty(len(pixels), np.int64)
    count = 0
    for pixel in pixels:
        best, steepest = pixel, -1e-9
        for k in range(len(offsets)):
            other = pixel + offsets[k]
            slope = (height[other] - height[pixel]) / lengths[k]
            # Level ground is crossed in one direction only, so that no path is a loop.
            if slope > steepest and regions[other] == regions[pixel] and (slope or other < pixel):
                best, steepest = other, slope
        uphill[pixel] = best
        basin[pixel] = -1
        if best == pixel:
            basin[pixel], tops[count] = count, pixel
            count += 1
    for pixel in pixels:
        end = pixel
        while basin[end] < 0:
            end = uphill[end]
        while basin[pixel] < 0:
            basin[pixel] = basin[end]
            pixel = uphill[pixel]
    return basin, tops[:count]


@njit(nogil=True, cache=True)
def _contacts(
    regions: NDArray[np.int32],
    pixels: NDArray[np.int64],
    height: NDArray[np.float32],
    basin: NDArray[np.int32],
    offsets: NDArray[np.int64],
) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
    """List the basins that touch. A pair may come up again, but only with a higher saddle."""
    half = len(offsets) // 2
    pairs = np.empty((len(pixels) * half, 2), np.int32)
    saddles = np.empty(len(pixels) * half, np.float32)
    latest = np.zeros(len(pixels), np.int64)
    count = 0
    for pixel in pixels:
        for k in range(half):
            other = pixel + offsets[k]
            if basin[other] == basin[pixel] or regions[other] != regions[pixel]:
                continue
            a, b = min(basin[pixel], basin[other]), max(basin[pixel], basin[other])
            saddle, seen = min(height[pixel], height[other]), latest[b] - 1
            if seen >= 0 and pairs[seen, 0] == a:
                saddles[seen] = max(saddles[seen], saddle)
            else:
                pairs[count, 0], pairs[count, 1], saddles[count] = a, b, saddle
                count += 1
                latest[b] = count
    return pairs[:count], saddles[:count]


@njit(nogil=True, cache=True)
def _merge(
    radii: NDArray[np.float32],
    pairs: NDArray[np.int32],
    saddles: NDArray[np.float32],
    waist: float,
    min_radius: float,
    slack: float,
) -> NDArray[np.int64]:
    parent = np.arange(len(radii))
    for edge in range(len(saddles)):
        a, b = find_root(parent, pairs[edge, 0]), find_root(parent, pairs[edge, 1])
        if radii[a] < radii[b]:
            a, b = b, a
        if radii[b] < min_radius or saddles[edge] >= waist * radii[b] - slack:
            parent[b] = a
    for index in range(len(parent)):
        parent[index] = find_root(parent, index)
    return parent


@njit("int64(int64[::1], int64)", nogil=True, cache=True)
def find_root(parent: NDArray[np.int64], index: int) -> int:
    """Find a set's representative in a union-find forest, shortening the path."""
    while parent[index] != index:
        parent[index] = parent[parent[index]]
        index = parent[index]
    return index
