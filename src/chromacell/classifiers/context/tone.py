"""The tone curve, which takes the light that an image was taken in out of its values."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from chromacell.classifiers.filters import Floats
from chromacell.classifiers.pixels import LARGEST_VALUE
from chromacell.kernels import unchecked_kernel

_DARK_FIELD_KNEE = 0.2  # below this share of the span the curve is near linear, which tames noise
_LARGEST_SHARE = 1e6
_ALL = slice(None)


class ToneCurve(NamedTuple):
    """The curve ``scale * (sqrt(gain * value + offset) - origin)``, on values times their sign.

    It gives each channel a density: 0 on the background, and about 1 in the densest samples.
    """

    gain: Floats
    offset: Floats
    origin: float
    scale: float

    def densities(self, signed: Floats) -> Floats:
        """Apply the curve to (channel, ...) values."""
        return self.measures(signed.reshape(1, len(signed), 1, 1, -1), 1)[0].reshape(signed.shape)

    def measures(
        self, measures: Floats, n_levels: int, planes: slice = _ALL, rows: slice = _ALL
    ) -> tuple[Floats, Floats]:
        """Tone (measure, channel, z, y, x) measures, and give their means over the channels too.

        Those after the first `n_levels` are differences, which take the curve's slope on the
        background. Only some `rows` of one plane, or some whole `planes`, may be chosen.
        """
        toned = np.empty(measures[:, :, planes, rows].shape, np.float32)
        means = np.zeros((len(toned), *toned.shape[2:]), np.float32)
        height, width = measures.shape[-2:]
        _apply(
            np.ascontiguousarray(measures).reshape(*toned.shape[:2], -1),
            ((planes.start or 0) * height + (rows.start or 0)) * width,
            n_levels,
            *self,
            toned.reshape(*toned.shape[:2], -1),
            means.reshape(len(means), -1),
        )
        return toned, means


def tone_curve(
    sign: float, background: NDArray[Any], span: NDArray[Any], contrast: float
) -> ToneCurve:
    """Make the curve for an image with this background level.

    Transmitted light is divided by it, which undoes white balance and exposure. Fluorescence has
    it subtracted, and is divided by the `span` of its signal.
    """
    if sign < 0:
        gain = -1 / np.maximum(background, 1 / LARGEST_VALUE)
        offset, origin = np.zeros_like(gain), 1.0
    else:
        gain = 1 / np.maximum(span, (1 + np.abs(background)) / LARGEST_VALUE)
        offset, origin = _DARK_FIELD_KNEE - background * gain, _DARK_FIELD_KNEE**0.5
    scale = float(sign * contrast)
    return ToneCurve(gain.astype(np.float32), offset.astype(np.float32), origin, scale)


@unchecked_kernel
def _apply(
    values: Floats,
    start: int,
    n_levels: int,
    gains: Floats,
    offsets: Floats,
    origin: float,
    scale: float,
    toned: Floats,
    means: Floats,
) -> None:
    count, channels, length = toned.shape
    zero, most, share = np.float32(0), np.float32(_LARGEST_SHARE), np.float32(1 / channels)
    root, factor = np.float32(origin), np.float32(scale)
    for measure in range(count):
        is_level = measure < n_levels
        for c in range(channels):
            gain = gains[c] if is_level else gains[c] * factor / (root + root)
            offset = offsets[c] if is_level else zero
            for i in range(length):
                value = values[measure, c, np.uint64(start + i)] * gain + offset
                # Unlike max() and min(), these are one vector instruction each.
                value = value if value > zero else zero
                value = value if value < most else most
                value = factor * (np.sqrt(value) - root) if is_level else value
                toned[measure, c, i] = value
                means[measure, i] += value * share
