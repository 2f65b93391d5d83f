"""Coarse samples of an image, whose cost does not grow with a slide."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chromacell.image import Box, Image

_STRIP = 2048
_READ_WHOLE, _MOST_READ = 2**22, 2**28


def patches(image: Image, t: int, count: int, side: int) -> NDArray[Any]:
    """Join `count` × `count` evenly spread squares of the middle plane, as (y, x, channel)."""
    depth, *lengths = image.volume_shape
    rows, columns = (
        [(0, n)]
        if n <= count * side
        else [(at, at + side) for at in np.linspace(0, n - side, count).astype(int).tolist()]
        for n in lengths
    )
    z = depth // 2
    if math.prod(lengths) <= _READ_WHOLE:
        y, x = (np.concatenate([np.arange(*span) for span in spans]) for spans in (rows, columns))
        return (
            image.block(Box(t, (z, 0, 0), (z + 1, lengths[0], lengths[1])))[0].take(y, 0).take(x, 1)
        )
    boxes = ([Box(t, (z, y0, x0), (z + 1, y1, x1)) for x0, x1 in columns] for y0, y1 in rows)
    return np.vstack([np.hstack([image.block(box)[0] for box in row]) for row in boxes])


def thumbnail(image: Image, side: int) -> NDArray[Any]:
    """Give the first plane as (y, x, channel), thinned to between `side` and twice that."""
    levels = [Image(data, image.axes) for data in (image.data, *image.levels)]
    level = [image, *(one for one in levels if max(one.volume_shape) >= side)][-1]
    _, height, width = level.volume_shape
    if height * width > _MOST_READ:
        return patches(level, 0, 64, 8)
    step = max(max(height, width) // side, 1)
    strip = step * math.ceil(_STRIP / step)

    def part(y: int, x: int) -> NDArray[Any]:
        box = Box(0, (0, y, x), (1, min(y + strip, height), min(x + strip, width)))
        return level.block(box)[0, ::step, ::step].copy()

    return np.vstack(
        [np.hstack([part(y, x) for x in range(0, width, strip)]) for y in range(0, height, strip)]
    )
