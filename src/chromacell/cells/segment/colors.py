"""Telling a class from its surroundings by the image's own colours."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from chromacell.cells.masks import Mask

_RIDGE = 0.003
_MIN_SEPARATION = 1.0
_MIN_PIXELS = 8
_SAMPLES = 1500
_NEARBY = 32
_COUNTERSTAIN_GAIN = 6
_HUGE = np.float32(1e15)  # larger values would overflow when squared, so they count as missing


@dataclass(frozen=True)
class Tone:
    """The scale on which colours are compared.

    A stain absorbs, so it adds up on a log scale. Fluorescence, with a `white` of 0, stays linear.
    `flare`, a share of white, is added first: the more of it, the less the darkest pixels count.
    """

    white: float = 0.0
    origin: float = 0.0
    flare: float = 0.0

    @property
    def is_stain(self) -> bool:
        return self.white > 0

    @classmethod
    def fit(cls, inside: NDArray[Any], outside: NDArray[Any], flare: float) -> "Tone":
        """Choose the scale from (n, channel) pixels in cells and around them."""
        if not len(inside) or not len(outside):
            return cls()
        level = float(outside.mean())
        # Nuclei in a deep stain can be paler than their ground, but never outshine its light parts.
        absorbs = inside.mean() < level or all(inside.mean(0) < np.percentile(outside, 80, axis=0))
        if absorbs and min(inside.min(), outside.min()) >= 0:
            return cls(white=level, flare=flare)
        return cls(origin=level)

    def __call__(self, pixels: NDArray[Any]) -> NDArray[np.float32]:
        if pixels.dtype == np.uint8 and pixels.size > 256:
            rows = np.ascontiguousarray(pixels).reshape(len(pixels), -1)
            return np.asarray(cv2.LUT(rows, self(np.arange(256))), np.float32).reshape(pixels.shape)
        values = as_floats(pixels)
        if pixels.dtype.kind == "f":
            values = np.where(np.abs(values) < _HUGE, values, np.float32(self.white or self.origin))
        if self.is_stain:
            return np.log(np.maximum(values, 0) / np.float32(self.white) + np.float32(self.flare))
        return values - np.float32(self.origin)


@dataclass(frozen=True, eq=False)
class Contrast:
    """Fisher's discriminant: a mix of channels that is 0 around a class and 1 inside it.

    Its `noise` is the standard deviation around the class.
    """

    weights: NDArray[np.float32]
    offset: float
    noise: float

    @classmethod
    def fit(cls, inside: NDArray[Any], outside: NDArray[Any]) -> "Contrast | None":
        """Learn from (n, channel) tones. There is none if their colours hardly differ."""
        if min(len(inside), len(outside)) < _MIN_PIXELS:
            return None
        center, scatter = mean_and_scatter(outside)
        gap = inside.mean(axis=0, dtype=float) - center
        if not gap.any():
            return None
        ridge = _RIDGE * np.trace(scatter) + 1e-6 * gap @ gap
        weights = np.linalg.solve(scatter + ridge * np.eye(len(gap)), gap)
        weights /= weights @ gap
        noise = abs(float(weights @ scatter @ weights)) ** 0.5
        if noise * _MIN_SEPARATION > 1:
            return None
        return cls(weights.astype(np.float32), float(center @ weights), float(noise))

    def __call__(self, tones: NDArray[np.float32]) -> NDArray[np.float32]:
        return mixed(tones, self.weights[:, None], -self.offset)[..., 0]


def strongest(contrasts: Sequence[Contrast], tones: NDArray[np.float32]) -> NDArray[np.float32]:
    """Give the evidence for any of several classes."""
    return reduce(np.maximum, (contrast(tones) for contrast in contrasts))


def stain_mixes(inside: NDArray[Any], outside: NDArray[Any]) -> NDArray[np.float32]:
    """Fit two mixes to the (n, channel) tones of stained nuclei and of their surroundings.

    Darkness weighs all channels alike, so it is sharper than a `Contrast`. Counterstain is 0 in
    glass and in the nuclei's own hue. Their weights are the columns, with offsets in the last row.
    """
    level, n_channels = outside.mean(), outside.shape[1]
    gap = max(np.hypot(inside.mean() - level, outside.mean(axis=1).std()), 1e-6)
    darkness = np.r_[np.full(n_channels, -1 / n_channels), level] / gap
    glass = np.percentile(outside, 98, axis=0)
    own, other = inside.mean(axis=0) - glass, outside.mean(axis=0) - glass
    strength = max(float(np.linalg.norm(own)), 1e-6)
    other -= own * (other @ own) / strength**2
    other *= _COUNTERSTAIN_GAIN / (strength * np.hypot(np.linalg.norm(other), 0.01 * strength))
    return np.column_stack([darkness, np.r_[other, -other @ glass]]).astype(np.float32)


def as_floats(pixels: NDArray[Any]) -> NDArray[np.float32]:
    """Give the one kind of array that kernels are compiled for. Too large a value is infinite."""
    with np.errstate(over="ignore"):
        return np.require(pixels, np.float32, ["C", "W"])


def mean_and_scatter(values: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Give the mean and the covariance of (n, channel) values."""
    scatter, mean = cv2.calcCovarMatrix(
        values, np.empty(0), cv2.COVAR_NORMAL | cv2.COVAR_ROWS | cv2.COVAR_SCALE, ctype=cv2.CV_64F
    )
    return mean[0], scatter


