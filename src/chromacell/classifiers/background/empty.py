"""Telling where an image holds nothing: for the tissue area, and to skip glass on slides."""

import numpy as np
from numpy.typing import NDArray

from chromacell.classifiers.background.fill import FILL_REACH
from chromacell.classifiers.background.levels import ImageStatistics, is_stained
from chromacell.classifiers.filters import halved, halved_most
from chromacell.classifiers.pixels import aligned
from chromacell.image import Box, ImageLike, as_image

_SQUARE = 8
_MARGIN = FILL_REACH + _SQUARE
_BAND_VALUES = 2**18
# A mean of 4 × 4 pixels is background up to so many deviations of one pixel's noise from its level,
# or this share of white, or of the signal in fluorescence.
_NOISE, _SHARE = 1.25, 0.05


class EmptyAreas:
    """The fill and the empty glass of one time point. It needs no model, and can be pickled.

    Results are (z, y, x) masks, and a pixel's is the same whichever box asks for it.
    """

    def __init__(self, image: ImageLike, t: int = 0) -> None:
        self._image = as_image(image)
        statistics = ImageStatistics(self._image, t)
        self._fill = statistics.fill
        levels = statistics.levels(statistics.sign)
        self._shading = levels.shading
        if levels.sign < 0:
            scale = levels.light.bright
            self._level = scale - levels.noise  # the bright end lies about so far above the mean
            self._has_glass = not (levels.is_solid and is_stained(scale))
        else:
            self._level, scale = levels.plainest, levels.signal
            self._has_glass = not levels.is_solid
        self._tolerance = np.maximum(_NOISE * levels.noise, _SHARE * scale)

    def fill(self, box: Box) -> NDArray[np.bool_]:
        """Mark the flat black, white or missing areas left by stitching, turning or an eyepiece."""
        window = box.grown((0, FILL_REACH, FILL_REACH), self._image.volume_shape)
        fill = self._fill.within(self._image.block(window), window)
        return np.zeros(box.shape, bool) if fill is None else fill[box.within(window)]

    def empty(self, box: Box) -> NDArray[np.bool_]:
        """Mark the fill, and the squares of 8 × 8 pixels that show only glass or dark background.

        What is left is the tissue. Objects fainter than a twentieth of white, or of the typical
        signal, count as background.
        """
        window = aligned(self._image, box, (0, _MARGIN, _MARGIN), _SQUARE)
        pixels = self._image.block(window)
        fill = self._fill.within(pixels, window)
        empty = np.zeros(window.shape, bool) if fill is None else fill
        hidden = None if fill is None else self._fill.with_rim(fill)
        depth, height, width = window.shape
        band = (_BAND_VALUES // (depth * width * pixels.shape[-1] * _SQUARE) + 1) * _SQUARE
        for top in range(0, height * self._has_glass, band):
            part = np.s_[:, top : top + band]
            differs = self._stands_out(pixels[part], window.start[1] + top, window.start[2])
            if hidden is not None:
                differs &= ~halved_most(halved_most(hidden[part]))
            glass = (~halved_most(differs)).repeat(_SQUARE, axis=2).repeat(_SQUARE, axis=1)
            empty[part] |= glass[:, : height - top, :width]
        return empty[box.within(window)]

    def _stands_out(self, pixels: NDArray[np.generic], top: int, left: int) -> NDArray[np.bool_]:
        """Mark the means of 4 × 4 pixels in which some channel differs from the background."""
        with np.errstate(over="ignore", invalid="ignore"):
            means = halved(halved(np.moveaxis(pixels, -1, 0).astype(np.float32, order="C")))
            if self._shading:
                rows, columns = (4 * np.arange(count) for count in means.shape[-2:])
                self._shading.remove(means, self._shading.at(top + rows, left + columns)[:, None])
            ranges = np.array([self._level, self._tolerance], np.float32)[..., None, None, None]
            return (np.abs(means - ranges[0]) > ranges[1]).any(axis=0)
