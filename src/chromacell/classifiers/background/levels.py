"""The levels of a time point's light, noise and signal, with its fill left out."""

from collections.abc import Container
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from chromacell.classifiers.background.fill import Fill
from chromacell.classifiers.background.overview import (
    BLOCK,
    FLOOR_RANK,
    sorted_blocks,
    take_overview,
)
from chromacell.classifiers.background.shading import Shading, fit_shading
from chromacell.classifiers.filters import Floats
from chromacell.image import Image

Colors = NDArray[np.float64]

ROUNDING_NOISE = 12**-0.5
"""The least noise that an image of whole numbers is said to have."""

# Where the dark end, the middle and the bright end lie. The last percent is left to glare.
_BANDS = np.array([(0.01, 0.3), (0.45, 0.55), (0.85, 0.99)])
_PLAIN_CONTRAST = 10  # in deviations of the noise: no empty block has more
_TYPICAL, _OUTLYING = 0.7, 2  # a quantile of the blocks' contrasts, and a multiple of that
_HAZE = 0.1  # of the highest contrasts
_STAINED = 0.85
_RIPPLES = 0.06  # of white
_TRIMMED_MEAN = 0.6566  # of the smallest 90% of a normal variable's absolute values


class Light(NamedTuple):
    """A time point's dark end, middle and bright end, each as (..., channel) colours."""

    dark: Colors
    middle: Colors
    bright: Colors


class Levels(NamedTuple):
    """A time point in even light. Arrays have a value per channel.

    Parameters
    ----------
    sign
        1 for a bright signal on a dark field, -1 for a dark signal on a bright one.
    shading
        What was taken out to make the light even, if anything.
    stored, pixels
        Shape (channel, pixel): a sample of the real pixels, as they are and evened out.
    noise
        The standard deviation of the background's pixels.
    signal, evidence
        How far typical objects stand out, and in how many blocks. Both are 0 in an empty field.
    plainest
        The colour of the areas with the least contrast.
    is_solid
        Whether even those have more contrast than noise gives.
    """

    sign: float
    shading: Shading | None
    stored: Floats
    pixels: Floats
    light: Light
    noise: Colors
    signal: Colors
    evidence: NDArray[np.intp]
    plainest: Colors
    is_solid: bool

    @property
    def background(self) -> Colors:
        """The background level: black for a bright signal, white for a dark one."""
        return self.light.dark if self.sign > 0 else self.light.bright


