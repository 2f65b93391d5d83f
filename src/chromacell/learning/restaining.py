"""Samples as they might look on other slides, so that a model does not learn one slide's stain."""

from typing import NamedTuple

import numpy as np

from chromacell.features.context import N_COARSE_EXTRAS, raw_feature_count
from chromacell.features.context_rows import coarse_features, fine_features
from chromacell.features.pyramid import Floats
from chromacell.features.surroundings import N_LEVELS, NEAR_MEAN

_STRENGTH, _CROSSTALK, _TINT, _FOCUS = 0.25, 0.03, 0.03, 0.3  # standard deviations
_EMPTY = 0.1  # the density below which a sample lies on the empty field
_BLANK_SHARE = 0.1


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


def restained(samples: Densities, amount: float, rng: np.random.Generator) -> Densities:
    """Vary each sample's strength of stain, hue, tint and focus. An `amount` of 1 is usual."""
    channels, count = samples.own.shape

    def noise(deviation: float, *shape: int) -> Floats:
        return amount * deviation * rng.standard_normal((*shape, count), np.float32)

    levels = np.concatenate([samples.own[None], samples.around[:N_LEVELS]])
    # Some samples of the empty field lose their neighbours, which teaches what a blank field is.
    blank = (np.abs(levels[1 + NEAR_MEAN]).max(axis=0) < _EMPTY) & (
        rng.random(count) < _BLANK_SHARE
    )
    levels[1:, :, blank] = levels[1 + NEAR_MEAN][:, blank]

    strength = np.exp(noise(_STRENGTH))
    if channels > 1:
        crosstalk = noise(_CROSSTALK * np.sqrt(3 / channels).item(), channels, channels)
        levels += np.einsum("mcs,cds->mds", levels, crosstalk)
    levels = levels * strength + noise(_TINT, channels)
    textures = samples.around[N_LEVELS:] * strength * np.exp(noise(_FOCUS))
    return Densities(levels[0], np.concatenate([levels[1:], textures]))
