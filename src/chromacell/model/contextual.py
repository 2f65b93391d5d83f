"""The engine of context models."""

import math
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from chromacell.features.context import ContextRecipe
from chromacell.features.light import LIGHT_SAMPLE, are_usable, measure_light
from chromacell.features.pyramid import MEAN, Floats, filtered
from chromacell.features.surroundings import Surroundings, look_around, plane_step, window_around
from chromacell.image import Box, Image, Triple
from chromacell.model.adaptation import adapt_colors, choose_tone
from chromacell.model.engine import Maps
from chromacell.model.palette import strangeness
from chromacell.model.pixels import sample_pixels
from chromacell.model.spread import spread_boxes, spread_indices
from chromacell.model.votes import cast_votes, decide, make_readout, score_context
from chromacell.threads import map_threads, thread_count

if TYPE_CHECKING:
    from chromacell.model.model import Model

_SURVEYED_WHOLE = 2**21
_PATCHES_A_SIDE, _SURVEY_SIDE, _SURVEY_DEPTH = 4, 224, 4
_ADAPTING_PIXELS = 2048
_TILE_VALUES = 3 * 2**20
_BAND_PIXELS = 2**15
_VOTE_MARGIN = 3  # half-resolution rows that smoothing and interpolation reach


class _Scored(NamedTuple):
    """Surroundings with (z, y, class, x) context scores, which start at a plane and a half row."""

    around: Surroundings
    scores: Floats
    front: int
    top: int


