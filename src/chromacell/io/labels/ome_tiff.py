"""Labels as tiled, compressed OME-TIFF."""

import math
from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import NDArray
from tifffile import TiffWriter

from chromacell.atomic import atomic_path
from chromacell.image import GRID_AXES
from chromacell.io.labels.grid import LabelGrid
from chromacell.io.labels.pyramid import BLOCK, Pyramid, label_pyramid
from chromacell.io.lazy import Region, rearranged
from chromacell.model.classes import PixelClass

_TILE = 512
_CLASSIC_TIFF_BYTES = 2 << 30  # with its pyramid, still under 4 GiB if nothing compresses


def write(path: Path, grid: LabelGrid, classes: Sequence[PixelClass]) -> None:
    # Planes keep the order that the labels have them in, be it TZ or ZT.
    leading = sorted("TZ", key=grid.axes.find)
    labels = rearranged(grid.data, [GRID_AXES.index(axis) for axis in (*leading, *"YX")])
    metadata: dict[str, Any] = {"axes": "".join(leading) + "YX"}
    for axis in grid.spacing.keys() - {"T"}:
        metadata |= {f"PhysicalSize{axis}": grid.spacing[axis], f"PhysicalSize{axis}Unit": "µm"}
    if classes:
        metadata["MapAnnotation"] = {str(each.value): each.name for each in classes}
    side = min(_TILE, 16 * math.ceil(max(labels.shape[2:]) / 16))
    with (
        atomic_path(path) as scratch,
        label_pyramid(labels, path.parent) as pyramid,
        TiffWriter(scratch, bigtiff=labels.nbytes > _CLASSIC_TIFF_BYTES, ome=True) as tiff,
    ):
        for level, shape in enumerate(pyramid.shapes):
            tiff.write(
                _tiles(pyramid, level, side),
                shape=shape,
                dtype=pyramid.dtype,
                tile=(side, side),
                compression="zlib",
                photometric="minisblack",
                subifds=None if level else len(pyramid.shapes) - 1,
                subfiletype=1 if level else 0,
                metadata=None if level else metadata,
                **_resolution(grid, level),
            )


def _resolution(grid: LabelGrid, level: int) -> dict[str, Any]:
    """Repeat the pixel size in TIFF's own tags, for readers that skip OME's."""
    if not {"Y", "X"} <= grid.spacing.keys():
        return {}
    per_cm = tuple(1e4 / (grid.spacing[axis] * 2**level) for axis in "XY")
    return {"resolution": per_cm, "resolutionunit": "centimeter"}


def _tiles(pyramid: Pyramid, level: int, side: int) -> Iterator[bytes]:
    """Put the compressed tiles of each band of blocks in TIFF's order, row by row."""
    blocks = pyramid.map(level, partial(_encode_block, side))
    while band := list(islice(blocks, math.ceil(pyramid.shapes[level][3] / BLOCK))):
        for row in zip(*band, strict=True):
            yield from chain.from_iterable(row)


def _encode_block(side: int, region: Region, block: NDArray[Any]) -> list[list[bytes]]:
    plane = block[0, 0]
    rows, columns = (range(0, size, side) for size in plane.shape)
    return [[_encode(plane[y : y + side, x : x + side], side) for x in columns] for y in rows]


def _encode(pixels: NDArray[Any], side: int) -> bytes:
    if not pixels.any():
        return _empty_tile(side * side * pixels.itemsize)
    tile = np.zeros((side, side), pixels.dtype)
    tile[: pixels.shape[0], : pixels.shape[1]] = pixels
    return bytes(imagecodecs.zlibng_encode(tile.tobytes(), level=2))


@cache
def _empty_tile(n_bytes: int) -> bytes:
    return bytes(imagecodecs.zlibng_encode(bytes(n_bytes)))
