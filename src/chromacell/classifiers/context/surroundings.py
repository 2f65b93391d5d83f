"""What lies around each pixel, channel by channel, at scales from 2 to about 100 pixels.

Every measure here follows the pixel values linearly. Samples can therefore keep them, and be put
under any tone curve later, when their image is gone.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from chromacell.classifiers.context.light import Replacements
from chromacell.classifiers.context.pyramid import (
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
_HALO, _COARSEST_PIXEL = 128, 16
_MARGIN, _COARSE_PIXEL = 12, 4  # what interpolating and smoothing the results reach into
_WORTH_THREADS = 2**16


class Surroundings(NamedTuple):
    """A box of an image at three resolutions.

    Parameters
    ----------
    box
        What is covered.
    pixels
        Shape (z, y, x, channel), as stored.
    halves
        Shape (z, channel, y, x), at half the resolution, times the signal's sign.
    measures
        Shape (z, measure, channel, y, x), at a quarter of the resolution, times that sign.
    """

    box: Box
    pixels: NDArray[Any]
    halves: Floats
    measures: Floats


def measure_surroundings(
    image: Image, box: Box, sign: float, replacements: Replacements, alone: bool = False
) -> Surroundings:
    """Measure the surroundings of the pixels in a box, and in a narrow margin around it.

    Parameters
    ----------
    sign
        1 where the signal is bright, and -1 where it is dark.
    replacements
        What replaces missing and clipped values.
    alone
        Treat the box as an image of its own, and read nothing outside it.
    """
    step = _plane_step(image)
    window = box
    if not alone:
        planes = max(_plane_radius(*reach, step) for reach in _ACROSS_PLANES)
        window = _aligned(image, box, (planes, _HALO, _HALO), _COARSEST_PIXEL)
        box = _aligned(image, box, (0, _MARGIN, _MARGIN), _COARSE_PIXEL)
    block, inside = image.block(window), box.within(window)
    (depth, height, width), channels = box.shape, image.n_channels
    front, top, left = (each.start for each in inside)
    halves = np.empty((len(block), channels, -(-height // 2), -(-width // 2)), np.float32)
    coarse_shape = -(-height // 4), -(-width // 4)
    measures = np.empty((len(block), N_MEASURES, channels, *coarse_shape), np.float32)

    def measure(index: tuple[int, ...]) -> None:
        z, channel = index
        plane = replacements.floats(block[z], slice(channel, channel + 1))[..., 0]
        _measure_plane(plane, np.float32(sign), top, left, halves[index], measures[z], channel)

    worth_threads = math.prod(window.shape[1:]) >= _WORTH_THREADS
    for _ in (map_threads if worth_threads else map)(measure, np.ndindex(len(block), channels)):
        pass
    if len(block) > 1:
        measures = _across_planes(measures, front, depth, step)
    return Surroundings(box, block[inside], halves[inside[0]], measures)


def _aligned(image: Image, box: Box, margin: Triple, step: int) -> Box:
    """Grow a box by a margin, and on to where the image's pyramid has its pixel borders."""
    t, (front, top, left), (back, bottom, right) = box.grown(margin, image.volume_shape)
    start = front, top - top % step, left - left % step
    stop = back, bottom + -bottom % step, right + -right % step
    return Box(t, start, stop).grown((0, 0, 0), image.volume_shape)


@kernel
def _measure_plane(
    plane: Floats, sign: Any, top: int, left: int, halves: Floats, measures: Floats, channel: int
) -> None:
    """Fill one channel of `halves` and `measures`, which start at (`top`, `left`) of the plane."""
    half = halved(plane, MEAN)
    fine = halved(grain(plane, half), MEAN)
    values = half.reshape(-1)
    for i in range(len(values)):
        values[i] *= sign
    _crop(half, top // 2, left // 2, halves)
    smooth = filtered(half, MEAN)
    quarter = halved(smooth, MEAN)
    detail = smooth.reshape(-1)
    for i in range(len(detail)):
        detail[i] = abs(detail[i] - values[i])

    near = filtered(quarter, MEAN)
    eighth = filtered(halved(near, MEAN), MEAN)
    far = filtered(filtered(halved(eighth, MEAN), MEAN), MEAN)
    peaks = halved(quarter, MOST)
    least = filtered(quarter, LEAST)
    results = (  # in the order of the measures' numbers
        near,
        doubled(doubled(far, eighth), quarter),
        _peak(quarter),
        doubled(_peak(peaks), quarter),
        doubled(doubled(_peak(halved(peaks, MOST)), eighth), quarter),
        filtered(least, MEAN),
        filtered(least, MOST),
        filtered(fine, MEAN),
        # An edge has grain only along a line, which the least value nearby leaves out.
        filtered(filtered(fine, LEAST), MEAN),
        filtered(halved(smooth, MEAN), MEAN),
    )
    for measure, result in enumerate(results):
        _crop(result, top // 4, left // 4, measures[measure, channel])


@kernel
def _peak(plane: Floats) -> Floats:
    return filtered(filtered(plane, MOST), MEAN)


@kernel
def _crop(plane: Floats, top: int, left: int, out: Floats) -> None:
    for y in range(len(out)):
        copy(plane[top + y][left:], out[y])


def _plane_step(image: Image) -> float:
    """Give the distance between planes in pixels. Uncalibrated voxels count as cubes."""
    spacing = image.spacing
    return spacing["Z"] / spacing["X"] if {"Z", "X"} <= set(spacing) else 1.0


def _plane_radius(how: int, reach: float, step: float) -> int:
    return round(min((2 * reach if how == MEAN else reach) / step, _MOST_PLANES))


def _across_planes(measures: Floats, front: int, depth: int, step: float) -> Floats:
    """Join each measure with that of nearby planes, for `depth` planes from `front` on."""
    joined = np.empty((depth, *measures.shape[1:]), np.float32)
    rows, out = (array.reshape(len(array), N_MEASURES, -1) for array in (measures, joined))
    for measure, (how, reach) in enumerate(_ACROSS_PLANES):
        radius = _plane_radius(how, reach, step)
        weights = np.exp(-0.5 * (np.arange(-radius, radius + 1) * step / reach) ** 2)
        _join_rows(rows, measure, front, how, (weights / weights.sum()).astype(np.float32), out)
    return joined


@kernel
def _join_rows(
    rows: Floats, measure: int, front: int, how: int, weights: Floats, joined: Floats
) -> None:
    for z in range(len(joined)):
        out = joined[z, measure]
        out[:] = 0 if how == MEAN else -np.inf if how == MOST else np.inf
        for offset, weight in enumerate(weights):
            row = rows[min(max(front + z + offset - len(weights) // 2, 0), len(rows) - 1), measure]
            for i in range(len(out)):
                out[i] = out[i] + weight * row[i] if how == MEAN else join(out[i], row[i], how)
