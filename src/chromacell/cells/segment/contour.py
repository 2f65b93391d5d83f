"""The best closed outline of one cell, by dynamic programming over rays from its centre.

An outline gains by holding colours that are commoner inside the cell than around it, and by lying
on edges. It pays for every change of radius. Colours and outline are fitted by turns.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

OUTSIDE, CYTOPLASM, NUCLEUS, OTHER_CYTOPLASM, OTHER_NUCLEUS = range(5)
BINS = 16
"""Colours are counted in a cube with this many bins a side."""
DECISIVE = 2.0
"""Log odds that leave no doubt about a colour."""

_RAYS, _RINGS = 64, 56
_REACH = 2.2  # in radii of the cell
_TURNS = 5
_UNSURE_INSIDE, _UNSURE_OUTSIDE = 0.05, 0.18  # the band along the outline that teaches no colours
_RARE = 3e-4
_NUCLEUS_WEIGHT = 0.03
_ROLE_GAINS = np.array([0.0, 0.0, 0.5, -0.3, 0.0])
_EDGE_GAIN = 2.0
_STIFFNESS = 0.4
_ANGLES = np.arange(_RAYS) * 2 * np.pi / _RAYS
_SINES, _COSINES = np.sin(_ANGLES), np.cos(_ANGLES)


def trace_outline(
    colors: NDArray[np.float32],
    roles: NDArray[np.uint8],
    centre: NDArray[np.float64],
    radius: float,
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Fit the outline of the cell around `centre`.

    Parameters
    ----------
    colors
        Shape (y, x, 4): three whitened colours in bins about 0, and how darkly stained a pixel is.
    roles
        Shape (y, x): what the class map makes of each pixel.

    Returns
    -------
    depth
        How far inside the outline each pixel lies.
    odds
        The log odds, by its colour alone, that each pixel belongs to the cell.
    """
    bins, radii = _bins(colors), np.zeros(_RAYS)
    for turn in range(_TURNS):
        if turn:
            shift = np.array([_SINES @ radii**3, _COSINES @ radii**3]) * (2 / 3) / (radii @ radii)
            centre, radius = centre + shift, max(float(radii @ radii / _RAYS) ** 0.5, 2.0)
            radii = radii - shift[0] * _SINES - shift[1] * _COSINES
        step = float(_REACH * radius / _RINGS)
        spots, gains, held = _cast_rays(colors, roles, centre[0], centre[1], step)
        odds = _color_odds(bins.ravel(), roles.ravel(), spots, radii / step if turn else held)
        radii = step * _best_loop(gains, odds, bins.ravel(), roles.ravel(), spots)
    return _depths(roles.shape[0], roles.shape[1], centre[0], centre[1], radii), odds.take(bins)


@njit(nogil=True, cache=True)
def _bins(colors: NDArray[np.float32]) -> NDArray[np.int64]:
    bins = np.zeros(colors.shape[:2], np.int64)
    for y in range(colors.shape[0]):
        for x in range(colors.shape[1]):
            for c in range(3):
                bins[y, x] = bins[y, x] * BINS + int(
                    min(max(colors[y, x, c] + BINS / 2, 1), BINS - 2)
                )
    return bins


@njit(nogil=True, cache=True, fastmath=True)
def _cast_rays(
    colors: NDArray[np.float32], roles: NDArray[np.uint8], y: float, x: float, step: float
) -> tuple[NDArray[np.int64], NDArray[np.float32], NDArray[np.float64]]:
    """Give each sample's pixel (-1 off the plane), the edge past it, and the cell's rings a ray."""
    height, width = roles.shape
    spots, edges = np.full((_RAYS, _RINGS), -1), np.zeros((_RAYS, _RINGS), np.float32)
    held, before = np.zeros(_RAYS), np.zeros(4)
    for ray in range(_RAYS):
        role = OUTSIDE
        for ring in range(_RINGS):
            v, u = y + (ring + 0.5) * step * _SINES[ray], x + (ring + 0.5) * step * _COSINES[ray]
            if not (0 <= v < height - 1 and 0 <= u < width - 1):
                continue
            i, j, down, across = int(v), int(u), v - int(v), u - int(u)
            change = fall = 0.0
            for c in range(4):
                upper = colors[i, j, c] + across * (colors[i, j + 1, c] - colors[i, j, c])
                lower = colors[i + 1, j, c] + across * (
                    colors[i + 1, j + 1, c] - colors[i + 1, j, c]
                )
                change += fall * fall
                fall = before[c] - (upper + down * (lower - upper))
                before[c] -= fall
            if ring and spots[ray, ring - 1] >= 0:
                # The edge of the nucleus is the strongest of all, but seldom the cell's.
                change, weight = np.sqrt(change), 0.2 if role == NUCLEUS else 1.0
                edge = _EDGE_GAIN * change / (change + 0.5) + fall / (abs(fall) + 0.1)
                edges[ray, ring - 1] = weight * edge
            role = roles[int(v + 0.5), int(u + 0.5)]
            spots[ray, ring] = int(v + 0.5) * width + int(u + 0.5)
            held[ray] += CYTOPLASM <= role <= NUCLEUS
    return spots, edges, held


