"""Fitting the hue SOM's white and its grey threshold to a brightfield picture."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from chromacell.classifiers.background.levels import ImageStatistics, signal_sign
from chromacell.classifiers.hue.recipe import HueRecipe
from chromacell.errors import InputError
from chromacell.image import Image
from chromacell.learning.settings import HueSettings
from chromacell.model.lazy import read_in_place

_LEAST_THRESHOLD = 0.02  # below it, the hue of 8-bit colours is mostly rounding
_GLASS_SHARE = 0.1
_ROUNDS = 8


class White(NamedTuple):
    """The fields of `HueRecipe` that suit a picture."""

    balance: tuple[float, float, float]
    full_range: float | None
    delta_s: float


def fit_white(image: Image) -> White:
    """Make the glass neutral, and part it from the cells by saturation.

    An image with no glass, such as fluorescence, keeps the published values.
    """
    if image.n_channels != 3:
        raise InputError(HueRecipe(0, 0).wrong_channels(image.n_channels))
    statistics = ImageStatistics(read_in_place(image), 0)
    if signal_sign(statistics.light, are_pictures=True) > 0:
        return White((1.0, 1.0, 1.0), None, HueSettings.delta_s)
    # In even light the brightest pixels are glass from all over the field, not from its middle.
    levels = statistics.levels(-1)
    white = levels.light.bright
    balanced = levels.pixels / white[:, None]
    high, low = balanced.max(axis=0), balanced.min(axis=0)
    saturations = (high - low) / high.clip(1e-9)
    on_glass = saturations[low >= np.quantile(low, 1 - _GLASS_SHARE)]
    least = max(1.5 * np.quantile(on_glass, 0.9), _LEAST_THRESHOLD)
    threshold = np.clip(_first_valley(saturations, least), least, HueSettings.delta_s)
    red, green, blue = (white.min() / white).tolist()
    return White((red, green, blue), float(white.min()), round(float(threshold), 3))


def _first_valley(saturations: NDArray[Any], least: float) -> float:
    """Find the threshold halfway between the means on its two sides, after Ridler and Calvard.

    The more vivid half of the coloured pixels counts as pale, or the nuclei would decide it.
    """
    if not len(colored := saturations[saturations > least]):
        return least
    pale, threshold = saturations.clip(0, np.median(colored)), least
    for _ in range(_ROUNDS):
        if 0 < (above := pale > threshold).sum() < len(pale):
            threshold = (pale[above].mean() + pale[~above].mean()) / 2
    return threshold
