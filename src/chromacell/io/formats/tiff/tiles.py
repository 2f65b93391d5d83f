"""Boxes of a TIFF, decoded straight from its tiles or strips.

tifffile parses the file once. After that each read opens the file for itself, so threads share no
handle and no lock, and nothing has to be closed.
"""

import math
import threading
from collections import deque
from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from cachetools import LRUCache, cached
from numpy.typing import NDArray
from tifffile import PHOTOMETRIC

from chromacell.io.errors import DamageError, RefusedError
from chromacell.io.formats.stored import empty_glass, require_decodable, white_of
from chromacell.io.lazy import LazyArray, Region, assemble, region_shape
from chromacell.threads import map_threads

CACHE_BYTES = 192 << 20

_BATCH_BYTES = 1 << 20
_TILES_PROBED = 8
_RECENT = LRUCache[Any, Any](CACHE_BYTES, lambda chunk: chunk.nbytes)


class _Page(NamedTuple):
    path: Path
    offsets: NDArray[np.int64]
    lengths: NDArray[np.int64]
    jpeg_tables: bytes | None


def mapped(series: Any) -> LazyArray:
    """Give a series that lies in its file as it would in memory."""
    file = series.keyframe.parent.filehandle
    _require_bytes(file, series.dataoffset + series.nbytes)
    stored = series.dtype.newbyteorder(series.parent.byteorder)
    open_map = partial(np.memmap, file.path, stored, "r", series.dataoffset, series.shape)
    return LazyArray(series.shape, series.dtype, partial(_read_mapped, open_map, series.dtype))


def decoded(series: Any, pages: Sequence[Any], shape: tuple[int, ...]) -> LazyArray:
    """Give some pages of a series, having checked that their files hold all of them."""
    return LazyArray(shape, series.dtype, _Segments(series, pages, shape).read)


def white_of_page(page: Any) -> float:
    return 2**page.bitspersample - 1 if page.dtype.kind == "u" else white_of(page.dtype)


def _read_mapped(open_map: Any, dtype: np.dtype[Any], region: Region) -> NDArray[Any]:
    # A lasting map would keep every page that was ever read in this process's memory.
    return np.array(open_map()[region], dtype)


def _require_bytes(file: Any, end: int) -> None:
    if end > file.size:
        raise DamageError(f"{file.name} has {file.size} of at least {end} bytes")


