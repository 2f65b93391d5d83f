"""The engine of context models."""

import math
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from chromacell.classifiers.context.adaptation import adapt_colors
from chromacell.classifiers.context.familiarity import Familiarity
from chromacell.classifiers.context.features import densities, tone_rows
from chromacell.classifiers.context.light import LIGHT_SAMPLE, are_usable
from chromacell.classifiers.context.lighting import choose_light
from chromacell.classifiers.context.pyramid import Floats
from chromacell.classifiers.context.recipe import ContextRecipe
from chromacell.classifiers.context.surroundings import Surroundings, measure_surroundings
from chromacell.classifiers.context.votes import cast_votes, decide, make_readout, score_context
from chromacell.classifiers.pixels import float_strips, sample_pixels
from chromacell.classifiers.protocol import Maps, Prototypes
from chromacell.classifiers.spread import spread_boxes, spread_indices
from chromacell.image import Box, Image, Triple
from chromacell.threads import map_threads, thread_count

_SAMPLED_WHOLE = 2**21
_PATCHES_A_SIDE, _PATCH_SIDE, _PATCH_DEPTH = 4, 224, 4
_ADAPTING_PIXELS = 2048
_TILE_PIXELS, _TILE_PLANES = 2**20, 24
_BAND_PIXELS = 2**15
_STRIP_ROWS = 128
_VOTE_MARGIN = 3  # half-resolution rows that smoothing and interpolation reach


class _Scored(NamedTuple):
    """Surroundings, with their context scores as (z, y, class, x) at half the resolution."""

    around: Surroundings
    scores: Floats


class ContextEngine:
    """Scores pixels by their context, then by the colours that the classes have in this image."""

    def __init__(self, recipe: ContextRecipe, prototypes: Prototypes, image: Image, t: int) -> None:
        self._image, self._recipe = image, recipe
        self._familiarity = Familiarity(recipe, prototypes.reach)
        owners = prototypes.classes
        self._values, self._first_prototypes = np.unique(owners, return_index=True)
        self._context = make_readout(recipe.center, recipe.projection, prototypes.points, owners)
        # How much memory a pixel takes, against one of a colour picture with a few classes.
        self._weight = max(image.n_channels // 3, len(self._values) // 8, 1)

        self._tone, self._replacements = choose_light(recipe, sample_pixels(image, t, LIGHT_SAMPLE))

        patches = _sampled_boxes(image.volume(t), _SAMPLED_WHOLE // self._weight)
        sampled = list(map_threads(partial(self._scored, alone=True), patches))
        count = min(_ADAPTING_PIXELS // len(sampled), math.prod(patches[0].shape) // 16 + 1)
        picked = [self._picked(each, count) for each in sampled]
        self._colors = adapt_colors(recipe, *map(np.hstack, zip(*picked, strict=True)))
        # A small image was sampled whole, so most of its work is done.
        self._whole = sampled[0] if len(sampled) == 1 else None

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_whole": None}

    def tile(self, box: Box) -> Triple:
        depth, height, width = box.shape
        if self._whole is not None:
            return depth, math.ceil(height / _band_count(depth * height * width)), width
        # Tiles are as large as memory allows, because each one works through its halo too.
        is_stack = self._image.volume_shape[0] > 1
        side = max(math.isqrt(_TILE_PIXELS // self._weight // (4 if is_stack else 1)), 128)
        return _even(depth, _TILE_PLANES), _even(height, side), _even(width, side)

    def fill(self, box: Box, maps: Maps) -> None:
        if set(maps) - {"unfamiliar"}:
            scored = self._whole or self._scored(box)
            planes, rows, columns = box.within(scored.around.box)
            pixels = scored.around.pixels[planes, rows, columns]
            for z in range(len(pixels)):
                plane = {output: array[z] for output, array in maps.items()}
                self._decide(scored, planes.start + z, rows, columns, plane)
        else:
            pixels = self._image.block(box)
        if "unfamiliar" in maps:
            for strip in float_strips(pixels):
                part = self._replacements.floats(pixels[strip])
                toned = densities(part.reshape(-1, part.shape[-1]), self._recipe.sign, self._tone)
                maps["unfamiliar"][strip] = self._familiarity.excludes(toned).reshape(
                    part.shape[:-1]
                )
        if pixels.dtype.kind == "f" and {"confidence", "unfamiliar"} & set(maps):
            missing = ~are_usable(pixels)
            if "confidence" in maps:
                maps["confidence"][missing] = 0
            if "unfamiliar" in maps:
                maps["unfamiliar"][missing] = True

    def _scored(self, box: Box, alone: bool = False) -> _Scored:
        around = measure_surroundings(
            self._image, box, self._recipe.sign, self._replacements, alone
        )
        depth, _, height, width = around.halves.shape
        scores = np.empty((depth, height, len(self._values), width), np.float32)
        band = math.ceil(height / _band_count(math.prod(box.shape[1:])))

        def score(start: tuple[int, int]) -> None:
            z, y = start
            out = scores[z, y : y + band]
            score_context(around.halves[z], around.measures[z], self._tone, self._context, y, out)

        for _ in map_threads(score, product(range(depth), range(0, height, band))):
            pass
        return _Scored(around, scores)

    def _picked(self, scored: _Scored, count: int) -> tuple[Floats, Floats]:
        """Give the (channel, pixel) densities and (class, pixel) scores of familiar pixels."""
        shape = scored.scores[:, :, 0].shape
        z, y, x = np.unravel_index(spread_indices(math.prod(shape), count), shape)
        toned = tone_rows(scored.around.halves[z, :, y, x].T.copy(), self._tone)
        known = ~self._familiarity.excludes(toned)
        return toned.compress(known, axis=1), scored.scores[z, y, :, x].T.compress(known, axis=1)

    def _decide(self, scored: _Scored, z: int, rows: slice, columns: slice, maps: Maps) -> None:
        """Fill one plane of the maps, in strips of rows that stay in the cache."""
        halves, sign = scored.around.halves[z], np.float32(self._recipe.sign)
        for top in range(rows.start, rows.stop, _STRIP_ROWS):
            bottom = min(top + _STRIP_ROWS, rows.stop)
            first, last = max(top // 2 - _VOTE_MARGIN, 0), (bottom + 1) // 2 + _VOTE_MARGIN
            votes = cast_votes(
                halves, self._tone, self._colors, first, scored.scores[z, first:last]
            )
            pixels = self._replacements.floats(scored.around.pixels[z, top:bottom])
            classes, confidence = decide(
                votes, pixels, top - 2 * first, sign, self._tone, self._colors, self._values
            )
            out = slice(top - rows.start, bottom - rows.start)
            if "classes" in maps:
                maps["classes"][out] = classes[:, columns]
            if "prototypes" in maps:
                ranks = self._values.searchsorted(classes[:, columns])
                maps["prototypes"][out] = self._first_prototypes[ranks]
            if "confidence" in maps:
                maps["confidence"][out] = confidence[:, columns]


def _band_count(pixels: int) -> int:
    return min(max(pixels // _BAND_PIXELS, 1), thread_count())


def _even(length: int, most: int) -> int:
    """Give the size of the fewest equal parts, each about `most` long at most."""
    return math.ceil(length / max(round(length / most + 0.3), 1))


def _sampled_boxes(volume: Box, most_pixels: int) -> list[Box]:
    if math.prod(volume.shape) <= most_pixels:
        return [volume]
    depth = min(volume.shape[0], _PATCH_DEPTH)
    side = round(_PATCH_SIDE / math.sqrt(depth))
    return spread_boxes(volume, (depth, side, side), _PATCHES_A_SIDE)
