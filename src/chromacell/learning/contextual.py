"""Learning a context model: the default."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from chromacell.features.context import ContextRecipe
from chromacell.features.context_rows import tone_measures
from chromacell.features.light import Light, signal_sign, tone_curve
from chromacell.learning.lvq import PUBLISHED_PROTOTYPES, lvq1
from chromacell.learning.metric import MetricCodebook, metric_lvq, within_class_metric
from chromacell.learning.probes import Context
from chromacell.learning.restaining import Densities, restained
from chromacell.learning.settings import TrainSettings
from chromacell.model.palette import fit_palette, whitening
from chromacell.model.samples import Samples

_LESSONS, _LESSONS_PER_CLASS = 3000, 60
_PROTOTYPES_PER_CLASS = 3
_STIFFNESS = 0.03
_COLORS_PER_CLASS = 4
_COLOR_NOISE = 0.02
_MOST_GROUNDS = 8
REACH = 7.0


class ContextCodebook(NamedTuple):
    """A recipe, prototypes in its space, and the class of each."""

    recipe: ContextRecipe
    prototypes: NDArray[np.float32]
    classes: NDArray[np.uint8]


def learn_context(samples: Sequence[Samples], settings: TrainSettings) -> ContextCodebook:
    """Learn from samples that all have a context."""
    contexts = [context_of(each) for each in samples]
    lights = [Light(*light) for context in contexts for light in context.lights]
    sign = signal_sign(lights, np.mean([context.is_picture for context in contexts]) > 0.5)
    span, contrast = _scales(contexts, sign)
    toned = [_toned(context, sign, span, contrast) for context in contexts]
    densities = Densities(*(np.concatenate(parts, axis=-1) for parts in zip(*toned, strict=True)))

    rng = np.random.default_rng(settings.seed)
    classes = np.concatenate([each.classes for each in samples])
    chosen = _lessons(samples, classes, rng)
    densities, classes = densities.take(chosen), classes[chosen]
    codebook = _fit(densities, classes, settings, rng)

    palette = fit_palette(densities.own.T, classes, _COLORS_PER_CLASS)
    grounds = np.concatenate([_grounds(context, sign) for context in contexts])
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


def context_of(samples: Samples) -> Context:
    """Unpack the context of samples, which may come from a file."""
    if set(samples.context) == set(Context._fields):
        context = Context(**samples.context)
        if context.fits(*samples.values.shape):
            return context
    raise ValueError(
        f"The samples of {samples.name!r} hold colours but no usable surroundings. "
        'Draw on the image itself, or train with features="color".'
    )


def _grounds(context: Context, sign: float) -> NDArray[np.float64]:
    return np.array([Light(*light).ground(sign) for light in context.lights])


def _scales(contexts: Sequence[Context], sign: float) -> tuple[NDArray[np.float64], float]:
    """Find the span and the contrast that give the densest samples a density of about 1."""
    values = np.concatenate([context.halves for context in contexts])
    grounds = np.concatenate([_grounds(context, sign)[context.moments] for context in contexts])
    if sign < 0:
        densest = np.quantile(np.abs(1 - np.sqrt((values / grounds).clip(0))).mean(axis=1), 0.98)
        return np.ones(values.shape[1]), float(1 / max(densest, 1e-5))
    span = np.quantile(np.abs(values - grounds), 0.98, axis=0)
    return np.where(span > 0, span, span.max() or 1), 1.6


def _toned(context: Context, sign: float, span: NDArray[Any], contrast: float) -> Densities:
    measures = (context.bright if sign > 0 else context.dark).transpose(1, 2, 0)
    own, around = np.empty(measures.shape[1:], np.float32), np.empty(measures.shape, np.float32)
    for moment, ground in enumerate(_grounds(context, sign)):
        tone = tone_curve(sign, ground, span, contrast)
        here = context.moments == moment
        row = np.ascontiguousarray(measures[:, :, None, here], np.float32)
        toned = np.empty((*measures.shape[:2], here.sum()), np.float32)
        tone_measures(row, 0, tone, toned)
        own[:, here], around[:, :, here] = tone.densities(sign * context.halves[here]).T, toned
    return Densities(own, around)


def _lessons(
    samples: Sequence[Samples], classes: NDArray[np.uint8], rng: np.random.Generator
) -> NDArray[np.intp]:
    """Draw the samples to learn from, so that neither a large shape nor a large class drowns a small one."""
    sizes = np.concatenate([_group_sizes(each.groups) for each in samples])
    weights = 1 / np.sqrt(sizes)
    values, owners = np.unique(classes, return_inverse=True)
    totals = np.bincount(owners, weights)
    shares = np.minimum(totals, 3 * totals.min())
    counts = np.ceil(shares / shares.sum() * max(_LESSONS, _LESSONS_PER_CLASS * len(values)))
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
    densities: Densities,
    classes: NDArray[np.uint8],
    settings: TrainSettings,
    rng: np.random.Generator,
) -> MetricCodebook:
    features = restained(densities, 1.0, rng).features()
    if settings.method == "lvq1":
        center, projection = (
            array.astype(np.float32) for array in within_class_metric(features, classes)
        )
        count = settings.prototypes or PUBLISHED_PROTOTYPES
        codebook = lvq1(
            (features - center) @ projection, classes, count, settings.order, settings.seed
        )
        return MetricCodebook(center, projection, codebook.prototypes, codebook.classes)
    n_classes = len(np.unique(classes))
    per_class = max((settings.prototypes or _PROTOTYPES_PER_CLASS * n_classes) // n_classes, 1)
    return metric_lvq(features, classes, per_class, _STIFFNESS)
