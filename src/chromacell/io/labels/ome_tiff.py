"""Labels as compressed OME-TIFF. Only a pyramid is tiled, since plain ImageJ opens no tiles."""

import math
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from numpy.typing import NDArray
from tifffile import TiffWriter

from chromacell.atomic import atomic_path
from chromacell.image import GRID_AXES
from chromacell.io.formats.marks import LABELS_SOFTWARE
from chromacell.io.labels.grid import LabelGrid
from chromacell.io.labels.pyramid import BLOCK, Pyramid, label_pyramid
from chromacell.io.labels.tiles import TILE, ReadyTiles, compressed, encode_tiles, in_rows
from chromacell.io.lazy import Region, rearranged
from chromacell.model.classes import PixelClass

_STRIP = 128
_CLASSIC_TIFF_BYTES = 2 << 30  # with its pyramid, still under 4 GiB if nothing compresses


def write(
    path: Path, grid: LabelGrid, classes: Sequence[PixelClass], ready: ReadyTiles | None = None
) -> None:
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
        layout: dict[str, Any] = {"tile": (TILE, TILE)} if is_tiled else {"rowsperstrip": _STRIP}
        if ready:
            pyramid.start_after(len(ready.levels) - 1, ready.coarsest)
        for level, shape in enumerate(pyramid.shapes):
            if ready and level < len(ready.levels):
                segments = ready.levels[level]
            elif is_tiled:
                segments = _tiles(pyramid, level)
            else:
                segments = chain.from_iterable(pyramid.map(0, _strips))
            tiff.write(
                segments,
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
    return [compressed(plane[y : y + _STRIP]) for y in range(0, len(plane), _STRIP)]


def _tiles(pyramid: Pyramid, level: int) -> Iterator[bytes]:
    blocks = pyramid.map(level, lambda _, block: encode_tiles(block[0, 0]))
    return in_rows(blocks, math.ceil(pyramid.shapes[level][3] / BLOCK))
