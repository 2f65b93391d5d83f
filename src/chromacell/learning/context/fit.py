"""From samples to a context recipe and its prototypes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from chromacell.classifiers.context.features import densities, tone_measures
from chromacell.classifiers.context.light import Light, signal_sign, tone_curve
from chromacell.classifiers.context.palette import fit_palette, whitening
from chromacell.classifiers.context.recipe import ContextRecipe
from chromacell.errors import InputError
from chromacell.learning.context.augmentation import Densities, augmented, safe_amount
from chromacell.learning.context.probes import Context
from chromacell.learning.lvq import PUBLISHED_PROTOTYPES, lvq1
from chromacell.learning.metric import MetricCodebook, metric_lvq, within_class_metric
from chromacell.learning.settings import TrainSettings
from chromacell.model.samples import Samples
from chromacell.threads import serial_blas

_ROWS, _ROWS_PER_CLASS = 3000, 60
_PROTOTYPES_PER_CLASS = 3
_STIFFNESS = 0.03
_COLORS_PER_CLASS = 4
_COLOR_NOISE = 0.03
_MOST_GROUNDS = 8
_MOST_IMBALANCE, _SMALL_SHAPE = 3, 32
_DARK_FIELD_CONTRAST = 1.6

REACH = 4.5
"""How many standard deviations from the palette a colour is unfamiliar."""


class ContextCodebook(NamedTuple):
    """A recipe, prototypes in its space, and the class of each."""

    recipe: ContextRecipe
    prototypes: NDArray[np.float32]
    classes: NDArray[np.uint8]


@serial_blas()
def learn_context(samples: Sequence[Samples], settings: TrainSettings) -> ContextCodebook:
    """Learn from samples that all have a context."""
    rng = np.random.default_rng(settings.seed)
    classes = np.concatenate([each.classes for each in samples])
    chosen = _training_rows(samples, classes, rng)
    columns: Any = zip(*map(context_of, samples), strict=True)
    context, classes = Context(*(np.concatenate(each)[chosen] for each in columns)), classes[chosen]
    light = _light(context)
    sign = signal_sign(light, context.is_picture.mean() > 0.5)
    span, contrast = _scales(context.halves, light.background(sign), sign)
    toned = _toned(context, sign, span, contrast)
    amount = safe_amount(toned, classes)
    n_shapes = sum(len(np.unique(each.groups)) for each in samples)
    features = augmented(toned, amount, n_shapes, rng).features()
    codebook = _fit(features, classes, settings, _STIFFNESS * amount)

    palette = fit_palette(toned.own.T, classes, _COLORS_PER_CLASS)
    grounds, _ = _distinct(light.background(sign))
    recipe = ContextRecipe(
        sign=sign,
        grounds=grounds[:: len(grounds) // (_MOST_GROUNDS + 1) + 1],
        span=span,
        contrast=contrast,
        center=codebook.center,
        projection=codebook.projection,
        palette=palette.colors.astype(np.float32),
        palette_classes=palette.owners.astype(np.uint8),
        color_metric=whitening(palette.scatter, _COLOR_NOISE).astype(np.float32),
    )
    return ContextCodebook(recipe, codebook.prototypes, codebook.classes)


def sample_features(recipe: ContextRecipe, samples: Samples) -> NDArray[np.float32]:
    """Give the context features of samples, as (sample, feature), before the metric."""
    return _toned(context_of(samples), recipe.sign, recipe.span, recipe.contrast).features()


def sample_points(recipe: Any, samples: Samples) -> NDArray[np.float32]:
    """Place samples among the prototypes of a context recipe."""
    return (sample_features(recipe, samples) - recipe.center) @ recipe.projection


def context_of(samples: Samples) -> Context:
    """Unpack the context of samples, which may come from a file."""
    if set(samples.context) == set(Context._fields):
        context = Context(**samples.context)
        if context.fits(*samples.values.shape):
            return context
    raise InputError(
        f"The samples of {samples.name!r} hold colours but no usable surroundings. "
        'Draw on the image itself, or train with features="color".'
    )


def _light(context: Context) -> Light:
    return Light(*context.light.swapaxes(0, 1))


def _distinct(colors: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
    """Do as ``np.unique(axis=0)`` does, but faster, for rows that come in long runs."""
    starts = np.r_[True, (colors[1:] != colors[:-1]).any(axis=1)]
    distinct, run = np.unique(colors[starts], axis=0, return_inverse=True)
    return distinct, run[starts.cumsum() - 1]


def _scales(values: NDArray[Any], grounds: NDArray[Any], sign: float) -> tuple[NDArray[Any], float]:
    """Find the span and the contrast that give the densest samples a density of about 1."""
    if sign < 0:
        densest = np.quantile(np.abs(1 - np.sqrt((values / grounds).clip(0))).mean(axis=1), 0.98)
        return np.ones(values.shape[1]), float(1 / max(densest, 1e-5))
    span = np.quantile(np.abs(values - grounds), 0.98, axis=0)
    return np.where(span > 0, span, span.max() or 1), _DARK_FIELD_CONTRAST


def _toned(context: Context, sign: float, span: NDArray[Any], contrast: float) -> Densities:
    measures = (context.bright if sign > 0 else context.dark).transpose(1, 2, 0)
    own, around = np.empty(measures.shape[1:], np.float32), np.empty(measures.shape, np.float32)
    grounds, which = _distinct(_light(context).background(sign))
    for index, background in enumerate(grounds):
        tone = tone_curve(sign, background, span, contrast)
        here = which == index
        row = np.ascontiguousarray(measures[:, :, None, here], np.float32)
        toned = np.empty((*measures.shape[:2], here.sum()), np.float32)
        tone_measures(row, 0, tone, toned)
        own[:, here], around[:, :, here] = densities(context.halves[here], sign, tone), toned
    return Densities(own, around)


def _training_rows(
    samples: Sequence[Samples], classes: NDArray[np.uint8], rng: np.random.Generator
) -> NDArray[np.intp]:
    """Draw the samples to learn from, so that no large shape or class drowns a small one."""
    sizes = np.concatenate([_group_sizes(each.groups) for each in samples])
    weights = 1 / np.sqrt(np.maximum(sizes, _SMALL_SHAPE))
    values, owners = np.unique(classes, return_inverse=True)
    totals = np.bincount(owners, weights)
    shares = np.minimum(totals, _MOST_IMBALANCE * totals.min())
    counts = np.ceil(shares / shares.sum() * max(_ROWS, _ROWS_PER_CLASS * len(values)))
    chosen = []
    for k, count in enumerate(counts):
        members = np.flatnonzero(owners == k)
        # Evenly spaced along the summed weights, which varies less than independent draws.
        marks = (np.arange(count) + rng.random()) / count * totals[k]
        chosen.append(members[np.searchsorted(weights[members].cumsum()[:-1], marks)])
    return np.concatenate(chosen)


def _group_sizes(groups: NDArray[Any]) -> NDArray[np.intp]:
    _, inverse, counts = np.unique(groups, return_inverse=True, return_counts=True)
    return counts[inverse]


def _fit(
    features: NDArray[Any], classes: NDArray[np.uint8], settings: TrainSettings, stiffness: float
) -> MetricCodebook:
    if settings.method == "lvq1":
        center, projection = (a.astype(np.float32) for a in within_class_metric(features, classes))
        count = settings.prototypes or PUBLISHED_PROTOTYPES
        points = (features - center) @ projection
        codebook = lvq1(points, classes, count, settings.order, settings.seed)
        return MetricCodebook(center, projection, codebook.prototypes, codebook.classes)
    n_classes = len(np.unique(classes))
    per_class = max((settings.prototypes or _PROTOTYPES_PER_CLASS * n_classes) // n_classes, 1)
    return metric_lvq(features, classes, per_class, stiffness)
