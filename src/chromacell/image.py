"""Pixels with named axes and spacing."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from operator import add, sub
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from chromacell.errors import InputError

GRID_AXES = "TZYX"
CHANNEL_AXES = "CS"
UNNAMED_AXIS = "Q"
MAX_Z_STEP, MAX_ANISOTROPY = 1000, 1000
_LETTERS = "T (time), Z (depth), C (channel), S (colour sample), Y and X"

Array: TypeAlias = Any
"""A NumPy, dask or zarr array: anything with ``shape``, ``dtype`` and slicing."""

Triple: TypeAlias = tuple[int, int, int]


class Box(NamedTuple):
    """A block of one time point, from `start` up to `stop`, both as (z, y, x)."""

    t: int
    start: Triple
    stop: Triple

    @property
    def shape(self) -> Triple:
        return _triple(map(sub, self.stop, self.start))

    @property
    def slices(self) -> tuple[slice, ...]:
        return tuple(map(slice, self.start, self.stop))

    def grown(self, margin: Triple, limit: Triple) -> "Box":
        """Add a margin on every side, without leaving a volume of shape `limit`."""
        start = (max(edge, 0) for edge in map(sub, self.start, margin))
        stop = map(min, map(add, self.stop, margin), limit)
        return Box(self.t, _triple(start), _triple(stop))

    def within(self, outer: "Box") -> tuple[slice, ...]:
        """Give the slices that cut this box out of an array that covers `outer`."""
        corners = zip(self.start, self.stop, outer.start, strict=True)
        return tuple(slice(start - origin, stop - origin) for start, stop, origin in corners)


@dataclass(frozen=True, eq=False)
class Image:
    """Pixels with named axes and spacing.

    Parameters
    ----------
    data
        An array of any real dtype. A dask or zarr array stays lazy.
    axes
        A letter per axis, in any order: T time, Z depth, C channel, S colour sample (RGB), Y and X.
        Q marks an axis that a file did not name; it must be named before the image is used.
    spacing
        Pixel size in µm along Z, Y and X, and the frame interval in seconds along T, where they
        are known.
    channel_names
        A name per channel, where they are known.
    levels
        The coarser levels of a pyramid, finest first, with the same axes as `data`.
    origin
        Where the first pixel lies in its file's coordinates, in pixels along each axis. Label
        files keep it, so that they line up with the image in other programs.
    """

    data: Array = field(repr=False)
    axes: str
    spacing: Mapping[str, float] = field(default_factory=dict)
    channel_names: tuple[str, ...] = ()
    levels: tuple[Array, ...] = field(default=(), repr=False)
    origin: Mapping[str, float] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        if not hasattr(self.data, "dtype"):
            object.__setattr__(self, "data", np.asarray(self.data))
        object.__setattr__(self, "axes", self.axes.upper())
        _check_pixels(self.data)
        _check_axes(self.axes, self.data.shape)
        object.__setattr__(self, "spacing", checked_spacing(self.spacing or {}))

    @cached_property
    def sizes(self) -> dict[str, int]:
        """The length of each axis, by letter."""
        return dict(zip(self.axes, self.data.shape, strict=True))

    @cached_property
    def n_channels(self) -> int:
        """The number of values per pixel. Alpha does not count."""
        return self.sizes.get("C", 1) * min(self.sizes.get("S", 1), 3)

    @cached_property
    def label_axes(self) -> str:
        """The axes of a result: the image's own, without C and S."""
        return "".join(axis for axis in self.axes if axis not in CHANNEL_AXES)

    @cached_property
    def label_shape(self) -> tuple[int, ...]:
        return tuple(self.sizes[axis] for axis in self.label_axes)

    @property
    def n_times(self) -> int:
        return self.sizes.get("T", 1)

    @cached_property
    def volume_shape(self) -> Triple:
        """The (z, y, x) shape of one time point. A picture has a depth of 1."""
        return _triple([self.sizes.get(axis, 1) for axis in "ZYX"])

    def volume(self, t: int = 0) -> Box:
        """Give the box that covers one time point."""
        return Box(t, (0, 0, 0), self.volume_shape)

    def block(self, box: Box) -> NDArray[Any]:
        """Read the pixels of a box as (z, y, x, channel), as a view where possible."""
        where = dict(zip("ZYX", box.slices, strict=True))
        where |= {"T": slice(box.t, box.t + 1), "C": slice(None), "S": slice(3)}
        pixels = np.asarray(self.data[tuple(where[axis] for axis in self.axes)])
        return _arranged(pixels, self.axes, "TZYXCS").reshape(*box.shape, self.n_channels)

    def to_grid(self, labels: Array) -> Array:
        """View an array that has the image's `label_axes` as (t, z, y, x)."""
        if tuple(labels.shape) != self.label_shape:
            raise InputError(
                f"The labels have shape {tuple(labels.shape)}, but the image has "
                f"{self.label_shape} ({self.label_axes}). Use labels made for this image."
            )
        return _arranged(labels, self.label_axes, GRID_AXES)

    def from_grid(self, grid: Array) -> Array:
        """View a (t, z, y, x) array with the image's `label_axes`."""
        return _arranged(grid, GRID_AXES, self.label_axes)


