"""Uneven light, such as vignetting or a glow, as a smooth surface over the image.

A polynomial is fitted to the slopes between the blocks' emptiest parts, not to their heights. The
edge of a cell, a clump or a section is then one of a few outliers, however large the thing is.
The surface is kept only if it leaves the background clearly more even than a simpler one does.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from chromacell.classifiers.background.overview import BLOCK, FLOOR_RANK, Overview, sorted_blocks
from chromacell.classifiers.filters import Floats, weighted_sums
from chromacell.image import Box


class _Form(NamedTuple):
    """A polynomial's degree, and to what share it must narrow the span of the floors."""

    degree: int
    narrowing: float
    is_refinement: bool = False


_RADIAL = 0  # as a degree: the squared distance from the centre
# The light of a lens falls off simply, but fluorescence can glow anywhere.
_SHADES = _Form(_RADIAL, 0.85), _Form(2, 0.75), _Form(4, 0.55)
# On a steep slope a block's floor lies at its lower end, which a second fit makes up for.
_GLOWS = _Form(2, 0.7), _Form(7, 0.55), _Form(7, 0.95, is_refinement=True)
_SHARES = np.array([0.04, 0.5, 0.8])  # spans leave out the highest floors, which cells raise
_FLATTENING = 0.55  # or else the slopes must shrink to this share
_PATTERN = 2.4  # floors that differ by chance alone span fewer slopes than this
_FAINTEST_SHADE, _DARKEST_SHADE, _LARGEST_BULGE = 0.015, 0.25, 0.03  # shares of white
_ROUNDS, _STIFFNESS = 3, 0.001
_FEWEST_BLOCKS, _BLOCKS_PER_TERM = 20, 1.8


class Shading(NamedTuple):
    """How far the background lies from its emptiest level, by (channel, y, x) Legendre terms.

    A glow adds to fluorescence, and is given in pixel values. A shade multiplies transmitted light,
    and is given for all channels at once, as the factor that undoes it.
    """

    terms: Floats
    shape: tuple[int, int]
    is_shade: bool = False

    def at(self, rows: NDArray[Any], columns: NDArray[Any]) -> Floats:
        """Give the surface on a lattice of places, as (channel, y, x)."""
        count = self.terms.shape[-1]
        down, across = map(_legendre, (rows, columns), self.shape, (count, count))
        lines = weighted_sums(self.terms.reshape(-1, count), across)
        lines = lines.reshape(-1, count, len(columns))
        surface = np.ascontiguousarray(weighted_sums(down.T, lines.swapaxes(0, 1)).swapaxes(0, 1))
        if self.is_shade:
            np.reciprocal(surface.clip(_DARKEST_SHADE, 1 / _DARKEST_SHADE, surface), surface)
        return surface

    def halves(self, box: Box) -> Floats:
        """Give the surface over a box that starts on even pixels, as (channel, 1, y / 2, x / 2)."""
        return self.at(*(np.arange(box.start[i], box.stop[i], 2) for i in (1, 2)))[:, None]

    def remove(self, values: Floats, surface: Floats) -> None:
        """Even out, in place, values at which the surface has these heights."""
        (np.multiply if self.is_shade else np.subtract)(values, surface, out=values)


def fit_shading(means: Floats, sign: float, overview: Overview) -> Shading | None:
    """Fit the (channel, y, x) means of quads, with NaN for fill. None says that the light is even.

    The `sign` is 1 where the signal is bright, and -1 where it is dark.
    """
    if sign > 0:
        glows = [_fit(each, False, overview) for each in means]
        size = max(map(len, glows))
        padded = [np.pad(each, (0, size - len(each))) for each in glows] if size else None
        return Shading(np.array(padded, np.float32), overview.shape) if padded else None
    grey = means.mean(axis=0)
    white = _quantile(grey, 0.95)
    if not white > 0:
        return None
    terms = -_fit(grey / -white, True, overview)
    if not len(terms):
        return None
    level = _quantile(grey / white - _surface(terms, overview), 0.95)
    if not level > 0:
        return None
    terms[0, 0] += level
    return Shading(np.array([terms / level], np.float32), overview.shape, is_shade=True)


