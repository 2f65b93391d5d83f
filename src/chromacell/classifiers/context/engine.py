"""The engine of context models."""

import math
from functools import partial
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from chromacell.classifiers.background.fill import FILL_REACH
from chromacell.classifiers.context.adaptation import adapt_colors
from chromacell.classifiers.context.familiarity import Familiarity
from chromacell.classifiers.context.lighting import choose_light
from chromacell.classifiers.context.recipe import ContextRecipe
from chromacell.classifiers.context.scores import make_readout, score_context
from chromacell.classifiers.context.surroundings import measure_surroundings
from chromacell.classifiers.context.votes import Ranking, cast_votes, pull_to_edges, rank
from chromacell.classifiers.filters import Floats, doubled
from chromacell.classifiers.pixels import aligned, are_usable, row_strips
from chromacell.classifiers.protocol import Maps, Output, Prototypes
from chromacell.classifiers.spread import spread_boxes, spread_indices
from chromacell.image import Box, Image, Triple
from chromacell.threads import map_threads, thread_count

_SAMPLED_WHOLE = 2**21
_PATCHES_A_SIDE, _PATCH_SIDE, _PATCH_DEPTH = 4, 224, 4
_ADAPTING_PIXELS = 2048
_TILE_PIXELS, _TILE_PLANES = 2**20, 24
_BAND_PIXELS = 2**16
_STRIP_PIXELS = 2**17
_VOTE_MARGIN = 3  # half-resolution rows that smoothing and interpolation reach


class _Pixels(NamedTuple):
    """The pixels of a box, with any fill and shading there, as `Surroundings` describes them."""

    box: Box
    pixels: NDArray[Any]
    fill: NDArray[np.bool_] | None
    surface: Floats | None


class _Scored(NamedTuple):
    """Pixels, with their context scores and densities as (n, z, y, x) at half the resolution."""

    source: _Pixels
    scores: Floats
    densities: Floats


