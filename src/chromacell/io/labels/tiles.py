"""Labels as the compressed tiles of a TIFF."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import chain, islice
from typing import Any, NamedTuple, TypeAlias

import imagecodecs
import numpy as np
from numpy.typing import DTypeLike, NDArray

from chromacell.io.lazy import LazyArray, assemble

TILE = 512

TileRows: TypeAlias = Sequence[Sequence[bytes]]


class ReadyTiles(NamedTuple):
    """The finest levels of one plane's pyramid, row by row, and the (t, z, y, x) last of them."""

    levels: Sequence[Iterator[bytes]]
    coarsest: LazyArray


def encode_tiles(plane: NDArray[Any]) -> TileRows:
    rows, columns = (range(0, size, TILE) for size in plane.shape)
    return [[_tile(plane[y : y + TILE, x : x + TILE]) for x in columns] for y in rows]


def decode_tiles(tiles: TileRows, shape: Sequence[int], dtype: DTypeLike) -> NDArray[Any]:
    def tile(at: tuple[int, ...]) -> NDArray[Any]:
        size = TILE * TILE * np.dtype(dtype).itemsize
        content = imagecodecs.zlibng_decode(tiles[at[0]][at[1]], out=size)
        return np.frombuffer(content, dtype).reshape(TILE, TILE)

    return assemble((TILE, TILE), dtype, tile, tuple(map(partial(slice, 0), shape)))


def empty_tiles(shape: Sequence[int], dtype: DTypeLike) -> TileRows:
    rows, columns = (math.ceil(side / TILE) for side in shape)
    return [[_empty_tile(np.dtype(dtype))] * columns] * rows


def in_rows(blocks: Iterable[TileRows], across: int) -> Iterator[bytes]:
    """Put the tiles of blocks, of which a band has `across`, in TIFF's order."""
    remaining = iter(blocks)
    while band := list(islice(remaining, across)):
        for row in zip(*band, strict=True):
            yield from chain.from_iterable(row)


def compressed(pixels: NDArray[Any]) -> bytes:
    # Level 1 is far quicker on a speckled class map, and only wide numbers would swell with it.
    level = 1 if pixels.itemsize == 1 else 2
    return bytes(imagecodecs.zlibng_encode(pixels.tobytes(), level=level))


def _tile(pixels: NDArray[Any]) -> bytes:
    if not (pixels[0, 0] or pixels.any()):
        return _empty_tile(pixels.dtype)
    if pixels.shape != (TILE, TILE):
        pixels = np.pad(pixels, [(0, TILE - side) for side in pixels.shape])
    return compressed(pixels)


@cache
def _empty_tile(dtype: np.dtype[Any]) -> bytes:
    return compressed(np.zeros((TILE, TILE), dtype))
