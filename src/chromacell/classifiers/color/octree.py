"""Finding the cells of a colour cube in which every colour gets the same label."""

from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from chromacell.classifiers.nearest import Groups
from chromacell.kernels import kernel

MIXED = 0

# Both are far above the rounding errors of the float32 search, so no cell disagrees with it.
_CELL_OVERLAP = 1e-3
_DISTANCE_MARGIN = 1e-5


def uniform_cells(
    groups: Groups, corner: NDArray[Any], cell_size: float, depth: int
) -> NDArray[np.uint16]:
    """Label a cube of ``2**depth`` cells a side, with MIXED where one label may not cover a cell.

    The cube is halved again and again. Each part drops the prototypes that cannot win anywhere in
    it, so that the work follows the borders between labels, not the volume.
    """
    points = (groups.points.astype(float) / groups.scale - corner) / cell_size
    cells = np.zeros((2**depth,) * 3, np.uint16)
    _subdivide(points, np.repeat(groups.labels, np.diff(groups.bounds)), depth, cells)
    return cells.ravel()


@kernel
def _subdivide(points: Any, labels: Any, depth: int, cells: Any) -> None:
    # Row i lists the prototypes still in the running for the part being split at level i - 1.
    rivals = np.empty((depth + 2, len(points)), np.uint32)
    distances = np.empty(len(points))
    counts = np.empty(depth + 2, np.int64)
    for k in range(len(points)):
        rivals[0, k] = k
    counts[0] = len(points)
    parts = [(0, 0, 0, 0)]
    while parts:
        level, a, b, c = parts.pop()
        side = 1 << (depth - level)
        half = side / 2
        centre = (a + half, b + half, c + half)
        leader, least = rivals[level, 0], np.inf
        for i in range(counts[level]):
            distances[i] = _squared_distance(points, rivals[level, i], centre)
            if distances[i] < least:
                leader, least = rivals[level, i], distances[i]
        kept, uniform = 0, True
        for i in range(counts[level]):
            k = rivals[level, i]
            if level == depth and (labels[k] == labels[leader] or not uniform):
                continue
            # The gap between two squared distances is linear, so it is least at a corner.
            gap = distances[i] - least - (side + _CELL_OVERLAP) * _city_distance(points, k, leader)
            can_win = gap <= _DISTANCE_MARGIN * (distances[i] + side * side)
            rivals[level + 1, kept] = k
            kept += can_win
            uniform &= (labels[k] == labels[leader]) | (not can_win)
        counts[level + 1] = kept
        if uniform:
            for i in range(a, a + side):
                for j in range(b, b + side):
                    for k in range(c, c + side):
                        cells[i, j, k] = labels[leader]
        elif level < depth:
            step = side // 2
            for i in range(8):
                parts.append(
                    (level + 1, a + (i >> 2) * step, b + (i >> 1 & 1) * step, c + (i & 1) * step)
                )


@njit
def _squared_distance(points: Any, k: int, centre: tuple[float, float, float]) -> float:
    a, b, c = points[k, 0] - centre[0], points[k, 1] - centre[1], points[k, 2] - centre[2]
    return a * a + b * b + c * c


@njit
def _city_distance(points: Any, k: int, other: int) -> float:
    a, b, c = points[other, 0], points[other, 1], points[other, 2]
    return abs(points[k, 0] - a) + abs(points[k, 1] - b) + abs(points[k, 2] - c)