def _fit(values: NDArray[Any], is_shade: bool, overview: Overview) -> NDArray[Any]:
    """Give the (y, x) terms of the surface under (y, x) values, which is 0 at its lowest."""
    rank = 0 if is_shade else FLOOR_RANK  # in tissue, only a few gaps show the light
    floors, terms = _floors(values, rank), np.zeros((0, 0))
    known = np.isfinite(floors)
    if known.sum() < _FEWEST_BLOCKS:
        return terms
    centers = [places.reshape(-1, BLOCK).mean(axis=1).tobytes() for places in overview[1:3]]
    slope, spans = _slope(floors), _spans(floors)
    for degree, narrowing, is_refinement in _SHADES if is_shade else _GLOWS:
        is_faint = is_shade and spans[-1 if len(terms) else 0] < _FAINTEST_SHADE
        is_even = is_faint or spans[-1] <= _PATTERN * slope
        if is_even or degree >= min(floors.shape) or (is_refinement and len(terms) <= degree):
            break
        basis = _basis(*centers, overview.shape, degree)
        if known.sum() < _BLOCKS_PER_TERM * len(basis.stiffness):
            break
        weights = _robust_fit(basis, _slopes(floors))
        fitted = basis.terms @ weights
        fitted[: len(terms), : len(terms)] += terms
        surface = _surface(fitted, overview)
        heights = np.where(known, surface[BLOCK // 2 :: BLOCK, BLOCK // 2 :: BLOCK], np.nan)
        if is_shade and _bulge(heights) > _LARGEST_BULGE:
            continue
        left = _floors(values - surface, rank)
        new_slope, new_spans = _slope(left), _spans(left)
        if (new_spans < narrowing * spans).any() or new_slope < _FLATTENING * slope:
            fitted[0, 0] -= heights[known].min()
            terms, floors, slope, spans = fitted, left, new_slope, new_spans
    return terms


class _Basis(NamedTuple):
    """Surfaces as (y, x, surface) terms, with their slopes between blocks and their penalties."""

    terms: NDArray[np.float64]
    slopes: NDArray[np.float64]
    stiffness: NDArray[np.float64]


@lru_cache(maxsize=16)
def _basis(rows: bytes, columns: bytes, shape: tuple[int, int], degree: int) -> _Basis:
    count = (degree or 2) + 1
    orders = np.add.outer(np.arange(count), np.arange(count)).ravel()
    kept = (orders > 0) & (orders < count)
    terms, orders = np.eye(count**2)[kept].reshape(-1, count, count), orders[kept]
    if degree == _RADIAL:
        terms, orders = np.zeros((1, count, count)), np.ones(1)
        terms[0, 2, 0], terms[0, 0, 2] = np.square(shape) / max(shape) ** 2
    down, across = map(_legendre, map(np.frombuffer, (rows, columns)), shape, (count, count))
    values = np.einsum("bij,iy,jx->yxb", terms, down, across)
    return _Basis(terms.transpose(1, 2, 0), _slopes(values), np.diag(_STIFFNESS * orders**2))


def _robust_fit(basis: _Basis, slopes: NDArray[Any]) -> NDArray[Any]:
    """Reweight least squares by Cauchy's function, starting from a flat surface."""
    known = np.isfinite(slopes)
    design, slopes = basis.slopes[known], slopes[known].astype(float)
    # In parts that BLAS takes on one thread, since its threads spin on a busy machine.
    step = 2**18 // design.shape[1] ** 2
    errors, least = slopes, 1e-3 * _quantile(np.abs(slopes), 0.9) + 1e-30
    for _ in range(_ROUNDS):
        scale = 2 * _quantile(np.abs(errors), 0.5) + least
        weighted = design.T / (1 + np.square(errors / scale))
        parts = (
            weighted[:, i : i + step] @ design[i : i + step] for i in range(0, len(design), step)
        )
        weights = np.linalg.solve(sum(parts, basis.stiffness), weighted @ slopes)
        errors = slopes - design @ weights
    return weights


def _surface(terms: NDArray[Any], overview: Overview) -> Floats:
    """Give (y, x) terms' surface at the quads."""
    places = (each.tobytes() for each in overview[1:3])
    down, across = map(_polynomials, places, overview.shape)
    return down[: len(terms)].T @ terms.astype(np.float32) @ across[: len(terms)]


@lru_cache(maxsize=16)
def _polynomials(places: bytes, side: int) -> Floats:
    return _legendre(np.frombuffer(places, np.intp), side, _GLOWS[-1].degree + 1)


def _floors(values: NDArray[Any], rank: int) -> NDArray[Any]:
    ordered = sorted_blocks(values)
    return ordered[..., rank] + 0 * ordered[..., BLOCK**2 // 2]  # NaN where most quads are


def _bulge(heights: NDArray[Any]) -> float:
    """Tell how far a shade rises above those on both sides. Cells do that, and lenses do not."""
    bulges = [
        each[lag:-lag] - (each[: -2 * lag] + each[2 * lag :]) / 2
        for each in (heights, heights.T)
        for lag in (len(each) // 6 + 1, len(each) // 3)
        if lag
    ]
    return max(np.fmax.reduce(each, axis=None, initial=0) for each in bulges)


def _spans(floors: NDArray[Any]) -> NDArray[Any]:
    lowest, *higher = _quantile(floors, _SHARES)
    return higher - lowest


def _slope(floors: NDArray[Any]) -> float:
    return _quantile(np.abs(_slopes(floors, (1,))), 0.55)


def _slopes(values: NDArray[Any], lags: tuple[int, ...] = (1, 2)) -> NDArray[Any]:
    """Subtract all pairs of (y, x, ...) values that lie so many rows or columns apart."""
    pairs = [(values[i:] - values[:-i], values[:, i:] - values[:, :-i]) for i in lags]
    return np.concatenate([each.reshape(-1, *values.shape[2:]) for both in pairs for each in both])


def _quantile(values: NDArray[Any], share: Any) -> Any:
    # Many times as fast as NumPy's, on so few values.
    ordered = np.sort(values, axis=None)
    return ordered[np.intp(share * max(ordered.searchsorted(np.inf) - 1, 0))]


def _legendre(places: NDArray[Any], side: int, count: int) -> Floats:
    """Give the first polynomials at places along a side, as (polynomial, place)."""
    along = (places + 1) * (2 / side) - 1
    values = [np.ones(len(along)), along]
    for n in range(1, count - 1):
        values.append((along * values[n] * (2 * n + 1) - values[n - 1] * n) / (n + 1))
    return np.array(values, np.float32)
