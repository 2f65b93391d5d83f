"""Reading pixels in the layouts that the kernels take, and fixed samples of them."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chromacell.classifiers.spread import spread_boxes, spread_indices
from chromacell.image import Box, Image, Triple

LARGEST_VALUE = 1e30
"""Larger values count as missing. Sums of smaller ones still fit in float32."""

READ_WHOLE = 2**24
"""A time point of more pixels is sampled in patches."""

_STRIP_VALUES = 3 * 2**16
_FEWEST_ROWS = 32
_PATCHES_A_SIDE, _PATCH = 5, (1, 128, 128)


def are_usable(pixels: NDArray[Any]) -> NDArray[np.bool_]:
    """Tell which (..., channel) pixels have no missing or absurd value."""
    usable = np.ones(pixels.shape[:-1], bool)
    if pixels.dtype.kind == "f":
        limit = min(LARGEST_VALUE, float(np.finfo(pixels.dtype).max))
        for channel in np.moveaxis(pixels, -1, 0):
            usable &= np.abs(channel) <= limit
    return usable


def aligned(image: Image, box: Box, margin: Triple, step: int) -> Box:
    """Grow a box by a margin, and on to rows and columns that are multiples of `step`."""
    t, (front, top, left), (back, bottom, right) = box.grown(margin, image.volume_shape)
    start = front, top - top % step, left - left % step
    stop = back, bottom + -bottom % step, right + -right % step
    return Box(t, start, stop).grown((0, 0, 0), image.volume_shape)


def float_planes(block: NDArray[Any], at_least: int = 3) -> NDArray[np.float32]:
    """Copy (..., channel) pixels to (channel, pixel), adding channels of zeros up to `at_least`."""
    *shape, channels = block.shape
    planes = np.empty((max(channels, at_least), *shape), np.float32)
    with np.errstate(over="ignore", invalid="ignore"):
        planes[:channels] = np.moveaxis(block, -1, 0)
    planes[channels:] = 0
    return planes.reshape(len(planes), -1)


def strip_shape(shape: Triple, pixels: int) -> Triple:
    """Choose a tile of about `pixels` pixels that is one stretch of memory in a (z, y, x) array."""
    depth, height, width = shape
    rows = max(pixels // width, 1)
    return min(max(rows // height, 1), depth), min(rows, height), min(pixels, width)


def row_strips(shape: Sequence[int], pixels: int) -> list[tuple[slice, slice]]:
    """Cut a (z, y, x) shape into even strips of whole rows, with about `pixels` pixels each."""
    depth, height, width = shape
    planes = even_slices(depth, max(pixels // (height * width), 1))
    return list(product(planes, even_slices(height, max(pixels // width, _FEWEST_ROWS))))


def even_slices(length: int, most: int) -> list[slice]:
    """Cut a length into the fewest parts of at most `most`, all about equal."""
    count = -(-length // most)
    return [slice(length * i // count, length * (i + 1) // count) for i in range(count)]


def float_strips(block: NDArray[Any]) -> list[tuple[slice, ...]]:
    """Cut (z, y, x, channel) pixels into stretches whose float copies stay in the cache."""
    depth, height, width, channels = block.shape
    shape = depth, height, width
    strip = strip_shape(shape, math.ceil(_STRIP_VALUES / max(channels, 3)))
    return list(product(*map(even_slices, shape, strip)))


def byte_triples(block: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Give (..., channel) pixels as one run of bytes, three to a pixel, as a view if possible."""
    if block.shape[-1] != 3 or not block.flags.c_contiguous:
        source, block = block, np.zeros((*block.shape[:-1], 3), np.uint8)
        if source.strides[-2:] == (3, 1) and source.shape[-1] == 3:
            block[:] = source
        else:
            for channel in range(source.shape[-1]):
                block[..., channel] = source[..., channel]
    triples = block.reshape(-1)
    # numba would compile each kernel again for arrays that are read-only.
    triples.flags.writeable = False
    return triples


@contextmanager
def flat_output(target: NDArray[Any]) -> Iterator[NDArray[Any]]:
    """Yield a flat, contiguous array whose values end up in `target`."""
    if target.flags.c_contiguous:
        yield target.reshape(-1)
    else:
        flat = np.empty(target.size, target.dtype)
        yield flat
        target[:] = flat.reshape(target.shape)


def sample_pixels(image: Image, t: int, limit: int) -> NDArray[Any]:
    """Take about `limit` pixels of a time point, as (pixel, channel), evenly spread.

    Which pixels depends on the image's shape alone. Of a slide, only a few patches are read.
    """
    boxes = [image.volume(t)]
    if math.prod(image.volume_shape) > READ_WHOLE:
        boxes = spread_boxes(boxes[0], _PATCH, _PATCHES_A_SIDE)
    return np.concatenate([_thinned(image.block(box), limit // len(boxes) + 1) for box in boxes])


def _thinned(block: NDArray[Any], limit: int) -> NDArray[Any]:
    shape = block.shape[:-1]
    return block[np.unravel_index(spread_indices(math.prod(shape), limit), shape)]
