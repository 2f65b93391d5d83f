"""Moving the outlines of whole cells onto the image's own edges.

The network sees a whole cell only a few dozen pixels wide, which is too coarse for the ratio of
nucleus to cytoplasm. Where two colours meet along its outline, the edge lies half way between them.
"""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from chromacell.cells.masks import Mask, opened
from chromacell.cells.segment.network.inputs import IMAGE, MASK
from chromacell.cells.segment.network.layers import Floats
from chromacell.cells.segment.network.mixes import Mixes
from chromacell.cells.segment.network.unet import DEPTH, INSIDE, NUCLEUS
from chromacell.cells.segment.network.zoom import Zoom

_REACH = 2.0  # in the network's pixels
_AROUND = np.ones((9, 9), np.uint8)
_BINS, _BIN = 24, 0.25
_OUTVOTED, _RIM, _STAINED = 3, 0.45, 0.3
_ROUNDS = 2
_EXPLAINED = 0.15, 0.55  # the shares of the local variance from which colour counts, and rules
_NEAR = 12  # colour counts in full where the variance of the probability exceeds 1 over this
_CLEAR = 0.1  # the probability of nucleus under which a pixel shows the cytoplasm's colour


def sharpened(
    answers: Floats, inputs: Floats, pixels: NDArray[Any], mixes: Mixes, zoom: Zoom
) -> tuple[Floats, Floats]:
    """Give the maps of cells and of nuclei on a plane, at the scale of its `pixels`.

    `inputs` and `answers` are the network's.
    """
    nucleus, marked = answers[..., NUCLEUS], inputs[..., MASK]
    inside = answers[..., INSIDE] * _own_colors(answers, inputs[..., IMAGE])
    maps = np.zeros(pixels.shape[:2], np.float32), np.zeros(pixels.shape[:2], np.float32)
    near = cv2.dilate((inside > _CLEAR).view(np.uint8), _AROUND)
    part, there, here = zoom.part(cv2.boundingRect(near))
    if pixels[here].size:
        found = _sharpened(
            inside[there], nucleus[there], marked[there], mixes.even(pixels[here]), part
        )
        maps[0][here], maps[1][here] = found
    return maps


def _own_colors(answers: Floats, colors: Floats) -> Mask:
    """Give False where a rim has a colour of its surroundings, as a touching red cell has."""
    bins = (colors * (1 / _BIN) + _BINS / 3).clip(0, _BINS - 1).astype(np.intp)
    codes = (bins[..., 0] * _BINS + bins[..., 1]) * _BINS + bins[..., 2]
    depth, is_around = answers[..., DEPTH], answers[..., INSIDE] < _CLEAR
    own, others = (
        np.bincount(codes.ravel(), weights.ravel())[codes] / max(weights.sum(), 1)
        for weights in (depth**2, is_around)
    )
    is_foreign = (others > _OUTVOTED * own) & (depth < _RIM) & ~is_around
    is_foreign &= colors[..., 1] > _STAINED  # a thin rim may well look like the background
    return ~opened(is_foreign[None], 3)[0]


def _sharpened(
    inside: Floats, nucleus: Floats, marked: Floats, colors: Floats, zoom: Zoom
) -> tuple[Floats, Floats]:
    coarse = np.atleast_3d(zoom.there(colors))
    power = zoom.there(_dot(colors, colors)[..., 0])  # which keeps the noise of single pixels
    outer = _edge_model(inside, coarse, power, nucleus < _CLEAR)
    is_cell = np.maximum(_applied(outer, inside, coarse), nucleus) > 0.5
    inner = _edge_model(nucleus, coarse, power, is_cell)
    # Cytoplasm may thin out with no edge to see. The class map then has the benefit of the doubt.
    inside = inside + marked * inside * (1 - inside)
    nucleus = zoom.back(nucleus)
    cell = np.maximum(_applied(zoom.back(outer), zoom.back(inside), colors), nucleus)
    return cell, _applied(zoom.back(inner), nucleus, colors)


def _edge_model(probability: Floats, colors: Floats, power: Floats, counts: Any) -> Floats:
    """Fit, around each pixel, a ramp from 0 at the colour outside to 1 at the colour inside.

    Gives (y, x, channel + 2): its slopes and its offset, times its say, and then its say.
    """
    weight = counts[..., None] + np.float32(1e-3)

    def blurred(values: Any) -> Any:
        return np.atleast_3d(cv2.GaussianBlur(values * weight, (0, 0), _REACH))

    total, now = blurred(1), probability
    mean = blurred(colors) / total
    spread = np.maximum(blurred(power[..., None]) / total - _dot(mean, mean), 1e-9)
    for _ in range(_ROUNDS):
        side = (2 * now[..., None] - 0.5).clip(0, 1)
        share = blurred(side) / total
        variance = np.maximum(blurred(side * side) / total - share * share, 0) + 1e-3
        step = (blurred(colors * side) / total - mean * share) / variance
        length = _dot(step, step) + 1e-9
        say = np.interp(length * variance / spread, _EXPLAINED, (0, 1))
        say *= np.minimum(_NEAR * variance, 1)
        ramp = step / length, share - _dot(step, mean) / length, np.ones_like(share)
        model = np.dstack(ramp) * say.astype(np.float32)
        now = _applied(model, probability, colors)
    return model


def _applied(model: Floats, probability: Floats, colors: Floats) -> Floats:
    say, ramp = model[..., -1], _dot(model[..., :-2], colors)[..., 0] + model[..., -2]
    return np.asarray(probability * (1 - say) + np.minimum(np.maximum(ramp, 0), say))


def _dot(first: Any, second: Any) -> Any:
    return sum(first[..., c, None] * second[..., c, None] for c in range(first.shape[-1]))
