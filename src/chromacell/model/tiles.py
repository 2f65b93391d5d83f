"""Cutting an image into boxes."""

import math
from collections.abc import Iterator
from itertools import product

import numpy as np

from chromacell.classifiers.pixels import strip_shape
from chromacell.image import Box, Image, Triple
from chromacell.threads import thread_count

_FEWEST_PIXELS, _MOST_PIXELS = 2**18, 2**21
_STORED_SIDE, _LONGEST_SIDE = 1024, 4096


def tile_boxes(region: Box, tile: Triple) -> Iterator[Box]:
    """Cover a region with boxes of at most the (z, y, x) shape `tile`, in reading order."""
    depth, height, width = tile
    last_z, last_y, last_x = region.stop
    for z, y, x in product(*map(range, region.start, region.stop, tile)):
        stop = min(z + depth, last_z), min(y + height, last_y), min(x + width, last_x)
        yield Box(region.t, (z, y, x), stop)


def pointwise_tile(image: Image) -> Triple:
    """Choose tiles for work that needs no halo: enough for every thread, and cheap to read."""
    depth, height, width = shape = image.volume_shape
    if isinstance(image.data, np.ndarray):
        count = min(depth * height * width // _FEWEST_PIXELS, 2 * thread_count())
        # Rounded up by a row, so that no sliver is left over.
        return strip_shape(
            shape, min(depth * height * width // max(count, 1) + width, _MOST_PIXELS)
        )
    # A chunk is decoded whole, so a tile covers whole chunks.
    chunks = getattr(image.data, "chunksize", None) or getattr(image.data, "chunks", None) or ()
    sides = dict(zip(image.axes, chunks, strict=False))
    z, y, x = (min(sides.get(axis, 1), _LONGEST_SIDE) for axis in "ZYX")
    x = min(math.ceil(_STORED_SIDE / x) * x, width)
    y = min(math.ceil(_STORED_SIDE**2 / (x * y * z)) * y, height)
    return min(z, max(_LONGEST_SIDE**2 // (x * y), 1)), y, x