ImageLike: TypeAlias = Image | NDArray[Any]


def as_image(image: ImageLike) -> Image:
    """Return an image whose axes all have names. A plain array must be grey or colour."""
    if isinstance(image, Image):
        if UNNAMED_AXIS in image.axes:
            raise InputError(
                f"The image has shape {image.data.shape} and axes {image.axes}, where Q is an axis "
                f"that the file does not name. Name it as time, depth or channel, for example "
                f"axes={image.axes.replace(UNNAMED_AXIS, 'T', 1)!r} in Python, or with --axes."
            )
        return image
    shape = np.shape(image)
    if len(shape) == 2:
        return Image(image, "YX")
    if len(shape) == 3 and shape[-1] in (3, 4):
        return Image(image, "YXS")
    raise InputError(
        f"An array of shape {shape} is neither grey (Y, X) nor colour (Y, X, 3). Name its axes, as "
        f'in chromacell.Image(array, axes="ZYX"), with the letters {_LETTERS}.'
    )


def _arranged(array: Array, axes: str, wanted: str) -> Array:
    """Reorder axes, adding missing ones and dropping unwanted ones, all of length 1."""
    kept = [axis for axis in axes if axis in wanted]
    array = array[tuple(slice(None) if axis in wanted else 0 for axis in axes)]
    array = array.transpose([kept.index(axis) for axis in wanted if axis in kept])
    return array[tuple(slice(None) if axis in kept else None for axis in wanted)]


def _triple(values: Any) -> Triple:
    z, y, x = values
    return int(z), int(y), int(x)


def _check_pixels(data: Array) -> None:
    if np.dtype(data.dtype).kind not in "buif":
        raise InputError(f"The pixels have dtype {data.dtype}. Convert them to real numbers.")
    if 0 in data.shape:
        raise InputError(f"The image has shape {data.shape}, so no pixels. Check how it was cut.")


def _check_axes(axes: str, shape: tuple[int, ...]) -> None:
    named = axes.replace(UNNAMED_AXIS, "")
    known = set("YX") <= set(named) <= set(GRID_AXES + CHANNEL_AXES)
    if len(axes) != len(shape) or len(set(named)) != len(named) or not known:
        raise InputError(
            f"The axes {axes!r} do not fit an array of shape {shape}. Give each axis a letter of "
            f"its own from {_LETTERS}; Y and X are required."
        )
    if "S" in axes and shape[axes.index("S")] not in (1, 3, 4):
        raise InputError(
            f"The colour axis S has length {shape[axes.index('S')]}, but RGB has 3 or 4 samples. "
            "Name the axis C for other channels."
        )


def checked_spacing(spacing: Mapping[str, float]) -> dict[str, float]:
    """Give pixel sizes by capital letter, refusing those that cannot be sizes."""
    for axis, size in spacing.items():
        if axis.upper() not in set(GRID_AXES) or not 0 < size < math.inf:
            raise InputError(
                f"The spacing holds {axis!r}: {size!r}. Give a positive size in µm for Z, Y or X, "
                "or in seconds for T."
            )
    return {axis.upper(): float(size) for axis, size in spacing.items()}


def check_voxel(spacing: Mapping[str, float]) -> None:
    """Refuse sizes that no microscope gives. They come of a wrong unit, and could take for ever."""
    sizes = {axis: spacing[axis] for axis in "ZYX" if axis in spacing}
    longest = max(sizes.values(), default=0)
    if sizes.get("Z", 0) > MAX_Z_STEP or longest > MAX_ANISOTROPY * min(sizes.values(), default=0):
        listed = ", ".join(f"{size:g} µm along {axis}" for axis, size in sizes.items())
        raise InputError(
            f"A voxel would measure {listed}. The limits are a z step of {MAX_Z_STEP} µm, and one "
            f"side {MAX_ANISOTROPY} times another. Give the sizes in µm, and not in nm."
        )
