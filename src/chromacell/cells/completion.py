"""What the set-up adds to outlined cells: their spots, limits of size, and a rim."""

import numpy as np
from numpy.typing import NDArray

from chromacell.cells.masks import Labels, among, kept
from chromacell.cells.scene import Scene
from chromacell.cells.segment.distance import spread
from chromacell.cells.setup import CellSetup
from chromacell.kernels import kernel

_BEYOND = 1 << 28


def without_spots(
    classes: NDArray[np.uint8], setup: CellSetup, steps: NDArray[np.float64]
) -> NDArray[np.uint8]:
    """Give spots the class of the cell around them, so that they leave no holes in it."""
    if not (setup.spots and (is_spot := among(classes, setup.spots)).any()):
        return classes
    in_cell = among(classes, setup.values)
    around = spread((classes * (in_cell & ~is_spot)).astype(np.int32), in_cell, steps)
    return np.where(is_spot, around, classes).astype(np.uint8)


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
    # One number holds a squared distance above a label, so that the least is the nearest.
    keys = np.where(labels > 0, labels, np.int64(_BEYOND << 32))
    for step in steps:
        offsets = np.arange(min(int(reach / step + 1e-6) + 1, len(keys))) * step
        extras = np.rint(_BEYOND * (offsets / (reach + 1e-3)) ** 2).astype(np.int64) << 32
        rows = keys.reshape(len(keys), -1)
        # The kernel is fast along the first axis, so each in turn is moved there.
        keys = np.ascontiguousarray(_least_along(rows, extras).T).reshape(*keys.shape[1:], -1)
    return (keys * (keys < _BEYOND << 32)).astype(np.int32)


@kernel
def _least_along(keys: NDArray[np.int64], extras: NDArray[np.int64]) -> NDArray[np.int64]:
    """Give each row the least of the rows around it, each raised by the extra of its offset."""
    least = keys.copy()
    for row in range(len(keys)):
        for other in range(max(row - len(extras) + 1, 0), min(row + len(extras), len(keys))):
            best, offered, extra = least[row], keys[other], extras[abs(other - row)]
            for i in range(len(best)):
                best[i] = min(best[i], offered[i] + extra)
    return least
