"""What the set-up adds to outlined cells: their spots, limits of size, and a rim."""

from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from chromacell.cells.masks import Labels, among, kept
from chromacell.cells.scene import Scene, View
from chromacell.cells.segment.distance import spread


def without_spots(view: View, scene: Scene, background: int = 0) -> View:
    """Give spots the class of the cell around them, so that they leave no holes in it."""
    classes, setup = view.maps["classes"], scene.setup
    if not (setup.spots and (is_spot := among(classes, setup.spots)).any()):
        return view
    in_cell = among(classes, setup.values)
    around = spread((classes * (in_cell & ~is_spot)).astype(np.int32), in_cell, scene.steps)
    filled = np.where(is_spot, np.where(around > 0, around, background), classes)
    return view._replace(maps={**view.maps, "classes": filled.astype(np.uint8)})


def completed(
    scene: Scene,
    labels: Labels,
    parts: NDArray[np.uint8],
    classes: NDArray[np.uint8],
    background: int,
) -> tuple[Labels, NDArray[np.uint8]]:
    """Finish (z, y, x) cells that are counted from 1 without gaps, and stay so.

    Parameters
    ----------
    parts
        The class of each pixel of a cell.
    classes
        The class map as it came, with its spots.
    background
        The class that a rim keeps, being no class of a cell.
    """
    setup, settings = scene.setup, scene.setup.settings
    if setup.spots:
        is_spot = among(classes, setup.spots)
        labels = np.ascontiguousarray(spread(labels, is_spot | (labels > 0), scene.steps))
        parts = np.where(is_spot, classes, parts)
    if settings.min_diameter or settings.max_diameter:
        sizes = np.bincount(labels.ravel())[1:] * scene.voxel.prod()
        diameters = np.cbrt(6 / np.pi * sizes) if scene.is_3d else np.sqrt(4 / np.pi * sizes)
        most = settings.max_diameter or np.inf
        labels = kept(labels, (settings.min_diameter <= diameters) & (diameters <= most))
    if settings.ring:
        is_nucleated = np.ones(labels.max() + 1, bool)
        is_nucleated[labels[among(parts, setup.anucleate)]] = False
        nuclei = labels * is_nucleated.take(labels) if setup.anucleate else labels
        is_free = labels == 0
        labels = np.where(is_free, expanded(nuclei, settings.ring, scene.steps), labels)
        parts = np.where(is_free & ~among(parts, setup.spots), np.uint8(background), parts)
    return labels, parts


def expanded(labels: Labels, reach: float, steps: NDArray[np.float64]) -> Labels:
    """Give each pixel within `reach` of a label the nearest one."""
    labels = np.ascontiguousarray(labels, np.int32)
    squared: Any = np.where(labels > 0, np.float32(0), np.float32(np.inf))
    # The kernel is fast along any axis but the last, so each in turn is moved to the front.
    for step in steps:
        shape, count = labels.shape, int(reach / step + 1e-6)
        flat = _nearest_along(
            labels.reshape(shape[0], -1), squared.reshape(shape[0], -1), count, step
        )
        labels = np.ascontiguousarray(flat[0].T).reshape(*shape[1:], shape[0])
        squared = np.ascontiguousarray(flat[1].T).reshape(labels.shape)
    return labels * (squared <= (reach + 1e-4) ** 2)


@njit(nogil=True, cache=True)
def _nearest_along(
    labels: Labels, squared: NDArray[np.float32], count: int, step: float
) -> tuple[Labels, NDArray[np.float32]]:
    """Let each row take labels from the `count` rows on either side, where they are nearer."""
    nearest, least = labels.copy(), squared.copy()
    for row in range(len(labels)):
        best, shortest = nearest[row], least[row]
        for other in range(max(row - count, 0), min(row + count + 1, len(labels))):
            offered, ways, extra = (
                labels[other],
                squared[other],
                np.float32(((other - row) * step) ** 2),
            )
            for i in range(len(best)):
                way = ways[i] + extra
                best[i] = offered[i] if way < shortest[i] else best[i]
                shortest[i] = min(way, shortest[i])
    return nearest, least
