"""Matching an image's channels to a model's: by name, and grey to grey."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chromacell.classifiers.pixels import are_usable, sample_pixels
from chromacell.errors import InputError
from chromacell.image import Array, Image, ImageLike, as_image
from chromacell.model.data import ModelData
from chromacell.model.lazy import is_dask, read_in_place

_GREY_SAMPLE = 2**13
_COLORED_SHARE = 0.05  # of the pixels that stand out: a scale bar may have a colour
_GREEN = 1


def matched_image(model: ModelData, image: ImageLike) -> Image:
    """View an image with the model's channels, in the model's order. No pixels are copied.

    Channels are matched by name where both have names, in any letter case, and the image may have
    more. Grey that was saved as RGB suits a grey model, and grey suits a model of such pictures.
    """
    image, wanted = as_image(image), model.recipe.n_channels
    if (wanted, image.n_channels) == (3, 1) and not np.ptp(model.prototype_colors, axis=1).any():
        return select_channels(image, [0, 0, 0])
    names = channel_names(image)
    order = channel_order(names, image.n_channels, model.channel_names, wanted)
    if order is not None:
        return select_channels(image, order)
    if wanted == 1 and _has_equal_channels(image):
        return as_grey(image)
    if names and model.channel_names:
        raise InputError(
            f"The image has the channels {list(names)}, but the model learned from "
            f"{list(model.channel_names)}. Use an image that has those, or train again."
        )
    raise InputError(model.recipe.wrong_channels(image.n_channels))


def channel_names(image: Image) -> tuple[str, ...]:
    """Give the names of the channels, or none unless there is one for each."""
    names = tuple(image.channel_names)
    return names if len(names) == image.n_channels and any(names) else ()


def channel_order(
    names: Sequence[str], count: int, wanted_names: Sequence[str], wanted: int
) -> list[int] | None:
    """Tell which of `count` channels stands for each wanted one, or None if that is unclear.

    Where the counts are equal, the channels whose names find no match pair up in their order.
    """
    free = {index: _key(name) for index, name in enumerate(names or [""] * count)}
    found: list[int | None] = []
    for key in map(_key, wanted_names or [""] * wanted):
        found.append(next((index for index, own in free.items() if key and own == key), None))
        free = {index: own for index, own in free.items() if index != found[-1]}
    if None in found and count != wanted:
        return None
    rest = iter(free)
    return [next(rest) if index is None else index for index in found]


def is_grey_picture(image: Image) -> bool:
    """Tell whether an image is grey that was saved as RGB."""
    return "S" in image.axes and _has_equal_channels(image)


def _has_equal_channels(image: Image) -> bool:
    """Tell whether three channels are the same, going by a sample of the first time point."""
    if image.n_channels != 3:
        return False
    pixels = sample_pixels(read_in_place(image), 0, _GREY_SAMPLE)
    red, green, blue = pixels[are_usable(pixels)].T
    colored = (red != green) | (green != blue)
    standing_out = colored | (green != np.sort(green)[len(green) // 2 :][:1])
    return bool(colored.sum() <= _COLORED_SHARE * standing_out.sum())


def as_grey(image: Image) -> Image:
    """View one channel of a grey picture that was saved as RGB."""
    return replace(select_channels(image, [_GREEN]), channel_names=())


def select_channels(image: Image, order: list[int]) -> Image:
    """View some channels of an image, on every level."""
    if order == list(range(image.n_channels)):
        return image
    letters = [axis for axis in "CS" if image.sizes.get(axis, 1) > 1]
    if len(letters) > 1:
        raise InputError(
            f"The image has {image.sizes['C']} channels in colour, which cannot be matched to the "
            "model's by name. Save it with the model's channels, in the model's order."
        )
    letter = (letters or [axis for axis in "CS" if axis in image.axes] or ["C"])[0]
    axes = image.axes if letter in image.axes else image.axes + letter
    axis = axes.index(letter)
    if letter == "S" and len(order) == 2:
        axes = axes.replace("S", "C")
    data, *levels = (_selected(each, axis, order) for each in (image.data, *image.levels))
    names = channel_names(image)
    names = tuple(names[index] for index in order) if names else ()
    return replace(image, data=data, axes=axes, levels=tuple(levels), channel_names=names)


def _key(name: str) -> str:
    return name.strip().casefold()


def _selected(array: Array, axis: int, order: list[int]) -> Array:
    step = order[1] - order[0] if len(order) > 1 else 1
    if is_dask(array):
        array = array[..., None] if axis == array.ndim else array
        return array[(slice(None),) * axis + (order,)]
    if isinstance(array, np.ndarray) and step and set(np.diff(order)) <= {step}:
        start = array[(slice(None),) * axis + (slice(order[0], None, step),)]
        return start[(slice(None),) * axis + (slice(len(order)),)]
    return _Channels(array, axis, order)


class _Channels:
    """Some channels of an array, read when they are sliced. The axis may be a new, last one."""

    def __init__(self, array: Array, axis: int, order: list[int]) -> None:
        self._array, self._axis, self._order = array, axis, order
        self.shape = (*array.shape[:axis], len(order), *array.shape[axis + 1 :])
        self.dtype, self.ndim = array.dtype, len(self.shape)
        self.chunksize = getattr(array, "chunksize", None) or getattr(array, "chunks", None)

    def __getitem__(self, where: Any) -> NDArray[Any]:
        where = where if isinstance(where, tuple) else (where,)
        where += (slice(None),) * (self.ndim - len(where))
        before, after = where[: self._axis], where[self._axis + 1 :]
        axis = sum(isinstance(each, slice) for each in before)
        wanted = np.array(self._order)[where[self._axis]]
        if self._axis == len(self._array.shape):
            return np.asarray(self._array[before])[..., None].take(wanted, axis)
        run = slice(int(wanted.min()), int(wanted.max()) + 1)
        return np.asarray(self._array[*before, run, *after]).take(wanted - run.start, axis)

    def __array__(self, dtype: Any = None, copy: Any = None) -> NDArray[Any]:
        return np.asarray(self[()], dtype)
