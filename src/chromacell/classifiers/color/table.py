"""Look-up tables that give the labels of the exhaustive search, for up to three channels.

Most colours lie in a cell of the colour cube that has one label throughout. Only the others are
searched, and 8-bit colours only on first sight.
"""

from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from chromacell.classifiers.color.octree import MIXED, uniform_cells
from chromacell.classifiers.nearest import BATCH, Groups, search_batch, split_channels
from chromacell.kernels import kernel

_STRETCH, _GLANCE = 1024, 128
_BYTE_DEPTH, _BRICK = 5, 8**3


class ByteTable:
    """Labels 8-bit colours. Each cell of 8×8×8 colours points to a brick of their labels.

    Uniform cells share one brick a label. Threads need no lock, since all would write the same.
    """

    def __init__(self, groups: Groups, dtype: type[np.generic]) -> None:
        self._groups = groups
        bricks = uniform_cells(groups, np.zeros(3) - 0.5, 8, _BYTE_DEPTH).astype(np.uint32)
        mixed = np.flatnonzero(bricks == MIXED)
        shared = int(groups.labels.max()) + 1
        bricks[mixed] = np.arange(shared, shared + len(mixed))
        self._starts = bricks * np.uint32(_BRICK)
        self._labels = np.zeros((shared + len(mixed)) * _BRICK, dtype)
        self._labels[: shared * _BRICK].reshape(shared, -1)[:] = np.arange(shared)[:, None]

    def label(self, colors: NDArray[np.uint8], out: NDArray[Any]) -> None:
        """Label colours that are given as one run of bytes, three to a pixel."""
        _label_bytes(colors, self._starts, self._labels, self._groups, out)


class FloatTable:
    """Labels colours of any range, through a cube twice as wide as the cloud of prototypes.

    The cube has ``2**depth`` cells a side. More take longer to label, and spare more searches.
    """

    def __init__(self, groups: Groups, dtype: type[np.generic], depth: int) -> None:
        self._groups, self._side = groups, np.int32(2**depth)
        points = groups.points.astype(float) / groups.scale
        low, high = points.min(axis=0), points.max(axis=0)
        reach = max((high - low).max(), 1e-6 / groups.scale)
        self._corner = ((low + high) / 2 - reach).astype(np.float32)
        self._density = np.float32(self._side / 2 / reach)
        cells = uniform_cells(groups, self._corner, 1 / float(self._density), depth)
        # One more cell stands for everything outside the cube.
        self._cells = np.append(cells, np.uint16(MIXED)).astype(dtype)

    def label(self, planes: NDArray[np.float32], out: NDArray[Any]) -> None:
        """Label colours that are given as (3, pixel)."""
        _label_floats(
            planes, self._corner, self._density, self._side, self._cells, self._groups, out
        )


@kernel
def _label_bytes(colors: Any, starts: Any, labels: Any, groups: Groups, out: Any) -> None:
    rgb = np.empty((3, _STRETCH), np.uint8)
    cell, place = np.empty(_STRETCH, np.uint16), np.empty(_STRETCH, np.uint16)
    batch = np.zeros((3, BATCH), np.float32)
    pixels, entries = np.empty(BATCH, np.int64), np.empty(BATCH, np.int64)
    unseen, waiting = np.empty(_STRETCH, np.uint32), 0
    for start in range(0, len(out), _STRETCH):
        found = out[start : start + _STRETCH]
        # Separate loops, so that all but the look-up run on vectors.
        split_channels(colors, start, len(found), rgb)
        for i in range(len(found)):
            r, g, b = rgb[0, i], rgb[1, i], rgb[2, i]
            cell[i] = _joined(_high_bits(r), _high_bits(g), _high_bits(b), 32)
            place[i] = _joined(r & 7, g & 7, b & 7, 8)
        for i in range(len(found)):
            found[i] = labels[starts[cell[i]] + place[i]]
        for i in unseen[: _list_mixed(found, unseen)]:
            for channel in range(3):
                batch[channel, waiting] = np.float32(rgb[channel, i]) * groups.scale
            pixels[waiting], entries[waiting] = start + i, starts[cell[i]] + place[i]
            waiting += 1
            if waiting == BATCH:
                _remember(batch, groups, pixels, entries, out, labels)
                waiting = 0
    if waiting:
        _remember(batch, groups, pixels[:waiting], entries, out, labels)


@njit
def _high_bits(level: Any) -> Any:
    return np.right_shift(level, np.uint8(3))


@njit
def _joined(first: Any, second: Any, third: Any, base: int) -> Any:
    # NumPy's functions keep 16 bits, where numba's operators would widen to 64.
    upper = np.add(np.multiply(np.uint16(first), np.uint16(base)), np.uint16(second))
    return np.add(np.multiply(upper, np.uint16(base)), np.uint16(third))


@njit
def _list_mixed(found: Any, places: Any) -> int:
    """Write down where `found` has no label yet, and count those places."""
    count = 0
    for start in range(0, len(found), _GLANCE):
        part = found[start : start + _GLANCE]
        least = part[0]
        for i in range(len(part)):
            least = min(least, part[i])
        if least == MIXED:
            for i in range(len(part)):
                # Without a branch, which the processor would often guess wrong.
                places[np.uint64(count)] = start + i
                count += part[i] == MIXED
    return count


@njit
def _remember(batch: Any, groups: Groups, pixels: Any, entries: Any, out: Any, table: Any) -> None:
    winner = search_batch(batch, groups)[0]
    for i in range(len(pixels)):
        out[pixels[i]] = table[entries[i]] = winner[i]


@kernel
def _label_floats(
    planes: Any, corner: Any, density: Any, side: Any, cells: Any, groups: Groups, out: Any
) -> None:
    cell = np.empty(len(out), np.uint32)
    first, second, third = corner[0], corner[1], corner[2]
    for i in range(len(out)):
        a = _cell_index((planes[0, i] - first) * density, side)
        b = _cell_index((planes[1, i] - second) * density, side)
        c = _cell_index((planes[2, i] - third) * density, side)
        inside = max(a, b, c) < side
        cell[i] = np.int32((a * side + b) * side + c) if inside else np.int32(len(cells) - 1)
    for i in range(len(out)):
        out[i] = cells[cell[i]]
    pixels = np.empty(len(out), np.uint32)
    waiting = _list_mixed(out, pixels)
    batch = np.zeros((3, BATCH), np.float32)
    for start in range(0, waiting, BATCH):
        chosen = pixels[start : min(start + BATCH, waiting)]
        for channel in range(3):
            for i in range(len(chosen)):
                batch[channel, i] = planes[channel, chosen[i]] * groups.scale
        winner = search_batch(batch, groups)[0]
        for i in range(len(chosen)):
            out[chosen[i]] = winner[i]


@njit
def _cell_index(position: Any, side: Any) -> Any:
    outside = np.float32(side)
    return np.int32(position if (position >= 0) & (position < outside) else outside)
