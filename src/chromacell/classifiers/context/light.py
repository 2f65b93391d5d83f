"""The light that an image was taken in, and the tone curve that takes it out again."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

LIGHT_SAMPLE = 1024
"""How many pixels of a time point its light is judged from."""

LARGEST_VALUE = 1e30  # sums of such values still fit in float32
LARGEST_SHARE = 1e6

_ALL = slice(None)
_DARK_FIELD_KNEE = 0.2  # below this share of the span the curve is near linear, which tames noise
# Where the dark end, the middle and the bright end lie. The last percent is left to glare.
_BANDS = np.array([(0.01, 0.3), (0.45, 0.55), (0.85, 0.99)])


class Light(NamedTuple):
    """A time point's dark end, middle and bright end, each as (..., channel) colours."""

    dark: NDArray[np.float64]
    middle: NDArray[np.float64]
    bright: NDArray[np.float64]

    def background(self, sign: float) -> NDArray[np.float64]:
        """Give the background level: black for a bright signal, white for a dark one."""
        return self.dark if sign > 0 else self.bright


class ToneCurve(NamedTuple):
    """The curve ``scale * (sqrt(gain * value + offset) - origin)``, on values times their sign.

    It gives each channel a density: 0 on the background level, and about 1 in the densest samples.
    """

    gain: NDArray[np.float32]
    offset: NDArray[np.float32]
    origin: np.float32
    scale: np.float32


class Replacements(NamedTuple):
    """Per channel: what replaces a `missing` value, and the `gains` of values at the `ceiling`."""

    missing: NDArray[np.float32]
    ceiling: NDArray[np.float32]
    gains: NDArray[np.float32]

    @classmethod
    def of(cls, light: Light) -> "Replacements":
        """Replace missing values by the image's middle colour, and nothing else."""
        middle = light.middle.astype(np.float32)
        return cls(middle, middle, np.ones_like(middle))

    def floats(self, pixels: NDArray[Any], channels: slice = _ALL) -> NDArray[np.float32]:
        """Copy those channels of (..., channel) pixels to contiguous, finite float32."""
        with np.errstate(over="ignore", invalid="ignore"):
            floats = pixels[..., channels].astype(np.float32, order="C")
        is_float = pixels.dtype.kind == "f"
        if is_float and not -LARGEST_VALUE < floats.min() <= floats.max() < LARGEST_VALUE:
            np.copyto(floats, self.missing[channels], where=~(np.abs(floats) < LARGEST_VALUE))
        for index in np.flatnonzero(self.gains[channels] != 1):
            ceiling, plane = self.ceiling[channels][index], floats[..., index]
            np.copyto(plane, ceiling * self.gains[channels][index], where=plane == ceiling)
        return floats


def measure_light(pixels: NDArray[Any]) -> Light:
    """Judge the light from a sample of (pixel, channel) values."""
    values = pixels[are_usable(pixels)].astype(float)
    if not len(values):
        return Light(*np.zeros((3, pixels.shape[1])))
    sums = np.einsum("pc->p", values)
    lows, highs = np.sort(sums)[(_BANDS * len(sums)).astype(int)].T[..., None]
    within = (sums >= lows) & (sums <= highs)
    return Light(*np.einsum("bp,pc->bc", within, values) / within.sum(axis=1, keepdims=True))


def are_usable(pixels: NDArray[Any]) -> NDArray[np.bool_]:
    """Tell which (..., channel) pixels have no missing or absurd value."""
    if pixels.dtype.kind != "f":
        return np.ones(pixels.shape[:-1], bool)
    return np.all(np.abs(pixels) < np.float64(LARGEST_VALUE), axis=-1)


def signal_sign(light: Light, are_pictures: bool) -> float:
    """Tell a dark signal on a bright field (-1) from a bright one on a dark field (1).

    Most of an image is usually empty field. Where that says little, as in solid tissue, colour
    pictures are taken for transmitted light and other images for fluorescence.
    """
    dark, middle, bright = (colors.mean() for colors in light)
    if dark < 0 or light.bright.min() <= 0:
        return 1.0
    transmitted = middle > 0.45 * bright if are_pictures else middle - dark > 2 * (bright - middle)
    return -1.0 if transmitted else 1.0


def tone_curve(
    sign: float, background: NDArray[Any], span: NDArray[Any], contrast: float
) -> ToneCurve:
    """Make the curve for an image whose background level has the colour `background`.

    Transmitted light is divided by it, which undoes white balance and exposure. Fluorescence only
    has it subtracted, and is divided by the samples' `span`, because its intensity is a signal.
    """
    if sign < 0:
        gain, offset, origin = (
            -1 / np.maximum(background, 1 / LARGEST_VALUE),
            np.zeros(len(background)),
            1.0,
        )
    else:
        gain = 1 / np.maximum(span, (1 + np.abs(background)) / LARGEST_VALUE)
        offset, origin = _DARK_FIELD_KNEE - background * gain, _DARK_FIELD_KNEE**0.5
    scale = np.float32(sign * contrast)
    return ToneCurve(gain.astype(np.float32), offset.astype(np.float32), np.float32(origin), scale)
