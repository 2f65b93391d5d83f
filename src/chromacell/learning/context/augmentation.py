"""Samples as they might look on other slides, so that a model does not learn one slide's stain."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from chromacell.classifiers.context.features import coarse_features, fine_features
from chromacell.classifiers.context.surroundings import MOTTLE, N_FINE, N_LEVELS, NEAR_MEAN, OWN
from chromacell.classifiers.filters import Floats

_STRENGTH, _CROSSTALK, _FOCUS = 0.3, 0.03, 0.3  # standard deviations
# Glass differs in tint from slide to slide. A dark background is known to within its noise, and a
# larger shift would drown the classes that lie just above it.
_TINT = {-1.0: 0.03, 1.0: 0.01}
_GAP_IN_DEVIATIONS, _LEAST_AMOUNT = 3.5, 0.1
# A wide measure barely changes along one shape, so with few shapes it could simply tell them apart.
# Each level is therefore varied on its own, by this much over the root of the number of shapes.
_LEVEL_JITTER = np.array([0, 1, 0.25, 0.5, 1, 0.25, 0, 0], np.float32)
_EMPTY = 0.1  # the density below which a sample lies on the background
# Where noise puts each level of a blank field, in units of its mottle.
_RIPPLE = np.array([0, 0, 1, 1.3, 1.5, -1, -0.7, 0.7], np.float32)
_BLANK_SHARE, _SOLID_SHARE = 0.15, 0.015
_SAME_HUE, _OTHER_INTENSITY = 0.98, 1.15


class Densities(NamedTuple):
    """The fine and the coarse measures of samples, toned, as (measure, channel, sample)."""

    fine: Floats
    coarse: Floats

    @property
    def own(self) -> Floats:
        return self.fine[OWN]

    def features(self, ceilings: Floats) -> Floats:
        """Give the context features, as (sample, feature)."""
        coarse, levels = coarse_features(self.coarse.copy(), self.coarse.mean(axis=1), ceilings)
        return np.concatenate([coarse, fine_features(self.fine, self.fine.mean(axis=1), levels)]).T


def differ_by_intensity(signals: NDArray[np.float64], classes: NDArray[np.uint8]) -> bool:
    """Tell whether two classes, beside the emptiest, have the same hue and another intensity."""
    colors = np.array([np.median(signals[classes == v], axis=0) for v in set(classes)])
    lengths = np.linalg.norm(colors, axis=1) + 1e-9
    hues, lengths = (
        np.delete(a, lengths.argmin(), 0) for a in (colors / lengths[:, None], lengths)
    )
    is_brighter = lengths[:, None] > _OTHER_INTENSITY * lengths
    return bool((is_brighter & (hues @ hues.T > _SAME_HUE)).any())


def safe_amount(samples: Densities, classes: NDArray[np.uint8]) -> float:
    """Give the amount of augmentation that keeps apart classes which differ cleanly in density."""
    density = samples.own.mean(axis=0)
    ranges = [np.quantile(density[classes == value], (0.05, 0.5, 0.95)) for value in set(classes)]
    low, middle, high = np.log(np.maximum(ranges, _EMPTY / 2)).T
    is_clear = (low[:, None] - high > (high - low)[:, None]) & (middle > np.log(_EMPTY))
    gap = (middle[:, None] - middle)[is_clear].min(initial=np.inf)
    return float(np.clip(gap / (_GAP_IN_DEVIATIONS * _STRENGTH), _LEAST_AMOUNT, 1))


def augmented(
    samples: Densities, sign: float, amount: float, n_shapes: int, rng: np.random.Generator
) -> Densities:
    """Vary each sample's strength of stain, hue, tint and focus. An `amount` of 1 is usual."""
    channels, count = samples.own.shape

    def noise(deviation: float, *shape: int) -> Floats:
        return amount * deviation * rng.standard_normal((*shape, count), np.float32)

    near = samples.coarse[NEAR_MEAN]
    # Some samples lie amid their own kind, which teaches blank fields and solid tissue.
    is_empty = np.abs(near).max(axis=0) < _EMPTY
    flat = rng.random(count) < np.where(is_empty, _BLANK_SHARE, _SOLID_SHARE)
    ripple = _RIPPLE[:, None, None] * (samples.coarse[MOTTLE] * is_empty)
    around = np.where(
        flat, np.where(is_empty, near, samples.own) + ripple, samples.coarse[:N_LEVELS]
    )
    levels = np.concatenate([samples.fine, around])

    strength = np.exp(noise(_STRENGTH))
    if channels > 1:
        crosstalk = noise(_CROSSTALK * np.sqrt(3 / channels).item(), channels, channels)
        levels += np.einsum("mcs,cds->mds", levels, crosstalk)
    levels = levels * strength + noise(_TINT[sign], channels)
    levels[N_FINE:] *= np.exp(_LEVEL_JITTER[:, None] * noise(1 / n_shapes**0.5, N_LEVELS))[:, None]
    textures = samples.coarse[N_LEVELS:] * (strength * np.exp(noise(_FOCUS)))
    return Densities(levels[:N_FINE], np.concatenate([levels[N_FINE:], textures]))