def mixed(
    tones: NDArray[np.float32], matrix: NDArray[Any], offset: Any = 0.0
) -> NDArray[np.float32]:
    """Give ``tones @ matrix + offset``, without waking a linear algebra library's threads."""
    affine = np.empty((matrix.shape[1], len(matrix) + 1), np.float32)
    affine[:, :-1], affine[:, -1] = matrix.T, offset
    if tones.shape[-1] > 4:
        return np.einsum("...c,kc->...k", tones, affine[:, :-1], order="C") + affine[:, -1]
    rows = np.ascontiguousarray(tones).reshape(1, -1, tones.shape[-1])
    return np.asarray(cv2.transform(rows, affine), np.float32).reshape(*tones.shape[:-1], -1)


def darker_half(pixels: NDArray[Any], cells: Mask) -> Mask:
    """Mark what is stained around the cells of one plane. Nothing is, if they are bright."""
    gray = mixed(Tone()(pixels), np.ones((pixels.shape[-1], 1)))[..., 0]
    if cells.all() or not cells.any():
        return np.zeros_like(cells)
    levels = np.empty(gray.shape, np.uint8)
    cv2.normalize(gray[0], levels[0], 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
    dark = levels <= cv2.threshold(levels[~cells], 0, 1, cv2.THRESH_OTSU)[0]
    glass = levels[~dark & ~cells]
    return dark & ~cells & bool(len(glass) and levels[cells].mean() < glass.mean())


def nearby_pixels(pixels: NDArray[Any], mask: Mask) -> NDArray[np.float32]:
    """Sample what surrounds a mask on one plane. A small mask, such as dust, has little say."""
    near = cv2.dilate(mask[0].view(np.uint8), np.ones((2 * _NEARBY + 1,) * 2, np.uint8)).view(bool)
    return some_pixels(pixels, near & ~mask, min(_SAMPLES, int(np.count_nonzero(mask)) + 1))


def some_pixels(pixels: NDArray[Any], mask: Mask, least: int = _SAMPLES) -> NDArray[np.float32]:
    """Give evenly spread pixels of a mask, as (n, channel): about `least`, or a few times that."""
    step = max(int(np.sqrt(np.count_nonzero(mask) / least)), 1)
    thinned = mask[:, ::step, ::step]
    return _finite(
        pixels[:, ::step, ::step][np.unravel_index(np.flatnonzero(thinned), thinned.shape)]
    )


def edge_pixels(pixels: NDArray[Any], inside: Mask, outside: Mask) -> NDArray[np.float32]:
    """Give some pairs of neighbours across the edge between two masks, as (n, 2, channel)."""
    pixels, inside, outside = pixels[:, ::3], inside[:, ::3], outside[:, ::3]
    across = (inside[..., 1:] & outside[..., :-1]) | (inside[..., :-1] & outside[..., 1:])
    found = np.flatnonzero(across)
    z, y, x = np.unravel_index(found[:: len(found) // _SAMPLES + 1], across.shape)
    falls = inside[z, y, x]
    return _finite(np.stack([pixels[z, y, x + ~falls], pixels[z, y, x + falls]], axis=1))


def _finite(values: NDArray[Any]) -> NDArray[np.float32]:
    if values.dtype.kind == "f":
        values = values[(np.abs(values) < _HUGE).all(axis=tuple(range(1, values.ndim)))]
    return values.astype(np.float32)
