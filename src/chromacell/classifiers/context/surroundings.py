"""What lies around each pixel, channel by channel, at scales from 2 to about 100 pixels.

Every measure here follows the pixel values linearly. Samples can therefore keep them, and be put
under any tone curve later, when their image is gone.
"""

import math
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from chromacell.classifiers.context.correction import Correction
from chromacell.classifiers.filters import (
    Floats,
    blurred,
    dilated,
    doubled,
    eroded,
    halved,
    halved_most,
    halved_with_grain,
)
from chromacell.classifiers.pixels import aligned, even_slices
from chromacell.image import Box, Image
from chromacell.threads import map_threads

OWN, SMOOTH = range(2)
"""The fine measures, at half the resolution."""

NEAR_MEAN, FAR_MEAN, NEAR_PEAK, MID_PEAK, FAR_PEAK, FLOOR, OPENING, CLOSING = range(8)
GRAIN, EVEN_GRAIN, MOTTLE = range(8, 11)
N_FINE, N_LEVELS, N_COARSE = 2, 8, 11
"""The coarse measures are at a quarter of the resolution: levels first, and then textures."""

EXTREMES = slice(NEAR_PEAK, N_LEVELS)
"""The coarse measures that are more than negated when the sign changes."""

GRAIN_OF_NOISE = 0.6
"""About how much grain noise of a standard deviation of 1 has."""

# How each measure reaches across planes: the way of joining, and its sigma or radius in pixels.
_MEAN, _MOST, _LEAST = np.add, np.maximum, np.minimum
_Depths = tuple[tuple[np.ufunc, float], ...]
_FINE_DEPTHS: _Depths = ((_MEAN, 0), (_MEAN, 2.2))
_COARSE_DEPTHS: _Depths = (
    *((_MEAN, 5), (_MEAN, 45), (_MOST, 10), (_MOST, 20), (_MOST, 40)),
    *((_LEAST, 10), (_MEAN, 10), (_MEAN, 10), (_MEAN, 4), (_MEAN, 4), (_MEAN, 4)),
)
_MOST_PLANES = 5  # to either side, so that previewing one plane does not read the whole stack
_HALO, _HALO_WITH_FILL, _COARSEST_PIXEL = 128, 160, 16
_MARGIN, _COARSE_PIXEL = 12, 4  # what interpolating and smoothing the results reach into
_BATCH_VALUES = 2**18


class Surroundings(NamedTuple):
    """A box of an image at three resolutions.

    Parameters
    ----------
    box
        What is covered.
    pixels, fill
        Shapes (z, y, x, channel) and (z, y, x): the pixels as stored, and any fill among them.
    surface
        Shape (channel, 1, y, x): any shading, at half the resolution.
    fine, coarse
        Shape (measure, channel, z, y, x): the measures in even light, times the signal's sign.
    """

    box: Box
    pixels: NDArray[Any]
    fill: NDArray[np.bool_] | None
    surface: Floats | None
    fine: Floats
    coarse: Floats


def measure_surroundings(
    image: Image, box: Box, correction: Correction, alone: bool = False, both_signs: bool = False
) -> Surroundings:
    """Measure the surroundings of the pixels in a box, and in a narrow margin around it.

    With `alone`, the box counts as an image of its own, and nothing outside it is read. With
    `both_signs`, the coarse measures go on with the `EXTREMES` of the opposite sign.
    """
    step, window = _plane_step(image), box
    if not alone:
        planes = max(_plane_radius(*reach, step) for reach in _COARSE_DEPTHS)
        halo = _HALO_WITH_FILL if correction.fill.is_possible else _HALO
        window = aligned(image, box, (planes, halo, halo), _COARSEST_PIXEL)
        box = aligned(image, box, (0, _MARGIN, _MARGIN), _COARSE_PIXEL)
    block, inside = image.block(window), box.within(window)
    fill, shading = correction.fill.within(block, window), correction.levels.shading
    hidden = None if fill is None else halved_most(correction.fill.with_rim(fill))
    surface = shading.halves(window) if shading else None
    depths = _COARSE_DEPTHS + _COARSE_DEPTHS[EXTREMES] * both_signs
    halves, quarters = (_shrunk(inside[1:], factor) for factor in (2, 4))
    fine, coarse = (
        np.empty((count, image.n_channels, len(block), *map(_length, part)), np.float32)
        for count, part in ((N_FINE, halves), (len(depths), quarters))
    )

    def measure(batch: tuple[slice, slice]) -> None:
        channels, z = batch
        own, grain = halved_with_grain(correction.planes(block[z], channels))
        own = correction.signed(
            own, surface if surface is None or len(surface) == 1 else surface[channels]
        )
        if hidden is not None:
            _paint_over(own, grain, hidden[z], correction, channels)
        if correction.lost_noise is not None:
            grain += GRAIN_OF_NOISE * correction.lost_noise[channels, None, None, None]
        smooth = blurred(own)
        for index, each in enumerate((own, smooth)):
            fine[index, channels, z] = each[..., halves[0], halves[1]]
        for index, each in enumerate(_coarse_measures(own, smooth, grain, both_signs)):
            coarse[index, channels, z] = each[..., quarters[0], quarters[1]]

    for _ in map_threads(measure, _batches(image.n_channels, window)):
        pass
    if len(block) > 1:
        fine = _across_planes(fine, _FINE_DEPTHS, inside[0], step)
        coarse = _across_planes(coarse, depths, inside[0], step)
    fill = None if fill is None else fill[inside]
    surface = None if surface is None else surface[..., halves[0], halves[1]]
    return Surroundings(box, block[inside], fill, surface, fine, coarse)


