"""A colour picture of classes and cell outlines over their image."""

import math
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from chromacell.atomic import atomic_path
from chromacell.errors import InputError
from chromacell.image import Array, Image, ImageLike, as_image
from chromacell.io.errors import PathLike
from chromacell.io.formats.marks import OVERLAY_COMMENT
from chromacell.io.labels.grid import label_grid
from chromacell.io.lazy import rearranged
from chromacell.model.classes import PixelClass, default_class

_FILL_OPACITY = 0.4
_OUTLINE_ON_DARK, _OUTLINE_ON_LIGHT = (255, 255, 0), (0, 80, 0)
_CHANNEL_COLORS = np.array(
    [(1, 0, 1), (0, 1, 0), (0, 0.6, 1), (1, 0.5, 0), (0, 1, 1), (1, 0, 0)], np.float32
)
_PLANES_TRIED = 15
_PNG_HEADER, _JFIF_HEADER = 33, 20  # bytes
_ENCODER_OPTIONS = {".png": [], ".jpg": [cv2.IMWRITE_JPEG_QUALITY, 90]}
_ENCODER_OPTIONS[".jpeg"] = _ENCODER_OPTIONS[".jpg"]


def overlay(
    image: ImageLike,
    class_map: Array | Image | None = None,
    classes: Sequence[PixelClass] = (),
    cells: Array | Image | None = None,
    *,
    max_side: int = 2048,
) -> NDArray[np.uint8]:
    """Draw classes as a see-through fill, and cells as outlines, over an image.

    Of a stack it shows the first time point, at the depth with the most cells or foreground.

    Parameters
    ----------
    image
        Colour pictures keep their colours. Other images are stretched for display.
    class_map, cells
        Labels on that image. Those that `read` returns are read from their pyramids.
    classes
        The colours of the classes. Background classes are not filled.
    max_side
        A larger image is reduced, by a whole factor, to at most this many pixels a side.

    Returns
    -------
    picture
        Shape (y, x, 3).
    """
    image = as_image(image)
    if max_side < 1:
        raise InputError(f"max_side is {max_side}. Give a positive number of pixels.")
    step = math.ceil(max(image.volume_shape[1:]) / max_side)
    size = [math.ceil(side / step) for side in image.volume_shape[1:]]
    colors, filled = _fill_colors(classes)
    class_levels, cell_levels = (
        None if labels is None else label_grid(labels, image).levels
        for labels in (class_map, cells)
    )

    def shown_at(z: int) -> int:
        if cell_levels:
            return int(np.count_nonzero(_plane(cell_levels, z, size)))
        return int(filled[_class_plane(class_levels, z, size)].sum()) if class_levels else 0

    depth = image.volume_shape[0]
    planes = sorted(range(0, depth, -(-depth // _PLANES_TRIED)), key=lambda z: abs(z - depth // 2))
    z = max(planes, key=shown_at) if depth > 1 else 0
    picture = _display(image, z, size)
    is_light = picture[::8, ::8].mean() > 127
    if class_levels:
        values = _class_plane(class_levels, z, size)
        fill = cv2.applyColorMap(values, colors[:, None])
        blend = cv2.addWeighted(picture, 1 - _FILL_OPACITY, fill, _FILL_OPACITY, 0)
        cv2.copyTo(blend, cv2.LUT(values, filled), picture)
    if cell_levels:
        rims = np.flatnonzero(_rims(_plane(cell_levels, z, size)))
        picture.reshape(-1, 3)[rims] = _OUTLINE_ON_LIGHT if is_light else _OUTLINE_ON_DARK
    return picture


def write_overlay(
    path: PathLike,
    image: ImageLike,
    class_map: Array | Image | None = None,
    classes: Sequence[PixelClass] = (),
    cells: Array | Image | None = None,
    *,
    max_side: int = 2048,
) -> None:
    """Save an `overlay` as PNG or, several times faster, as JPEG."""
    picture = overlay(image, class_map, classes, cells, max_side=max_side)
    encoded = encode_overlay(picture, Path(path).suffix)
    with atomic_path(path) as scratch:
        scratch.write_bytes(encoded)


def encode_overlay(picture: NDArray[np.uint8], suffix: str) -> bytes:
    """Encode a picture with the comment that keeps a later run from segmenting it."""
    content = encode_picture(picture, suffix)
    if suffix.lower() == ".png":
        chunk = b"tEXtComment\0" + OVERLAY_COMMENT
        comment = (len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4)
        return content[:_PNG_HEADER] + comment + content[_PNG_HEADER:]
    comment = b"\xff\xfe" + (len(OVERLAY_COMMENT) + 2).to_bytes(2) + OVERLAY_COMMENT
    return content[:_JFIF_HEADER] + comment + content[_JFIF_HEADER:]


def encode_picture(picture: NDArray[np.uint8], suffix: str) -> bytes:
    """Give the content of a ``.png`` or ``.jpg`` file of an RGB picture."""
    if (options := _ENCODER_OPTIONS.get(suffix.lower())) is None:
        raise InputError(f"Cannot save a picture as {suffix!r}. End the name in .png or .jpg.")
    return cv2.imencode(suffix, cv2.cvtColor(picture, cv2.COLOR_RGB2BGR), options)[1].tobytes()


def _fill_colors(classes: Sequence[PixelClass]) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    colors, filled = np.zeros((256, 3), np.uint8), np.zeros(256, np.uint8)
    for each in classes or map(default_class, range(1, 256)):
        colors[each.value] = tuple(bytes.fromhex(each.color[1:]))
        filled[each.value] = not each.background
    return colors, filled


def _plane(levels: Sequence[Array], z: int, size: Sequence[int]) -> NDArray[Any]:
    """Sample a plane of a (t, z, y, x, ...) pyramid from the coarsest level that is fine enough."""
    usable = [level for level in levels if level.shape[2] >= size[0] and level.shape[3] >= size[1]]
    level = usable[-1]
    z = z * level.shape[1] // levels[0].shape[1]
    y_step, x_step = (side // wanted for side, wanted in zip(level.shape[2:4], size, strict=True))
    plane = level[0, z, ::y_step, ::x_step]
    for axis, (step, wanted) in enumerate(zip((y_step, x_step), size, strict=True)):
        if plane.shape[axis] != wanted:
            centres = (np.arange(wanted) + 0.5) * level.shape[2 + axis] / wanted
            plane = plane.take((centres // step).astype(int), axis)
    return plane


def _class_plane(levels: Sequence[Array], z: int, size: Sequence[int]) -> NDArray[np.uint8]:
    plane = _plane(levels, z, size)
    if plane.dtype != np.uint8 and not 0 <= plane.min() <= plane.max() <= 255:
        raise InputError(f"The class map has values up to {plane.max()}. Pass cells as `cells`.")
    return np.ascontiguousarray(plane, np.uint8)


def _display(image: Image, z: int, size: Sequence[int]) -> NDArray[np.uint8]:
    order = [image.axes.index(axis) if axis in image.axes else None for axis in "TZYXCS"]
    levels = [rearranged(level, order) for level in (image.data, *image.levels)]
    pixels = _plane(levels, z, size)[..., :3].reshape(*size, -1)
    is_color = image.n_channels == 3 and "S" in image.axes and image.sizes["S"] > 1
    if is_color and pixels.dtype == np.uint8:
        return np.array(pixels, order="C")
    with np.errstate(over="ignore"):
        values = pixels.astype(np.float32)
    if is_color:
        # One range for all three samples, from black, keeps the hues.
        stretched = values / max(_range(values)[1], 1e-30)
    else:
        for channel in np.moveaxis(values, -1, 0):
            low, high = _range(channel)
            channel -= low
            channel /= high - low or 1
        tints = np.resize(_CHANNEL_COLORS, (image.n_channels, 3))
        tints = np.ones_like(tints) if image.n_channels == 1 else tints
        stretched = np.nan_to_num(values, copy=False).clip(0, 1) @ tints
        stretched /= max(tints.sum(axis=0).max() / 2, 1)  # many channels would add up to white
    return (np.nan_to_num(stretched, copy=False).clip(0, 1) * 255 + 0.5).astype(np.uint8, order="C")


def _range(values: NDArray[np.float32]) -> tuple[float, float]:
    step = max(math.isqrt(values.size // 65536), 1)
    sample = values[::step, ::step][np.isfinite(values[::step, ::step])]
    if sample.size == 0:
        return 0.0, 1.0
    low, high = np.percentile(sample, (0.5, 99.8))
    return float(low), float(high if high > low else sample.max())


def _rims(cells: NDArray[Any]) -> NDArray[np.bool_]:
    """Mark the pixels of a cell that have a neighbour outside it."""
    rims = np.zeros(cells.shape, bool)
    for labels, marks in ((cells, rims), (cells.T, rims.T)):
        differs = labels[1:] != labels[:-1]
        marks[1:] |= differs
        marks[:-1] |= differs
    return rims & (cells != 0)
