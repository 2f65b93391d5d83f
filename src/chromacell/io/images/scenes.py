"""Finding one image in a file of any format, here or again in another process."""

import importlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chromacell.image import Array
from chromacell.io.errors import PathLike, RefusedError, reading, require_content
from chromacell.io.formats.stored import ChooseScene, Stored
from chromacell.io.lazy import LazyArray, Region

# Files go by their first bytes, so one with the wrong suffix still opens.
_SIGNATURES = {
    "picture": (b"\x89PNG", b"\xff\xd8\xff", b"BM"),
    "tiff.series": (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"),
    "czi": (b"ZISRAWFILE",),
    "nd2": (b"\xda\xce\xbe\x0a", b"\0\0\0\x0cjP"),
    "lif": (b"\x70\0\0\0",),
}
_VENDOR_FORMATS = ("czi", "nd2", "lif")
_ZARR_METADATA = ("zarr.json", ".zattrs", ".zgroup", ".zarray")
_SCENES_SHOWN = 12


@dataclass(frozen=True)
class Scene:
    """An image in a file, by name or index. With `colors`, a palette is applied."""

    path: Path
    name: int | str | None
    colors: bool

    def load(self) -> Stored:
        stored = _load(self.path, partial(_choose, self.name))
        if self.colors and stored.palette is not None:
            return _in_color(stored, stored.palette)
        return stored

    def reader(self, index: int, level: Array) -> Callable[[Region], NDArray[Any]]:
        """Give a function that reads one of the loaded levels, and pickles as a path."""
        return _Level(
            replace(self, path=self.path.absolute()), _stamp(self.path), index, level
        ).read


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


class _ListedError(Exception):
    """Ends the loading of a file once its scenes are known."""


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


@lru_cache(maxsize=8)
def _reload(scene: Scene, stamp: tuple[int, int]) -> Stored:
    return scene.load()


@dataclass
class _Level:
    scene: Scene
    stamp: tuple[int, int]
    index: int
    array: Array = None

    def __reduce__(self) -> tuple[Any, ...]:
        return _Level, (self.scene, self.stamp, self.index)

    def read(self, region: Region) -> NDArray[Any]:
        with reading(self.scene.path):
            if _stamp(self.scene.path) != self.stamp:
                raise RefusedError("it has changed since it was opened. Open it again.")
            if self.array is None:
                self.array = _reload(self.scene, self.stamp).levels[self.index]
            return np.asarray(self.array[region])
