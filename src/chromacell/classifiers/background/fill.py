"""Finding the flat black, white or missing areas that stitching, turning or an eyepiece leave.

Such values also occur in real pixels: in a clipped background, on overexposed glass and in
saturated nuclei. So the overview first decides which values are fill in this image, and where.
"""

import math
from collections.abc import Container
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from chromacell.classifiers.background.overview import BLOCK, Overview
from chromacell.classifiers.pixels import are_usable
from chromacell.image import Box

Mask = NDArray[np.bool_]

FILL_REACH = 12
"""How far away the pixels lie that decide whether one is fill, or is on the rim of fill."""

_SEED, _TIP = 5, 9  # fill holds a square of the first side, and may end in tips within the second
_NEAR_BLACK = 0.08  # of white: the dark around an eyepiece has noise, and JPEG adds ripples
_NEAR_WHITE = 0.97
_CORNERS = [0, 0, -1, -1], [0, -1, 0, -1]
_SOFT_RIM = 4
_NOISY_SHARE = 0.25
_SMALLEST_TILE = 48
_SMALLEST_FIELD, _SMALLEST_FIELD_SHARE = 200**2, 0.2
# Above these shares of the other pixels, a value is the clipped background itself.
_CLIPPED_BLACK, _CLIPPED_WHITE = 0.25, 0.01


class _Flat(NamedTuple):
    """Values from `low` to `high` in every channel, near the quads `around`, or anywhere."""

    low: float
    high: float
    around: Mask | None


class Fill:
    """The fill of one time point.

    Attributes
    ----------
    real
        Which quads of the overview are neither fill nor missing.
    is_possible
        Whether any box can hold fill.
    rim
        How many pixels beside the fill may be blended with it.
    """

    def __init__(
        self,
        overview: Overview,
        can_be_missing: bool,
        is_blurred: bool,
        real_values: Container[float],
    ) -> None:
        quads = overview.quads
        self._lattice = overview.rows, overview.columns
        self._flats: list[_Flat] = []
        self.real: Mask = np.asarray(~np.isnan(quads).any(axis=(0, 1)))
        self.rim, self.is_possible = _SOFT_RIM if is_blurred else 1, can_be_missing
        lowest, highest = quads.min(axis=(0, 1)), quads.max(axis=(0, 1))
        top = float(highest.max(initial=0, where=self.real))
        is_white = top == 1 or math.log2(top + 1) in (8, 10, 12, 14, 16)
        limit = _black_limit(quads, highest, top)
        for low, high in [(0.0, limit), *[(top, top)] * is_white]:
            flat = (lowest >= low) & (highest <= high)
            found = (
                _fill_among(flat, overview, self.real, low, high)
                if flat.any() and low not in real_values
                else None
            )
            if found is not None and found.any():
                around = _grown(found, 5)
                self._flats.append(_Flat(low, high, around if (flat & ~around).any() else None))
                self.real &= ~(_grown(found, 3) & (lowest <= high) & (highest >= low))
                self.rim, self.is_possible = max(self.rim, _SOFT_RIM * (high > low)), True

    def within(self, pixels: NDArray[Any], box: Box) -> Mask | None:
        """Mark the fill among the (z, y, x, channel) pixels of a box, or give None for no fill.

        Within `FILL_REACH` of the box's edge, the result holds only if the image ends there.
        """
        # Every seed covers some of these pixels, and most boxes are done at that glance.
        if not (self.is_possible and self._are_flat(pixels[:, ::3, ::3], box, 3).any()):
            return None
        flat = self._are_flat(pixels, box, 1)
        fill = flat & np.array([_grown(_opened(plane, _SEED), _TIP) for plane in flat])
        return fill if fill.any() else None

    def with_rim(self, fill: Mask) -> Mask:
        """Add the pixels that may be blended with a (z, y, x) fill."""
        return np.array([_grown(plane, 2 * self.rim + 1) for plane in fill])

    def _are_flat(self, pixels: NDArray[Any], box: Box, step: int) -> Mask:
        flat = ~are_usable(pixels)
        for low, high, around in self._flats:
            alike = np.ones(flat.shape, bool)
            for channel in np.moveaxis(pixels, -1, 0):
                alike &= (channel >= np.float32(low)) & (channel <= np.float32(high))
            if around is not None:
                rows, columns = (
                    places[1:].searchsorted(np.arange(start, stop, step), "right")
                    for places, start, stop in zip(
                        self._lattice, box.start[1:], box.stop[1:], strict=True
                    )
                )
                alike &= around[rows][:, columns]
            flat |= alike
        return flat