class ContextEngine:
    """Scores pixels by their context, then by the colours that the classes have in this image."""

    def __init__(self, model: "Model", image: Image, t: int) -> None:
        assert isinstance(model.recipe, ContextRecipe)
        self._image, self._recipe, self._reach = image, model.recipe, model.reach
        recipe, owners = model.recipe, model.prototype_classes
        self._values = np.unique(owners)
        self._first_prototypes = (owners == np.arange(256)[:, None]).argmax(axis=1)
        self._context = make_readout(recipe.center, recipe.projection, model.prototypes, owners)

        pixels = sample_pixels(image, t, LIGHT_SAMPLE)
        light = measure_light(pixels)
        self._tone = choose_tone(recipe, light, pixels)
        self._missing = light.middle.astype(np.float32)

        patches = _survey_boxes(image.volume(t))
        survey = list(map_threads(lambda patch: self._scored(patch, patch), patches))
        picked = [self._picked(each, _ADAPTING_PIXELS // len(survey)) for each in survey]
        self._colors = adapt_colors(recipe, *map(np.concatenate, zip(*picked, strict=True)))
        # A small image was surveyed whole, so most of its work is done.
        self._whole = survey[0] if len(survey) == 1 else None

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_whole": None}

    @property
    def tile(self) -> Triple:
        depth, height, width = self._image.volume_shape
        if self._whole is not None:
            return depth, math.ceil(height / _band_count(depth * height * width)), width
        # Tiles are as large as memory allows, because each one works through its halo too.
        pixels = _TILE_VALUES // max(self._image.n_channels, len(self._values) // 2, 3)
        side = max(math.isqrt(pixels // (1 if depth == 1 else 4)), 128)
        return _even(depth, 24), _even(height, side), _even(width, side)

    def fill(self, box: Box, maps: Maps) -> None:
        scored = self._whole or self._scored(window_around(self._image, box), box)
        around = scored.around
        planes, rows, columns = box.within(around.window)
        for index, z in enumerate(range(planes.start, planes.stop)):
            if set(maps) != {"unfamiliar"}:
                classes, confidence = self._decided(scored, z, rows, "confidence" in maps)
                if "classes" in maps:
                    maps["classes"][index] = classes[:, columns]
                if "prototypes" in maps:
                    maps["prototypes"][index] = self._first_prototypes[classes[:, columns]]
                if "confidence" in maps:
                    maps["confidence"][index] = confidence[:, columns].clip(0, 1)
            if "unfamiliar" in maps:
                pixels = np.ascontiguousarray(around.pixels[z, :, rows, columns])
                distance = strangeness(self._recipe, self._tone, pixels.reshape(len(pixels), -1))
                maps["unfamiliar"][index] = distance.reshape(box.shape[1:]) > self._reach
        if self._image.data.dtype.kind == "f" and {"confidence", "unfamiliar"} & set(maps):
            missing = ~are_usable(self._image.block(box))
            for output, value in (("confidence", 0), ("unfamiliar", True)):
                if output in maps:
                    maps[output][missing] = value

    def _scored(self, window: Box, box: Box) -> _Scored:
        """Look around a window, and score the context of the planes and rows that a box needs."""
        block, step = self._image.block(window), plane_step(self._image)
        around = look_around(block, window, self._recipe.sign, self._missing, step)
        planes, rows, _ = box.within(window)
        _, _, height, width = around.halves.shape
        top, bottom = _vote_rows(rows, height)
        scores = np.empty((box.shape[0], bottom - top, len(self._values), width), np.float32)
        band = math.ceil((bottom - top) / _band_count(math.prod(box.shape[1:])))

        def score(start: tuple[int, int]) -> None:
            z, y = start
            out = scores[z - planes.start, y - top :][:band]
            score_context(around.halves[z], around.measures[z], self._tone, self._context, y, out)

        starts = [
            (z, y) for z in range(planes.start, planes.stop) for y in range(top, bottom, band)
        ]
        for _ in map_threads(score, starts):
            pass
        return _Scored(around, scores, planes.start, top)

    def _picked(self, scored: _Scored, count: int) -> tuple[Floats, Floats]:
        """Give the densities and scores of evenly spread, familiar pixels."""
        depth, height, _, width = scored.scores.shape
        z, y, x = np.unravel_index(
            spread_indices(depth * height * width, count), (depth, height, width)
        )
        signed = scored.around.halves[z, :, y, x]
        known = strangeness(self._recipe, self._tone, signed.T.copy()) <= self._reach
        return self._tone.densities(signed[known]), scored.scores[z, y, :, x][known]

    def _decided(self, scored: _Scored, z: int, rows: slice, rated: bool) -> tuple[Any, Floats]:
        """Give the classes and, if `rated`, the confidence of whole rows of the window."""
        pixels, halves = scored.around.pixels[z], scored.around.halves[z]
        top, bottom = _vote_rows(rows, halves.shape[1])
        scores = scored.scores[z - scored.front, top - scored.top : bottom - scored.top]
        votes = cast_votes(halves, self._tone, self._colors, top, scores)
        for shares in votes:
            shares[:] = filtered(shares, MEAN)
        classes = np.empty((rows.stop - rows.start, pixels.shape[2]), np.uint8)
        confidence = np.empty((len(classes) * rated, pixels.shape[2]), np.float32)
        decide(
            votes,
            top,
            pixels,
            self._tone,
            self._colors,
            rows.start,
            self._values,
            classes,
            confidence,
        )
        return classes, confidence


def _vote_rows(rows: slice, height: int) -> tuple[int, int]:
    return max(rows.start // 2 - _VOTE_MARGIN, 0), min((rows.stop + 1) // 2 + _VOTE_MARGIN, height)


def _band_count(pixels: int) -> int:
    return min(max(pixels // _BAND_PIXELS, 1), thread_count())


def _even(length: int, most: int) -> int:
    """Give the size of the fewest equal parts, each about `most` long at most."""
    return math.ceil(length / max(round(length / most + 0.3), 1))


def _survey_boxes(volume: Box) -> list[Box]:
    if math.prod(volume.shape) <= _SURVEYED_WHOLE:
        return [volume]
    depth = min(volume.shape[0], _SURVEY_DEPTH)
    side = round(_SURVEY_SIDE / math.sqrt(depth))
    return spread_boxes(volume, (depth, side, side), _PATCHES_A_SIDE)
