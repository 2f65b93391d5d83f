"""Viewing an image at a model's pixel size, and taking the results back to its own pixels.

A pixel's value follows from its place in the whole image alone, so tiles agree exactly.
"""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chromacell.classifiers.protocol import OUTPUT_DTYPES, Engine, Maps
from chromacell.image import Box, Image, Triple

LARGEST_RATIO = 6
"""Pixel sizes that lie further apart are taken for a wrong calibration."""

_SMALLEST_RATIO = 1.2  # the classifier copes with less, and resampling would only blur
_PLAUSIBLE = (0.005, 50)  # in µm: beyond lie print resolutions and wrong units
_BAND_VALUES = 2**18
_LARGEST_TILE = 4096


def pixel_size(image: Image) -> float | None:
    """Give the side of a pixel in µm, unless it is unknown or no microscope's."""
    sides = [image.spacing[axis] for axis in "YX" if axis in image.spacing]
    size = math.sqrt(sides[0] * sides[-1]) if sides else 0
    return size if _PLAUSIBLE[0] <= size <= _PLAUSIBLE[1] else None


def common_pixel_size(sizes: Iterable[float | None]) -> float | None:
    """Choose the size to learn at: the first of those that the most others can be brought to."""
    known = [size for size in sizes if size]
    return max(known, key=lambda size: sum(is_within_reach(size, s) for s in known), default=None)


def is_within_reach(size: float | None, target: float | None) -> bool:
    """Tell whether two pixel sizes can both be right. An unknown one contradicts none."""
    return not (size and target) or max(size / target, target / size) <= LARGEST_RATIO


def zoom_factor(size: float | None, target: float | None) -> float:
    """Tell how much larger things become at the `target` size, or 1 to leave them as they are."""
    if size and target and _SMALLEST_RATIO < max(size / target, target / size) <= LARGEST_RATIO:
        return size / target
    return 1.0


def at_pixel_size(image: Image, target: float | None) -> Image:
    """View an image with pixels of about `target` µm, or give the image itself if it is near."""
    zoom = zoom_factor(pixel_size(image), target)
    if zoom == 1:
        return image
    data = _Resampled(image, zoom)
    spacing = {axis: size / zoom if axis in "YX" else size for axis, size in image.spacing.items()}
    axes = "TZYXS" if image.n_channels == 3 and "S" in image.axes else "TZYXC"
    return replace(image, data=data, axes=axes, spacing=spacing, levels=())


def nearest_places(places: NDArray[Any], length: int, new_length: int) -> NDArray[np.int64]:
    """Give the pixels in which the centres of these lie, once a side has a new length."""
    return (2 * places.astype(np.int64) + 1) * new_length // (2 * length)


class RescaledEngine:
    """Gives each pixel the results of an engine that is bound to a resampled view."""

    def __init__(self, engine: Engine, view: Image, image: Image) -> None:
        self._engine = engine
        self._sides = list(zip(image.volume_shape[1:], view.volume_shape[1:], strict=True))

    def tile(self, box: Box) -> Triple | None:
        inner = self._inner(box)[0]
        depth, *tile = self._engine.tile(inner) or inner.shape
        counts = (math.ceil(side / step) for side, step in zip(inner.shape[1:], tile, strict=True))
        height, width = map(math.ceil, np.divide(box.shape[1:], list(counts)))
        return depth, min(height, _LARGEST_TILE), min(width, _LARGEST_TILE)

    def fill(self, box: Box, maps: Maps) -> None:
        inner, rows, columns = self._inner(box)
        found = {output: np.empty(inner.shape, OUTPUT_DTYPES[output]) for output in maps}
        self._engine.fill(inner, found)
        for output, array in maps.items():
            array[:] = found[output].take(columns, axis=2).take(rows, axis=1)

    def _inner(self, box: Box) -> tuple[Box, NDArray[np.int64], NDArray[np.int64]]:
        """Give the view's box that holds a box's pixels, and their rows and columns in it."""
        rows, columns = (
            nearest_places(np.arange(box.start[axis], box.stop[axis]), *sides)
            for axis, sides in enumerate(self._sides, 1)
        )
        start = box.start[0], int(rows[0]), int(columns[0])
        stop = box.stop[0], int(rows[-1]) + 1, int(columns[-1]) + 1
        return Box(box.t, start, stop), rows - rows[0], columns - columns[0]


