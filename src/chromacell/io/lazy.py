"""Arrays whose pixels are fetched when they are asked for."""

import math
import operator
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import product
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from chromacell.image import Array

Region: TypeAlias = tuple[slice, ...]
"""A slice per axis, each with a start and a stop inside the array, and no step."""

_STRIDED_BLOCK = 2048
_PROBED_PLANE, _PROBED_SIDE = 2**22, 256


class LazyArray:
    """An array that calls ``read(region)`` for its pixels. Slicing it gives a NumPy array."""

    def __init__(
        self, shape: Sequence[int], dtype: DTypeLike, read: Callable[[Region], NDArray[Any]]
    ) -> None:
        self.shape = tuple(map(int, shape))
        self.dtype = np.dtype(dtype)
        self.ndim = len(self.shape)
        self.size = math.prod(self.shape)
        self.nbytes = self.size * self.dtype.itemsize
        self._read = read

    def __repr__(self) -> str:
        return f"LazyArray(shape={self.shape}, dtype={self.dtype})"

    def __len__(self) -> int:
        return self.shape[0]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self[...], dtype)

    def __getitem__(self, key: Any) -> NDArray[Any]:
        wanted: list[range] = []
        finish: list[Any] = []
        for item in self._spelled_out(key):
            if item is None:
                finish.append(None)
                continue
            along = range(self.shape[len(wanted)])
            if isinstance(item, slice):
                direction = 1 if along[item].step > 0 else -1
                wanted.append(along[item][::direction])
                finish.append(slice(None, None, direction))
            else:
                index = along[operator.index(item)]
                wanted.append(range(index, index + 1))
                finish.append(0)
        return self._gather(wanted)[tuple(finish)]

    def _spelled_out(self, key: Any) -> list[Any]:
        items = list(key) if isinstance(key, tuple) else [key]
        missing = self.ndim - sum(item is not None and item is not ... for item in items)
        if missing < 0:
            raise IndexError(f"Too many indices for an array of shape {self.shape}.")
        at = next((i for i, item in enumerate(items) if item is ...), len(items))
        return items[:at] + [slice(None)] * missing + items[at + 1 :]

    def _gather(self, wanted: list[range]) -> NDArray[Any]:
        shape = tuple(map(len, wanted))
        if all(shape) and all(along.step == 1 for along in wanted):
            return self._read(tuple(slice(along.start, along.stop) for along in wanted))
        # Block by block, so that a thumbnail of a slide needs no more memory than a tile.
        pixels = np.empty(shape, self.dtype)
        block = [
            max(_STRIDED_BLOCK // along.step, 1) if along.step > 1 else max(len(along), 1)
            for along in wanted
        ]
        for part in regions(shape, block):
            pieces = [along[cut] for along, cut in zip(wanted, part, strict=True)]
            dense = self._read(tuple(slice(piece[0], piece[-1] + 1) for piece in pieces))
            pixels[part] = dense[tuple(slice(None, None, piece.step) for piece in pieces)]
        return pixels


def regions(shape: Sequence[int], block: Sequence[int]) -> Iterator[Region]:
    """Cut an array into blocks, in the order of its storage."""
    cuts = (
        [slice(start, min(start + step, size)) for start in range(0, size, step)]
        for size, step in zip(shape, block, strict=True)
    )
    return product(*cuts)


def region_shape(region: Region) -> tuple[int, ...]:
    return tuple(along.stop - along.start for along in region)


def probe(array: Array, axes: str) -> NDArray[Any]:
    """Read some pixels from all over the first plane, as (n, sample), at a bounded cost."""
    sizes = dict(zip(axes, array.shape, strict=True))
    is_small = isinstance(array, np.ndarray) or sizes["Y"] * sizes["X"] <= _PROBED_PLANE
    pieces = []
    for shares in product([0] if is_small else [0, 0.25, 0.5, 0.75], repeat=2):
        where = {"S": slice(None)}
        for axis, share in zip("YX", shares, strict=True):
            start, step = int(share * sizes[axis]), sizes[axis] // _PROBED_SIDE + 1
            where[axis] = slice(0, None, step) if is_small else slice(start, start + _PROBED_SIDE)
        piece = np.asarray(array[tuple(where.get(axis, slice(1)) for axis in axes)])
        piece = np.moveaxis(piece, axes.index("S"), -1) if "S" in axes else piece
        pieces.append(piece.reshape(-1, sizes.get("S", 1)))
    return np.concatenate(pieces)


def assemble(
    chunk_shape: Sequence[int],
    dtype: DTypeLike,
    chunk: Callable[[tuple[int, ...]], NDArray[Any]],
    region: Region,
) -> NDArray[Any]:
    """Copy a region out of a grid of chunks, each given by ``chunk(position in the grid)``."""
    pixels = np.empty(region_shape(region), dtype)
    for overlaps in product(*map(_overlaps, region, chunk_shape)):
        position, source, target = zip(*overlaps, strict=True)
        pixels[target] = chunk(position)[source]
    return pixels


def _overlaps(along: slice, size: int) -> Iterator[tuple[int, slice, slice]]:
    for index in range(along.start // size, (along.stop - 1) // size + 1):
        origin = index * size
        start, stop = max(along.start, origin), min(along.stop, origin + size)
        in_chunk = slice(start - origin, stop - origin)
        yield index, in_chunk, slice(start - along.start, stop - along.start)


def rearranged(array: Array, order: Sequence[int | None], shape: Sequence[int] = ()) -> LazyArray:
    """View the axes `order` of an array, cut down to `shape` if that is given.

    None adds an axis of length 1. An axis that is left out is read at 0.
    """
    shape = shape or [1 if axis is None else array.shape[axis] for axis in order]
    return LazyArray(shape, array.dtype, partial(_read_rearranged, array, tuple(order)))


def _read_rearranged(array: Array, order: tuple[int | None, ...], region: Region) -> NDArray[Any]:
    axes = range(len(array.shape))
    where = dict(zip(order, region, strict=True))
    pixels = np.asarray(array[tuple(where.get(axis, slice(0, 1)) for axis in axes)])
    kept = [axis for axis in order if axis is not None]
    dropped = [axis for axis in axes if axis not in kept]
    return pixels.transpose(kept + dropped).reshape(region_shape(region))


def stacked(arrays: Sequence[Array], axis: int) -> LazyArray:
    """View arrays of one shape as one, along a new axis."""
    shape, dtype = arrays[0].shape, np.result_type(*(array.dtype for array in arrays))
    read = partial(_read_stacked, tuple(arrays), axis, dtype)
    return LazyArray((*shape[:axis], len(arrays), *shape[axis:]), dtype, read)


def _read_stacked(
    arrays: tuple[Array, ...], axis: int, dtype: np.dtype[Any], region: Region
) -> NDArray[Any]:
    within = region[:axis] + region[axis + 1 :]
    return np.stack([array[within] for array in arrays[region[axis]]], axis, dtype=dtype)
