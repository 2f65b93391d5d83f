"""Smooth closed curves that settle on nearby edges. Points and vectors are complex: x + iy."""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

_POINTS = 24
CIRCLE = np.exp(2j * np.pi * np.arange(_POINTS) / _POINTS)
_SAMPLES = 4  # on each side of a point
_INERTIA, _OVERSHOOT = 0.3, 1.5
# Each step's reach in radii, and its lowest and highest harmonic. The first ones keep an ellipse.
_STEPS = np.array([(0.5, -1, 1)] * 5 + [(0.3, -3, 4)] * 2)
_THINNED_AT, _SAME = (1, 3, 5), 0.5


class Patches(NamedTuple):
    """Regions that may overlap. Region i has the flat indices ``pixels[ends[i]:ends[i + 1]]``."""

    pixels: NDArray[np.int32]
    ends: NDArray[np.int64]


def settled(
    curves: NDArray[np.complex128], slopes: NDArray[np.complex64], radius: float, origin: complex
) -> Patches:
    """Move (n, point) curves to where the (y, x) `slopes` rise inwards, and give their insides."""
    curves = np.array(curves, order="C")
    waves = np.vander(CIRCLE, increasing=True).T.astype(np.complex128)
    for count, (reach, lowest, highest) in enumerate(_STEPS):
        if count in _THINNED_AT:
            curves = curves[_distinct(curves + origin, _SAME * radius)]
        _pull(curves, slopes, reach * radius / _SAMPLES)
        _smooth(curves, waves[np.arange(int(lowest), int(highest) + 1)])
    room = (np.ptp(curves.real, axis=1) + 1) * (np.ptp(curves.imag, axis=1) + 1)
    height, width = slopes.shape
    return Patches(*_fill(curves, height, width, int(np.minimum(room + 1, slopes.size).sum())))


def _distinct(curves: NDArray[np.complex128], grain: float) -> NDArray[np.intp]:
    """Choose one of the curves that have met, by the corners of their boxes."""
    corners = [end(part, axis=1) for part in (curves.real, curves.imag) for end in (np.min, np.max)]
    keys = (
        np.floor(np.column_stack(corners) / grain).astype(np.int64).astype(np.int16).view(np.int64)
    )
    return np.unique(keys.ravel(), return_index=True)[1]


@njit(nogil=True, cache=True, fastmath=True)
def _pull(curves: NDArray[np.complex128], slopes: NDArray[np.complex64], step: float) -> None:
    """Move each point along its normal, towards the edges that run the same way as the curve."""
    height, width = slopes.shape
    for curve in curves:
        before, first = curve[-1], curve[0]
        for i in range(_POINTS):
            point = curve[i]
            normal = ((curve[i + 1] if i + 1 < _POINTS else first) - before) * 1j
            normal *= 1 / (np.sqrt(normal.real**2 + normal.imag**2) + 1e-9)
            total, shift = _INERTIA, 0.0
            for k in range(-_SAMPLES, _SAMPLES + 1):
                y = point.imag + normal.imag * k * step + 0.5
                x = point.real + normal.real * k * step + 0.5
                if 0 <= y < height and 0 <= x < width:
                    slope = slopes[np.uint32(y), np.uint32(x)]
                    rise = max(slope.real * normal.real + slope.imag * normal.imag, 0.0) ** 2
                    aligned = rise / (slope.real**2 + slope.imag**2 + 1e-9)
                    weight = rise * aligned**2 * (1 - k * k / 30)
                    total, shift = total + weight, shift + weight * k
            before, curve[i] = point, point + normal * (_OVERSHOOT * step * shift / total)


@njit(nogil=True, cache=True, fastmath=True)
def _smooth(curves: NDArray[np.complex128], waves: NDArray[np.complex128]) -> None:
    """Keep only some terms of each curve's Fourier series."""
    terms = np.empty(len(waves), np.complex128)
    for curve in curves:
        for k in range(len(waves)):
            term = 0j
            for i in range(_POINTS):
                term += curve[i] * waves[k, i].conjugate()
            terms[k] = term * (1 / _POINTS)
        for i in range(_POINTS):
            point = 0j
            for k in range(len(waves)):
                point += terms[k] * waves[k, i]
            curve[i] = point


@njit(nogil=True, cache=True)
def _fill(
    curves: NDArray[np.complex128], height: int, width: int, room: int
) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
    """List each row's pixels between a curve's first and last crossing."""
    pixels, ends = np.empty(room, np.int32), np.zeros(len(curves) + 1, np.int64)
    lefts, rights = np.full(height, np.inf), np.full(height, -np.inf)
    count = 0
    for index, curve in enumerate(curves):
        top, bottom = height, 0
        for i in range(_POINTS):
            a, b = curve[i - 1], curve[i]
            first = max(int(np.ceil(min(a.imag, b.imag))), 0)
            stop = min(int(np.ceil(max(a.imag, b.imag))), height)
            top, bottom = min(top, first), max(bottom, stop)
            for y in range(first, stop):
                across = a.real + (y - a.imag) / (b.imag - a.imag) * (b.real - a.real)
                lefts[y], rights[y] = min(lefts[y], across), max(rights[y], across)
        for y in range(top, bottom):
            for x in range(max(int(np.ceil(lefts[y])), 0), min(int(np.ceil(rights[y])), width)):
                pixels[count] = y * width + x
                count += 1
            lefts[y], rights[y] = np.inf, -np.inf
        ends[index + 1] = count
    return pixels[:count], ends