class _Resampled:
    """An image as a (t, z, y, x, channel) array of another height and width, for `Image.block`.

    Shrinking takes the mean over a pixel's area, as a coarser camera would. Enlarging is cubic.
    """

    ndim = 5

    def __init__(self, image: Image, zoom: float) -> None:
        self._image, self.is_interpolated = image, zoom > 1
        depth, *sides = image.volume_shape
        height, width = (max(round(side * zoom), 1) for side in sides)
        self.shape = (image.n_times, depth, height, width, image.n_channels)
        self.dtype = np.dtype(image.data.dtype).newbyteorder("=")

    def __getitem__(self, where: tuple[slice, ...]) -> NDArray[Any]:
        time, planes, *sides, _ = where
        (rows, down), (columns, across) = map(
            _taps, sides, self._image.volume_shape[1:], self.shape[2:4]
        )
        depth, channels = planes.stop - planes.start, self.shape[-1]
        result = np.empty((depth, len(rows.T), len(columns.T), channels), self.dtype)
        left, right = int(columns.min()), int(columns.max()) + 1
        start, stop = (
            (planes.start, int(rows.min()), left),
            (planes.stop, int(rows.max()) + 1, right),
        )
        block = self._image.block(Box(time.start, start, stop))
        # Channels ride along the rows, since NumPy is slow on a short last axis.
        columns = ((columns - left)[..., None] * channels + np.arange(channels)).reshape(
            len(columns), -1
        )
        across = across.repeat(channels, axis=1)
        band = max(_BAND_VALUES // block[:, 0].size, 1)
        with np.errstate(over="ignore", invalid="ignore"):
            for top in range(0, len(rows.T), band):
                part = np.s_[:, top : top + band]
                lines = _mixed(block, 1, rows[part] - start[1], down[part][..., None, None])
                values = _mixed(lines.reshape(*lines.shape[:2], -1), 2, columns, across)
                result[part] = _storable(values, self.dtype).reshape(result[part].shape)
        return result[None]


def _taps(part: slice, length: int, new_length: int) -> tuple[NDArray[np.intp], NDArray[Any]]:
    """Give the old pixels that make each new one, and their weights, both as (tap, pixel)."""
    step = length / new_length
    centers = (np.arange(part.start, part.stop) + 0.5) * step
    if step < 1:
        taps = np.floor(centers - 0.5) + np.arange(-1, 3)[:, None]
        d = np.abs(taps + 0.5 - centers)  # Keys's kernel, as sharp as OpenCV has it
        weights = np.where(d < 1, (1.25 * d - 2.25) * d * d + 1, 3 - ((d - 5) * d + 8) * d * 0.75)
    else:
        starts, count = centers - step / 2, math.ceil(step) + (length % new_length != 0)
        taps = np.floor(starts) + np.arange(count)[:, None]
        weights = (np.minimum(taps + 1, starts + step) - np.maximum(taps, starts)).clip(0) / step
    return taps.clip(0, length - 1).astype(np.intp), weights.astype(np.float32)


def _storable(values: NDArray[np.float32], dtype: np.dtype[Any]) -> NDArray[np.float32]:
    if dtype.kind == "f":
        return values
    low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return np.rint(values, out=values).clip(low, high * (1 - 2**-23) if high > 2**24 else high)


def _mixed(values: NDArray[Any], axis: int, taps: Any, weights: Any) -> NDArray[np.float32]:
    # By differences from the first tap, so that fill keeps its exact value.
    first = values.take(taps[0], axis).astype(np.float32, copy=False)
    total = first.copy()
    for tap, weight in zip(taps[1:], weights[1:], strict=True):
        other = values.take(tap, axis).astype(np.float32, copy=False)
        other -= first
        other *= weight
        total += other
    return total
