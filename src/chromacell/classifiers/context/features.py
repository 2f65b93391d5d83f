"""A pixel's context features, from its toned surroundings. Training and prediction share them.

- coarse: per channel the near mean, the far mean and the near hue; then, over all channels, the
  other levels, the three textures, and the share of mottle that is not noise
- fine: per channel the density; then its root, its share of two peaks, its height between the
  floor and the near peak, and the root of the smoothed density

Both take toned (measure, channel, ...) measures, and their (measure, ...) means over the channels.
"""

import numpy as np

from chromacell.classifiers.context.surroundings import (
    EVEN_GRAIN,
    FAR_MEAN,
    FAR_PEAK,
    FLOOR,
    MID_PEAK,
    MOTTLE,
    N_COARSE,
    N_LEVELS,
    NEAR_MEAN,
    NEAR_PEAK,
    OWN,
    SMOOTH,
)
from chromacell.classifiers.filters import Floats

WIDE = [FAR_MEAN, MID_PEAK, FAR_PEAK]
"""The measures through which a blot would reach the cells around it."""

_FAINT = 0.1  # added to divisors, so that the noise of a blank field stays small
_N_FINE_EXTRAS = 5


def coarse_features(toned: Floats, means: Floats, ceilings: Floats) -> tuple[Floats, Floats]:
    """Give the (feature, ...) coarse features, and those four levels that the fine ones need.

    The `WIDE` measures are cut off, in place, at their (measure, channel) `ceilings`.
    """
    for measure, most in zip(WIDE, ceilings.tolist(), strict=True):
        for plane, limit in zip(toned[measure], most, strict=True):
            plane.clip(-np.inf, limit, out=plane)
        means[measure].clip(-np.inf, sum(most) / len(most), out=means[measure])
    channels = toned.shape[1]
    features = np.empty((3 * channels + N_COARSE - 1, *toned.shape[2:]), np.float32)
    density = means[NEAR_MEAN]
    features[:channels], features[channels : 2 * channels] = toned[NEAR_MEAN], toned[FAR_MEAN]
    hues = np.subtract(toned[NEAR_MEAN], density, out=features[2 * channels : 3 * channels])
    hues /= _divisor(density)
    extras = features[3 * channels :]
    extras[: N_LEVELS - NEAR_PEAK] = means[NEAR_PEAK:N_LEVELS]
    np.sqrt(means[N_LEVELS:], out=extras[N_LEVELS - NEAR_PEAK : -1])
    np.divide(means[MOTTLE], means[MOTTLE] + means[EVEN_GRAIN] + 0.002, out=extras[-1])
    return features, means[NEAR_PEAK : FLOOR + 1]


def fine_features(toned: Floats, means: Floats, levels: Floats) -> Floats:
    """Give the (feature, ...) fine features, with the levels at the same resolution."""
    channels = toned.shape[1]
    features = np.empty((channels + _N_FINE_EXTRAS, *toned.shape[2:]), np.float32)
    features[:channels] = toned[OWN]
    root, mid_share, far_share, height, smooth_root = features[channels:]
    near_peak, mid_peak, far_peak, floor = levels
    np.sqrt(_divisor(means[OWN], 0.02), out=root)
    np.divide(means[OWN], _divisor(mid_peak), out=mid_share)
    np.divide(means[OWN], _divisor(far_peak), out=far_share)
    np.divide(means[OWN] - floor, _divisor(near_peak - floor), out=height)
    # Steep near the background, so that a faint signal counts once its noise is smoothed away.
    np.sqrt(_divisor(means[SMOOTH], 0.005), out=smooth_root)
    return features


def _divisor(values: Floats, least: float = _FAINT) -> Floats:
    raised = values.clip(0, np.inf)
    raised += least
    return raised
