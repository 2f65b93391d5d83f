"""Opening image files."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from chromacell.image import Array, Image
from chromacell.io.errors import PathLike, RefusedError, reading, require_content
from chromacell.io.formats.stored import EAGER_BYTES
from chromacell.io.images.axes import arrange
from chromacell.io.images.scenes import Scene, list_scenes
from chromacell.io.lazy import LazyArray, rearranged

__all__ = ["IMAGE_SUFFIXES", "is_image", "list_scenes", "read", "read_mask"]

IMAGE_SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".btf", ".tf8", ".tf2", ".lsm"),
    *(".svs", ".ndpi", ".qptiff", ".zarr", ".czi", ".nd2", ".lif"),
)
MAX_SIDE = 2_000_000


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
    image = _read(Scene(Path(path), scene, colors=True), axes)
    if spacing is None:
        return image
    typed = spacing if isinstance(spacing, Mapping) else dict.fromkeys("YX", spacing)
    sizes = {**image.spacing, **replace(image, spacing=typed).spacing}
    return replace(image, spacing={axis: sizes[axis] for axis in sizes if axis in image.axes})


def read_mask(path: PathLike, *, axes: str | None = None, scene: int | str | None = None) -> Image:
    """Open an image of class or cell numbers. A palette gives its indices, not its colours."""
    mask = _read(Scene(Path(path), scene, colors=False), axes)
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


def is_image(path: PathLike) -> bool:
    """Tell by its name whether a file, or a Zarr folder, is an image. Hidden files are not."""
    path = Path(path)
    suffix = path.suffix.lower()
    if suffix not in IMAGE_SUFFIXES or path.name.startswith("."):
        return False
    return path.is_dir() == (suffix == ".zarr")


def _read(scene: Scene, typed_axes: str | None) -> Image:
    require_content(scene.path)
    with reading(scene.path):
        stored = scene.load()
        if max(stored.levels[0].shape) > MAX_SIDE:
            raise RefusedError(f"it has shape {stored.levels[0].shape}; the limit is {MAX_SIDE}.")
        axes, order = arrange(stored.axes, stored.levels[0].shape, typed_axes)
        data, *levels = (
            _view(scene, index, level, axes, order) for index, level in enumerate(stored.levels)
        )
        sizes = {axis: stored.spacing.get(axis) for axis in "ZYX" if axis in axes}
        spacing = {axis: size for axis, size in sizes.items() if size}
        names = tuple(map(str, stored.channel_names))
        if "C" not in axes or len(names) != data.shape[axes.index("C")] or not all(names):
            names = ()
        try:
            return Image(data, axes, spacing, names, tuple(levels))
        except ValueError as error:
            raise RefusedError(str(error)) from None


def _view(scene: Scene, index: int, level: Array, axes: str, order: list[int]) -> Array:
    """Put a stored level in the image's order, without alpha: in memory if small, or else lazy."""
    shape = [level.shape[axis] for axis in order]
    if axes.endswith("S") and shape[-1] == 4:
        shape[-1] = 3
    if isinstance(level, np.ndarray) or (index == 0 and level.nbytes <= EAGER_BYTES):
        pixels = rearranged(level, order, shape)[...]
        return np.ascontiguousarray(pixels, pixels.dtype.newbyteorder("="))
    portable = LazyArray(level.shape, level.dtype, scene.reader(index, level))
    return rearranged(portable, order, shape)
