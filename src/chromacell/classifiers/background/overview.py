"""A fixed, even sample of a time point, which keeps its layout."""

import math
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from chromacell.classifiers.filters import Floats
from chromacell.classifiers.pixels import LARGEST_VALUE, READ_WHOLE
from chromacell.classifiers.spread import spread_depths, spread_indices
from chromacell.image import Box, Image

BLOCK = 6
"""How many quads lie along each side of a block, whose emptiest ones show the background."""

FLOOR_RANK = 5
"""Which of a block's sorted quads is its floor. The few below it are noise."""

_MOST_BLOCKS, _SMALLEST_BLOCK = 12, 14
_PATCHES_A_SIDE, _PATCH = 8, 64


class Overview(NamedTuple):
    """Quads of 2 × 2 pixels on a lattice. Where they lie depends on the image's shape alone.

    Parameters
    ----------
    quads
        Shape (4, channel, y, x): the pixels, row by row. Missing values are NaN.
    rows, columns
        Where each quad starts.
    shape
        The height and the width of the image.
    """

    quads: Floats
    rows: NDArray[np.intp]
    columns: NDArray[np.intp]
    shape: tuple[int, int]


def take_overview(image: Image, t: int) -> Overview:
    """Sample a time point from edge to edge, and through its depth. Of a slide, read patches."""
    depth, height, width = image.volume_shape
    if math.prod(image.volume_shape) <= READ_WHOLE:
        rows, columns = (
            _lattice(side, min(max(side // _SMALLEST_BLOCK, 1), _MOST_BLOCKS))
            for side in (height, width)
        )
        quads = _quads(image.block(image.volume(t)), spread_depths(depth, len(rows)), rows, columns)
    else:
        quads, rows, columns = _patches(image, t)
    if np.dtype(image.data.dtype).kind == "f":
        quads[~(np.abs(quads) < LARGEST_VALUE)] = np.nan
    return Overview(quads, rows, columns, (height, width))


def sorted_blocks(values: NDArray[Any]) -> NDArray[Any]:
    """Group (..., y, x) values of the lattice as (..., block row, block column, quad), NaN last."""
    *leading, height, width = values.shape
    split = values.reshape(*leading, height // BLOCK, BLOCK, width // BLOCK, BLOCK).swapaxes(-3, -2)
    return np.sort(split.reshape(*split.shape[:-2], BLOCK**2))


def _lattice(side: int, blocks: int) -> NDArray[np.intp]:
    last, count = max(side - 2, 0), blocks * BLOCK
    if last < count:
        return np.arange(count) * (last + 1) // count
    places = spread_indices(last, count)
    places[-1] = last
    return places


def _quads(block: NDArray[Any], planes: Any, rows: Any, columns: Any) -> Floats:
    _, height, width, channels = block.shape
    pairs = np.minimum([rows, rows + 1], height - 1), np.minimum([columns, columns + 1], width - 1)
    pixels = block[planes, pairs[0]].take(pairs[1], axis=2)
    with np.errstate(over="ignore", invalid="ignore"):
        quads = pixels.transpose(0, 2, 4, 1, 3).astype(np.float32, order="C")
    return quads.reshape(4, channels, len(rows), len(columns))


def _patches(image: Image, t: int) -> tuple[Floats, NDArray[np.intp], NDArray[np.intp]]:
    """Take each block from a patch of its own."""
    depth, *sides = image.volume_shape
    height, width = (min(side, _PATCH) for side in sides)
    tops, lefts = (
        np.linspace(0, side - size, _PATCHES_A_SIDE).astype(int).tolist()
        for side, size in zip(sides, (height, width), strict=True)
    )
    rows, columns = _lattice(height, 1), _lattice(width, 1)
    planes = spread_depths(depth, _PATCHES_A_SIDE**2).tolist()
    boxes = (
        Box(t, (z, top, left), (z + 1, top + height, left + width))
        for z, (top, left) in zip(planes, product(tops, lefts), strict=True)
    )
    blocks = [_quads(image.block(box), 0, rows, columns) for box in boxes]
    quads = np.block([blocks[i : i + len(lefts)] for i in range(0, len(blocks), len(lefts))])
    return quads, np.add.outer(tops, rows).ravel(), np.add.outer(lefts, columns).ravel()
