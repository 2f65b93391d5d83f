"""Labels as compressed OME-TIFF. Only a pyramid is tiled, since plain ImageJ opens no tiles."""

import math
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain, islice
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import NDArray
from tifffile import TiffWriter

from chromacell.atomic import atomic_path
from chromacell.image import GRID_AXES
from chromacell.io.formats.marks import LABELS_SOFTWARE
from chromacell.io.labels.grid import LabelGrid
from chromacell.io.labels.pyramid import BLOCK, Pyramid, label_pyramid
from chromacell.io.lazy import Region, rearranged
from chromacell.model.classes import PixelClass

_TILE, _STRIP = 512, 128
_CLASSIC_TIFF_BYTES = 2 << 30  # with its pyramid, still under 4 GiB if nothing compresses


def write(path: Path, grid: LabelGrid, classes: Sequence[PixelClass]) -> None:
    # Planes keep the order that the labels have them in, be it TZ or ZT.
    leading = sorted("TZ", key=grid.axes.find)
    labels = rearranged(grid.data, [GRID_AXES.index(axis) for axis in (*leading, *"YX")])
    metadata = _metadata(grid, "".join(leading) + "YX", math.prod(labels.shape[:2]))
    if classes:
        metadata["MapAnnotation"] = {str(each.value): each.name for each in classes}
    with (
        atomic_path(path) as scratch,
        label_pyramid(labels, path.parent) as pyramid,
        TiffWriter(scratch, bigtiff=labels.nbytes > _CLASSIC_TIFF_BYTES, ome=True) as tiff,
    ):
        is_tiled = len(pyramid.shapes) > 1
        layout: dict[str, Any] = {"tile": (_TILE, _TILE)} if is_tiled else {"rowsperstrip": _STRIP}
        for level, shape in enumerate(pyramid.shapes):
            tiff.write(
                _tiles(pyramid, level)
                if is_tiled
                else chain.from_iterable(pyramid.map(0, _strips)),
                shape=shape,
                dtype=pyramid.dtype,
                compression="zlib",
                photometric="minisblack",
                software=LABELS_SOFTWARE,
                subifds=None if level else len(pyramid.shapes) - 1,
                subfiletype=1 if level else 0,
                metadata=None if level else metadata,
                **layout,
                **_resolution(grid, level),
            )


def _metadata(grid: LabelGrid, axes: str, n_planes: int) -> dict[str, Any]:
    metadata: dict[str, Any] = {"axes": axes}
    for axis, size in grid.spacing.items():
        name, unit = ("TimeIncrement", "s") if axis == "T" else (f"PhysicalSize{axis}", "µm")
        metadata |= {name: size, f"{name}Unit": unit}
    for axis in sorted(set("YX") & grid.origin.keys() & grid.spacing.keys()):
        plane = metadata.setdefault("Plane", {})
        plane[f"Position{axis}"] = [grid.origin[axis] * grid.spacing[axis]] * n_planes
        plane[f"Position{axis}Unit"] = ["µm"] * n_planes
    return metadata


def _resolution(grid: LabelGrid, level: int) -> dict[str, Any]:
    """Repeat the pixel size in TIFF's own tags, for readers that skip OME's."""
    if not {"Y", "X"} <= grid.spacing.keys():
        return {}
    per_cm = tuple(1e4 / (grid.spacing[axis] * 2**level) for axis in "XY")
    return {"resolution": per_cm, "resolutionunit": "centimeter"}


def _strips(region: Region, block: NDArray[Any]) -> list[bytes]:
    plane = block[0, 0]
    return [_compressed(plane[y : y + _STRIP]) for y in range(0, len(plane), _STRIP)]


def _tiles(pyramid: Pyramid, level: int) -> Iterator[bytes]:
    """Put the compressed tiles of each band of blocks in TIFF's order, row by row."""
    blocks = pyramid.map(level, _tiles_of_block)
    while band := list(islice(blocks, math.ceil(pyramid.shapes[level][3] / BLOCK))):
        for row in zip(*band, strict=True):
            yield from chain.from_iterable(row)


def _tiles_of_block(region: Region, block: NDArray[Any]) -> list[list[bytes]]:
    plane = block[0, 0]
    rows, columns = (range(0, size, _TILE) for size in plane.shape)
    return [[_tile(plane[y : y + _TILE, x : x + _TILE]) for x in columns] for y in rows]


def _tile(pixels: NDArray[Any]) -> bytes:
    if not pixels.any():
        return _empty_tile(pixels.dtype)
    tile = np.zeros((_TILE, _TILE), pixels.dtype)
    tile[: pixels.shape[0], : pixels.shape[1]] = pixels
    return _compressed(tile)


@cache
def _empty_tile(dtype: np.dtype[Any]) -> bytes:
    return _compressed(np.zeros((_TILE, _TILE), dtype))


def _compressed(pixels: NDArray[Any]) -> bytes:
    return bytes(imagecodecs.zlibng_encode(pixels.tobytes(), level=2))
