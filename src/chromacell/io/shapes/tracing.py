"""Outlines that follow the edges of pixels, so that they enclose exactly a label's pixels."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from chromacell.io.lazy import LazyArray, regions
from chromacell.io.shapes.rings import Polygon, nest
from chromacell.kernels import kernel
from chromacell.threads import map_threads

Outline: TypeAlias = tuple[int, list[Polygon]]
"""A label and its parts. Vertices are pixel corners, and each ring ends where it starts."""

_BLOCK = 2048
_STEP_X = (1, 0, -1, 0)
_STEP_Y = (0, 1, 0, -1)
# The pixel to the right of a step that leaves a corner, from that corner.
_RIGHT_X = (0, -1, -1, 0)
_RIGHT_Y = (0, 0, -1, -1)


class Window(NamedTuple):
    """Part of a plane, at `region` of its (t, z, y, x) array. It holds the `owned` labels whole."""

    region: tuple[int, int, slice, slice]
    labels: NDArray[Any]
    owned: NDArray[Any] | None = None


def windows(labels: LazyArray, t: int, z: int) -> Iterator[Window]:
    """Read one plane of (t, z, y, x) labels in parts, such that each label is owned by one."""
    blocks = list(regions(labels.shape[2:], (_BLOCK, _BLOCK)))
    if len(blocks) == 1:
        yield Window((t, z, blocks[0][0], blocks[0][1]), labels[t, z])
        return
    # A label may cross a seam or have distant parts, so first find how far each one reaches.
    found = map_threads(lambda block: _extents(labels[t, z, *block], block), blocks)
    extents = pd.concat(found).groupby(level=0).max()
    for _, owned in extents.groupby([-extents["-top"] // _BLOCK, -extents["-left"] // _BLOCK]):
        above, before, bottom, right = owned.max()
        region = t, z, slice(-above, bottom), slice(-before, right)
        yield Window(region, labels[region], owned.index.to_numpy())


def _extents(plane: NDArray[Any], block: tuple[slice, ...]) -> pd.DataFrame:
    """Give the box of each ring by label, with its start negated so that `max` joins boxes."""
    corners, starts, numbers = _rings(plane, (block[1].start, block[0].start))
    low, high = (extreme.reduceat(corners, starts[:-1]) for extreme in (np.minimum, np.maximum))
    sides = {"-top": -low[:, 1], "-left": -low[:, 0], "bottom": high[:, 1], "right": high[:, 0]}
    return pd.DataFrame(sides, numbers)


def outlines_in(window: Window) -> Iterator[Outline]:
    rows, columns = window.region[2:]
    corners, starts, numbers = _rings(window.labels, (columns.start, rows.start))
    order = np.argsort(numbers, kind="stable")
    if window.owned is not None:
        order = order[np.isin(numbers[order], window.owned)]
    rings = [
        corners[start:stop] for start, stop in zip(starts[order], starts[order + 1], strict=True)
    ]
    distinct, firsts = np.unique(numbers[order], return_index=True)
    spans = pairwise([*firsts.tolist(), len(rings)])
    for label, (first, last) in zip(distinct.tolist(), spans, strict=True):
        yield label, nest(rings[first:last])


def _rings(plane: NDArray[Any], origin: tuple[int, int]) -> tuple[NDArray[Any], ...]:
    framed = np.zeros(np.add(plane.shape, 2), np.int64)
    framed[1:-1, 1:-1] = plane
    n_edges = int(np.count_nonzero(framed[1:] != framed[:-1]))
    corners, starts, numbers = _trace(framed, n_edges)
    return corners + np.array(origin, np.int32) - 1, starts, numbers


@kernel
def _trace(labels: NDArray[np.int64], n_edges: int) -> tuple[NDArray[Any], ...]:
    """Walk around every label with its pixels on the right. The array has a frame of zeros.

    A walk that comes back to a corner is cut there, since QuPath refuses a ring that touches
    itself. `n_edges` counts the horizontal edges between labels, which bounds the output.
    """
    corners = np.empty((5 * n_edges, 2), np.int32)
    walk = np.empty((4 * n_edges + 2, 2), np.int32)
    starts = np.zeros(n_edges + 1, np.int64)
    numbers = np.empty(n_edges, np.int64)
    walked = np.zeros(labels.shape, np.bool_)  # the top edge of each pixel
    place = np.zeros(labels.shape, np.int32)  # of each corner in the walk, from 1
    n_rings = 0
    for row in range(1, labels.shape[0] - 1):
        for column in range(1, labels.shape[1] - 1):
            label = labels[row, column]
            if label == 0 or label == labels[row - 1, column] or walked[row, column]:
                continue
            x, y, heading, length = column, row, 0, 1
            walk[0, 0], walk[0, 1], place[y, x] = x, y, 1
            while True:
                if heading == 0:
                    walked[y, x] = True
                x, y = x + _STEP_X[heading], y + _STEP_Y[heading]
                before, left = heading, (heading + 3) % 4
                if labels[y + _RIGHT_Y[heading], x + _RIGHT_X[heading]] != label:
                    heading = (heading + 1) % 4
                elif labels[y + _RIGHT_Y[left], x + _RIGHT_X[left]] == label:
                    heading = left
                done = x == column and y == row and heading == 0
                if heading == before and not done:
                    continue
                walk[length, 0], walk[length, 1] = x, y
                length += 1
                if place[y, x]:
                    first, at = place[y, x] - 1, starts[n_rings]
                    for index in range(first, length):
                        corners[at, 0], corners[at, 1] = walk[index, 0], walk[index, 1]
                        place[walk[index, 1], walk[index, 0]] = 0
                        at += 1
                    numbers[n_rings], starts[n_rings + 1] = label, at
                    n_rings, length = n_rings + 1, first + 1
                if done:
                    break
                place[y, x] = length
    return corners[: starts[n_rings]], starts[: n_rings + 1], numbers[:n_rings]
