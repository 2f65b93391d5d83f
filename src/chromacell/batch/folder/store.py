"""The finished blocks of an image, a file each. A stopped run resumes from them."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from itertools import chain, pairwise
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import imagecodecs
import numpy as np
import orjson
from numpy.typing import DTypeLike, NDArray

from chromacell.atomic import PARTIAL_PREFIX, atomic_path
from chromacell.errors import InputError
from chromacell.image import Box, Image, Triple
from chromacell.io.labels.tiles import (
    TILE,
    ReadyTiles,
    TileRows,
    decode_tiles,
    empty_tiles,
    encode_tiles,
    in_rows,
)
from chromacell.io.lazy import LazyArray, Region, assemble, rearranged, region_shape, regions

Corner: TypeAlias = tuple[int, ...]
"""The t, z, y and x at which a block starts."""

Rows: TypeAlias = dict[str, NDArray[Any]]

_ROW, _TILED = "row ", "tiles of "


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


def pack_levels(name: str, volume: NDArray[Any], block_shape: Triple) -> dict[str, Packed]:
    """Pack a block of a slide as the tiles of its TIFF, at each level where it fills whole ones.

    They are then compressed once, and only copied into the file.
    """
    levels: dict[str, Packed] = {}
    while not np.mod(block_shape[1:], TILE << len(levels)).any():
        tiles = list(chain.from_iterable(encode_tiles(volume[0])))
        levels[_level(name, len(levels))] = Packed(_TILED + volume.dtype.str, volume.shape, tiles)
        volume = np.ascontiguousarray(volume[:, ::2, ::2])
    return levels or {name: pack(volume)}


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
            header = {"facts": facts, "arrays": layout}
            file.write(orjson.dumps(header, option=orjson.OPT_SERIALIZE_NUMPY) + b"\n")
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
        if dtype.startswith(_TILED):
            return decode_tiles(self._tiles(at, name), shape[1:], dtype.removeprefix(_TILED))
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
        grid = self._grid(name, image, dtype)
        return rearranged(grid, ["TZYX".index(axis) for axis in image.label_axes])

    def ready_tiles(self, name: str, image: Image, dtype: DTypeLike) -> ReadyTiles | None:
        """Give what `pack_levels` made of a map, if it was packed so."""
        present = set(self.corners())
        arrays, (_, *block) = self._header(min(present))["arrays"], self.block_shape(image)
        if not arrays[name][0].startswith(_TILED):
            return None

        def tiles(level: int, region: Region) -> TileRows:
            if (at := (0, 0, region[0].start, region[1].start)) in present:
                return self._tiles(at, _level(name, level))
            return empty_tiles(_halved(region_shape(region), level), dtype)

        sides, count = image.volume_shape[1:], sum(_level(name, n) in arrays for n in range(8))
        levels = [
            in_rows(map(partial(tiles, level), regions(sides, block)), -(-sides[1] // block[1]))
            for level in range(count)
        ]
        return ReadyTiles(levels, self._grid(name, image, dtype, count - 1))

    def _grid(self, name: str, image: Image, dtype: DTypeLike, level: int = 0) -> LazyArray:
        present = set(self.corners())
        depth, height, width = self.block_shape(image)
        chunk = (1, 1, *_halved((height, width), level))

        def plane(position: tuple[int, ...]) -> NDArray[Any]:
            t, z, row, column = position
            at = (t, z - z % depth, row * height, column * width)
            if at not in present:
                return np.zeros(chunk, dtype)
            return self.read(at, _level(name, level), z % depth)[None, None]

        shape = (image.n_times, image.volume_shape[0], *_halved(image.volume_shape[1:], level))
        return LazyArray(shape, dtype, partial(assemble, chunk, dtype, plane))

    def _tiles(self, at: Corner, name: str) -> TileRows:
        _, shape, bounds = self._header(at)["arrays"][name]
        content, across = self._bytes(at, bounds[0], bounds[-1]), -(-shape[2] // TILE)
        tiles = [content[start - bounds[0] : stop - bounds[0]] for start, stop in pairwise(bounds)]
        return [tiles[first : first + across] for first in range(0, len(tiles), across)]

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


def _level(name: str, level: int) -> str:
    return f"{name}/{level}" if level else name


def _halved(sides: Sequence[int], times: int) -> list[int]:
    return [-(-side >> times) for side in sides]


def _path(folder: Path, at: Corner) -> Path:
    return folder / f"{'-'.join(map(str, at))}.block"


def _read_header(folder: Path, at: Corner) -> dict[str, Any]:
    with _path(folder, at).open("rb") as file:
        line = file.readline()
    return orjson.loads(line) | {"length": len(line)}
