"""What lies around each pixel, channel by channel, at scales from 2 to about 100 pixels.

Every measure here follows the pixel values linearly. Samples can therefore keep them, and be put
under any tone curve later, when their image is gone.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from chromacell.features.light import LARGEST_VALUE
from chromacell.features.pyramid import (
    LEAST,
    MEAN,
    MOST,
    Floats,
    copy,
    doubled,
    filtered,
    grain,
    halved,
    join,
    kernel,
)
from chromacell.image import Box, Image, Triple
from chromacell.threads import map_threads

NEAR_MEAN, FAR_MEAN, NEAR_PEAK, MID_PEAK, FAR_PEAK, FLOOR, CORE = range(7)
GRAIN, EVEN_GRAIN, MOTTLE = range(7, 10)
N_LEVELS, N_MEASURES = 7, 10

# How each measure reaches across planes: the way of joining, and its sigma or radius in pixels.
_ACROSS_PLANES = (
    *((MEAN, 5), (MEAN, 45)),
    *((MOST, 10), (MOST, 20), (MOST, 40), (LEAST, 10), (MEAN, 10)),
    *((MEAN, 4), (MEAN, 4), (MEAN, 4)),
)
_MOST_PLANES = 5  # to either side, so that previewing one plane does not read the whole stack
HALO = 128
_COARSEST_PIXEL = 16
_WORTH_THREADS = 2**16


class Surroundings(NamedTuple):
    """A window of an image at three resolutions, with the signal made positive.

    Parameters
    ----------
    window
        The box that is covered.
    pixels
        Shape (z, channel, y, x).
    halves
        The same at half the resolution.
    measures
        Shape (z, measure, channel, y, x), at a quarter of the resolution.
    """

    window: Box
    pixels: Floats
    halves: Floats
    measures: Floats


def plane_step(image: Image) -> float:
    """Give the distance between planes in pixels. Uncalibrated voxels count as cubes."""
    spacing = image.spacing
    return spacing["Z"] / spacing["X"] if {"Z", "X"} <= set(spacing) else 1.0


def halo(image: Image) -> Triple:
    """Give how far a pixel's surroundings reach along z, y and x."""
    return min(math.ceil(100 / plane_step(image)), _MOST_PLANES), HALO, HALO


def window_around(image: Image, box: Box) -> Box:
    """Grow a box to hold all that its pixels depend on, in step with the image's pyramid."""
    t, (front, top, left), (back, bottom, right) = box.grown(halo(image), image.volume_shape)
    step = _COARSEST_PIXEL
    start = front, top - top % step, left - left % step
    stop = back, bottom + -bottom % step, right + -right % step
    return Box(t, start, stop).grown((0, 0, 0), image.volume_shape)


def look_around(
    block: NDArray[Any], window: Box, sign: float, missing: Floats, step: float
) -> Surroundings:
    """Measure the surroundings of (z, y, x, channel) pixels.

    Parameters
    ----------
    block, window
        The pixels, and where they lie.
    sign
        1 where the signal is bright, and -1 where it is dark.
    missing
        Per channel, the value that stands in for NaN and infinity.
    step
        The distance between planes, in pixels.
    """
    depth, height, width, channels = block.shape
    pixels = np.empty((depth, channels, height, width), np.float32)
    halves = np.empty((depth, channels, -(-height // 2), -(-width // 2)), np.float32)
    measures = np.empty((depth, N_MEASURES, channels, -(-height // 4), -(-width // 4)), np.float32)

    def measure(index: tuple[int, ...]) -> None:
        z, channel = index
        _load(block[z, :, :, channel], missing[channel], pixels[index])
        _measure_plane(pixels[index], np.float32(sign), halves[index], measures[z], channel)

    worth_threads = height * width >= _WORTH_THREADS
    for _ in (map_threads if worth_threads else map)(measure, np.ndindex(depth, channels)):
        pass
    if depth > 1:
        _join_planes(measures, step)
    return Surroundings(window, pixels, halves, measures)


def _load(source: NDArray[Any], missing: float, plane: Floats) -> None:
    if source.dtype.kind != "f":
        plane[:] = source
        return
    with np.errstate(over="ignore", invalid="ignore"):
        plane[:] = source
        plane[~(np.abs(plane) < LARGEST_VALUE)] = missing


@kernel
def _measure_plane(plane: Floats, sign: Any, half: Floats, measures: Floats, channel: int) -> None:
    if sign < 0:
        values = plane.reshape(-1)
        for i in range(len(values)):
            values[i] = -values[i]
    copy(halved(plane, MEAN), half)
    smooth = filtered(half, MEAN)
    quarter = halved(smooth, MEAN)

    fine = halved(grain(plane, half), MEAN)
    copy(filtered(fine, MEAN), measures[GRAIN, channel])
    # An edge has grain only along a line, which the least value nearby leaves out.
    copy(filtered(filtered(fine, LEAST), MEAN), measures[EVEN_GRAIN, channel])
    detail, values = smooth.reshape(-1), half.reshape(-1)
    for i in range(len(detail)):
        detail[i] = abs(detail[i] - values[i])
    copy(filtered(halved(smooth, MEAN), MEAN), measures[MOTTLE, channel])

    near = filtered(quarter, MEAN)
    eighth = filtered(halved(near, MEAN), MEAN)
    far = filtered(filtered(halved(eighth, MEAN), MEAN), MEAN)
    copy(near, measures[NEAR_MEAN, channel])
    copy(doubled(doubled(far, eighth), quarter), measures[FAR_MEAN, channel])

    peaks = halved(quarter, MOST)
    far = _peak(halved(peaks, MOST))
    copy(_peak(quarter), measures[NEAR_PEAK, channel])
    copy(doubled(_peak(peaks), quarter), measures[MID_PEAK, channel])
    copy(doubled(doubled(far, eighth), quarter), measures[FAR_PEAK, channel])

    least = filtered(quarter, LEAST)
    copy(filtered(least, MEAN), measures[FLOOR, channel])
    copy(filtered(least, MOST), measures[CORE, channel])


@kernel
def _peak(plane: Floats) -> Floats:
    return filtered(filtered(plane, MOST), MEAN)


def _join_planes(measures: Floats, step: float) -> None:
    for measure, (how, reach) in enumerate(_ACROSS_PLANES):
        planes = reach / step
        radius = min(round(2 * planes if how == MEAN else planes), _MOST_PLANES)
        if radius:
            weights = np.exp(-0.5 * (np.arange(-radius, radius + 1) / planes) ** 2)
            stack = np.ascontiguousarray(measures[:, measure])
            joined = _join_rows(
                stack.reshape(len(stack), -1), how, np.float32(weights / weights.sum())
            )
            measures[:, measure] = joined.reshape(stack.shape)


@kernel
def _join_rows(rows: Floats, how: int, weights: Floats) -> Floats:
    result = np.zeros_like(rows) if how == MEAN else rows.copy()
    for z in range(len(rows)):
        out = result[z]
        for offset, weight in enumerate(weights):
            row = rows[min(max(z + offset - len(weights) // 2, 0), len(rows) - 1)]
            for i in range(len(out)):
                out[i] = out[i] + weight * row[i] if how == MEAN else join(out[i], row[i], how)
    return result
