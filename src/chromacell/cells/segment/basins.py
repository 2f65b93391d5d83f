"""The watershed of a distance map, as a graph of basins that can be merged."""

from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from chromacell.cells.segment.distance import UNKNOWN, PaddedGrid, distances


class MergeRule(NamedTuple):
    """When two touching groups of basins are one object.

    Parameters
    ----------
    waist
        They are, if their neck is wider than this share of the narrower one's radius.
    slack
        Pixels added to the neck, since the grid roughens every outline.
    ellipse
        The weight of how much more like an ellipse they are together than apart.
    small, large
        The weights of how small the lesser one is, and how large both are together.
    size
        The voxel count that `small` and `large` compare with.
    """

    waist: float
    slack: float = 0.5
    ellipse: float = 0.0
    small: float = 0.0
    large: float = 0.0
    size: float = 1.0


class Basins:
    """Cuts regions into the basins of the distance to their edge.

    Parameters
    ----------
    regions
        Shape (z, y, x): a mask, or labels that are each cut on their own.
    steps
        The (z, y, x) size of a voxel.
    relief
        Shape (z, y, x): is added to the distance, so that cuts prefer its valleys.
    whole
        Whether the regions end at the array's border. Otherwise they may go on beyond it.

    Attributes
    ----------
    radii, sizes, regions
        Per basin: the greatest distance to the edge, the voxel count, and its region's label.
    moments
        Shape (basin, 4, 4): the sums of the products of 1, z, y and x.
    pairs, saddles
        The basins that touch, and the greatest distance where they do, widest first.
    """

    def __init__(
        self,
        regions: NDArray[Any],
        steps: NDArray[np.float64],
        relief: NDArray[np.float32] | None = None,
        whole: bool = False,
    ) -> None:
        self._grid = grid = PaddedGrid(regions.shape, steps)
        flat = grid.pad(regions, np.int32, 0 if whole else UNKNOWN)
        self._pixels = pixels = np.flatnonzero(flat > 0)
        height = distances(flat, pixels, grid.strides, grid.steps)
        if relief is not None:
            height += grid.pad(relief, np.float32)
        self._basin, tops = _ascend(flat, pixels, height, grid.offsets, 1 / grid.lengths)
        self.radii, self.regions = height[tops], flat[tops]
        self.moments = _moments(pixels, self._basin, len(tops), grid.shape[1], grid.shape[2])
        self.sizes = self.moments[:, 0, 0]
        pairs, saddles = _contacts(flat, pixels, height, self._basin, grid.offsets)
        order = np.argsort(-saddles, kind="stable")
        self.pairs, self.saddles = pairs[order], saddles[order]

    def merged(self, rule: MergeRule) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
        """Join basins. Give each one's leader, the widest in its group, and leaders' moments."""
        moments = self.moments.copy()
        return _merge(self.radii, moments, self.pairs, self.saddles, np.array(rule, float)), moments

    def paint(self, values: NDArray[Any]) -> NDArray[np.int32]:
        """Give the (z, y, x) image in which each basin has its value."""
        flat = np.zeros(len(self._basin), np.int32)
        flat[self._pixels] = values[self._basin[self._pixels]]
        return self._grid.unpad(flat)


