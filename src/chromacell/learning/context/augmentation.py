"""Samples as they might look on other slides, so that a model does not learn one slide's stain."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from chromacell.classifiers.context.features import coarse_features, fine_features
from chromacell.classifiers.context.pyramid import Floats
from chromacell.classifiers.context.recipe import N_COARSE_EXTRAS, raw_feature_count
from chromacell.classifiers.context.surroundings import MOTTLE, N_LEVELS, NEAR_MEAN

_STRENGTH, _CROSSTALK, _TINT, _FOCUS = 0.25, 0.03, 0.03, 0.3  # standard deviations
_GAP_IN_DEVIATIONS, _LEAST_AMOUNT = 3.5, 0.1
# A wide measure barely changes along one shape, so with few shapes it could simply tell them apart.
# Each level is therefore varied on its own, by this much over the root of the number of shapes.
_LEVEL_JITTER = np.array([0, 1, 0.25, 0.5, 1, 0.25, 0], np.float32)
_EMPTY = 0.1  # the density below which a sample lies on the background level
# Where noise puts each level of a blank field, in units of its mottle.
_RIPPLE = np.array([0, 0, 1, 1.3, 1.5, -1, -0.7], np.float32)
_BLANK_SHARE, _SOLID_SHARE = 0.15, 0.015


class Densities(NamedTuple):
    """Samples under the tone curve, as (channel, sample) and (measure, channel, sample)."""

    own: Floats
    around: Floats

    def features(self) -> Floats:
        """Give the context features, as (sample, feature)."""
        channels, count = self.own.shape
        features = np.empty((raw_feature_count(channels), count), np.float32)
        coarse_features(np.ascontiguousarray(self.around, np.float32), features)
        features[3 * channels + N_COARSE_EXTRAS :][:channels] = self.own
        fine_features(features, channels)
        return features.T


def safe_amount(samples: Densities, classes: NDArray[np.uint8]) -> float:
    """Give the amount of augmentation that keeps apart classes which differ cleanly in density."""
    density = samples.own.mean(axis=0)
    ranges = [np.quantile(density[classes == value], (0.05, 0.5, 0.95)) for value in set(classes)]
    low, middle, high = np.log(np.maximum(ranges, _EMPTY / 2)).T
    is_clear = (low[:, None] - high > (high - low)[:, None]) & (middle > np.log(_EMPTY))
    gap = (middle[:, None] - middle)[is_clear].min(initial=np.inf)
    return float(np.clip(gap / (_GAP_IN_DEVIATIONS * _STRENGTH), _LEAST_AMOUNT, 1))


def augmented(
    samples: Densities, amount: float, n_shapes: int, rng: np.random.Generator
) -> Densities:
    """Vary each sample's strength of stain, hue, tint and focus. An `amount` of 1 is usual."""
    channels, count = samples.own.shape

    def noise(deviation: float, *shape: int) -> Floats:
        return amount * deviation * rng.standard_normal((*shape, count), np.float32)

    levels = np.concatenate([samples.own[None], samples.around[:N_LEVELS]])
    # Some samples lie amid their own kind, which teaches blank fields and solid tissue.
    is_empty = np.abs(levels[1 + NEAR_MEAN]).max(axis=0) < _EMPTY
    flat = rng.random(count) < np.where(is_empty, _BLANK_SHARE, _SOLID_SHARE)
    level = np.where(is_empty, levels[1 + NEAR_MEAN], levels[0])
    ripple = _RIPPLE[:, None, None] * samples.around[MOTTLE] * is_empty
    levels[1:] = np.where(flat, level + ripple, levels[1:])

    strength = np.exp(noise(_STRENGTH))
    if channels > 1:
        crosstalk = noise(_CROSSTALK * np.sqrt(3 / channels).item(), channels, channels)
        levels += np.einsum("mcs,cds->mds", levels, crosstalk)
    levels = levels * strength + noise(_TINT, channels)
    levels[1:] *= np.exp(_LEVEL_JITTER[:, None] * noise(1 / n_shapes**0.5, N_LEVELS))[:, None]
    textures = samples.around[N_LEVELS:] * strength * np.exp(noise(_FOCUS))
    return Densities(levels[0], np.concatenate([levels[1:], textures]))
