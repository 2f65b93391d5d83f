"""Opening image files."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from os import PathLike as OsPath
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chromacell.errors import InputError
from chromacell.image import Array, Image, check_voxel, checked_spacing
from chromacell.io.errors import PathLike, RefusedError, about, naming, reading
from chromacell.io.formats.detect import file_state
from chromacell.io.formats.stored import EAGER_BYTES, Stored
from chromacell.io.images.axes import arrange, without_channels
from chromacell.io.images.channel_words import channel_names, names_in, usable
from chromacell.io.images.colors import as_shown, is_grey, on_glass
from chromacell.io.images.scenes import find_scene
from chromacell.io.images.source import ImageSource, stem_of
from chromacell.io.lazy import LazyArray, Region, probe, rearranged, stacked

MAX_SIDE = 2_000_000
MAX_PIXELS = 2**40


def read(
    path: PathLike | ImageSource | Sequence[PathLike],
    *,
    axes: str | None = None,
    scene: int | str | None = None,
    spacing: Mapping[str, float] | float | None = None,
) -> Image:
    """Open an image, with the axes, pixel size and channel names that its files give.

    Colour pictures come upright, as YXS with 3 samples. Missing and transparent pixels are empty
    glass. Axes of length 1 are dropped. An image of more than 128 MiB stays in its files, and is
    read as it is sliced.

    Parameters
    ----------
    path
        An image file, an OME-Zarr folder, or one of the images that `find_images` gives. Any file
        of an image that lists its files, as OME-TIFF does, opens all of it. A list of files
        opens as one image with a channel each.
    axes
        A letter for every axis, such as "TYX", overrules the file. Letters for only the axes that
        the file does not name, such as "T", leave a file with no such axis as it is.
    scene
        Which image to read from a file of several: its name, or its index from 0.
    spacing
        Pixel size in µm, by axis or as one number for Y and X. It overrules the file.
    """
    if isinstance(path, ImageSource):
        if path.problem:
            raise InputError(path.problem)
        scene = scene if path.scene is None else path.scene
        path = path.files if path.is_file_per_channel else path.path
    paths = [Path(path)] if isinstance(path, str | OsPath) else list(map(Path, path))
    if not paths:
        raise InputError("The list of files is empty. Give a file, or one for each channel.")
    if len(paths) == 1:
        image = _read(_Choice(paths[0], scene, colors=True), axes)[0]
    else:
        image = _read_channels(paths, scene, axes and without_channels(axes))
    if spacing is None:
        return image
    typed = spacing if isinstance(spacing, Mapping) else dict.fromkeys("YX", spacing)
    sizes = {**image.spacing, **checked_spacing(typed)}
    sizes = {axis: size for axis, size in sizes.items() if axis in image.axes}
    with about(paths[0]):
        check_voxel(sizes)
    return replace(image, spacing=sizes)


def read_mask(path: PathLike, *, axes: str | None = None, scene: int | str | None = None) -> Image:
    """Open an image of class or cell numbers. A palette gives its indices, not its colours."""
    mask = _read(_Choice(Path(path), scene, colors=False), axes)[0]
    with naming(Path(path)):
        if "S" in mask.axes:
            colors = np.asarray(mask.data)
            if not is_grey(colors):
                raise RefusedError(
                    "it holds colours, but a mask holds a class number per pixel. Save it as a "
                    "grey or palette image, with 0 where nothing is labelled."
                )
            mask = replace(mask, data=colors[..., 0], axes=mask.axes[:-1], levels=())
        if mask.data.dtype.kind == "f":
            values = np.asarray(mask.data)
            if not ((np.abs(values) < 2**31) & (values == np.rint(values))).all():
                raise RefusedError("it holds fractions, but a mask holds whole class numbers.")
            mask = replace(mask, data=values.astype(np.int32), levels=())
    return mask


def holds_one_channel(path: Path) -> bool:
    """Tell whether a file is grey, be it saved as RGB. Of a TIFF it reads few pixels, if any."""
    stored = _Choice(path, None, colors=True).load()
    sizes = dict(zip(stored.axes, stored.levels[0].shape, strict=True))
    if sizes.get("C", 1) > 1 or sizes.get("S", 1) < 3:
        return sizes.get("C", 1) == 1
    with reading(path):
        return is_grey(probe(stored.levels[-1], stored.axes)[:, :3])


@dataclass(frozen=True)
class _Choice:
    """A scene of a file, by name or index. With `colors`, it is read as it is to be shown."""

    path: Path
    scene: int | str | None
    colors: bool

    def load(self) -> Stored:
        scene = find_scene(self.path, self.scene)
        with reading(self.path):
            stored = scene.load()
        return as_shown(stored) if self.colors else stored


@dataclass
class _Level:
    """Reads a level of a scene, and pickles as the path from which to load it again."""

    choice: _Choice
    state: tuple[int, int]
    index: int
    array: Array = None

    def __reduce__(self) -> tuple[Any, ...]:
        return _Level, (self.choice, self.state, self.index)

    def read(self, region: Region) -> NDArray[Any]:
        with naming(path := self.choice.path):
            if file_state(path) != self.state:
                raise RefusedError("it has changed since it was opened. Open it again.")
        if self.array is None:
            self.array = _reload(self.choice, self.state).levels[self.index]
        with reading(path):
            return np.asarray(self.array[region])


@lru_cache(maxsize=8)
def _reload(choice: _Choice, state: tuple[int, int]) -> Stored:
    return choice.load()


def _read(choice: _Choice, typed_axes: str | None) -> tuple[Image, Stored]:
    state, stored = file_state(choice.path), choice.load()
    anywhere = replace(choice, path=choice.path.absolute())
    with naming(choice.path):
        axes, order = arrange(stored.axes, stored.levels[0].shape, typed_axes)
        levels: list[Array] = [
            rearranged(
                LazyArray(each.shape, each.dtype, _Level(anywhere, state, at, each).read), order
            )
            for at, each in enumerate(stored.levels)
        ]
        _require_limits(levels[0].shape, axes)
        if axes.endswith("S") and (stored.alpha or levels[0].shape[-1] == 4):
            levels, axes = _without_alpha(levels, axes, stored.alpha if choice.colors else None)
        data, *levels = levels
        if data.nbytes <= EAGER_BYTES or isinstance(stored.levels[0], np.ndarray):
            data = np.require(data[...], data.dtype.newbyteorder("="), ["C", "W"])
        names = channel_names(list(map(str, stored.channel_names)))
        if "C" not in axes or len(names) != data.shape[axes.index("C")]:
            names = ()
        origin = {axis: at for axis, at in stored.origin.items() if at and axis in axes}
        try:
            return Image(data, axes, _believed(stored, axes), names, tuple(levels), origin), stored
        except InputError as error:
            raise RefusedError(str(error)) from None


def _require_limits(shape: tuple[int, ...], axes: str) -> None:
    pixels = math.prod(size for size, axis in zip(shape, axes, strict=True) if axis not in "CS")
    if max(shape) > MAX_SIDE or pixels > MAX_PIXELS:
        raise RefusedError(
            f"it declares the shape {shape}, and the limits are {MAX_SIDE:,} a side and "
            f"{MAX_PIXELS:,} pixels in all. Check its metadata, or cut it into parts."
        )


def _without_alpha(levels: list[Array], axes: str, alpha: str | None) -> tuple[list[Array], str]:
    count = levels[0].shape[-1] - 1
    if alpha:
        levels = on_glass(levels, axes, alpha == "premultiplied")
    axes = axes if count > 1 else axes[:-1]
    kept = range(len(axes))
    return [rearranged(each, kept, (*each.shape[:-1], count)[: len(axes)]) for each in levels], axes


def _believed(stored: Stored, axes: str) -> dict[str, float]:
    """Give the file's sizes, without a z step, or else without any, that cannot be true."""
    for kept in ("TZYX", "TYX"):
        sizes = {axis: size for axis in kept if axis in axes and (size := stored.spacing.get(axis))}
        with suppress(InputError):
            check_voxel(sizes)
            return sizes
    return {}


