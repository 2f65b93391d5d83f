"""Labelling pixels by hue, without trigonometry.

The winning neuron depends on the hue alone, so the hue circle falls into arcs with one winner each.
Hues run from 0 to 6 here, as in the HSV hexagon.
"""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from chromacell.classifiers.nearest import split_channels
from chromacell.kernels import kernel, unchecked_kernel

MISSING = np.float32(-np.inf)

_HAS_HUE = np.uint8(0)
_STRETCH, _GLANCE = 1024, 128
_TABLE_SIDE = 512
_HEXAGON = (1, 0, -1, -1, 0, 1, 1), (0, -1, -1, 0, 1, 1, 0)  # R − G and B − G at each whole hue


class Arcs(NamedTuple):
    """Where each arc of the hue circle starts, ascending from 0, and its winner or its label."""

    starts: NDArray[np.float32]
    labels: NDArray[np.uint8]


def winning_arcs(neurons: NDArray[Any]) -> Arcs:
    """Find which of the (neuron, 2) weights is nearest to (cos h, sin h), for every hue h."""
    weights = neurons.astype(float) @ (1, 1j)
    first, second = np.triu_indices(len(weights), 1)
    # Two neurons tie where the unit circle meets the line halfway between them.
    apart = weights[first] - weights[second]
    offset = (abs(weights[first]) ** 2 - abs(weights[second]) ** 2) / 2
    meets = abs(offset) < abs(apart)
    middle, spread = np.angle(apart[meets]), np.arccos(offset[meets] / abs(apart[meets]))
    ties = np.unique(np.r_[0, middle - spread, middle + spread] % math.tau)
    between = np.exp(0.5j * (ties + np.r_[ties[1:], math.tau]))
    parts = np.array_split(between, len(between) // 1024 + 1)
    winners = np.concatenate([abs(part[:, None] - weights).argmin(axis=1) for part in parts])
    changes = np.r_[True, winners[1:] != winners[:-1]]
    starts = ties[changes] * (6 / math.tau)
    return Arcs(starts.astype(np.float32), winners[changes].astype(np.uint8))


@unchecked_kernel
def to_hsv(planes: Any, full_range: Any) -> None:
    """Turn (3, pixel) RGB into HSV in place. NaN and infinity get the value MISSING."""
    zero = np.float32(0)
    for i in range(planes.shape[1]):
        r, g, b = planes[0, i], planes[1, i], planes[2, i]
        high, low = (r, g) if r > g else (g, r)
        high, low = b if b > high else high, b if b < low else low
        rise = g - b if high == r else b - r if high == g else r - g
        sector = np.float32(0 if high == r else 2 if high == g else 4)
        hue = sector + rise / (high - low)
        finite = (r - r) + (g - g) + (b - b) == zero
        coloured = finite & (high > low) & (high > zero)
        planes[0, i] = (hue + np.float32(6) if hue < zero else hue) if coloured else zero
        planes[1, i] = (high - low) / high if coloured else zero
        planes[2, i] = high / full_range if finite else MISSING


@kernel
def label_hsv(hsv: Any, ramps: Any, arcs: Arcs, black: Any, grey: Any, out: Any) -> None:
    """Label (3, pixel) HSV. `ramps` holds the middle and the slope of "bright", then of "vivid"."""
    labels = np.empty(_STRETCH, np.float32)
    zero, half = np.float32(0), np.float32(0.5)
    for start in range(0, len(out), _STRETCH):
        found = out[start : start + _STRETCH]
        hue, saturation, value = hsv[0, start:], hsv[1, start:], hsv[2, start:]
        labels[:] = arcs.labels[0]
        for arc in range(1, len(arcs.starts)):
            # A sum of steps, since a store under a condition is slow on some processors.
            edge = arcs.starts[arc]
            step = np.float32(arcs.labels[arc]) - np.float32(arcs.labels[arc - 1])
            for i in range(len(found)):
                labels[i] += step if hue[i] >= edge else zero
        dark, bright_slope, pale, vivid_slope = ramps[0], ramps[1], ramps[2], ramps[3]
        for i in range(len(found)):
            bright = _membership(value[i], dark, bright_slope)
            vivid = _membership(saturation[i], pale, vivid_slope)
            tone = np.float32(black if (bright <= half) | (bright < vivid) else grey)
            label = labels[i]
            found[i] = np.int32(label if bright * vivid > half else tone)


@njit
def _membership(level: Any, middle: Any, slope: Any) -> Any:
    share = np.float32(0.5) + (level - middle) * slope
    share = share if share > np.float32(0) else np.float32(0)
    return share if share < np.float32(1) else np.float32(1)


def difference_table(arcs: Arcs) -> NDArray[np.uint8]:
    """Label every 8-bit hue, by R − G and B − G. Neither δv nor δs enters, so they move freely.

    Each arc is a wedge in that plane, so a row of the table is a few runs.
    """
    starts, labels = np.append(arcs.starts.astype(float) - 6, arcs.starts), np.tile(arcs.labels, 2)
    middle, halves = _TABLE_SIDE // 2, []
    # Along a row, the hue runs from yellow to blue: through green if R < G, and else through red.
    for low, high, way in (1, 4, 1), (-2, 1, -1):
        first, stop = starts.searchsorted(low, "right"), starts.searchsorted(high)
        red, blue = (np.interp(starts[first:stop] % 6, range(7), each) for each in _HEXAGON)
        heights = np.arange(middle)[::-way] + (way > 0)
        cuts = np.ceil(np.outer(heights, (blue / np.abs(red))[::way])).clip(-middle, middle)
        runs = np.diff(cuts.astype(np.intp), prepend=-middle, append=middle)
        halves.append(np.tile(labels[first - 1 : stop][::way], middle).repeat(runs.ravel()))
    return np.concatenate(halves)


@lru_cache(maxsize=16)
def byte_rule(delta_v: float, delta_s: float, full_range: float) -> tuple[int, int, int]:
    """Restate the crisp rule in whole numbers that pick the same 8-bit pixels.

    Returns the highest black value, and the highest grey saturation as numerator and denominator.
    """
    levels = np.arange(256, dtype=np.float32)
    darkest = int((levels / np.float32(full_range) <= np.float32(delta_v)).sum()) - 1
    high = levels[1:]
    nearest = np.rint(high * np.float32(delta_s))
    spread = nearest - (nearest / high > np.float32(delta_s))
    best = (spread / high).argmax()
    return darkest, int(spread[best]), int(high[best])


@kernel
def label_bytes(
    colors: Any, balance: Any, rule: Any, table: Any, black: Any, grey: Any, out: Any
) -> None:
    """Label 8-bit colours, given as one run of bytes, by `byte_rule` and `difference_table`.

    They are first multiplied by `balance`, in 256ths of at most 1, and rounded.
    """
    # Short stretches let memory be fetched meanwhile, and many of them need no hue at all.
    rgb, tones = np.zeros((3, _GLANCE), np.uint8), np.empty(_GLANCE, np.uint8)
    entries, words = np.empty(_GLANCE, np.uint32), np.zeros(_GLANCE // 4, np.uint32)
    hues, middle = words.view(np.uint8), _TABLE_SIDE // 2
    for start in range(0, len(out), _GLANCE):
        count = min(_GLANCE, len(out) - start)
        # A loop for each width of number, so that each runs on full vectors.
        split_channels(colors, start, count, rgb)
        for channel in range(3):
            factor = balance[channel]
            if factor < 256:
                for i in range(_GLANCE):
                    scaled = np.add(np.multiply(np.uint16(rgb[channel, i]), factor), np.uint16(128))
                    rgb[channel, i] = np.right_shift(scaled, np.uint16(8))
        least = black
        for i in range(_GLANCE):
            tone = tones[i] = _tone(rgb[0, i], rgb[1, i], rgb[2, i], rule, black, grey)
            least = min(least, tone)
        if least == _HAS_HUE:
            for i in range(_GLANCE):
                r, g, b = rgb[0, i], rgb[1, i], rgb[2, i]
                entries[i] = (middle + r - g) * _TABLE_SIDE + middle + b - g
            for i in range(_GLANCE // 4):  # Four labels to a store, the first in the lowest byte.
                first = table[entries[4 * i]] | table[entries[4 * i + 1]] << 8
                words[i] = first | table[entries[4 * i + 2]] << 16 | table[entries[4 * i + 3]] << 24
        for i in range(count):
            tone, hue = tones[i], hues[i]
            out[np.uint64(start + i)] = hue if tone == _HAS_HUE else tone


@njit
def _tone(r: Any, g: Any, b: Any, rule: Any, black: Any, grey: Any) -> Any:
    darkest, numerator, denominator = np.uint8(rule[0]), np.uint16(rule[1]), np.uint16(rule[2])
    high, low = max(r, g, b), min(r, g, b)
    # NumPy's functions keep 16 bits, where numba's operators would widen to 64.
    spread = np.multiply(np.uint16(np.subtract(high, low)), denominator)
    pale = spread <= np.multiply(np.uint16(high), numerator)
    return black if high <= darkest else grey if pale else _HAS_HUE
