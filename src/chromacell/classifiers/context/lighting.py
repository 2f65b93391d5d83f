"""Finding the light under which an image is best compared with a model's samples."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from chromacell.classifiers.background.levels import (
    ROUNDING_NOISE,
    ImageStatistics,
    Levels,
    measure_light,
)
from chromacell.classifiers.context.correction import Correction
from chromacell.classifiers.context.gain import relative_gain
from chromacell.classifiers.context.recipe import ContextRecipe
from chromacell.classifiers.context.scores import color_readout
from chromacell.classifiers.context.tone import ToneCurve, tone_curve
from chromacell.classifiers.filters import weighted_sums
from chromacell.classifiers.pixels import are_usable, sample_pixels
from chromacell.image import Image

_COMPARED_PIXELS, _LONGEST_STEP, _FEWEST_PIXELS = 256, 5, 20
_DARKER = 0.1  # the density from which an image's emptiest part may be tissue
_TINTED = 1.05  # the ratio between channels from which it is not merely dimmer
_CLOSE_FIT = (0.65, 2.0)  # a misfit below the first is always close, one above the second never
_CLIPPED_SHARE = 0.2
_OVEREXPOSURES = np.linspace(1, 1.25, 6)
_CLEAR_GAIN = 0.9
_SCATTERED_PIXELS = 1024
_GLASS_NOISE = 0.02  # as a density


def choose_light(recipe: ContextRecipe, image: Image, t: int) -> tuple[ToneCurve, Correction]:
    """Take an image's emptiest part for its background, unless that is stained tissue."""
    is_masked = recipe.sign > 0 and not recipe.backgrounds.any()
    statistics = ImageStatistics(image, t, real_values=[0] * is_masked)
    levels = statistics.levels(recipe.sign, recipe.evens_light)
    if not recipe.evens_light and statistics.fill.real.all():
        levels = _as_in_version_1(levels, image, t)
    if recipe.sign > 0:
        measured = np.array([levels.signal, levels.noise * (not statistics.is_interpolated)])
        gain = relative_gain(measured, recipe.usual_levels, levels.evidence, recipe.by_intensity)
        tone = tone_curve(recipe.sign, levels.light.dark, recipe.span * gain, recipe.contrast)
        correction = Correction.of(statistics.fill, levels, recipe.span * gain)
    else:
        tone, correction = _transmitted_light(recipe, statistics, levels)
        gain = levels.light.bright
    # Enlarging smooths the noise away, and so does rounding a dim image. Textures need it back.
    usual = recipe.usual_levels[1]
    lost = (usual * gain - levels.noise).clip(0) * statistics.is_interpolated
    if recipe.sign > 0:
        lost += ROUNDING_NOISE * ((levels.noise == ROUNDING_NOISE) & (usual > ROUNDING_NOISE))
    if lost.any():
        correction = correction._replace(lost_noise=lost.astype(np.float32))
    return tone, correction


def _as_in_version_1(levels: Levels, image: Image, t: int) -> Levels:
    """Judge the light from the pixels that a model of version 1 saw, so that its classes stay."""
    pixels = sample_pixels(image, t, _SCATTERED_PIXELS)
    pixels = pixels[are_usable(pixels)].T.astype(np.float32, order="C")
    if not pixels.size:
        return levels
    return levels._replace(stored=pixels, pixels=pixels, light=measure_light(pixels))


def _transmitted_light(
    recipe: ContextRecipe, statistics: ImageStatistics, levels: Levels
) -> tuple[ToneCurve, Correction]:
    background = levels.light.bright
    correction = Correction.of(statistics.fill, levels, np.abs(background))
    if (white := _white_of_solid_tissue(recipe, levels)) is not None:
        return _tone(recipe, white), correction
    ceiling = levels.stored.max(axis=1)
    gains = _overexposure(recipe, background, levels.pixels, levels.stored == ceiling[:, None])
    tone = _tone(recipe, background * gains)
    if not levels.evidence.any():
        # However noisy empty glass is, it must not pass for a pale class.
        noise = recipe.contrast * (levels.noise / np.maximum(background, 1e-30)).mean() / 2
        tone = tone._replace(scale=tone.scale / max(float(noise) / _GLASS_NOISE, 1))
    return tone, correction._replace(ceiling=ceiling, gains=gains)


def _tone(recipe: ContextRecipe, white: NDArray[Any]) -> ToneCurve:
    return tone_curve(recipe.sign, white, recipe.span, recipe.contrast)


def _white_of_solid_tissue(recipe: ContextRecipe, levels: Levels) -> NDArray[Any] | None:
    """Find a training image's white under which the emptiest part is stained, and the pixels fit.

    A part with the hue of a known white is glass under a dimmer lamp, however well it fits. In a
    grey image, so is a part that is plain.
    """
    emptiest = levels.light.bright
    shares = (emptiest / np.maximum(recipe.backgrounds, 1e-30)).clip(0)
    is_darker = recipe.contrast * (1 - np.sqrt(shares)).mean(axis=1) > _DARKER
    is_tinted = shares.max(axis=1) > _TINTED * shares.min(axis=1)
    is_grey = recipe.n_channels == 1 or not np.ptp(emptiest)
    whites = recipe.backgrounds[is_darker & (levels.is_solid if is_grey else is_tinted.all())]
    if not len(whites):
        return None
    own, *misfits = _misfits(recipe, levels.pixels, [emptiest, *whites])
    return whites[np.argmin(misfits)] if min(misfits) < np.clip(own, *_CLOSE_FIT) else None


def _overexposure(
    recipe: ContextRecipe, white: NDArray[Any], pixels: NDArray[Any], at_ceiling: NDArray[np.bool_]
) -> NDArray[np.float32]:
    """Estimate, per channel, by what factor the camera cut the white short.

    Dividing by a clipped white would tint every cell. The factor that undoes the tint shows in the
    pixels that were not clipped, as long as some channel was spared.
    """
    clipped = np.count_nonzero(at_ceiling, axis=1) > _CLIPPED_SHARE * len(pixels.T)
    gains = np.where(clipped, _OVEREXPOSURES[:, None], 1).astype(np.float32)
    if not clipped.any() or clipped.all():
        return gains[0]
    spared = pixels[:, ~at_ceiling[clipped].any(axis=0)]
    if len(spared.T) < _FEWEST_PIXELS:
        return gains[0]
    misfits = _misfits(recipe, spared, white * gains)
    return gains[misfits.argmin() if misfits.min() < _CLEAR_GAIN * misfits[0] else 0]


def _misfits(recipe: ContextRecipe, pixels: NDArray[Any], whites: Any) -> NDArray[Any]:
    """Give the median distance to the palette under each white, in deviations per channel."""
    few = -pixels[:, :: min(len(pixels.T) // _COMPARED_PIXELS + 1, _LONGEST_STEP)]
    toned = np.stack([_tone(recipe, white).densities(few) for white in whites], axis=1)
    readout = color_readout(recipe.color_metric, recipe.palette, recipe.palette_classes)
    squares = np.square(weighted_sums(recipe.color_metric.T, toned)).sum(axis=0)
    squares = np.sort(squares - 2 * readout.scores(toned).max(axis=0))[:, few.shape[-1] // 2]
    return np.sqrt(squares.clip(0) / recipe.n_channels)
