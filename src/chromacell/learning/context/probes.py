"""Reading chosen pixels of an image, together with their surroundings."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from chromacell.classifiers.background.levels import ImageStatistics
from chromacell.classifiers.context.correction import Correction
from chromacell.classifiers.context.surroundings import (
    EXTREMES,
    N_COARSE,
    N_FINE,
    N_LEVELS,
    Surroundings,
    measure_surroundings,
)
from chromacell.classifiers.pixels import are_usable
from chromacell.image import Box, Image
from chromacell.model.lazy import read_in_place

SIGNS = (1.0, -1.0)
BACKGROUND, SIGNAL, NOISE, EVIDENCE = range(4)

_PICTURE_TILE, _STACK_TILE, _SLIDE_TILE = (1, 1024, 1024), (8, 512, 512), (1, 256, 256)
_SLIDE_PIXELS = 2**24
_TILES_PER_SHAPE = 9


class Context(NamedTuple):
    """What `Samples.context` holds. Whether the signal is bright or dark is only decided later.

    Parameters
    ----------
    measures
        Shape (sample, sign, measure, channel): the fine and then the coarse surroundings.
    elsewhere
        Shape (sample, channel): a pixel from anywhere in the sample's time point, in even light.
    levels
        Shape (sample, sign, 4, channel): the background, signal, noise and evidence of the sample's
        time point, as `Levels` has them. The last three are 0 where unknown.
    light
        Shape (sample, 3, channel): its `Light`, which tells the sign.
    is_picture, is_solid
        Shape (sample,): whether the channels are a picture's colours, and whether it is all tissue.
    """

    measures: NDArray[np.float32]
    elsewhere: NDArray[np.float32]
    levels: NDArray[np.float64]
    light: NDArray[np.float64]
    is_picture: NDArray[np.bool_]
    is_solid: NDArray[np.bool_]

    def fits(self, count: int, channels: int) -> bool:
        """Tell whether the arrays, which may come from a file, suit samples of this shape."""
        rows = [(2, N_FINE + N_COARSE), (), (2, 4), (3,)]
        shapes = [*((count, *each, channels) for each in rows), (count,), (count,)]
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


def pixel_values(image: Image, pixels: NDArray[np.int64]) -> NDArray[Any]:
    """Give the (n, channel) values of (n, 4) pixels, reading only the tiles that hold them."""
    image = read_in_place(image)
    values = np.empty((len(pixels), image.n_channels), np.dtype(image.data.dtype).newbyteorder("="))
    for here, box in _tiles(image, pixels):
        values[here] = image.block(box)[*(pixels[here, 1:] - box.start).T]
    return values


def probe(
    image: Image, pixels: NDArray[np.int64], values: NDArray[Any], classes: NDArray[np.uint8]
) -> tuple[Context, NDArray[np.bool_]]:
    """Give the context of (n, 4) pixels with these values and classes, and tell which are real."""
    image = read_in_place(image)
    count, channels = values.shape
    context = Context(
        np.empty((count, 2, N_FINE + N_COARSE, channels), np.float32),
        np.empty((count, channels), np.float32),
        np.zeros((count, 2, 4, channels)),
        np.empty((count, 3, channels)),
        *np.empty((2, count), bool),
    )
    real, real_values = are_usable(values), _flat_classes(values, classes)
    for t in np.unique(pixels[:, 0]).tolist():
        now, statistics = np.flatnonzero(pixels[:, 0] == t), ImageStatistics(image, t, real_values)
        levels = statistics.levels(statistics.sign)
        side = SIGNS.index(levels.sign)
        # The other sign serves only if most other images have it, and then takes the gain as usual.
        context.levels[now, 1 - side, BACKGROUND] = levels._replace(sign=-levels.sign).background
        noise = levels.noise * (not statistics.is_interpolated)
        context.levels[now, side] = levels.background, levels.signal, noise, levels.evidence
        context.light[now], context.is_picture[now] = statistics.light, statistics.is_picture
        context.is_solid[now] = levels.is_solid
        anywhere = np.random.default_rng(0).integers(len(levels.pixels.T), size=len(now))
        context.elsewhere[now] = levels.pixels.T[anywhere]
        span = _span(statistics, values[now[real[now]]])
        correction = Correction.of(statistics.fill, levels, span)
        for here, box in _tiles(image, pixels[now]):
            rows, around = now[here], measure_surroundings(image, box, correction, both_signs=True)
            z, y, x = (pixels[rows, 1:] - around.box.start).T
            own, opposite = _for_both_signs(_measures_at(around, z, y // 2, x // 2))
            context.measures[rows, side], context.measures[rows, 1 - side] = own, opposite
            if around.fill is not None:
                real[rows] &= ~around.fill[z, y, x]
    return context, real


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


def _tiles(image: Image, pixels: NDArray[np.int64]) -> Iterator[tuple[NDArray[np.intp], Box]]:
    """Yield the pixels of each tile by their rows, with the box that just holds them."""
    tiles = _tile_numbers(image, pixels)
    for tile in np.unique(tiles):
        here = np.flatnonzero(tiles == tile)
        (t, *start), (_, *last) = pixels[here].min(axis=0).tolist(), pixels[here].max(axis=0)
        yield here, Box(t, tuple(start), tuple(np.add(last, 1).tolist()))


def _flat_classes(values: NDArray[Any], classes: NDArray[np.uint8]) -> list[float]:
    """List the values that nearly all of a class has. That is a masked background, and no fill."""
    drawn = [values[classes == each] for each in np.flatnonzero(np.bincount(classes))]
    middles = [np.sort(each[:, 0])[len(each) // 2] for each in drawn]
    return [float(m) for each, m in zip(drawn, middles, strict=True) if (each == m).mean() > 0.9]


def _span(statistics: ImageStatistics, drawn: NDArray[Any]) -> NDArray[np.float64]:
    """Give a range that holds the drawn values and the image's own, but for a few outliers."""
    sampled, (dark, _, bright) = statistics.pixels, statistics.light
    ends: list[Any] = [dark, bright]
    for values in np.sort(sampled), np.sort(drawn.T.astype(np.float32)):
        if count := len(values.T):
            ends += [values[:, count // 200], values[:, -1 - count // 200]]
    return np.ptp(ends, axis=0)


def _for_both_signs(measures: NDArray[np.float32]) -> tuple[NDArray[np.float32], ...]:
    """Part (n, measure, channel) measures into those of their own sign and of the opposite."""
    own, extremes = np.split(measures, [N_FINE + N_COARSE], axis=1)
    opposite = own.copy()
    opposite[:, : N_FINE + N_LEVELS] *= -1
    opposite[:, N_FINE:][:, EXTREMES] = extremes
    return own, opposite


def _measures_at(around: Surroundings, z: Any, y: Any, x: Any) -> NDArray[np.float32]:
    """Read (n, measure, channel) at half-resolution pixels, interpolating as prediction does."""
    count, channels, _, height, width = around.coarse.shape
    planes = around.coarse.reshape(count, channels, -1)
    rows = (y // 2, 0.75), (np.clip(y // 2 + 2 * (y % 2) - 1, 0, height - 1), 0.25)
    columns = (x // 2, 0.75), (np.clip(x // 2 + 2 * (x % 2) - 1, 0, width - 1), 0.25)
    coarse = sum(
        a * b * planes.take((z * height + row) * width + column, axis=2)
        for row, a in rows
        for column, b in columns
    )
    return np.concatenate([around.fine[:, :, z, y, x], coarse]).transpose(2, 0, 1)
