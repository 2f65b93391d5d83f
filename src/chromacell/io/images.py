"""Opening image files."""

import importlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chromacell.image import Array, Image
from chromacell.io.axes import arrange
from chromacell.io.errors import PathLike, RefusedError, reading, require_content
from chromacell.io.formats.stored import EAGER_BYTES, ChooseScene, Stored
from chromacell.io.lazy import LazyArray, Region, rearranged

IMAGE_SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".btf", ".tf8", ".tf2", ".lsm"),
    *(".svs", ".ndpi", ".qptiff", ".zarr", ".czi", ".nd2", ".lif"),
)
MAX_SIDE = 2_000_000

# Files go by their first bytes, so one with the wrong suffix still opens.
_SIGNATURES = {
    "picture": (b"\x89PNG", b"\xff\xd8\xff", b"BM"),
    "tiff": (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"),
    "czi": (b"ZISRAWFILE",),
    "nd2": (b"\xda\xce\xbe\x0a", b"\0\0\0\x0cjP"),
    "lif": (b"\x70\0\0\0",),
}
_VENDOR_FORMATS = ("czi", "nd2", "lif")
_ZARR_METADATA = ("zarr.json", ".zattrs", ".zgroup", ".zarray")
_SCENES_SHOWN = 12


def read(
    path: PathLike,
    *,
    axes: str | None = None,
    scene: int | str | None = None,
    spacing: Mapping[str, float] | float | None = None,
) -> Image:
    """Open an image, with the axes, pixel size and channel names that its file gives.

    Colour pictures come upright, as YXS with 3 samples. Axes of length 1 are dropped. An image of
    more than 128 MiB stays in its file, and is read as it is sliced.

    Parameters
    ----------
    path
        A PNG, JPEG, BMP, TIFF, SVS, CZI, ND2 or LIF file, or an OME-Zarr folder.
    axes
        A letter for every axis, such as "TYX", overrules the file. Letters for only the axes that
        the file does not name, such as "T", leave a file with no such axis as it is.
    scene
        Which image to read from a file of several: its name, or its index from 0.
    spacing
        Pixel size in µm, by axis or as one number for Y and X. It overrules the file.
    """
    if isinstance(spacing, Real):
        spacing = dict.fromkeys("YX", float(spacing))
    return _read(Path(path), axes, scene, spacing or {}, colors=True)  # type: ignore[arg-type]


def read_mask(path: PathLike, *, axes: str | None = None, scene: int | str | None = None) -> Image:
    """Open an image of class or cell numbers. A palette gives its indices, not its colours."""
    mask = _read(Path(path), axes, scene, {}, colors=False)
    with reading(Path(path)):
        if "S" in mask.axes:
            colors = np.asarray(mask.data)
            if (colors != colors[..., :1]).any():
                raise RefusedError(
                    "it holds colours, but a mask holds a class number per pixel. Save it as a "
                    "grey or palette image, with 0 where nothing is labelled."
                )
            mask = Image(colors[..., 0], mask.axes[:-1], mask.spacing)
        if mask.data.dtype.kind == "f":
            values = np.asarray(mask.data)
            if not ((np.abs(values) < 2**31) & (values == np.rint(values))).all():
                raise RefusedError("it holds fractions, but a mask holds whole class numbers.")
            mask = replace(mask, data=values.astype(np.int32), levels=())
    return mask


def list_scenes(path: PathLike) -> list[str]:
    """Name the images in a file, without reading their pixels. Most files have one."""
    found: list[str] = []

    def stop_at_names(names: Sequence[str]) -> int:
        found.extend(_distinct(names))
        raise _ListedError

    require_content(Path(path))
    with reading(Path(path)), suppress(_ListedError):
        _load(Path(path), stop_at_names)
    return found


def is_image(path: PathLike) -> bool:
    """Tell by its name whether a file, or a Zarr folder, is an image. Hidden files are not."""
    path = Path(path)
    suffix = path.suffix.lower()
    if suffix not in IMAGE_SUFFIXES or path.name.startswith("."):
        return False
    return path.is_dir() == (suffix == ".zarr")


class _ListedError(Exception):
    """Ends the loading of a file once its scenes are known."""


def _read(
    path: Path, axes: str | None, scene: int | str | None, typed: Mapping[str, float], colors: bool
) -> Image:
    require_content(path)
    with reading(path):
        stored = _load(path, partial(_choose, scene))
        if colors and stored.palette is not None:
            stored = _in_color(stored, stored.palette)
        names, order = arrange(stored.axes, stored.levels[0].shape, axes)
        if max(stored.levels[0].shape) > MAX_SIDE:
            raise RefusedError(f"it has shape {stored.levels[0].shape}; the limit is {MAX_SIDE}.")
        views = []
        for index, level in enumerate(stored.levels):
            shape = [level.shape[axis] for axis in order]
            if names.endswith("S") and shape[-1] == 4:
                shape[-1] = 3
            if index == 0 and level.nbytes <= EAGER_BYTES:
                level = np.asarray(level)
            if isinstance(level, np.ndarray):
                pixels = rearranged(level, order, shape)[...]
                views.append(np.ascontiguousarray(pixels, pixels.dtype.newbyteorder("=")))
            else:
                source = _Level(_Scene(path.absolute(), _stamp(path), scene, colors), index, level)
                lazy = LazyArray(level.shape, level.dtype, source.read)
                views.append(rearranged(lazy, order, shape))
    sizes = {**stored.spacing, **{axis.upper(): size for axis, size in typed.items()}}
    spacing = {
        axis: size for axis in "ZYX" if axis in names and (size := sizes.get(axis)) is not None
    }
    channels = tuple(map(str, stored.channel_names))
    if "C" not in names or len(channels) != views[0].shape[names.index("C")] or not all(channels):
        channels = ()
    try:
        return Image(views[0], names, spacing, channels, tuple(views[1:]))
    except ValueError as error:
        raise ValueError(f"Cannot read {path}: {error}") from None


def _load(path: Path, choose: ChooseScene) -> Stored:
    name = _format(path)
    try:
        module = importlib.import_module(f"chromacell.io.formats.{name}")
    except ImportError:
        if name not in _VENDOR_FORMATS:
            raise
        raise RefusedError(
            f'{name.upper()} files need an extra. Run: pip install "napari-chromacell[vendor]"'
        ) from None
    return module.load(path, choose)


def _format(path: Path) -> str:
    if path.is_dir():
        if not any((path / name).is_file() for name in _ZARR_METADATA):
            raise RefusedError("it is a folder, and not OME-Zarr. Choose an image inside it.")
        return "ome_zarr"
    with path.open("rb") as file:
        start = file.read(16)
    for name, signatures in _SIGNATURES.items():
        if start.startswith(signatures):
            return name
    raise RefusedError(
        "it is not a PNG, JPEG, BMP, TIFF, SVS, CZI, ND2 or LIF image. Convert it to OME-TIFF."
    )


def _distinct(names: Sequence[str]) -> list[str]:
    if all(names) and len(set(names)) == len(names):
        return list(names)
    return [f"{name or 'scene'} {index}" for index, name in enumerate(names)]


def _choose(scene: int | str | None, names: Sequence[str]) -> int:
    names = _distinct(names)
    if scene is None and len(names) == 1:
        return 0
    if scene in names:
        return names.index(str(scene))
    if str(scene).isdecimal() and int(str(scene)) < len(names):
        return int(str(scene))
    listed = ", ".join(f"{index}: {name!r}" for index, name in enumerate(names[:_SCENES_SHOWN]))
    listed += ", ..." * (len(names) > _SCENES_SHOWN)
    cause = f"it holds {len(names)} scenes" if scene is None else f"it has no scene {scene!r}"
    raise RefusedError(f"{cause}. Choose one with scene= or --scene ({listed}).")


def _in_color(stored: Stored, palette: NDArray[Any]) -> Stored:
    table = np.zeros((max(len(palette), 256), 3), np.uint8)
    table[: len(palette)] = palette
    levels = [
        LazyArray((*level.shape, 3), np.uint8, partial(_look_up, table, level))
        for level in stored.levels
    ]
    return replace(stored, levels=levels, axes=stored.axes + "S")


def _look_up(table: NDArray[Any], indices: Array, region: Region) -> NDArray[Any]:
    return table[:, region[-1]].take(indices[region[:-1]], axis=0)


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return (0, 0) if path.is_dir() else (status.st_size, status.st_mtime_ns)


@dataclass(frozen=True)
class _Scene:
    """All that another process needs to find the same pixels."""

    path: Path
    stamp: tuple[int, int]
    scene: int | str | None
    colors: bool


@lru_cache(maxsize=8)
def _reopen(source: _Scene) -> Stored:
    stored = _load(source.path, partial(_choose, source.scene))
    if source.colors and stored.palette is not None:
        return _in_color(stored, stored.palette)
    return stored


@dataclass
class _Level:
    """A level of a large image. It travels to another process as a path, and opens there again."""

    source: _Scene
    index: int
    array: Array = None

    def __reduce__(self) -> tuple[Any, ...]:
        return _Level, (self.source, self.index)

    def read(self, region: Region) -> NDArray[Any]:
        with reading(self.source.path):
            if _stamp(self.source.path) != self.source.stamp:
                raise RefusedError("it has changed since it was opened. Open it again.")
            if self.array is None:
                self.array = _reopen(self.source).levels[self.index]
            return np.asarray(self.array[region])
