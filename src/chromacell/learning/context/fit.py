"""From samples to a context recipe and its prototypes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from chromacell.classifiers.background.levels import is_stained
from chromacell.classifiers.context.familiarity import Familiarity
from chromacell.classifiers.context.features import WIDE
from chromacell.classifiers.context.palette import fit_palette, whitening
from chromacell.classifiers.context.recipe import ContextRecipe
from chromacell.classifiers.context.scores import color_readout, make_readout
from chromacell.classifiers.filters import Floats
from chromacell.errors import InputError
from chromacell.learning.context.augmentation import (
    augmented,
    safe_amount,
)
from chromacell.learning.context.probes import BACKGROUND, SIGNS, Context
from chromacell.learning.context.scale import Scale, distinct_rows, fit_scale
from chromacell.learning.context.zoom import zoomed_measures
from chromacell.learning.lvq import PUBLISHED_PROTOTYPES, lvq1
from chromacell.learning.metric import MetricCodebook, metric_lvq, within_class_metric
from chromacell.learning.settings import TrainSettings
from chromacell.model.rescaling import zoom_factor
from chromacell.model.samples import Samples
from chromacell.threads import serial_blas

_ROWS, _ROWS_PER_CLASS = 3000, 60
_PROTOTYPES_PER_CLASS = 2
_STIFFNESS = 0.025
_COLORS_PER_CLASS = 4
_COLOR_NOISE = 0.03
_MOST_BACKGROUNDS = 8
_MOST_IMBALANCE, _SMALL_SHAPE = 2, 32
_COLOR_TOLERANCE, _LEAST_COLOR_WEIGHT = 0.1, 0.1
_HEADROOM, _USUAL = 1.3, 0.95  # wide measures count up to so many times this quantile of samples
_FAMILIAR, _OUTLYING = (0.85, 0.99), 2.5
_REACH = 4.5  # in standard deviations, for up to three channels


class ContextCodebook(NamedTuple):
    """A recipe, prototypes in its space, the class of each, and the reach of familiar colours."""

    recipe: ContextRecipe
    prototypes: NDArray[np.float32]
    classes: NDArray[np.uint8]
    reach: float


@serial_blas()
def learn_context(
    samples: Sequence[Samples], settings: TrainSettings, pixel_size: float | None
) -> ContextCodebook:
    """Learn, at a pixel size, from samples that all have a context."""
    rng = np.random.default_rng(settings.seed)
    classes = np.concatenate([each.classes for each in samples])
    chosen = _training_rows(samples, classes, rng)
    columns: Any = zip(*(context_of(each, pixel_size) for each in samples), strict=True)
    context, classes = Context(*(np.concatenate(each)[chosen] for each in columns)), classes[chosen]
    scale = fit_scale(context, classes)
    toned, elsewhere = scale.toned(context)
    amount = safe_amount(toned, classes)
    n_shapes = sum(len(np.unique(each.groups)) for each in samples)
    ceilings = np.array(_HEADROOM * np.quantile(toned.coarse[WIDE], _USUAL, axis=-1), np.float32)
    features = augmented(toned, scale.sign, amount, n_shapes, rng).features(ceilings)
    codebook = _fit(features, classes, settings, _STIFFNESS * amount)

    palette = fit_palette(toned.own.T, classes, _COLORS_PER_CLASS)
    metric = whitening(palette.scatter, _COLOR_NOISE).astype(np.float32)
    by_color = color_readout(metric, palette.colors, palette.owners).scores(toned.own)
    by_context = make_readout(*codebook).scores(toned.features(ceilings).T)
    recipe = ContextRecipe(
        **scale._asdict(),
        backgrounds=_backgrounds(context, scale.sign),
        ceilings=ceilings,
        center=codebook.center,
        projection=codebook.projection,
        palette=palette.colors.astype(np.float32),
        palette_classes=palette.owners.astype(np.uint8),
        color_metric=metric,
        color_weight=_color_weight(by_color, by_context, classes),
    )
    return ContextCodebook(recipe, codebook.prototypes, codebook.classes, _reach(recipe, elsewhere))


def sample_points(recipe: Any, samples: Samples, pixel_size: float | None) -> NDArray[np.float32]:
    """Place samples among the prototypes of a context recipe."""
    scale = Scale(*(getattr(recipe, name) for name in Scale._fields))
    return (
        scale.toned(context_of(samples, pixel_size))[0].features(recipe.ceilings) - recipe.center
    ) @ recipe.projection


def context_of(samples: Samples, pixel_size: float | None) -> Context:
    """Unpack the context of samples, which may come from a file, for a pixel size."""
    if set(samples.context) == set(Context._fields):
        context = Context(**samples.context)
        if context.fits(*samples.values.shape):
            zoom = zoom_factor(samples.pixel_size, pixel_size)
            return context._replace(measures=zoomed_measures(context.measures, zoom))
    raise InputError(
        f"The samples of {samples.name!r} hold colours but no usable surroundings. "
        'Draw on the image itself, or train with features="color".'
    )


def _backgrounds(context: Context, sign: float) -> NDArray[np.float64]:
    """List a few background levels, leaving out images whose emptiest part is stained tissue."""
    levels = context.levels[:, SIGNS.index(sign), BACKGROUND]
    levels = levels[~(context.is_solid & is_stained(levels) & (sign < 0))]
    levels = distinct_rows(levels)[0] if len(levels) else levels
    return levels[:: len(levels) // (_MOST_BACKGROUNDS + 1) + 1]


def _color_weight(by_color: Floats, by_context: Floats, classes: NDArray[np.uint8]) -> float:
    """Let colour count for less, the more drawn pixels it gets wrong that the context gets right.

    Otherwise it would undo what the strokes taught about dim, pale or textured parts.
    """
    ranks = np.unique(classes, return_inverse=True)[1]
    color, context = (
        np.bincount(ranks, scores.argmax(axis=0) != ranks) / np.bincount(ranks)
        for scores in (by_color, by_context)
    )
    weight = np.exp((context - color).min() / _COLOR_TOLERANCE)
    return float(np.clip(weight, _LEAST_COLOR_WEIGHT, 1))


def _reach(recipe: ContextRecipe, elsewhere: Floats) -> float:
    """Reach nearly all pixels of the training images, but not the outliers among them, like ink.

    Chance alone takes a pixel further in more channels, and a blend of two classes further still.
    """
    squared = Familiarity(recipe.palette, recipe.color_metric).squared_distances(elsewhere)
    most, nearly_all = np.sqrt(np.quantile(squared.clip(0), _FAMILIAR))
    many = max(recipe.n_channels / 3, 1)
    return float(max(min(nearly_all, max(_OUTLYING * most, _REACH * many)), _REACH * many**0.5))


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