@njit(nogil=True, cache=True, fastmath=True)
def _color_odds(
    bins: NDArray[np.int64],
    roles: NDArray[np.uint8],
    spots: NDArray[np.int64],
    rings: NDArray[np.float64],
) -> NDArray[np.float32]:
    """Compare the colours inside and outside an outline that is `rings` out on each ray."""
    counts, totals = np.zeros((2, BINS**3), np.float32), np.full(2, 1e-6)
    for ray in range(_RAYS):
        for ring in range(_RINGS):
            spot, beyond = spots[ray, ring], (ring + 0.5 - rings[ray]) * _REACH / _RINGS
            if spot < 0 or roles[spot] >= OTHER_CYTOPLASM:
                continue
            side, area = int(beyond > 0), ring + 0.5
            if roles[spot] == NUCLEUS:
                side, area = 0, area * _NUCLEUS_WEIGHT
            elif -_UNSURE_INSIDE < beyond < _UNSURE_OUTSIDE:
                continue
            counts[side, bins[spot]] += area
            totals[side] += area
    for side in range(2):
        for stride in (1, BINS, BINS * BINS):
            old, new = counts[side].copy(), counts[side, stride:]
            middle, upper = old[stride:], old[2 * stride :]
            for k in range(len(upper)):
                new[k] = np.float32(0.56) * middle[k] + np.float32(0.22) * (old[k] + upper[k])
    odds = np.zeros(BINS**3, np.float32)
    for k in range(BINS**3):
        if counts[0, k] + counts[1, k] > 0:
            odds[k] = np.log(
                (counts[0, k] / totals[0] + _RARE) / (counts[1, k] / totals[1] + _RARE)
            )
    return odds


@njit(nogil=True, cache=True, fastmath=True)
def _best_loop(
    gains: NDArray[np.float32],
    odds: NDArray[np.float32],
    bins: NDArray[np.int64],
    roles: NDArray[np.uint8],
    spots: NDArray[np.int64],
) -> NDArray[np.float64]:
    """Choose how many rings to take on each ray. `gains` comes in holding the edges' part."""
    for ray in range(_RAYS):
        total = 0.0
        for ring in range(_RINGS):
            spot = spots[ray, ring]
            total += -0.02 if spot < 0 else _ROLE_GAINS[roles[spot]]
            if spot >= 0 and roles[spot] < OTHER_CYTOPLASM:
                total += min(max(odds[bins[spot]] / DECISIVE, -1.0), 1.0)
            gains[ray, ring] += total
    # Going round one and a half times, and keeping the middle, makes the ends meet.
    length, jump, cost = _RAYS * 3 // 2, 3, np.float32(_STIFFNESS)
    best = np.full((length + 1, _RINGS + 2 * jump), -1e9, np.float32)
    best[0, jump:-jump] = 0
    for turn in range(length):
        old, new, gain = best[turn], best[turn + 1, jump:], gains[turn % _RAYS]
        for ring in range(_RINGS):
            top = old[ring + jump]
            for k in range(2 * jump + 1):
                top = max(top, old[ring + k] - cost * np.float32((k - jump) ** 2))
            new[ring] = top + gain[ring]
    rings, ring = np.zeros(_RAYS), int(np.argmax(best[length]))
    for turn in range(length - 1, _RAYS // 4 - 1, -1):
        rings[turn % _RAYS], came, top = ring - jump + 1, ring, best[turn, ring]
        for k in range(ring - jump, ring + jump + 1):
            if best[turn, k] - cost * (k - ring) ** 2 > top:
                came, top = k, best[turn, k] - cost * (k - ring) ** 2
        ring = came
    smooth = np.zeros(_RAYS)
    for ray in range(_RAYS):
        for k, weight in enumerate((1, 4, 6, 4, 1)):
            smooth[ray] += weight / 16 * rings[(ray + k - 2) % _RAYS]
    return smooth


@njit(nogil=True, cache=True, fastmath=True)
def _depths(
    height: int, width: int, y: float, x: float, radii: NDArray[np.float64]
) -> NDArray[np.float32]:
    depths = np.full((height, width), -2, np.float32)
    nearest, farthest = radii.min() - 2, radii.max() + 2
    for i in range(height):
        for j in range(width):
            away = np.sqrt((i - y) ** 2 + (j - x) ** 2)
            if away < nearest:
                depths[i, j] = 2
            elif away < farthest:
                turns = (np.arctan2(i - y, j - x) / (2 * np.pi) + 1) * _RAYS
                first, second = radii[int(turns) % _RAYS], radii[(int(turns) + 1) % _RAYS]
                depths[i, j] = first + (turns % 1) * (second - first) - away
    return depths
