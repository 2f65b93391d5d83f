"""Cutting an image into boxes."""

from collections.abc import Iterator
from itertools import product

from chromacell.image import Box, Triple


def tile_boxes(region: Box, tile: Triple) -> Iterator[Box]:
    """Cover a region with boxes of at most the (z, y, x) shape `tile`, in reading order."""
    depth, height, width = tile
    last_z, last_y, last_x = region.stop
    for z, y, x in product(*map(range, region.start, region.stop, tile)):
        stop = min(z + depth, last_z), min(y + height, last_y), min(x + width, last_x)
        yield Box(region.t, (z, y, x), stop)