@njit(nogil=True, cache=True)
def _ascend(
    regions: NDArray[np.int32],
    pixels: NDArray[np.int64],
    height: NDArray[np.float32],
    offsets: NDArray[np.int64],
    per_length: NDArray[np.float64],
) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
    """Follow the steepest way up from each pixel. Give each pixel's basin, and their tops."""
    uphill = np.zeros(len(regions), np.int32)
    basin = np.zeros(len(regions), np.int32)
    tops = np.empty(len(pixels), np.int64)
    count = 0
    for pixel in pixels:
        best, steepest, here = pixel, -1e-9, height[pixel]
        for k in range(len(offsets)):
            other = pixel + offsets[k]
            slope = (height[np.uint64(other)] - here) * per_length[k]
            # Level ground is crossed in one direction only, so that no path is a loop.
            better = (slope > steepest) & ((slope != 0) | (other < pixel))
            better &= regions[np.uint64(other)] == regions[pixel]
            best, steepest = other if better else best, slope if better else steepest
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
) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    """List the basins that touch. A pair may come up again, but only with a higher saddle."""
    half = len(offsets) // 2
    pairs = np.empty((len(pixels) * half, 2), np.int64)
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
def _moments(
    pixels: NDArray[np.int64], basin: NDArray[np.int32], count: int, height: int, width: int
) -> NDArray[np.float64]:
    moments = np.zeros((count, 4, 4))
    i = 0
    while i < len(pixels):
        first, n = pixels[i], 1
        while i + n < len(pixels) and pixels[i + n] == first + n:
            if basin[first + n] != basin[first]:
                break
            n += 1
        row = first // width
        centre = (1.0, float(row // height), float(row % height), first % width + (n - 1) / 2)
        for a in range(4):
            for b in range(4):
                moments[basin[first], a, b] += n * centre[a] * centre[b]
        moments[basin[first], 3, 3] += n * (n * n - 1) / 12
        i += n
    return moments


@njit(nogil=True, cache=True)
def _merge(
    radii: NDArray[np.float32],
    moments: NDArray[np.float64],
    pairs: NDArray[np.int64],
    saddles: NDArray[np.float32],
    rule: NDArray[np.float64],
) -> NDArray[np.int64]:
    waist, slack, ellipse, small, large, size = rule
    parent = np.arange(len(radii))
    both = np.empty((4, 4))
    # The second round asks again about pairs that have grown since.
    for turn in range(2 * len(saddles)):
        edge = turn % len(saddles)
        a, b = _root(parent, pairs[edge, 0]), _root(parent, pairs[edge, 1])
        if a == b:
            continue
        if radii[a] < radii[b]:
            a, b = b, a
        for i in range(16):
            both[i // 4, i % 4] = moments[a, i // 4, i % 4] + moments[b, i // 4, i % 4]
        first, second = moments[a, 0, 0], moments[b, 0, 0]
        score = (saddles[edge] + slack) / radii[b] - waist
        if ellipse:
            apart = _likeness(moments[a]) * first + _likeness(moments[b]) * second
            score += ellipse * (_likeness(both) - apart / (first + second))
        bar = small * np.log(min(first, second) / size) + large * np.log((first + second) / size)
        # Size alone never cuts an object that has no waist at all.
        has_waist = saddles[edge] + slack < radii[b]
        if score >= (bar if has_waist else min(bar, 0.0)):
            parent[b] = a
            for i in range(16):
                moments[a, i // 4, i % 4] = both[i // 4, i % 4]
    for index in range(len(parent)):
        parent[index] = _root(parent, index)
    return parent


@njit(nogil=True, cache=True)
def likeness(moments: NDArray[np.float64]) -> NDArray[np.float64]:
    """Rate how much like an ellipse or ellipsoid each object is, from its moments."""
    rates = np.empty(len(moments))
    for index in range(len(moments)):
        rates[index] = _likeness(moments[index])
    return rates


@njit(nogil=True, cache=True)
def _likeness(m: NDArray[np.float64]) -> float:
    """Compare a size with that of the ellipse or ellipsoid of equal moments: 1 at best."""
    n = m[0, 0]
    z, y, x = m[0, 1] / n, m[0, 2] / n, m[0, 3] / n
    zz, yy, xx = m[1, 1] / n - z * z, m[2, 2] / n - y * y + 1 / 12, m[3, 3] / n - x * x + 1 / 12
    zy, zx, yx = m[1, 2] / n - z * y, m[1, 3] / n - z * x, m[2, 3] / n - y * x
    flat = yy * xx - yx * yx
    if zz < 1e-9:
        return n / (4 * np.pi * np.sqrt(flat))
    spread = (zz + 1 / 12) * flat - zy * (zy * xx - yx * zx) + zx * (zy * yx - yy * zx)
    return (n / (4 / 3 * np.pi * np.sqrt(125 * spread))) ** (2 / 3)


@njit(nogil=True, cache=True)
def _root(parent: NDArray[np.int64], index: int) -> int:
    while parent[index] != index:
        parent[index] = parent[parent[index]]
        index = parent[index]
    return index
