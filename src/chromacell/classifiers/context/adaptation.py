"""Learning the colours that a model's classes have in one image."""

import numpy as np

from chromacell.classifiers.context.palette import fit_palette, whitening
from chromacell.classifiers.context.recipe import ContextRecipe
from chromacell.classifiers.context.scores import Readout, color_readout
from chromacell.classifiers.filters import Floats

_SURE = 0.5  # the lead in score of a pixel that adapts its class
_PLAINLY_OTHER = 50.0  # in score, which is ten standard deviations
_FEWEST_PIXELS = 10
_COLORS_PER_CLASS = 2
_COLOR_NOISE = 0.01
_RARITY = 0.7  # the power of a class's share in its odds, so that a few strays do not spread
_SAMPLE_HANDICAP = 6.0  # how much the samples' colours count for less than the image's own


def adapt_colors(recipe: ContextRecipe, toned: Floats, scores: Floats) -> Readout:
    """Learn each class's colours from the pixels whose context scores are sure.

    `toned` is (channel, pixel) and `scores` (class, pixel).

    The samples' colours stay in the running, for whatever the pixels at hand do not show.
    """
    sampled = np.unique(recipe.palette_classes, return_inverse=True)[1]
    owners = scores.argmax(axis=0)
    sure = (scores >= scores.max(axis=0) - _SURE).sum(axis=0) == 1
    # A pixel with plainly another class's colour is a slip of the context, and must not spread.
    likeness = color_readout(recipe.color_metric, recipe.palette, sampled).scores(toned)
    sure &= likeness.max(axis=0) - likeness[owners, np.arange(len(owners))] < _PLAINLY_OTHER
    counts = np.bincount(owners[sure], minlength=len(scores))
    sure &= counts[owners] >= _FEWEST_PIXELS
    if not sure.any():
        return color_readout(recipe.color_metric, recipe.palette, sampled)
    own = fit_palette(toned.T[sure], owners[sure], _COLORS_PER_CLASS)
    odds = own.counts / counts[own.owners] * (counts[own.owners] / len(owners)) ** _RARITY
    return color_readout(
        whitening(own.scatter, _COLOR_NOISE),
        np.concatenate([own.colors, recipe.palette]),
        np.concatenate([own.owners, sampled]),
        np.concatenate([np.log(odds), np.full(len(sampled), -_SAMPLE_HANDICAP)]),
    )