class _Segments:
    """Where the tiles or strips of some pages lie, and how they are decoded."""

    def __init__(self, series: Any, pages: Sequence[Any], shape: tuple[int, ...]) -> None:
        key = self.key = series.keyframe
        require_decodable(key.chunks, series.dtype.itemsize)
        self.shape, self.dtype, self.transform = shape, series.dtype, series.transform
        self.per_page = math.prod(key.chunked)
        self.pages = [_locate(page, self.per_page) for page in pages]
        self.decode = partial(key.decode, jpegheader=key.jpegheader)
        # A page fills the last axes of its series, whatever their names, save those of length 1.
        self.page_axes = [axis for axis, size in enumerate(key.shaped) if size > 1]
        long = [axis for axis, size in enumerate(shape) if size > 1]
        self.series_axes = long[len(long) - len(self.page_axes) :]
        if [shape[at] for at in self.series_axes] != [key.shaped[at] for at in self.page_axes]:
            raise RefusedError("its pages are laid out in an unusual way. Convert it to OME-TIFF.")
        if len(pages) * key.size < math.prod(shape):
            raise DamageError(f"only {len(pages)} of its pages are there")
        rows, columns = key.tilelength or key.rowsperstrip, key.tilewidth or key.imagewidth
        self.chunk_shape = self._in_series((1, key.tiledepth, rows, columns, key.shaped[-1]))
        self.grid = tuple(
            math.ceil(n / side) for n, side in zip(shape, self.chunk_shape, strict=True)
        )
        if math.prod(self.grid) > len(pages) * self.per_page:
            raise DamageError("its tiles or strips do not cover it")

    def read(self, region: Region) -> NDArray[Any]:
        if region_shape(region) != self.shape:
            sides = zip(region, self.chunk_shape, self.shape, strict=True)
            is_cut = any(at.start % n or (at.stop % n and at.stop < end) for at, n, end in sides)
            chunk = _recent_chunk if is_cut else _passing_chunk
            return assemble(self.chunk_shape, self.dtype, partial(chunk, self), region)
        # No chunk of a whole image is needed twice, so all threads decode and none is kept.
        pixels, count = np.empty(self.shape, self.dtype), math.prod(self.grid)
        size = max(_BATCH_BYTES // (math.prod(self.chunk_shape) * self.dtype.itemsize), 1)
        batches = (range(count)[start : start + size] for start in range(0, count, size))
        deque(map_threads(partial(self._fill, pixels), batches), maxlen=0)
        return pixels

    def chunk(self, number: int) -> NDArray[Any]:
        at, index = divmod(number, self.per_page)
        page = self.pages[at]
        if page.offsets[index] == 0 or page.lengths[index] == 0:
            return np.broadcast_to(self._glass, self.chunk_shape)
        with page.path.open("rb") as file:
            file.seek(page.offsets[index])
            encoded = file.read(page.lengths[index])
        chunk = self.decode(encoded, index, jpegtables=page.jpeg_tables)[0]
        if self.transform is not None:
            chunk = self.transform(chunk)
        chunk = chunk[None][tuple(map(slice, self.key.shaped))]  # a tile may exceed its page
        return chunk.reshape(self._in_series(chunk.shape))

    def _fill(self, pixels: NDArray[Any], numbers: range) -> None:
        corners = np.transpose(np.unravel_index(numbers, self.grid)) * self.chunk_shape
        for number, corner in zip(numbers, corners, strict=True):
            target = pixels[tuple(map(slice, corner, corner + self.chunk_shape))]
            target[...] = self.chunk(number)[tuple(map(slice, target.shape))]

    @cached_property
    def _glass(self) -> NDArray[Any]:
        """The value of the tiles that a scanner left out."""
        value = white = white_of_page(self.key)
        if self.key.photometric not in (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR):
            first = self.pages[0]
            present = np.flatnonzero((first.offsets > 0) & (first.lengths > 0)).tolist()
            probes = [
                self.chunk(at).ravel() for at in present[:: len(present) // _TILES_PROBED + 1]
            ]
            value = self.key.nodata or empty_glass(np.concatenate([[], *probes])[:, None], white)
        return np.full((), value, self.dtype)

    def _in_series(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        """Lay a shape in a page's (plane, depth, y, x, sample) along the axes of the series."""
        sizes = {at: shape[axis] for at, axis in zip(self.series_axes, self.page_axes, strict=True)}
        return tuple(sizes.get(axis, 1) for axis in range(len(self.shape)))


def _locate(page: Any, count: int) -> _Page:
    if page is None:
        raise RefusedError(
            "some of the planes that it lists are missing. If the image is spread over several "
            "files, keep them in one folder under their first names."
        )
    listed = [np.ravel(each)[:count] for each in (page.dataoffsets, page.databytecounts)]
    is_whole = all(each.dtype.kind in "iu" and len(each) == count > 0 for each in listed)
    if not (is_whole and (page.keyframe.is_tiled or listed[0].any())):
        raise DamageError("its list of tiles or strips is incomplete")
    offsets, lengths = (each.astype(np.int64) for each in listed)
    file = page.parent.filehandle
    _require_bytes(file, (offsets + lengths).max())
    return _Page(Path(file.path), offsets, lengths, page.jpegtables)


# Boxes with halos overlap, and all boxes of a row share its strips: decode each only once.
@cached(_RECENT, condition=threading.Condition())
def _recent_chunk(segments: _Segments, position: tuple[int, ...]) -> NDArray[Any]:
    return segments.chunk(int(np.ravel_multi_index(position, segments.grid)))


def _passing_chunk(segments: _Segments, position: tuple[int, ...]) -> NDArray[Any]:
    """Give a chunk that no other box is likely to need. Keeping it would cost a third more."""
    is_kept = (segments, position) in _RECENT
    return (_recent_chunk if is_kept else _recent_chunk.__wrapped__)(segments, position)