def _black_limit(quads: NDArray[Any], highest: NDArray[Any], top: float) -> float:
    """Give the value up to which a pixel is black: more than 0 only in a brightfield picture."""
    limit = _NEAR_BLACK * top
    lit, corners = highest > limit, highest[_CORNERS]
    # Exact black needs no leeway, which would take in dark nuclei.
    is_exact = (corners == 0).sum() >= 2 and (highest == 0).sum() > (~lit).sum() / 2
    if quads.shape[1] != 3 or is_exact or not lit.any() or (corners <= limit).sum() < 2:
        return 0
    colors = quads[0][:, lit]
    is_colored = (colors[0] != colors[1]).any()
    return limit if is_colored and np.median(colors.min(axis=0)) > 1.5 * limit else 0


def _fill_among(flat: Mask, overview: Overview, real: Mask, low: float, high: float) -> Mask | None:
    """Keep those flat quads that are shaped like fill, and lie beside a real field of view."""
    rest = real & ~flat
    if not _holds_a_field(rest, overview):
        return None
    others = overview.quads[:, :, rest]
    if np.ptp(others, axis=0).any(axis=0).mean() < _NOISY_SHARE:
        return None  # a drawing without noise, in which all is flat
    is_signal = low > 0 and np.median(others[0]) < 0.45 * low
    found = _at_corners(flat)
    if not is_signal:  # saturated nuclei can be as large as a missing tile
        found |= _missing_tiles(flat, overview)
    if low > 0 and not is_signal and _fades_into(found, low, overview):
        return None
    elsewhere = overview.quads[0][:, real & ~_grown(found, 3)]
    alike = ((elsewhere >= low) & (elsewhere <= high)).all(axis=0)
    limit = _CLIPPED_WHITE if low > 0 and not is_signal else _CLIPPED_BLACK
    return found if alike.sum() < limit * alike.size else None


def _fades_into(white: Mask, level: float, overview: Overview) -> bool:
    """Tell overexposed glass, which has nearly white pixels beside it, from fill with its edge."""
    beside = overview.quads[:, :, _grown(white, 3) & ~white].mean(axis=(0, 1))
    return int(np.count_nonzero(beside > _NEAR_WHITE * level)) > 0.4 * len(beside)


def _holds_a_field(quads: Mask, overview: Overview) -> bool:
    """Tell one field of view from cells that lie apart on a flat background."""
    sizes = np.bincount(_pieces(quads)[quads], minlength=1)
    _, _, width, height = cv2.boundingRect(quads.view(np.uint8))
    is_rectangle = sizes.max() > max(0.95 * width * height, BLOCK**2)
    share = sizes.max() / quads.size
    return is_rectangle or share >= min(
        _SMALLEST_FIELD_SHARE, _SMALLEST_FIELD / math.prod(overview.shape)
    )


def _at_corners(flat: Mask) -> Mask:
    """Keep the pieces in the image's corners, unless there is just one, as a cell could be."""
    pieces = _pieces(flat)
    corners = pieces[_CORNERS]
    return flat & np.isin(pieces, corners) & (np.count_nonzero(corners) >= 2)


def _missing_tiles(flat: Mask, overview: Overview) -> Mask:
    """Keep the pieces that are made of large rectangles."""
    step = max(np.divide(overview.shape, flat.shape))
    cores = _opened(flat, max(round(_SMALLEST_TILE / max(step, 1)) // 2 * 2 + 1, _SEED))
    pieces = _pieces(flat)
    sizes = np.bincount(pieces.ravel())
    return flat & (np.bincount(pieces[cores], minlength=len(sizes)) >= 0.9 * sizes)[pieces]


def _pieces(mask: Mask) -> NDArray[Any]:
    return cv2.connectedComponents(mask.view(np.uint8))[1]


def _opened(mask: Mask, side: int) -> Mask:
    return _grown(~_grown(~mask, side), side)


def _grown(mask: Mask, side: int) -> Mask:
    return cv2.dilate(mask.view(np.uint8), np.ones((side, side), np.uint8)).view(bool)
