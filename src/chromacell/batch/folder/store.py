"""The finished blocks of an image, a file each. A stopped run resumes from them."""

import os
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import imagecodecs
import numpy as np
import orjson
from numpy.typing import DTypeLike, NDArray

from chromacell.atomic import PARTIAL_PREFIX, atomic_path
from chromacell.errors import InputError
from chromacell.image import Box, Image, Triple
from chromacell.io.lazy import LazyArray, assemble, rearranged

Corner: TypeAlias = tuple[int, ...]
"""The t, z, y and x at which a block starts."""

Rows: TypeAlias = dict[str, NDArray[Any]]

_ROW = "row "


class Packed(NamedTuple):
    """An array as bytes. A (z, y, x) map is compressed plane by plane, since it is read so."""

    dtype: str
    shape: tuple[int, ...]
    pieces: list[bytes]


def pack(array: NDArray[Any]) -> Packed:
    if array.ndim == 3:
        planes = np.ascontiguousarray(array)
        pieces = [bytes(imagecodecs.zstd_encode(plane, level=1)) for plane in planes]
    else:
        pieces = [array.tobytes()]
    return Packed(array.dtype.str, array.shape, pieces)


def pack_rows(rows: Mapping[str, NDArray[Any]]) -> dict[str, Packed]:
    return {_ROW + name: pack(values) for name, values in rows.items()}


def corner(box: Box) -> Corner:
    return box.t, *box.start


class BlockStore:
    """A folder of blocks. Each file is a line of JSON that describes the arrays after it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._header = lru_cache(maxsize=256)(partial(_read_header, folder))

    def corners(self) -> list[Corner]:
        """List the finished blocks, in reading order."""
        names = (path.stem for path in self.folder.glob("[0-9]*.block"))
        return sorted(tuple(map(int, name.split("-"))) for name in names)

    def prepare(self) -> None:
        """Create the folder, or clear it of what a killed run was writing."""
        self.folder.mkdir(parents=True, exist_ok=True)
        for leftover in self.folder.glob(f"{PARTIAL_PREFIX}*"):
            leftover.unlink(missing_ok=True)

    def write(self, at: Corner, facts: Mapping[str, Any], arrays: Mapping[str, Packed]) -> None:
        layout, end = {}, 0
        for name, packed in arrays.items():
            bounds = [end, *(end := end + len(piece) for piece in packed.pieces)]
            layout[name] = packed.dtype, packed.shape, bounds
        with atomic_path(_path(self.folder, at)) as scratch, scratch.open("wb") as file:
            file.write(orjson.dumps({"facts": facts, "arrays": layout}) + b"\n")
            file.writelines(piece for packed in arrays.values() for piece in packed.pieces)

    def write_rows(self, parts: Iterable[Rows]) -> None:
        """Hold a table, and no labels."""
        self.prepare()
        for index, part in enumerate(parts):
            self.write((index,), {}, pack_rows(part))

    def facts(self, at: Corner) -> dict[str, Any]:
        return self._header(at)["facts"]

    @property
    def has_labels(self) -> bool:
        return self.has(self.corners()[0], "classes")

    def has(self, at: Corner, name: str) -> bool:
        return name in self._header(at)["arrays"]

    def read(self, at: Corner, name: str, plane: int = 0) -> NDArray[Any]:
        """Read an array, or one plane of a (z, y, x) map."""
        dtype, shape, bounds = self._header(at)["arrays"][name]
        content: bytes | bytearray = self._bytes(at, *bounds[plane : plane + 2])
        if len(shape) == 3:
            content, shape = imagecodecs.zstd_decode(content), shape[1:]
        return np.frombuffer(content, dtype).reshape(shape)

    def rows(self) -> Iterator[Rows]:
        """Yield the table, block by block."""
        return filter(None, map(self.rows_at, self.corners()))

    def rows_at(self, at: Corner) -> Rows:
        arrays = self._header(at)["arrays"]
        layout = {name: place for name, place in arrays.items() if name.startswith(_ROW)}
        if not layout:
            return {}
        places = [bounds for _, _, bounds in layout.values()]
        first = places[0][0]
        content = self._bytes(at, first, places[-1][1])
        return {
            name.removeprefix(_ROW): np.frombuffer(content, dtype, count, start - first)
            for name, (dtype, (count,), (start, _)) in layout.items()
        }

    def block_shape(self, image: Image) -> Triple:
        """Tell the grid of a finished store from its blocks, whichever version chose it."""
        starts = np.array(self.corners())[:, 1:]
        shapes = np.array([self._header(at)["arrays"]["classes"][1] for at in self.corners()])
        if (starts + shapes > image.volume_shape).any():
            raise InputError(
                "The version that made these results read their image in another size, so they do "
                "not fit it. Segment it again, with --discard-edits if it is proofread."
            )
        is_cut = starts + shapes == image.volume_shape
        # Where only the last block along an axis is there, any side that puts it there will do.
        z, y, x = np.where(is_cut, np.maximum(starts, shapes), shapes).min(axis=0).tolist()
        return z, y, x

    def labels(self, name: str, image: Image, dtype: DTypeLike) -> LazyArray:
        """View a map with the image's label axes. It is 0 in blocks that were left out."""
        present = set(self.corners())
        depth, height, width = self.block_shape(image)

        def plane(position: tuple[int, ...]) -> NDArray[Any]:
            t, z, row, column = position
            at = (t, z - z % depth, row * height, column * width)
            if at not in present:
                return np.zeros((1, 1, height, width), dtype)
            return self.read(at, name, z % depth)[None, None]

        read = partial(assemble, (1, 1, height, width), dtype, plane)
        grid = LazyArray((image.n_times, *image.volume_shape), dtype, read)
        return rearranged(grid, ["TZYX".index(axis) for axis in image.label_axes])

    def _bytes(self, at: Corner, start: int, stop: int) -> bytes:
        with _path(self.folder, at).open("rb") as file:
            file.seek(self._header(at)["length"] + start, os.SEEK_SET)
            return file.read(stop - start)


def joined_rows(parts: Iterable[Rows], at_least: int) -> Iterator[Rows]:
    """Join neighbouring parts that have the same columns, until they have `at_least` rows."""
    waiting: list[Rows] = []
    count = 0
    for part in parts:
        if waiting and (count >= at_least or part.keys() != waiting[0].keys()):
            yield _joined(waiting)
            waiting, count = [], 0
        waiting.append(part)
        count += row_count(part)
    if waiting:
        yield _joined(waiting)


def row_count(rows: Rows) -> int:
    return len(next(iter(rows.values())))


def _joined(parts: list[Rows]) -> Rows:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _path(folder: Path, at: Corner) -> Path:
    return folder / f"{'-'.join(map(str, at))}.block"


def _read_header(folder: Path, at: Corner) -> dict[str, Any]:
    with _path(folder, at).open("rb") as file:
        line = file.readline()
    return orjson.loads(line) | {"length": len(line)}
