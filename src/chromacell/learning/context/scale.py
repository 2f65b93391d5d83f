"""Bringing the samples of all images to one scale of densities."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from chromacell.classifiers.background.levels import Light, signal_sign
from chromacell.classifiers.context.gain import relative_gain
from chromacell.classifiers.context.surroundings import (
    EVEN_GRAIN,
    GRAIN,
    GRAIN_OF_NOISE,
    N_FINE,
    N_LEVELS,
    OWN,
)
from chromacell.classifiers.context.tone import tone_curve
from chromacell.classifiers.filters import Floats
from chromacell.learning.context.augmentation import Densities, differ_by_intensity
from chromacell.learning.context.probes import BACKGROUND, EVIDENCE, NOISE, SIGNAL, SIGNS, Context

_DARK_FIELD_CONTRAST = 1.6
_DENSEST = 0.98  # the quantile of the samples that gets a density of about 1


class Scale(NamedTuple):
    """Those fields of `ContextRecipe` that decide an image's tone curve."""

    sign: float
    span: NDArray[np.float64]
    contrast: float
    usual_levels: NDArray[np.float64]
    by_intensity: bool

    def gains(self, context: Context) -> NDArray[np.float64]:
        """Give the gain of each sample's image, as (sample, channel)."""
        levels = context.levels[:, SIGNS.index(self.sign)]
        if self.sign < 0:
            return np.ones_like(levels[:, SIGNAL])
        images, which = distinct_rows(levels)
        gains = [
            relative_gain(
                each[[SIGNAL, NOISE]], self.usual_levels, each[EVIDENCE], self.by_intensity
            )
            for each in images
        ]
        return np.array(gains)[which]

    def toned(self, context: Context) -> tuple[Densities, Floats]:
        """Put each sample, and its pixel from elsewhere, under the tone curve of its image."""
        side = SIGNS.index(self.sign)
        measures, levels = context.measures[:, side].astype(np.float32), context.levels[:, side]
        gains = self.gains(context)
        # Enlarged images have a signal but no noise. They get the usual, as in prediction.
        lost = self.usual_levels[1] * (gains if self.sign > 0 else levels[:, BACKGROUND])
        lost *= (levels[:, NOISE] == 0) & (levels[:, SIGNAL] > 0)
        measures[:, [N_FINE + GRAIN, N_FINE + EVEN_GRAIN]] += GRAIN_OF_NOISE * lost[:, None]
        elsewhere = np.float32(self.sign) * context.elsewhere[:, None]
        measures = np.concatenate([elsewhere, measures], axis=1).transpose(1, 2, 0)
        toned = np.empty(measures.shape, np.float32)
        lights = np.stack([levels[:, BACKGROUND], self.span * gains], axis=1)
        lights, which = distinct_rows(lights)
        for index, (background, span) in enumerate(lights):
            here, tone = which == index, tone_curve(self.sign, background, span, self.contrast)
            own = measures[:, :, None, None, here]
            toned[..., here] = tone.measures(own, 1 + N_FINE + N_LEVELS)[0][:, :, 0, 0]
        return Densities(toned[1 : 1 + N_FINE], toned[1 + N_FINE :]), toned[0]


def fit_scale(context: Context, classes: NDArray[np.uint8]) -> Scale:
    """Tell transmitted light from fluorescence, and give the densest samples a density of 1."""
    sign = signal_sign(Light(*context.light.swapaxes(0, 1)), context.is_picture.mean() > 0.5)
    side, channels = SIGNS.index(sign), context.light.shape[-1]
    values, backgrounds = sign * context.measures[:, side, OWN], context.levels[:, side, BACKGROUND]
    ones, images = np.ones(channels), distinct_rows(context.levels[:, side])[0]
    usual = _typical(images[:, [SIGNAL, NOISE]])
    if sign < 0:
        shares = (values / np.maximum(backgrounds, 1e-30)).clip(0)
        densest = np.quantile(np.abs(1 - np.sqrt(shares)).mean(axis=1), _DENSEST)
        usual /= _typical(images[:, BACKGROUND]).clip(1e-30)
        return Scale(sign, ones, float(1 / max(densest, 1e-5)), usual, False)
    scale = Scale(sign, ones, _DARK_FIELD_CONTRAST, usual, True)
    signals = (values - backgrounds) / scale.gains(context)
    if not differ_by_intensity(signals / _span(signals), classes):
        scale = scale._replace(by_intensity=False)
        signals = (values - backgrounds) / scale.gains(context)
    return scale._replace(span=_span(signals))


def distinct_rows(rows: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """Do as ``np.unique(axis=0)`` does, but faster, for rows that come in long runs."""
    starts = np.r_[True, (rows[1:] != rows[:-1]).any(axis=tuple(range(1, rows.ndim)))]
    distinct, run = np.unique(rows[starts], axis=0, return_inverse=True)
    return distinct, run[starts.cumsum() - 1]


def _span(signals: NDArray[Any]) -> NDArray[np.float64]:
    span = np.quantile(np.abs(signals), _DENSEST, axis=0)
    return np.where(span > 0, span, span.max() or 1)


def _typical(levels: NDArray[Any]) -> NDArray[np.float64]:
    """Give the geometric mean over the images, leaving out the zeros that stand for none."""
    known = levels > 0
    logs = np.log(np.where(known, levels, 1)).sum(axis=0) / np.maximum(known.sum(axis=0), 1)
    return np.exp(logs) * known.any(axis=0)
