"""Boxes of a large TIFF, decoded straight from its tiles or strips.

tifffile parses the file once. After that each read opens the file for itself, so threads share no
handle and no lock, and nothing has to be closed.
"""

import math
import threading
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from cachetools import LRUCache, cached
from numpy.typing import NDArray

from chromacell.io.errors import RefusedError
from chromacell.io.formats.stored import require_decodable
from chromacell.io.lazy import LazyArray, Region, assemble

CACHE_BYTES = 192 << 20


def pixels(series: Any) -> LazyArray:
    """Give one level of a series, having checked that the file holds all of it."""
    if series.dataoffset is None or series.transform is not None:
        segments = _Segments(series)
        read = partial(assemble, segments.chunk_shape, series.dtype, segments.chunk)
        return LazyArray(series.shape, series.dtype, read)
    file = series.keyframe.parent.filehandle
    _require_bytes(file, series.dataoffset + series.nbytes)
    stored = series.dtype.newbyteorder(series.parent.byteorder)
    mapped = partial(np.memmap, file.path, stored, "r", series.dataoffset, series.shape)
    return LazyArray(series.shape, series.dtype, partial(_read_mapped, mapped, series.dtype))


def _read_mapped(mapped: Any, dtype: np.dtype[Any], region: Region) -> NDArray[Any]:
    # A lasting map would keep every page that was ever read in this process's memory.
    return np.array(mapped()[region], dtype)


def _require_bytes(file: Any, end: int) -> None:
    if end > file.size:
        raise EOFError(f"{file.size} of at least {end} bytes are there")


class _Segments:
    """Where the tiles or strips of a series lie, and how they are decoded."""

    def __init__(self, series: Any) -> None:
        key = series.keyframe
        require_decodable(key.chunks, series.dtype.itemsize)
        self.pages = [_locate(page, math.prod(key.chunked)) for page in series]
        self.decode = partial(key.decode, jpegheader=key.jpegheader)
        self.fill = np.full((), key.nodata, series.dtype)
        self.transform = series.transform
        self.page_shape = key.shaped
        # A page fills the last axes of its series, whatever their names, save those of length 1.
        self.page_axes = [axis for axis, size in enumerate(key.shaped) if size > 1]
        long = [axis for axis, size in enumerate(series.shape) if size > 1]
        self.series_axes = long[len(long) - len(self.page_axes) :]
        rows, columns = key.tilelength or key.rowsperstrip, key.tilewidth or key.imagewidth
        self.ndim = series.ndim
        self.chunk_shape = self.in_series((1, key.tiledepth, rows, columns, key.shaped[-1]))
        sizes = zip(series.shape, self.chunk_shape, strict=True)
        self.grid = tuple(math.ceil(size / chunk) for size, chunk in sizes)
        self.per_page = math.prod(key.chunked)
        self.is_regular = [series.shape[axis] for axis in self.series_axes] == [
            key.shaped[axis] for axis in self.page_axes
        ]

    def in_series(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        """Lay a shape in a page's (plane, depth, y, x, sample) along the axes of the series."""
        sizes = {
            at: shape[axis] for at, axis in zip(self.series_axes, self.page_axes, strict=False)
        }
        return tuple(sizes.get(axis, 1) for axis in range(self.ndim))

    def chunk(self, position: tuple[int, ...]) -> NDArray[Any]:
        if not self.is_regular:
            raise RefusedError("its pages are laid out in an unusual way. Convert it to OME-TIFF.")
        return _decoded(self, position)


def _locate(page: Any, count: int) -> tuple[Path, NDArray[Any], NDArray[Any], bytes | None]:
    if page is None:
        raise RefusedError(
            "some of the planes that it lists are missing. If the image is spread over several "
            "files, keep them in one folder under their first names."
        )
    offsets, lengths = np.array(page.dataoffsets, np.int64), np.array(page.databytecounts, np.int64)
    if min(len(offsets), len(lengths)) < count:
        raise EOFError("its list of tiles is incomplete")
    _require_bytes(page.parent.filehandle, (offsets + lengths).max())
    return Path(page.parent.filehandle.path), offsets, lengths, page.jpegtables


# Boxes with halos overlap, and all boxes of a row share its strips: decode each only once.
@cached(LRUCache(CACHE_BYTES, lambda chunk: chunk.nbytes), condition=threading.Condition())
def _decoded(segments: _Segments, position: tuple[int, ...]) -> NDArray[Any]:
    page, index = divmod(int(np.ravel_multi_index(position, segments.grid)), segments.per_page)
    path, offsets, lengths, tables = segments.pages[page]
    if offsets[index] == 0 or lengths[index] == 0:
        return np.broadcast_to(segments.fill, segments.chunk_shape)
    with path.open("rb") as file:
        file.seek(offsets[index])
        encoded = file.read(lengths[index])
    chunk = segments.decode(encoded, index, jpegtables=tables, _fullsize=True)[0]
    if segments.transform is not None:
        chunk = segments.transform(chunk)
    chunk = chunk[None][tuple(map(slice, segments.page_shape))]  # a tile may exceed its page
    return chunk.reshape(segments.in_series(chunk.shape))
