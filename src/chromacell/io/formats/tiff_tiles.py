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

_CACHE_BYTES = 192 << 20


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
        # A page's own axes come last, and those of length 1 may be missing from the series.
        inner = {"Y": key.tilelength or key.rowsperstrip, "X": key.tilewidth or key.imagewidth}
        if key.planarconfig == 1 and key.samplesperpixel > 1:
            inner[series.axes[-1]] = key.samplesperpixel
        if key.tiledepth > 1:
            inner[series.axes[series.axes.index("Y") - 1]] = key.tiledepth
        self.chunk_shape = tuple(inner.get(axis, 1) for axis in series.axes)
        sizes = zip(series.shape, self.chunk_shape, strict=True)
        self.grid = tuple(math.ceil(size / chunk) for size, chunk in sizes)
        self.per_page = math.prod(key.chunked)
        self.row_axis = series.axes.index("Y")

    def chunk(self, position: tuple[int, ...]) -> NDArray[Any]:
        if math.prod(self.grid) != self.per_page * len(self.pages):
            raise RefusedError("its tiles are laid out in an unusual way. Convert it to OME-TIFF.")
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
@cached(LRUCache(_CACHE_BYTES, lambda chunk: chunk.nbytes), condition=threading.Condition())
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
    shape = list(segments.chunk_shape)
    shape[segments.row_axis] = -1  # the last strip may be shorter
    return chunk.reshape(shape)