def _read_channels(paths: list[Path], scene: int | str | None, axes: str | None) -> Image:
    images, own_names = [], []
    for path in paths:
        image, stored = _read(_Choice(path, scene, colors=True), axes)
        images.append(image := _as_one_channel(image, path))
        own_names.append(str(stored.channel_names[0]) if len(stored.channel_names) == 1 else "")
        if (image.axes, image.data.shape) != (images[0].axes, images[0].data.shape):
            raise InputError(
                f"Cannot read {paths[0]}: it has shape {images[0].data.shape} ({images[0].axes}), "
                f"but {path.name}, which would be another channel of it, has {image.data.shape} "
                f"({image.axes}). Export the channels alike."
            )
    first, at = images[0], images[0].axes.index("Y")
    pyramids = zip(*((image.data, *image.levels) for image in images), strict=False)
    data, *levels = (
        stacked(level, at) for level in pyramids if len({each.shape for each in level}) == 1
    )
    return replace(
        first,
        data=np.asarray(data)
        if all(isinstance(each.data, np.ndarray) for each in images)
        else data,
        axes=f"{first.axes[:at]}C{first.axes[at:]}",
        channel_names=usable(channel_names(own_names)) or names_in(list(map(stem_of, paths))),
        levels=tuple(levels),
    )


def _as_one_channel(image: Image, path: Path) -> Image:
    if image.n_channels == 1:
        return image
    if "C" in image.axes or not is_grey(probe(image.data, image.axes)):
        raise InputError(f"Cannot read {path}: it holds more than one channel. Open it on its own.")
    data, *levels = (rearranged(each, range(each.ndim - 1)) for each in (image.data, *image.levels))
    pixels = np.asarray(data) if isinstance(image.data, np.ndarray) else data
    return replace(image, data=pixels, axes=image.axes[:-1], levels=tuple(levels))
