"""Context features, a row of pixels at a time. Training and prediction share these kernels.

The features of a pixel, in order:

- coarse: per channel the near mean, the far mean and the near hue; then, over all channels, the
  three peaks, the floor, the core and three textures
- fine: per channel the density; then its root, its share of two peaks, and its height between
  the floor and the near peak
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from chromacell.classifiers.context.light import LARGEST_SHARE, ToneCurve
from chromacell.classifiers.context.pyramid import Floats, copy, kernel, larger, smaller
from chromacell.classifiers.context.recipe import N_COARSE_EXTRAS
from chromacell.classifiers.context.surroundings import (
    FAR_MEAN,
    FAR_PEAK,
    FLOOR,
    MID_PEAK,
    N_LEVELS,
    N_MEASURES,
    NEAR_MEAN,
    NEAR_PEAK,
)

_ZERO = np.float32(0)
_FAINT = np.float32(0.1)  # added to divisors, so that the noise of a blank field stays small


@kernel
def tone_row(values: Floats, tone: ToneCurve, channel: int, out: Floats) -> None:
    """Apply the tone curve of one channel."""
    gain, offset, origin, scale = tone.gain[channel], tone.offset[channel], tone.origin, tone.scale
    for i in range(len(out)):
        share = smaller(larger(values[i] * gain + offset, _ZERO), np.float32(LARGEST_SHARE))
        out[i] = scale * (np.sqrt(share) - origin)


def densities(values: NDArray[Any], sign: float, tone: ToneCurve) -> Floats:
    """Put (pixel, channel) values under the tone curve, as (channel, pixel)."""
    return tone_rows(np.multiply(values.T, sign, dtype=np.float32, order="C"), tone)


@kernel
def tone_rows(signed: Floats, tone: ToneCurve) -> Floats:
    """Put (channel, pixel) values, already times their sign, under the tone curve."""
    toned = np.empty_like(signed)
    for channel in range(len(signed)):
        tone_row(signed[channel], tone, channel, toned[channel])
    return toned


@kernel
def tone_measures(measures: Floats, y: int, tone: ToneCurve, out: Floats) -> None:
    """Put row `y` of (measure, channel, y, x) under the tone curve, as (measure, channel, x)."""
    for channel in range(out.shape[1]):
        for measure in range(N_LEVELS):
            tone_row(measures[measure, channel, y], tone, channel, out[measure, channel])
        # Textures are differences, so they take the curve's slope on the background level.
        slope = tone.scale * tone.gain[channel] / (tone.origin + tone.origin)
        for measure in range(N_LEVELS, N_MEASURES):
            values, toned = measures[measure, channel, y], out[measure, channel]
            for i in range(len(toned)):
                toned[i] = smaller(values[i] * slope, np.float32(LARGEST_SHARE))


@kernel
def coarse_features(toned: Floats, features: Floats) -> None:
    """Fill the coarse rows of (feature, x) from toned measures."""
    channels = toned.shape[1]
    extras = features[3 * channels :]
    density = extras[0]
    _channel_mean(toned[NEAR_MEAN], density)
    for channel in range(channels):
        near, far = toned[NEAR_MEAN, channel], toned[FAR_MEAN, channel]
        copy(near, features[channel])
        copy(far, features[channels + channel])
        hue = features[2 * channels + channel]
        for i in range(len(hue)):
            hue[i] = (near[i] - density[i]) / (larger(density[i], _ZERO) + _FAINT)
    for measure in range(NEAR_PEAK, N_MEASURES):
        row = extras[measure - NEAR_PEAK]
        _channel_mean(toned[measure], row)
        if measure >= N_LEVELS:
            for i in range(len(row)):
                row[i] = np.sqrt(larger(row[i], _ZERO))


@kernel
def fine_features(features: Floats, channels: int) -> None:
    """Fill the last rows of (feature, x), once the coarse rows and the densities are in place."""
    extras = features[3 * channels :]
    near_peak, floor = extras[0], extras[FLOOR - NEAR_PEAK]
    densities = extras[N_COARSE_EXTRAS : N_COARSE_EXTRAS + channels]
    fine = extras[N_COARSE_EXTRAS + channels :]
    density, height = fine[0], fine[3]
    _channel_mean(densities, density)
    for row, measure in enumerate((MID_PEAK, FAR_PEAK), 1):
        share, peak = fine[row], extras[measure - NEAR_PEAK]
        for i in range(len(share)):
            share[i] = density[i] / (larger(peak[i], _ZERO) + _FAINT)
    for i in range(len(height)):
        height[i] = (density[i] - floor[i]) / (larger(near_peak[i] - floor[i], _ZERO) + _FAINT)
    for i in range(len(density)):
        density[i] = np.sqrt(larger(density[i], _ZERO) + np.float32(0.02))


@kernel
def _channel_mean(rows: Floats, out: Floats) -> None:
    copy(rows[0], out)
    for channel in range(1, len(rows)):
        row = rows[channel]
        for i in range(len(out)):
            out[i] += row[i]
    share = np.float32(1 / len(rows))
    for i in range(len(out)):
        out[i] *= share
