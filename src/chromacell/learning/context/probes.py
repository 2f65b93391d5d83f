"""Reading chosen pixels of an image, together with their surroundings."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from chromacell.classifiers.context.light import LIGHT_SAMPLE, Light, Replacements, measure_light
from chromacell.classifiers.context.surroundings import N_MEASURES, measure_surroundings
from chromacell.classifiers.pixels import sample_pixels
from chromacell.image import Box, Image
from chromacell.model.lazy import read_in_place

_PICTURE_TILE, _STACK_TILE, _SLIDE_TILE = (1, 1024, 1024), (8, 512, 512), (1, 256, 256)
_SLIDE_PIXELS = 2**24
_TILES_PER_SHAPE = 9
_SIGNS = (1.0, -1.0)


class Context(NamedTuple):
    """What `Samples.context` holds. Whether the signal is bright or dark is only decided later.

    Parameters
    ----------
    halves
        Shape (sample, channel): the mean of each pixel's 2 × 2 block.
    bright, dark
        Shape (sample, measure, channel): the surroundings, for a bright signal and for a dark one.
    light
        Shape (sample, 3, channel): the `Light` of the sample's time point.
    is_picture
        Shape (sample,): whether the channels are the colours of a picture.
    """

    halves: NDArray[np.float32]
    bright: NDArray[np.float32]
    dark: NDArray[np.float32]
    light: NDArray[np.float64]
    is_picture: NDArray[np.bool_]

    def fits(self, count: int, channels: int) -> bool:
        """Tell whether the arrays, which may come from a file, suit samples of this shape."""
        measures = count, N_MEASURES, channels
        shapes = [(count, channels), measures, measures, (count, 3, channels), (count,)]
        finite = all(np.isfinite(array).all() for array in self)
        return finite and [array.shape for array in self] == shapes


def in_few_tiles(
    image: Image, pixels: NDArray[np.int64], groups: NDArray[Any]
) -> NDArray[np.bool_]:
    """Keep each shape's pixels in a few spread tiles, so that a vast shape is not read whole."""
    tiles = _tile_numbers(image, pixels)
    pairs, pair = np.unique(
        groups.astype(np.int64) * (tiles.max(initial=0) + 1) + tiles, return_inverse=True
    )
    shuffled = np.random.default_rng(0).permutation(len(pairs))
    chosen = np.empty(len(pairs), bool)
    chosen[shuffled] = rank_within(pairs[shuffled] // (tiles.max(initial=0) + 1)) < _TILES_PER_SHAPE
    return chosen[pair]


def probe(image: Image, pixels: NDArray[np.int64]) -> tuple[NDArray[Any], Context]:
    """Give the values and the context of (n, 4) pixels, reading only the tiles that hold them."""
    image = read_in_place(image)
    count, channels = len(pixels), image.n_channels
    times, moments = np.unique(pixels[:, 0], return_inverse=True)
    lights = [measure_light(sample_pixels(image, int(t), LIGHT_SAMPLE)) for t in times]
    values = np.empty((count, channels), np.dtype(image.data.dtype).newbyteorder("="))
    halves = np.empty((count, channels), np.float32)
    measures = np.empty((2, count, N_MEASURES, channels), np.float32)
    tiles = _tile_numbers(image, pixels)
    for tile in np.unique(tiles):
        here = np.flatnonzero(tiles == tile)
        found = _probe_tile(image, pixels[here], lights[moments[here[0]]])
        values[here], halves[here], measures[:, here] = found
    light = np.reshape(lights, (len(times), 3, channels))[moments]
    is_picture = np.full(count, "S" in image.axes and np.ptp(light, axis=2).any())
    return values, Context(halves, measures[0], measures[1], light, is_picture)


def rank_within(keys: NDArray[Any]) -> NDArray[np.intp]:
    """Count, for each entry, the earlier entries with the same key."""
    order = np.argsort(keys, kind="stable")
    ranks = np.empty(len(keys), np.intp)
    ranks[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return ranks


def _tile_numbers(image: Image, pixels: NDArray[np.int64]) -> NDArray[np.int64]:
    depth, height, width = image.volume_shape
    flat = _SLIDE_TILE if height * width > _SLIDE_PIXELS else _PICTURE_TILE
    tile = np.array((1, *(flat if depth == 1 else _STACK_TILE)))
    counts = np.array((image.n_times, depth, height, width)) // tile + 1
    return np.ravel_multi_index(tuple((pixels // tile).T), tuple(counts))


def _probe_tile(image: Image, pixels: NDArray[np.int64], light: Light) -> tuple[Any, Any, Any]:
    where = pixels[:, 1:]
    box = Box(int(pixels[0, 0]), tuple(where.min(axis=0)), tuple(where.max(axis=0) + 1))
    measures = []
    for sign in _SIGNS:
        around = measure_surroundings(image, box, sign, Replacements.of(light))
        z, y, x = (where - around.box.start).T
        measures.append(_interpolated(around.measures, z, y // 2, x // 2))
    return around.pixels[z, y, x], sign * around.halves[z, :, y // 2, x // 2], measures


def _interpolated(measures: NDArray[Any], z: Any, y: Any, x: Any) -> NDArray[np.float32]:
    """Read quarter-resolution measures at half-resolution pixels, as prediction does."""
    height, width = measures.shape[-2:]
    rows = (y // 2, 0.75), (np.clip(y // 2 + 2 * (y % 2) - 1, 0, height - 1), 0.25)
    columns = (x // 2, 0.75), (np.clip(x // 2 + 2 * (x % 2) - 1, 0, width - 1), 0.25)
    return np.sum(
        [a * b * measures[z, :, :, row, column] for row, a in rows for column, b in columns], axis=0
    )
