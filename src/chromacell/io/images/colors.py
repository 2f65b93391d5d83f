"""From the values that a file stores to the picture that it means by them."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chromacell.image import Array
from chromacell.io.formats.stored import Stored, empty_glass, white_of
from chromacell.io.lazy import LazyArray, Region, probe


def as_shown(stored: Stored) -> Stored:
    """Apply a palette, and make white the highest value."""
    if stored.palette is not None:
        table = np.zeros((max(len(stored.palette), 256), stored.palette.shape[1]), np.uint8)
        table[: len(stored.palette)] = stored.palette
        levels = [
            LazyArray((*level.shape, table.shape[1]), np.uint8, partial(_look_up, table, level))
            for level in stored.levels
        ]
        return replace(stored, levels=levels, axes=stored.axes + "S")
    if stored.white_at_zero is not None:
        invert = partial(_inverted, stored.white_at_zero, stored.alpha and stored.axes.index("S"))
        levels = [
            LazyArray(each.shape, each.dtype, partial(invert, each)) for each in stored.levels
        ]
        return replace(stored, levels=levels)
    return stored


def on_glass(levels: list[Array], axes: str, premultiplied: bool) -> list[Array]:
    """Lay pictures whose last sample is alpha over empty glass."""
    seen = probe(levels[-1], axes)
    opaque, shown = white_of(seen.dtype), seen[seen[:, -1] > 0, :-1]
    glass = empty_glass(shown, opaque) if len(shown) else opaque
    # Some programs fill the alpha of an opaque picture with 0.
    is_unused = not len(shown) and bool(np.ptp(seen[:, :-1], axis=0).any())
    return [
        LazyArray(
            (*level.shape[:-1], level.shape[-1] - 1),
            level.dtype,
            level.__getitem__ if is_unused else partial(_blended, level, glass, premultiplied),
        )
        for level in levels
    ]


def is_grey(pixels: NDArray[Any]) -> bool:
    """Tell whether the samples, along the last axis, are all equal."""
    return bool((pixels == pixels[..., :1]).all())


def _look_up(table: NDArray[Any], indices: Array, region: Region) -> NDArray[Any]:
    return table[:, region[-1]].take(indices[region[:-1]], axis=0)


def _inverted(black: int, sample_axis: int | None, level: Array, region: Region) -> NDArray[Any]:
    values = np.asarray(level[region])
    inverted = values ^ values.dtype.type(black)
    if sample_axis is not None and region[sample_axis].stop == 2:
        np.moveaxis(inverted, sample_axis, 0)[-1] = np.moveaxis(values, sample_axis, 0)[-1]
    return inverted


def _blended(level: Array, glass: float, premultiplied: bool, region: Region) -> NDArray[Any]:
    stored = level[region[:-1]]
    pixels, opaque = np.array(stored[..., region[-1]]), white_of(stored.dtype)
    if (clear := stored[..., -1] < opaque).any():
        cover = stored[..., -1][clear][:, None].astype(np.float32).clip(0) / np.float32(opaque)
        mixed = pixels[clear] * (1 if premultiplied else cover) + glass * (1 - cover)
        pixels[clear] = mixed if pixels.dtype.kind == "f" else np.rint(mixed).clip(max=opaque)
    return pixels
