"""Labels as OME-Zarr 0.5."""

import secrets
import shutil
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import compress
from pathlib import Path
from typing import Any

import zarr
from numpy.typing import NDArray
from zarr.codecs import ZstdCodec

from chromacell.atomic import PARTIAL_PREFIX, rename, require_folder_of
from chromacell.image import GRID_AXES
from chromacell.io.labels.grid import LabelGrid
from chromacell.io.labels.pyramid import label_pyramid
from chromacell.io.lazy import Region, region_shape
from chromacell.model.classes import PixelClass

_CHUNK = 1024


def write(path: Path, grid: LabelGrid, classes: Sequence[PixelClass]) -> None:
    present = [axis in grid.axes for axis in GRID_AXES]
    axes = "".join(compress(GRID_AXES, present))
    with _atomic_folder(path) as scratch, label_pyramid(grid.data, path.parent) as pyramid:
        metadata = {
            "version": "0.5",
            "multiscales": [_multiscale(axes, grid, len(pyramid.shapes))],
            "image-label": _legend(classes),
        }
        group = zarr.create_group(scratch, attributes={"ome": metadata})
        for level, (t, z, y, x) in enumerate(pyramid.shapes):
            array = group.create_array(
                str(level),
                shape=tuple(compress((t, z, y, x), present)),
                chunks=tuple(compress((1, 1, min(y, _CHUNK), min(x, _CHUNK)), present)),
                dtype=pyramid.dtype,
                compressors=ZstdCodec(level=1),
                dimension_names=list(axes.lower()),
            )
            deque(pyramid.map(level, partial(_store, array, present)), maxlen=0)


def _store(array: Any, present: list[bool], region: Region, block: NDArray[Any]) -> None:
    where = tuple(compress(region, present))
    if block.any():
        array[where] = block.reshape(region_shape(where))


def _multiscale(axes: str, grid: LabelGrid, n_levels: int) -> dict[str, Any]:
    described = [
        {"name": axis.lower(), "type": "time" if axis == "T" else "space"}
        | ({"unit": "second" if axis == "T" else "micrometer"} if axis in grid.spacing else {})
        for axis in axes
    ]
    shift = [grid.origin.get(axis, 0.0) * grid.spacing.get(axis, 1.0) for axis in axes]
    moved = [{"type": "translation", "translation": shift}] if any(shift) else []
    datasets = []
    for level in range(n_levels):
        scale = [grid.spacing.get(axis, 1.0) * (2**level if axis in "YX" else 1) for axis in axes]
        steps = [{"type": "scale", "scale": scale}, *moved]
        datasets.append({"path": str(level), "coordinateTransformations": steps})
    return {"name": "labels", "type": "nearest", "axes": described, "datasets": datasets}


def _legend(classes: Sequence[PixelClass]) -> dict[str, Any]:
    colors = [
        {"label-value": each.value, "rgba": [*bytes.fromhex(each.color[1:]), 255]}
        for each in classes
    ]
    names = [{"label-value": each.value, "name": each.name} for each in classes]
    return {"colors": colors, "properties": names} if classes else {}


@contextmanager
def _atomic_folder(path: Path) -> Iterator[Path]:
    """Yield a scratch folder, which takes the name `path` once the block has filled it."""
    if path.exists() and not _holds_labels(path):
        raise FileExistsError(
            f"Cannot write {path}: it exists, and is not a label image. Choose another name."
        )
    require_folder_of(path)
    scratch = path.with_name(f"{PARTIAL_PREFIX}{secrets.token_hex(4)}")
    old = scratch.with_name(f"{scratch.name}-old")
    try:
        yield scratch
        if path.exists():
            rename(path, old)  # no system replaces a full folder in one step
        rename(scratch, path)
    finally:
        if old.exists() and not path.exists():
            rename(old, path)
        for leftover in (scratch, old):
            shutil.rmtree(leftover, ignore_errors=True)


def _holds_labels(path: Path) -> bool:
    metadata = path / "zarr.json"
    return metadata.is_file() and b'"image-label"' in metadata.read_bytes()