class ImageStatistics:
    """What is known of a time point before anyone says whether its signal is bright or dark.

    Flat areas of the `real_values` are known to be no fill.

    Attributes
    ----------
    fill
        Its fill.
    is_interpolated
        Whether the image is an enlarged view, whose pixels lack noise of their own.
    """

    def __init__(self, image: Image, t: int, real_values: Container[float] = ()) -> None:
        self.is_interpolated: bool = getattr(image.data, "is_interpolated", False)
        self._overview = take_overview(image, t)
        self._is_float = np.dtype(image.data.dtype).kind == "f"
        self.fill = Fill(self._overview, self._is_float, self.is_interpolated, real_values)
        self._is_rgb = "S" in image.axes

    @cached_property
    def pixels(self) -> Floats:
        """A sample of the real pixels, as (channel, pixel)."""
        return _real(self._overview.quads[0], self.fill.real)

    @cached_property
    def light(self) -> Light:
        """The light as it is, uneven or not."""
        return measure_light(self.pixels)

    @property
    def is_picture(self) -> bool:
        """Whether the channels are the colours of a picture that is not grey."""
        return self._is_rgb and bool(np.ptp(self.light, axis=1).any())

    @property
    def sign(self) -> float:
        """The sign of the signal, going by this time point alone."""
        return signal_sign(self.light, self.is_picture)

    def levels(self, sign: float, even: bool = True) -> Levels:
        """Measure the levels, after taking out the shading if `even`."""
        overview, real = self._overview, self.fill.real
        quads = overview.quads
        means, pixels = quads.sum(axis=0) * 0.25, quads[0].copy()
        means[:, ~real] = np.nan
        shading = fit_shading(means, sign, overview) if even else None
        if shading:
            surface = shading.at(overview.rows, overview.columns)
            shading.remove(means, surface)
            shading.remove(pixels, surface)
        means *= sign
        pixels = _real(pixels, real)
        light = measure_light(pixels)
        checkers = quads[0] - quads[1] - quads[2] + quads[3]
        noise = _noise(_real(checkers, real), _real(means, real))
        noise = noise if self._is_float else np.maximum(noise, ROUNDING_NOISE)
        blocks = sorted_blocks(means).reshape(len(means), -1, BLOCK**2)
        if not (whole := np.isfinite(blocks[0, :, -1])).all():
            stand_in = np.tile(sign * light.middle[:, None, None], BLOCK**2)
            blocks = blocks[:, whole] if whole.any() else stand_in
        contrasts = blocks[..., -1] - blocks[..., FLOOR_RANK]
        # Compression and demosaicing leave ripples on glass, which single quads do not show.
        plain = np.maximum(_PLAIN_CONTRAST * noise, _RIPPLES * light.bright * (sign < 0))
        is_solid = bool(np.sort(contrasts.sum(axis=0))[whole.sum() // 16] > plain.sum())
        signal, plainest = _signal(contrasts, noise), sign * _plainest(blocks, contrasts)
        return Levels(sign, shading, self.pixels, pixels, light, noise, *signal, plainest, is_solid)


def signal_sign(light: Light, are_pictures: bool) -> float:
    """Tell a dark signal on a bright field (-1) from a bright one on a dark field (1).

    Most of an image is usually background. Where that says little, as in solid tissue, colour
    pictures are taken for transmitted light and other images for fluorescence.
    """
    dark, middle, bright = (colors.mean() for colors in light)
    if dark < 0 or light.bright.min() <= 0:
        return 1.0
    transmitted = middle > 0.45 * bright if are_pictures else middle - dark > 2 * (bright - middle)
    return -1.0 if transmitted else 1.0


def is_stained(white: Colors) -> NDArray[np.bool_]:
    """Tell whether the (..., channel) emptiest part of solid tissue is too tinted to be glass."""
    return white.min(axis=-1) < _STAINED * white.max(axis=-1)


def _real(values: Floats, real: NDArray[np.bool_]) -> Floats:
    """List the real among (channel, y, x) values as (channel, quad). With none, give one of 0."""
    flat = values.reshape(len(values), -1)
    if real.all():
        return flat
    return flat.compress(real.ravel(), axis=1) if real.any() else np.zeros_like(flat[:, :1])


def measure_light(pixels: Floats) -> Light:
    """Judge the light from a sample of (channel, pixel) values."""
    sums = pixels.sum(axis=0)
    lows, highs = np.sort(sums)[(_BANDS * len(sums)).astype(int)].T[..., None]
    within = ((sums >= lows) & (sums <= highs)).astype(float)
    totals = np.einsum("bp,cp->bc", within, pixels.astype(float))
    return Light(*totals / within.sum(axis=1, keepdims=True))


def _noise(checkers: Floats, signed_means: Floats) -> Colors:
    """Judge the noise by the chequered part of the emptiest quads, which no slope has."""
    sums = signed_means.sum(axis=0)
    emptiest = sums <= np.sort(sums)[len(sums) // 3]
    sizes = np.sort(np.abs(checkers.compress(emptiest, axis=1)))
    return sizes[:, : len(sizes.T) * 9 // 10 + 1].mean(axis=1, dtype=float) / (2 * _TRIMMED_MEAN)


def _plainest(blocks: NDArray[Any], contrasts: NDArray[Any]) -> Colors:
    # A blot has little contrast too, but lies far from most blocks' floors.
    floors = blocks[..., FLOOR_RANK].sum(axis=0)
    apart = np.abs(floors - np.sort(floors)[len(floors) // 3])
    plain = np.argsort(contrasts.sum(axis=0) + apart, kind="stable")[: len(floors) // 8 + 1]
    return np.sort(blocks[:, plain, BLOCK**2 // 2])[:, len(plain) // 2]


def _signal(contrasts: NDArray[Any], noise: Colors) -> tuple[Colors, NDArray[np.intp]]:
    """Count blocks and not area, so that one blot, however large or bright, moves nothing."""
    signal, evidence = np.zeros(len(noise)), np.zeros(len(noise), np.intp)
    for index, ordered in enumerate(np.sort(contrasts)):
        plain = min(2.5 * ordered[len(ordered) // 10], _PLAIN_CONTRAST * noise[index])
        haze = _HAZE * ordered[-1 - len(ordered) // 50]
        if len(seen := ordered[ordered > max(plain, haze)]):
            seen = seen[seen <= _OUTLYING * seen[int(_TYPICAL * len(seen))]]
            signal[index], evidence[index] = seen[int(_TYPICAL * len(seen))], len(seen)
    return signal, evidence
