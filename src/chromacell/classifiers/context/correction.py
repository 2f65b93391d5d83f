"""Mending pixels before their surroundings are measured, so that no part spoils the rest."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from chromacell.classifiers.background.fill import Fill
from chromacell.classifiers.background.levels import Levels
from chromacell.classifiers.filters import Floats
from chromacell.classifiers.pixels import LARGEST_VALUE

_ALL = slice(None)
_SPANS = 8  # beyond so many from the background, one value says no more than another


class Correction(NamedTuple):
    """How one time point's pixels are mended.

    Parameters
    ----------
    fill, levels
        Missing values and fill take the plainest colour, and the shading is taken out.
    limits
        Shape (2, channel): the range that values are clipped to.
    ceiling, gains
        Per channel: a value at which the camera cut the light short, and by what factor.
    lost_noise
        Per channel: the noise that enlarging or rounding took away, and that textures get back.
    """

    fill: Fill
    levels: Levels
    limits: Floats
    ceiling: Floats
    gains: Floats
    lost_noise: Floats | None = None

    @classmethod
    def of(cls, fill: Fill, levels: Levels, span: NDArray[Any]) -> "Correction":
        """Mend an image whose signal reaches about `span` from the background."""
        reach, shading = _SPANS * span, levels.shading
        if shading and not shading.is_shade:
            reach = reach + np.abs(shading.terms).sum(axis=(1, 2))
        limits = levels.background + np.multiply.outer((-1, 1), reach)
        limits = limits.clip(-LARGEST_VALUE, LARGEST_VALUE).astype(np.float32)
        ones = np.ones(len(span), np.float32)
        return cls(fill, levels, limits, ones, ones)

    def planes(self, pixels: NDArray[Any], channels: slice = _ALL) -> Floats:
        """Copy those channels of (..., channel) pixels to finite (channel, ...) float32."""
        with np.errstate(over="ignore", invalid="ignore"):
            planes = np.moveaxis(pixels[..., channels], -1, 0).astype(np.float32, order="C")
        for plane, index in zip(planes, range(len(self.gains))[channels], strict=True):
            low, high = self.limits[:, index]
            if not _lie_within(plane, pixels.dtype, low, high):
                plane[~(np.abs(plane) < LARGEST_VALUE)] = self.levels.plainest[index]
                plane.clip(low, high, out=plane)
            if self.gains[index] != 1:
                ceiling = self.ceiling[index]
                np.copyto(plane, ceiling * self.gains[index], where=plane == ceiling)
        return planes

    def signed(self, planes: Floats, surface: Floats | None) -> Floats:
        """Even out planes at which the shading has this `surface`, and give them their sign."""
        if self.levels.shading and surface is not None:
            self.levels.shading.remove(planes, surface)
        return planes if self.levels.sign > 0 else np.negative(planes, out=planes)


def _lie_within(plane: Floats, dtype: np.dtype[Any], low: float, high: float) -> bool:
    if dtype == np.uint8 and low <= 0 and high >= 255:
        return True
    return not plane.size or bool(low <= plane.min() and plane.max() <= high)
