"""The size and shape of labelled objects."""

from functools import cache
from itertools import product
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from chromacell.cells.measure.sums import convex_areas, shape_sums
from chromacell.cells.segment.basins import Basins
from chromacell.cells.segment.distance import edge_distance

Columns: TypeAlias = dict[str, NDArray[Any]]

_NECK, _SLACK = 0.7, 0.5  # a share of the narrower lobe's radius, and pixels
_LOBE_SHARE = 0.06


class Shapes:
    """Measures labels 1 to n, given their bounding boxes and the (z, y, x) size of a voxel.

    Attributes
    ----------
    counts
        The number of voxels in each object.
    centres
        Shape (n, 3), in pixels from the start of each object's box.
    """

    def __init__(
        self,
        labels: NDArray[np.int32],
        boxes: NDArray[np.int64],
        voxel: NDArray[np.float64],
        ndim: int,
    ) -> None:
        self._labels, self._boxes, self._ndim = labels, boxes, ndim
        self._voxel = voxel[-ndim:]
        moves, weights = _crofton(tuple(self._voxel))
        moments, exits = shape_sums(labels, boxes, moves)
        self.counts = moments[:, 0, 0]
        self.sizes = self.counts * self._voxel.prod()
        self._boundary = (exits * weights).sum(axis=1)
        moments = moments / np.maximum(self.counts, 1)[:, None, None]
        self.centres = moments[:, 0, 1:]
        spread = moments[:, 1:, 1:] - self.centres[:, :, None] * self.centres[:, None]
        self._spread = spread[:, -ndim:, -ndim:] * np.outer(self._voxel, self._voxel)

    def columns(self, unit: str) -> Columns:
        """Describe each object's shape. An object with no pixels gets NaN."""
        variances = np.maximum(np.linalg.eigvalsh(self._spread), 0)
        axes = 2 * np.sqrt((self._ndim + 2) * variances)
        columns = {f"major_axis_{unit}": axes[:, -1], f"minor_axis_{unit}": axes[:, 0]}
        columns["eccentricity"] = np.sqrt(1 - ratio(variances[:, 0], variances[:, -1], 1))
        if self._ndim == 2:
            columns[f"diameter_{unit}"] = np.sqrt(4 / np.pi * self.sizes)
            columns[f"perimeter_{unit}"] = self._boundary
            columns["circularity"] = np.minimum(ratio(4 * np.pi * self.sizes, self._boundary**2), 1)
            columns["solidity"] = ratio(self.counts, convex_areas(self._labels, self._boxes))
        else:
            diameter = np.cbrt(6 / np.pi * self.sizes)
            columns[f"diameter_{unit}"] = diameter
            columns[f"surface_{powered(unit, 2)}"] = self._boundary
            columns["sphericity"] = np.minimum(ratio(np.pi * diameter**2, self._boundary), 1)
        return {name: np.where(self.counts > 0, values, np.nan) for name, values in columns.items()}


def count_lobes(
    nuclei: NDArray[np.int32], count: int, steps: NDArray[np.float64], ndim: int
) -> NDArray[Any]:
    """Count the parts of each nucleus that lie apart or are joined by a narrow neck."""
    if ndim == 3 and len(nuclei) == 1:  # or it would be taken for a picture
        nuclei = np.pad(nuclei, ((0, 1), (0, 0), (0, 0)))
    basins = Basins(nuclei, steps, edge_distance(nuclei, steps))
    sizes = np.bincount(basins.merged(_NECK, _SLACK)[basins.members], minlength=len(basins.peaks))
    totals = np.bincount(basins.regions, sizes, count + 1)
    lobes = np.bincount(
        basins.regions[sizes >= _LOBE_SHARE * totals[basins.regions]], minlength=count + 1
    )
    return np.maximum(lobes, totals > 0)[1:]


def ratio(top: NDArray[Any], bottom: NDArray[Any], otherwise: float = np.nan) -> NDArray[Any]:
    """Divide, with a stated result where the divisor is not positive."""
    return np.divide(top, bottom, out=np.full(np.shape(top), float(otherwise)), where=bottom > 0)


def powered(unit: str, power: int) -> str:
    """Name the unit of an area or a volume. Pixels are simply counted."""
    return unit if unit == "px" else f"{unit}{power}"


@cache
def _crofton(voxel: tuple[float, ...]) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Give the grid's directions, and the boundary that one exit along each stands for.

    By Crofton's formula, a boundary is measured by how often lines of all directions cross it.
    Each direction of the grid stands for the directions that are nearest to it.
    """
    ndim = len(voxel)
    moves = np.array([move for move in product((-1, 0, 1), repeat=ndim) if move > (0,) * ndim])
    lengths = np.linalg.norm(moves * voxel, axis=1)
    even = (np.arange(7200) + 0.5) / 7200
    if ndim == 2:
        directions = np.column_stack([np.sin(np.pi * even), np.cos(np.pi * even)])
    else:
        turn, ring = np.arange(len(even)) * np.pi * (3 - np.sqrt(5)), np.sqrt(1 - even**2)
        directions = np.column_stack([even, ring * np.sin(turn), ring * np.cos(turn)])
    nearest = np.abs(directions @ (moves * voxel).T / lengths).argmax(axis=1)
    shares = np.bincount(nearest, minlength=len(moves)) / len(even)
    weights = (np.pi if ndim == 2 else 4) * shares * np.prod(voxel) / lengths
    return np.pad(moves, ((0, 0), (3 - ndim, 0))), weights