def _shrunk(slices: tuple[slice, ...], factor: int) -> list[slice]:
    return [slice(each.start // factor, -(-each.stop // factor)) for each in slices]


def _length(part: slice) -> int:
    return part.stop - part.start


def _batches(channels: int, window: Box) -> list[tuple[slice, slice]]:
    """Group the planes, so that small ones share the cost of a call and large ones the threads."""
    count = max(_BATCH_VALUES // math.prod(window.shape[1:]), 1)
    planes = even_slices(window.shape[0], max(count // channels, 1))
    return list(product(even_slices(channels, count), planes))


def _paint_over(
    own: Floats, grain: Floats, hidden: NDArray[np.bool_], correction: Correction, channels: slice
) -> None:
    """Continue the real pixels a little way into the fill, and the plainest colour from there."""
    levels = correction.levels
    plain = np.array(levels.sign * levels.plainest, np.float32)[channels, None, None, None]
    real = (~hidden).astype(np.float32)
    nearby = blurred((own - plain) * real) / (blurred(real) + 1e-3)
    np.copyto(own, plain + nearby, where=hidden)
    noise = np.array(GRAIN_OF_NOISE * levels.noise, np.float32)[channels, None, None, None]
    np.copyto(grain, noise, where=hidden)


def _coarse_measures(own: Floats, smooth: Floats, grain: Floats, both_signs: bool) -> list[Floats]:
    """Give the measures in the order of their numbers."""
    quarter, grain, detail = halved(smooth), halved(grain), smooth - own
    near = blurred(quarter)
    eighth = blurred(halved(near))
    return [
        near,
        doubled(doubled(blurred(blurred(halved(eighth))), eighth.shape), quarter.shape),
        *_extremes(quarter),
        blurred(grain),
        # An edge has grain only along a line, which the least value nearby leaves out.
        blurred(eroded(grain)),
        blurred(halved(np.abs(detail, out=detail))),
        *(_extremes(-quarter) if both_signs else ()),
    ]


def _extremes(quarter: Floats) -> tuple[Floats, ...]:
    most, least, peaks = dilated(quarter), eroded(quarter), halved_most(quarter)
    return (
        blurred(most),
        doubled(blurred(dilated(peaks)), quarter.shape),
        doubled(doubled(blurred(dilated(halved_most(peaks))), peaks.shape), quarter.shape),
        blurred(least),
        dilated(least),
        eroded(most),
    )


def _plane_step(image: Image) -> float:
    """Give the distance between planes in pixels. Uncalibrated voxels count as cubes."""
    spacing = image.spacing
    return spacing["Z"] / spacing["X"] if {"Z", "X"} <= set(spacing) else 1.0


def _plane_radius(join: np.ufunc, reach: float, step: float) -> int:
    return round(min((2 * reach if join is _MEAN else reach) / step, _MOST_PLANES))


def _across_planes(measures: Floats, depths: _Depths, planes: slice, step: float) -> Floats:
    """Join each measure with that of nearby planes, for the given planes."""
    count, channels, depth, *shape = measures.shape
    joined = np.empty((count, channels, _length(planes), *shape), np.float32)
    for measure, out, (join, reach) in zip(measures, joined, depths, strict=True):
        radius = _plane_radius(join, reach, step)
        nearby = np.arange(planes.start - radius, planes.stop + radius).clip(0, depth - 1)
        weights = np.exp(-0.5 * (np.arange(-radius, radius + 1) * step / (reach or 1)) ** 2)
        padded = measure.take(nearby, axis=1)
        for offset, weight in enumerate((weights / weights.sum()).tolist()):
            part = padded[:, offset : offset + _length(planes)]
            part = part * weight if join is _MEAN else part
            join(out, part, out=out) if offset else np.copyto(out, part)
    return joined
