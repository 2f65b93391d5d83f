"""The watershed of a height map, as a graph of basins that can be merged."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from chromacell.cells.segment.distance import PaddedGrid
from chromacell.kernels import kernel


class Basins:
    """Cuts regions into the basins that lead up to each peak of a height.

    Parameters
    ----------
    regions
        Shape (z, y, x): a mask, or labels that are each cut on their own.
    steps
        The (z, y, x) size of a voxel.
    height
        Shape (z, y, x), such as the distance to each region's edge.

    Attributes
    ----------
    peaks, regions
        Per basin: its greatest height, and its region's label.
    members
        The basin of each pixel of the regions, in the order of ``np.flatnonzero``.
    """

    def __init__(
        self,
        regions: NDArray[Any],
        steps: NDArray[np.float64],
        height: NDArray[np.floating],
    ) -> None:
        grid = PaddedGrid(regions.shape, steps)
        flat = grid.pad(regions, np.int32)
        pixels = np.flatnonzero(flat > 0)
        level = grid.pad(height, np.float32)
        basin, tops = _ascend(flat, pixels, level, grid.offsets, 1 / grid.lengths)
        self.peaks, self.regions, self.members = level[tops], flat[tops], basin[pixels]
        pairs, saddles = _contacts(flat, pixels, level, basin, grid.offsets)
        order = np.argsort(-saddles, kind="stable")
        self._pairs, self._saddles = pairs[order], saddles[order]

    def merged(self, saddle: float, slack: float, lowest: float = 0) -> NDArray[np.int64]:
        """Join basins, and give each one's leader, which is the highest of its group.

        Two join if the pass between them, plus `slack`, reaches a share `saddle` of the lower peak.
        Every pass counts as at least `lowest`.
        """
        saddles = np.maximum(self._saddles, np.float32(lowest))
        return _merge(self.peaks, self._pairs, saddles, float(saddle), float(slack))


@kernel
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
        best, steepest, here = pixel, -1.0, height[pixel]
        for k in range(len(offsets)):
            other = pixel + offsets[k]
            slope = (height[np.uint64(other)] - here) * per_length[k]
            # Level ground is crossed in one direction only, so that no path is a loop.
            better = (slope > steepest) & ((slope > 0) | ((slope == 0) & (other < pixel)))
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


@kernel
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


@kernel
def _merge(
    peaks: NDArray[np.float32],
    pairs: NDArray[np.int64],
    saddles: NDArray[np.float32],
    share: float,
    slack: float,
) -> NDArray[np.int64]:
    parent = np.arange(len(peaks))
    for edge in range(len(saddles)):
        a, b = _root(parent, pairs[edge, 0]), _root(parent, pairs[edge, 1])
        if peaks[a] < peaks[b]:
            a, b = b, a
        if saddles[edge] + slack >= share * peaks[b]:
            parent[b] = a
    for index in range(len(parent)):
        parent[index] = _root(parent, index)
    return parent


@kernel
def _root(parent: NDArray[np.int64], index: int) -> int:
    while parent[index] != index:
        parent[index] = parent[parent[index]]
        index = parent[index]
    return index
