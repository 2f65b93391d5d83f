"""Which cells and pixels lie in drawn regions."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from chromacell.cells.measure.tissue import Tissue
from chromacell.errors import InputError
from chromacell.shapes import Shape

_AREA_SAMPLES = 4_000_000
_POINTS_AT_ONCE = 512


def in_regions(table: pd.DataFrame, regions: Sequence[Shape]) -> NDArray[np.bool_]:
    """Tell which cells have their centre in a region, and in none that is to be left out.

    Where all the shapes are to be left out, the rest of the image is the region.
    """
    y, x = (np.rint(table[name].to_numpy(float)) for name in ("y_px", "x_px"))
    inside = np.full(len(table), all(shape.is_excluded for shape in regions))
    for shape in sorted(regions, key=lambda shape: shape.is_excluded):
        (top, left), (bottom, right) = _corners(shape)
        near = np.flatnonzero((y >= top) & (y <= bottom) & (x >= left) & (x <= right))
        for start in range(0, len(near), _POINTS_AT_ONCE):
            some = near[start : start + _POINTS_AT_ONCE]
            rows, row = np.unique(y[some], return_inverse=True)
            columns, column = np.unique(x[some], return_inverse=True)
            inside[some[shape.covers(rows, columns)[row, column]]] = not shape.is_excluded
    return inside


def pixels_in(
    regions: Sequence[Shape], size: tuple[int, ...], tissue: Tissue | None
) -> NDArray[np.float64]:
    """Count the pixels of a (y, x) plane that `in_regions` takes, and those that are tissue."""
    counted = [shape for shape in regions if not shape.is_excluded]
    left_out = [shape for shape in regions if shape.is_excluded]
    if counted:
        return _union(counted, left_out, size, tissue)
    whole = math.prod(size) * np.array([1, 1 if tissue is None else tissue.mask.mean()], float)
    return np.maximum(whole - _union(left_out, [], size, tissue), 0)


def _union(
    shapes: list[Shape], left_out: list[Shape], size: tuple[int, ...], tissue: Tissue | None
) -> NDArray[np.float64]:
    totals = np.zeros(2)
    every = left_out + shapes
    lows, highs = np.reshape([_corners(shape) for shape in every], (-1, 2, 2)).swapaxes(0, 1)
    for index, shape in enumerate(shapes, len(left_out)):
        low, high = lows[index], highs[index]
        start, stop = np.maximum(low, 0), np.minimum(high + 1, size)
        if (stop <= start).any():
            continue
        extent = stop - start
        thinning = max(math.sqrt(extent.prod() / _AREA_SAMPLES), 1)
        counts = np.ceil(extent / thinning)
        rows, columns = (
            np.floor(first + (np.arange(n) + 0.5) * length / n)
            for first, length, n in zip(start, extent, counts, strict=True)
        )
        covered = shape.covers(rows, columns)
        for earlier in np.flatnonzero(((lows[:index] <= high) & (highs[:index] >= low)).all(1)):
            covered &= ~every[earlier].covers(rows, columns)
        in_tissue = covered if tissue is None else covered & tissue.covers(rows, columns)
        totals += np.array([covered.sum(), in_tissue.sum()]) * extent.prod() / counts.prod()
    return totals


def _corners(shape: Shape) -> tuple[NDArray[Any], NDArray[Any]]:
    if shape.plane_axes != [2, 3]:
        raise InputError("A region is drawn across planes. Draw regions on a Y-X plane.")
    outline, reach = shape.outline()[:, 2:], max(shape.width, 1) / 2
    return np.floor(outline.min(axis=0) - reach), np.ceil(outline.max(axis=0) + reach)
