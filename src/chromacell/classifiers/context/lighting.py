"""Finding the light under which an image is best compared with a model's samples."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from chromacell.classifiers.context.features import densities
from chromacell.classifiers.context.light import Replacements, ToneCurve, are_usable, measure_light
from chromacell.classifiers.context.recipe import ContextRecipe
from chromacell.classifiers.nearest import nearest_prototypes

_COMPARED_PIXELS, _FEWEST_PIXELS = 256, 20
_TINTED = 0.1  # the density from which an image's emptiest part may be tissue
_CLOSE_FIT = (0.65, 2.0)  # a misfit below the first is always close, one above the second never
_CLIPPED_SHARE = 0.2
_OVEREXPOSURES = np.linspace(1, 1.25, 6)
_CLEAR_GAIN = 0.9


def choose_light(recipe: ContextRecipe, pixels: NDArray[Any]) -> tuple[ToneCurve, Replacements]:
    """Take the emptiest of a sample of (pixel, channel) values for the background, as a rule."""
    light = measure_light(pixels)
    background, replacements = light.background(recipe.sign), Replacements.of(light)
    pixels = pixels[are_usable(pixels)]
    if not len(pixels):
        return recipe.tone(background), replacements
    if known := _light_of_solid_tissue(recipe, background, pixels):
        return known, replacements
    if recipe.sign < 0:
        ceiling = pixels.max(axis=0)
        gains = _overexposure(recipe, background, pixels, pixels == ceiling)
        background = background * gains
        replacements = replacements._replace(ceiling=ceiling.astype(np.float32), gains=gains)
    return recipe.tone(background), replacements


def _light_of_solid_tissue(
    recipe: ContextRecipe, background: NDArray[Any], pixels: NDArray[Any]
) -> ToneCurve | None:
    """Find a training image's light under which `background` is stained and the pixels fit."""
    tones = [
        tone
        for tone in map(recipe.tone, recipe.grounds)
        if densities(background[None], recipe.sign, tone).sum() > _TINTED * recipe.n_channels
    ]
    if not tones:
        return None
    own, *misfits = _misfits(recipe, pixels, [recipe.tone(background), *tones])
    return tones[np.argmin(misfits)] if min(misfits) < np.clip(own, *_CLOSE_FIT) else None


def _overexposure(
    recipe: ContextRecipe, white: NDArray[Any], pixels: NDArray[Any], at_ceiling: NDArray[np.bool_]
) -> NDArray[np.float32]:
    """Estimate, per channel, by what factor the camera cut the white short.

    Dividing by a clipped white would tint every cell. The factor that undoes the tint shows in the
    pixels that were not clipped, as long as some channel was spared.
    """
    clipped = at_ceiling.sum(axis=0) > _CLIPPED_SHARE * len(pixels)
    gains = np.where(clipped, _OVEREXPOSURES[:, None], 1).astype(np.float32)
    if not clipped.any() or clipped.all():
        return gains[0]
    spared = pixels[~at_ceiling[:, clipped].any(axis=1)]
    if len(spared) < _FEWEST_PIXELS:
        return gains[0]
    misfits = _misfits(recipe, spared, [recipe.tone(white * each) for each in gains])
    return gains[misfits.argmin() if misfits.min() < _CLEAR_GAIN * misfits[0] else 0]


def _misfits(recipe: ContextRecipe, pixels: NDArray[Any], tones: list[ToneCurve]) -> NDArray[Any]:
    """Give the median distance to the palette under each tone, in deviations per channel."""
    few = pixels[:: len(pixels) // _COMPARED_PIXELS + 1]
    toned = np.hstack([densities(few, recipe.sign, tone) for tone in tones])
    points, colors = (
        np.einsum("pc,cd->pd", each, recipe.color_metric) for each in (toned.T, recipe.palette)
    )
    distances = nearest_prototypes(points, colors)[1].reshape(len(tones), -1)
    return np.sort(distances)[:, len(few) // 2] / np.sqrt(recipe.n_channels)
