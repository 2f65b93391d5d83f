"""Any image as the three channels that the network knows.

The network knows no stain or marker by its colour. It sees mixes of the channels that are fitted to
the class map, and that neither gain, offset nor bit depth can change.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from chromacell.cells.segment.network.layers import Floats

_SAMPLED_PIXELS = 30_000
_NEAR = 2.5  # in radii
_FEWEST_PIXELS = 8
_RIDGE = 0.003
_FLARE = 0.15  # added to a share of the light, so that the noise of the darkest pixels stays small
_FAINT = 0.15  # a second stain that is fainter than this share of the first stays faint
_FARTHEST = 15  # times the range of the samples


@dataclass(frozen=True, eq=False)
class Mixes:
    """``(tone(pixels) - origin) @ matrix``, which is about 0 around objects and 1 inside them.

    The first columns are Fisher's discriminant of each class, of which the strongest counts. The
    last but one is the first class's own colour, which is sharper. The last is blind to that
    colour, and so shows a counterstain or a second marker.

    Parameters
    ----------
    level, limits
        The colour around the objects, and the (2, channel) values that hot pixels are held to.
    absorbs
        Whether the objects take a share of the light. Stains then add up on a log scale.
    """

    level: Floats
    limits: Floats
    absorbs: bool
    origin: Floats
    matrix: Floats

    def usable(self, pixels: NDArray[Any]) -> NDArray[Any]:
        """Replace missing and absurd values in (..., channel) pixels."""
        if pixels.dtype.kind != "f":
            return pixels
        return np.where(np.isnan(pixels), self.level, pixels).clip(*self.limits)

    def contrasts(self, colors: NDArray[Any]) -> NDArray[Any]:
        """Give how far (n, channel) colours lie from the surroundings, whatever the light."""
        gaps = self.usable(colors) - self.level
        return gaps / self.level if self.absorbs else gaps

    def even(self, pixels: NDArray[Any]) -> Floats:
        """Give (y, x, channel) pixels in which every channel has about the same range."""
        width = pixels.shape[1]
        rows = np.asarray(self.usable(pixels), np.float32).reshape(len(pixels), -1)
        low, high, level = (np.tile(each, width) for each in (*self.limits, self.level))
        gaps = np.minimum(np.maximum(rows, low), high) - level
        return (gaps * (2 * _FARTHEST / np.maximum(high - low, 1e-20))).reshape(pixels.shape)

    def __call__(self, pixels: Floats) -> Floats:
        """Mix usable (y, x, channel) pixels."""
        # NumPy is several times faster along a whole row than along a few channels.
        level, origin = (np.tile(each, pixels.shape[1]) for each in (self.level, self.origin))
        tones = _tone(pixels.reshape(len(pixels), -1), level, self.absorbs) - origin
        tones = tones.reshape(pixels.shape)
        if max(self.matrix.shape) > 4:
            return np.einsum("yxc,ck->yxk", tones, self.matrix)
        return np.asarray(cv2.transform(tones, self.matrix.T), np.float32)


def _tone(pixels: NDArray[Any], level: NDArray[Any], absorbs: bool) -> NDArray[Any]:
    return np.log(np.maximum(pixels / level, 0) + _FLARE) if absorbs else pixels


def sample_colors(
    pixels: NDArray[Any], masks: Sequence[NDArray[np.bool_]], radius: float
) -> list[NDArray[np.float64]]:
    """Give (n, channel) pixels around the (z, y, x) `masks`, and then inside each.

    Only what lies near an outline counts, so neither a blot nor empty glass has much of a say.
    """
    inside = np.any(masks, axis=0)
    step = max(int(np.sqrt(np.count_nonzero(inside) * 4 / _SAMPLED_PIXELS)), int(radius / 14), 1)
    thin = np.s_[:, ::step, ::step]
    side = (2 * int(_NEAR * radius / step) + 3,) * 2
    near = np.stack([cv2.blur(plane * np.uint8(255), side) for plane in inside[thin]])
    is_near = (near > 4) & (near < 250)
    samples = []
    for part in (~inside[thin], *(mask[thin] for mask in masks)):
        where = np.flatnonzero(part & is_near if is_near.any() else part)
        where = where[:: len(where) * 8 // _SAMPLED_PIXELS + 1]
        values = pixels[thin][np.unravel_index(where, part.shape)].astype(float)
        samples.append(values[(np.abs(values) < np.finfo(np.float32).max / 1e9).all(axis=1)])
    return samples


def fit_mixes(around: NDArray[Any], *classes: NDArray[Any]) -> Mixes:
    """Fit to the pixels that `sample_colors` gave."""
    groups = [each for each in (around, *classes) if len(each) >= _FEWEST_PIXELS]
    groups = groups or [np.zeros((1, around.shape[1]))]
    ranges = np.array([np.quantile(each, (0.02, 0.98), axis=0) for each in groups])
    low, high = ranges.min(axis=(0, 1)), ranges.max(axis=(0, 1))
    span = np.where(high > low, high - low, max((high - low).max(), 1e-20))
    level = np.median(groups[0], axis=0)
    is_darker = all(each.mean(axis=0).sum() < groups[0].mean(axis=0).sum() for each in groups[1:2])
    absorbs = bool(len(level) == 3 and is_darker and low.min() >= 0 and level.min() > 0)
    origin = _tone(level, level, absorbs)
    spread = np.maximum(np.subtract(*_tone(np.array([low + span, low]), level, absorbs)), 1e-20) / 4
    outer, *inner = ((_tone(g.clip(low, high), level, absorbs) - origin) / spread for g in groups)
    inner = inner or [outer]

    def scaled(direction: NDArray[Any], gap: NDArray[Any]) -> NDArray[Any]:
        # Where a class differs by texture alone, its noise sets the scale.
        size = np.hypot(direction @ gap, np.sqrt(max(direction @ scatter @ direction, 0)) / 2)
        return direction / max(size, 1e-6)

    scatter, identity = outer.T @ outer / len(outer), np.eye(len(level))
    gaps = [np.median(each, axis=0) + 0.1 * each.mean(axis=0) + 1e-6 for each in inner]
    columns = [
        scaled(np.linalg.solve(scatter + _RIDGE * (np.trace(scatter) + g @ g) * identity, g), g)
        for g in gaps
    ]
    both = np.concatenate([outer, *inner])
    own = gaps[0] / np.linalg.norm(gaps[0])
    rest = both - np.outer(both @ own, own)
    variances, axes = np.linalg.eigh(rest.T @ rest / len(rest))
    other = axes[:, -1] - own * (own @ axes[:, -1])
    # A counterstain is to count up, and so is a marker that has a channel to itself.
    kinship = own @ scatter @ other / (np.trace(scatter) + 1e-12)
    other *= np.sign(kinship + 0.05 * other[np.abs(other).argmax()])
    size = np.hypot(2 * np.sqrt(max(variances[-1], 0)), _FAINT * np.linalg.norm(gaps[0]))
    columns += [scaled(own, gaps[0]), other / max(size, 1e-6)]
    matrix, limits = (
        np.column_stack(columns) / spread[:, None],
        level + _FARTHEST * np.outer([-1, 1], span),
    )
    level, limits, origin, matrix = (a.astype(np.float32) for a in (level, limits, origin, matrix))
    return Mixes(level, limits, absorbs, origin, matrix)
