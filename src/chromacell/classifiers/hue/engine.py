"""Serving hue SOMs."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chromacell.classifiers.hue import kernels
from chromacell.classifiers.hue.kernels import Arcs
from chromacell.classifiers.hue.recipe import (
    BLACK,
    FIRST_NEURON,
    GREY,
    HueRecipe,
    estimate_full_range,
)
from chromacell.classifiers.pixels import (
    byte_triples,
    flat_output,
    float_planes,
    float_strips,
    sample_pixels,
)
from chromacell.classifiers.protocol import Maps, Prototypes
from chromacell.image import Box, Image

_SAMPLE_SIZE = 2**12
_CRISP_SLOPE = 1e30
# Colours that lie exactly on a threshold stay below it, however a float image has rounded them.
_ROUNDING = 1e-6
_DOUBTFUL_SHARE = 0.5


class HueEngine:
    """Labels pixels as black, as white or grey, or by the neuron nearest to their hue.

    A hue SOM covers every colour, so only missing values are unfamiliar. They are labelled black.
    """

    def __init__(self, recipe: HueRecipe, prototypes: Prototypes, image: Image, t: int) -> None:
        self._image = image
        self._recipe = recipe
        self._neurons = prototypes.points[FIRST_NEURON:].tobytes()
        self._classes = prototypes.classes
        self._full_range = recipe.known_range(image.data.dtype) or estimate_full_range(
            sample_pixels(image, t, _SAMPLE_SIZE)
        )
        self._thresholds = np.array([recipe.delta_v, recipe.delta_s])
        self._balance = np.rint(np.multiply(recipe.balance, 256)).astype(np.uint16)
        self._byte_rule = None
        if image.data.dtype == np.uint8 and not recipe.fuzziness:
            dark, pale = self._thresholds + _ROUNDING
            self._byte_rule = kernels.byte_rule(dark, pale, self._full_range)

    def tile(self, box: Box) -> None:
        return None

    def fill(self, box: Box, maps: Maps) -> None:
        block = self._image.block(box)
        if "classes" in maps:
            self._label(block, self._classes, maps["classes"])
        if "prototypes" in maps:
            rows = np.empty(block.shape[:-1], np.uint8)
            self._label(block, np.arange(1, len(self._classes) + 1, dtype=np.uint8), rows)
            np.subtract(rows, 1, out=maps["prototypes"])
        if "confidence" in maps or "unfamiliar" in maps:
            for strip in float_strips(block):
                hsv, shape = self._hsv(block[strip]), block[strip].shape[:-1]
                missing = hsv[2] == kernels.MISSING
                if "unfamiliar" in maps:
                    maps["unfamiliar"][strip] = missing.reshape(shape)
                if "confidence" in maps:
                    maps["confidence"][strip] = (self._confidence(hsv) * ~missing).reshape(shape)

    def _label(self, block: NDArray[Any], labels: NDArray[np.uint8], target: NDArray[Any]) -> None:
        key, tones = (self._neurons, labels[FIRST_NEURON:].tobytes()), (labels[BLACK], labels[GREY])
        with flat_output(target) as flat:
            if self._byte_rule:
                table = _difference_table(*key)
                kernels.label_bytes(
                    byte_triples(block), self._balance, self._byte_rule, table, *tones, flat
                )
                return
            ramps = self._ramps(self._recipe.fuzziness)
            for strip in float_strips(block):
                out = flat.reshape(target.shape)[strip].ravel()
                kernels.label_hsv(self._hsv(block[strip]), ramps, _arcs(*key), *tones, out)

    def _hsv(self, block: NDArray[Any]) -> NDArray[np.float32]:
        planes = float_planes(block)
        if min(self._recipe.balance) < 1:
            planes *= np.array(self._recipe.balance, np.float32)[:, None]
        kernels.to_hsv(planes, np.float32(self._full_range))
        return planes

    def _ramps(self, fuzziness: float) -> NDArray[np.float32]:
        slopes = 1 / np.maximum(2 * fuzziness * self._thresholds, 1 / _CRISP_SLOPE)
        return np.column_stack([self._thresholds + _ROUNDING, slopes]).astype(np.float32).ravel()

    def _confidence(self, hsv: NDArray[np.float32]) -> NDArray[Any]:
        """Rate how far a pixel lies from the thresholds and from the ends of its arc."""
        hue, saturation, value = hsv
        fuzziness = self._recipe.fuzziness
        ramps = self._ramps(fuzziness or _DOUBTFUL_SHARE)
        with np.errstate(over="ignore"):
            bright = np.clip(0.5 + (value - ramps[0]) * ramps[1], 0, 1)
            vivid = np.clip(0.5 + (saturation - ramps[2]) * ramps[3], 0, 1)
        coloured = 2 * (bright * vivid if fuzziness else np.minimum(bright, vivid)) - 1
        plain = np.minimum(-coloured, np.abs(2 * bright - 1))
        starts, labels = _arcs(self._neurons, self._classes[FIRST_NEURON:].tobytes())
        # The first arc starts at 0 only because the circle is cut there.
        ends = starts[1:] if labels[0] == labels[-1] else starts
        ends = np.r_[ends[-1] - 6, ends, ends[0] + 6] if len(ends) else np.array([-1e9, 1e9])
        # From 0 at each end to 1 in each middle.
        knots = np.sort(np.r_[ends, (ends[1:] + ends[:-1]) / 2])
        central = np.interp(hue, knots, np.arange(len(knots)) % 2)
        return np.where(coloured > 0, np.minimum(coloured, central), plain)


@lru_cache(maxsize=16)
def _arcs(neurons: bytes, labels: bytes) -> Arcs:
    starts, winners = kernels.winning_arcs(np.frombuffer(neurons, np.float32).reshape(-1, 2))
    return Arcs(starts, np.frombuffer(labels, np.uint8)[winners])


@lru_cache(maxsize=16)
def _difference_table(neurons: bytes, labels: bytes) -> NDArray[np.uint8]:
    return kernels.difference_table(_arcs(neurons, labels))