class ContextEngine:
    """Scores pixels by their context, then by the colours that the classes have in this image."""

    def __init__(self, recipe: ContextRecipe, prototypes: Prototypes, image: Image, t: int) -> None:
        self._image, self._recipe, self._reach = image, recipe, prototypes.reach
        self._familiarity = Familiarity(recipe.palette, recipe.color_metric)
        owners = prototypes.classes
        self._values, self._first_prototypes = np.unique(owners, return_index=True)
        self._value_table = np.zeros(256, np.uint8)
        self._value_table[: len(self._values)] = self._values
        self._context = make_readout(recipe.center, recipe.projection, prototypes.points, owners)
        # How much memory a pixel takes, against one of a colour picture with a few classes.
        self._weight = max(image.n_channels // 3, len(self._values) // 8, 1)
        self._strip = _STRIP_PIXELS // max(self._weight, len(owners) // 24)

        self._tone, self._correction = choose_light(recipe, image, t)
        self._background = self._background_class(prototypes.background)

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
        scored = self._whole or (self._scored(box) if set(maps) - {"unfamiliar"} else None)
        source = scored.source if scored else self._unscored(box)
        inside = box.within(source.box)
        for strip in row_strips(box.shape, self._strip):
            planes, rows = (
                slice(outer.start + part.start, outer.start + part.stop)
                for outer, part in zip(inside, strip, strict=False)
            )
            results = self._results(scored, source, planes, rows, maps)
            for output, array in maps.items():
                array[strip] = results[output].reshape(*array[strip].shape[:2], -1)[..., inside[2]]

    def _background_class(self, marked: tuple[int, ...]) -> int:
        """Choose the class of fill: of those marked as background, or else of all, the plainest."""
        recipe, levels = self._recipe, self._correction.levels
        plainest = self._tone.densities(np.array(recipe.sign * levels.plainest, np.float32))
        distances = np.square(recipe.palette - plainest * (not levels.is_solid)).sum(axis=1)
        unmarked = [value not in marked for value in recipe.palette_classes.tolist()]
        value = recipe.palette_classes[np.lexsort((distances, unmarked))[0]]
        return int(self._values.searchsorted(value))

    def _scored(self, box: Box, alone: bool = False) -> _Scored:
        around = measure_surroundings(self._image, box, self._correction, alone)
        _, channels, *shape = around.fine.shape
        scores = np.empty((len(self._values), *shape), np.float32)
        densities = np.empty((channels, *shape), np.float32)

        def score(strip: tuple[slice, slice]) -> None:
            found = score_context(around, *strip, self._tone, self._recipe.ceilings, self._context)
            scores[:, *strip], densities[:, *strip] = found

        for _ in map_threads(score, row_strips(shape, self._strip // 4)):
            pass
        return _Scored(_Pixels(*around[:4]), scores, densities)

    def _unscored(self, box: Box) -> _Pixels:
        box = aligned(self._image, box, (0, FILL_REACH, FILL_REACH), 2)
        pixels, shading = self._image.block(box), self._correction.levels.shading
        surface = shading.halves(box) if shading else None
        return _Pixels(box, pixels, self._correction.fill.within(pixels, box), surface)

    def _picked(self, scored: _Scored, count: int) -> tuple[Floats, Floats]:
        """Give the (channel, pixel) densities and (class, pixel) scores of familiar pixels."""
        scores, densities = (each.reshape(len(each), -1) for each in scored[1:])
        if (fill := scored.source.fill) is None:
            places = spread_indices(len(scores.T), count)
        else:
            real = np.flatnonzero(~fill[:, ::2, ::2])
            places = real[spread_indices(len(real), count)]
        places = places[~self._familiarity.excludes(densities.take(places, axis=1), self._reach)]
        return densities.take(places, axis=1), scores.take(places, axis=1)

    def _results(
        self, scored: _Scored | None, source: _Pixels, planes: slice, rows: slice, wanted: Maps
    ) -> Maps:
        """Give the outputs for whole rows of the source, each as one run of pixels."""
        results: dict[Output, NDArray[Any]] = {}
        fill: Any = [] if source.fill is None else source.fill[planes, rows].ravel()
        missing: Any = []
        if source.pixels.dtype.kind == "f" and {"confidence", "unfamiliar"} & set(wanted):
            missing = ~are_usable(source.pixels[planes, rows]).ravel()
        if scored and set(wanted) - {"unfamiliar"}:
            winners, _, leads, _ = self._decide(scored, planes, rows)
            winners[fill] = self._background
            if "classes" in wanted:
                results["classes"] = cv2.LUT(winners, self._value_table)
            if "prototypes" in wanted:
                results["prototypes"] = self._first_prototypes[winners]
            if "confidence" in wanted:
                leads[missing], leads[fill] = 0, 1
                results["confidence"] = leads.clip(0, 1, out=leads)
        if "unfamiliar" in wanted:
            flags = self._familiarity.excludes(self._toned(source, planes, rows), self._reach)
            flags[missing], flags[fill] = True, False
            results["unfamiliar"] = flags
        return results

    def _decide(self, scored: _Scored, planes: slice, rows: slice) -> Ranking:
        first = max(rows.start // 2 - _VOTE_MARGIN, 0)
        part = np.s_[:, planes, first : (rows.stop + 1) // 2 + _VOTE_MARGIN]
        colors = self._colors.scores(scored.densities[part])
        votes = cast_votes(scored.scores[part], colors, self._recipe.color_weight)
        shape = rows.stop - rows.start, scored.source.box.shape[2]
        ranking = rank(doubled(votes, shape, rows.start - 2 * first).reshape(len(votes), -1))
        if len(ranking.close):
            toned = self._toned(scored.source, planes, rows, ranking.close)
            pull_to_edges(ranking, self._colors.scores(toned))
        return ranking

    def _toned(
        self, source: _Pixels, planes: slice, rows: slice, places: NDArray[Any] | None = None
    ) -> Floats:
        """Give the (channel, pixel) densities of whole rows, or of some places in them."""
        pixels, surface = source.pixels[planes, rows], source.surface
        _, height, width, channels = pixels.shape
        if places is not None:
            pixels = pixels.reshape(-1, channels).take(places, axis=0)
        if surface is not None:
            surface = surface[:, :, np.arange(rows.start, rows.stop) // 2]
            if places is None:
                surface = surface.repeat(2, axis=-1)[..., :width]
            else:
                row, column = np.divmod(places.astype(np.int32), width)
                halves = row % height * surface.shape[-1] + column // 2
                surface = surface.reshape(len(surface), -1).take(halves, axis=1)
        signed = self._correction.signed(self._correction.planes(pixels), surface)
        return self._tone.densities(signed).reshape(channels, -1)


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
