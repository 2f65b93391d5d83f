"""Clustering colours without samples: k-means, and splitting with competitive learning."""

from dataclasses import asdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chromacell.classifiers.color.recipe import ColorRecipe
from chromacell.classifiers.nearest import nearest_prototypes
from chromacell.classifiers.pixels import sample_pixels
from chromacell.errors import InputError
from chromacell.image import Image, ImageLike, as_image
from chromacell.learning.kohonen import adapt, presentation_order
from chromacell.learning.reach import color_reach
from chromacell.learning.settings import ClusterSettings
from chromacell.model.classes import default_class
from chromacell.model.model import Model

_SAMPLE_SIZE, _SAMPLED_TIMES = 2**15, 8
_RANDOM_STARTS, _MOST_ROUNDS, _TOLERANCE = 4, 100, 1e-3
_STEPS_A_SPLIT, _FINAL_STEPS = 2**13, 2**16
_GAINS = (0.05, 0.0005)


def cluster(image: ImageLike, classes: int = ClusterSettings.classes, **settings: Any) -> Model:
    """Divide the colours of an image into classes, without samples.

    Parameters
    ----------
    image
        Any number of channels. A fixed sample of its pixels is clustered, from all over time.
    classes
        How many clusters to find. An image with fewer distinct colours gets one class for each.
    **settings
        The other fields of `ClusterSettings`: `method` and `seed`.

    Returns
    -------
    model
        Its classes run from dark to light. ``model.settings["quantisation_error"]`` is the mean
        distance from a sampled pixel to its prototype.
    """
    chosen = ClusterSettings(classes=classes, **settings)
    pixels = _finite_sample(as_image(image))
    learner = kmeans if chosen.method == "kmeans" else split_and_compete
    centres = learner(pixels, chosen.classes, chosen.seed)
    prototypes = centres[np.argsort(centres.sum(axis=1), kind="stable")].astype(np.float32)
    values = range(1, len(prototypes) + 1)
    return Model(
        recipe=ColorRecipe(pixels.shape[1]),
        prototypes=prototypes,
        prototype_classes=np.array(values, np.uint8),
        prototype_colors=prototypes,
        classes=tuple(default_class(value, f"cluster {value}") for value in values),
        reach=color_reach(pixels, prototypes),
        settings={**asdict(chosen), "quantisation_error": quantisation_error(pixels, prototypes)},
    )


def kmeans(
    pixels: NDArray[Any], count: int, seed: int = 0, *, plain: bool = False
) -> NDArray[np.float64]:
    """Give the (count, channel) centres of the best of a few k-means++ starts.

    `plain` is the textbook method: a single start, from pixels picked at random.
    """
    if len(distinct := _distinct_colors(pixels, count + 1)) <= count:
        return distinct
    rng, pixels = np.random.default_rng(seed), np.asfortranarray(pixels, float)
    if plain:
        return _lloyd(pixels, rng.choice(pixels, count, replace=False))
    results = [_lloyd(pixels, _spread_start(pixels, count, rng)) for _ in range(_RANDOM_STARTS)]
    return min(results, key=lambda centres: quantisation_error(pixels, centres))


def _spread_start(pixels: NDArray[Any], count: int, rng: np.random.Generator) -> NDArray[Any]:
    """Pick pixels one by one, with odds by squared distance from those picked: k-means++."""
    picked, odds = [rng.choice(pixels)], np.full(len(pixels), np.inf)
    while len(picked) < count:
        odds = np.minimum(odds, np.square(pixels - picked[-1]).sum(axis=1))
        picked.append(rng.choice(pixels, p=odds / odds.sum()))
    return np.array(picked)


def _lloyd(pixels: NDArray[Any], centres: NDArray[Any]) -> NDArray[np.float64]:
    """Move each centre to the mean of the pixels that it wins, until none moves any more."""
    settled = _TOLERANCE * np.sqrt(pixels.var(axis=0).sum())
    for _ in range(_MOST_ROUNDS):
        winners, distance = nearest_prototypes(pixels, centres)
        sizes = np.bincount(winners, minlength=len(centres))
        sums = np.column_stack([np.bincount(winners, each, len(centres)) for each in pixels.T])
        before, centres = centres, sums / np.maximum(sizes, 1)[:, None]
        if idle := np.count_nonzero(sizes == 0):
            centres[sizes == 0] = pixels[np.argsort(distance)[-idle:]]
        if np.abs(centres - before).max() <= settled:
            break
    return centres


def split_and_compete(pixels: NDArray[Any], count: int, seed: int = 0) -> NDArray[np.float64]:
    """Grow from the mean colour to `count` centres. The seed sets only the order of presentation.

    Each step halves the cluster with the largest squared error across its longest axis, and then
    lets all centres compete for pixels.
    """
    if len(distinct := _distinct_colors(pixels, count + 1)) <= count:
        return distinct
    pixels = pixels.astype(float)
    centres = pixels.mean(axis=0, keepdims=True)
    while len(centres) < count:
        winners, distance = nearest_prototypes(pixels, centres)
        worst = np.bincount(winners, distance.astype(float) ** 2).argmax()
        members = pixels[winners == worst]
        offsets = members - members.mean(axis=0)
        upper = offsets @ np.linalg.eigh(offsets.T @ offsets)[1][:, -1] > 0
        halves = [members[side].mean(axis=0) for side in (upper, ~upper) if side.any()]
        centres[worst] = halves[0]
        centres = np.vstack([centres, halves[-1]])
        steps = _FINAL_STEPS if len(centres) == count else _STEPS_A_SPLIT
        order = presentation_order(len(pixels), steps, seed + len(centres))
        centres = adapt(centres, pixels[order], np.geomspace(*_GAINS, steps))
    return centres


def quantisation_error(pixels: NDArray[Any], prototypes: NDArray[Any]) -> float:
    """Give the mean distance from (pixel, channel) values to their nearest prototypes."""
    return float(nearest_prototypes(pixels, prototypes)[1].mean(dtype=float))


def _finite_sample(image: Image) -> NDArray[np.float32]:
    times = np.linspace(0, image.n_times - 1, min(image.n_times, _SAMPLED_TIMES)).astype(int)
    pixels = np.concatenate([sample_pixels(image, t, _SAMPLE_SIZE // len(times)) for t in times])
    pixels = pixels[(np.abs(pixels.astype(float)) <= np.finfo(np.float32).max).all(axis=1)]
    if not len(pixels):
        raise InputError("The image's pixels are all missing or infinite. Check how it was made.")
    return pixels.astype(np.float32)


def _distinct_colors(pixels: NDArray[Any], most: int) -> NDArray[Any]:
    found: list[NDArray[Any]] = []
    while len(pixels) and len(found) < most:
        found.append(pixels[0])
        pixels = pixels[(pixels != pixels[0]).any(axis=1)]
    return np.array(found, float)
