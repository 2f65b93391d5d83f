"""Cutting cells along a drawn line."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from chromacell.errors import InputError
from chromacell.image import Box
from chromacell.shapes import Shape

# A line this wide leaves no way through for pixels that touch by a side.
_WIDTH = 1.5


def cut_along(
    line: NDArray[np.float64],
    grid: NDArray[np.int32],
    box_of: Callable[[int], Box],
    label: int | None,
    new_label: int,
) -> tuple[tuple[NDArray[Any], ...], NDArray[np.int32]]:
    """Give the pixels of a (t, z, y, x) grid that a cut moves to new cells, and their numbers."""
    path = Shape("path", line, width=_WIDTH)
    if 0 in path.plane_axes:
        raise InputError("The line runs across time points. Draw it on one plane.")
    if label is None:
        crossed = np.setdiff1d(grid[tuple(path.pixels(grid.shape, 10**9)[0].T)], [0]).tolist()
    else:
        crossed = [label]
    pixels: list[NDArray[Any]] = []
    numbers: list[NDArray[np.int32]] = []
    for number in crossed:
        box = box_of(number)
        parts = _parts(grid[box.t][box.slices] == number, box, path)
        for part in range(2, parts.max() + 1):
            pixels.append(np.insert(np.argwhere(parts == part) + box.start, 0, box.t, axis=1))
            numbers.append(np.full(len(pixels[-1]), new_label + len(numbers), np.int32))
    if not pixels:
        raise InputError("The line cuts no cell in two. Draw it right across a cell.")
    return tuple(np.concatenate(pixels).T), np.concatenate(numbers)


def _parts(cell: NDArray[np.bool_], box: Box, path: Shape) -> NDArray[Any]:
    """Number the parts that a line leaves of a cell, largest first."""
    axes = [axis - 1 for axis in path.plane_axes]
    (through,) = {0, 1, 2} - set(axes)
    outline = cell.any(axis=through)
    on_line = path.covers(*(np.arange(box.start[axis], box.stop[axis]) for axis in axes))
    pieces, _ = ndimage.label(outline & ~on_line)
    sizes = np.bincount(pieces.ravel())
    beside = np.setdiff1d(pieces[ndimage.binary_dilation(on_line, np.ones((3, 3)))], [0])
    # Crumbs that the line's own width cuts off, and islands far from it, join the nearest part.
    beside = beside[sizes[beside] >= 0.02 * outline.sum()]
    if len(beside) < 2:
        return cell.astype(int)
    rank = np.zeros(len(sizes), int)
    rank[beside[np.argsort(-sizes[beside], kind="stable")]] = np.arange(len(beside)) + 1
    parts = rank[pieces]
    nearest = ndimage.distance_transform_edt(
        parts == 0, return_distances=False, return_indices=True
    )
    return cell * np.expand_dims(parts[tuple(nearest)], through)
