"""Painting a fluorescence time series of z-stacks."""

import math
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from chromacell.synthetic.smear import grain

BACKGROUND, CYTOPLASM, NUCLEUS = 1, 2, 3
SPACING = {"Z": 1.5, "Y": 0.5, "X": 0.5}

_TIMES, _SHAPE = 4, (16, 144, 192)
_CELLS_DOWN, _CELLS_ACROSS = 3, 4
_VOXEL = np.array(list(SPACING.values()))
_CAMERA_OFFSET, _GAIN, _READ_NOISE = 400, 12, 20
_FADE_A_FRAME, _FADE_A_PLANE = 0.88, 0.975
# Photons in the nuclear and the cytoplasmic channel, by class value.
_PHOTONS = np.array([[0, 8, 20, 700], [0, 10, 380, 110]], np.float32)


class Stack(NamedTuple):
    """TZCYX pixels, and as TZYX their true classes and cells, which keep their numbers in time."""

    pixels: NDArray[np.uint16]
    classes: NDArray[np.uint8]
    cells: NDArray[np.int32]


def paint_stack(seed: int) -> Stack:
    """Paint drifting cells in two channels whose signal fades with time and with depth."""
    rng = np.random.default_rng(seed)
    places = np.array([(0, *at) for at in product(range(_CELLS_DOWN), range(_CELLS_ACROSS))])
    room = _VOXEL * _SHAPE / (1, _CELLS_DOWN, _CELLS_ACROSS)
    centres = (places + 0.5) * room + rng.uniform(-3, 3, places.shape)
    radii = rng.uniform((6, 8, 8), (7.5, 11.5, 11.5), places.shape)
    drift = rng.normal(0, (0.1, 0.6, 0.6), places.shape)
    turns = rng.uniform(0, math.pi, len(places))
    brightness = np.r_[1, rng.uniform(0.75, 1.25, len(places))].astype(np.float32)
    frames = []
    for t in range(_TIMES):
        classes, cells = _place_cells(centres + t * drift, radii, turns)
        fade = _FADE_A_FRAME**t * _FADE_A_PLANE ** np.arange(_SHAPE[0])[:, None, None]
        glow = brightness[cells] * fade * (1 + 0.14 * grain(_SHAPE, (0.5, 1.5, 1.5), rng))
        photons = ndimage.gaussian_filter(_PHOTONS[:, classes] * glow, (0, 0.45, 0.9, 0.9))
        spread = np.sqrt(_GAIN**2 * photons + _READ_NOISE**2)
        counts = _CAMERA_OFFSET + _GAIN * photons + spread * rng.standard_normal(photons.shape)
        frames.append((counts.clip(0, 2**16 - 1).astype(np.uint16).swapaxes(0, 1), classes, cells))
    return Stack(*(np.ascontiguousarray(each) for each in zip(*frames, strict=True)))


def _place_cells(
    centres: NDArray[Any], radii: NDArray[Any], turns: NDArray[Any]
) -> tuple[NDArray[np.uint8], NDArray[np.int32]]:
    """Give each voxel to the ellipsoid that it lies deepest in, so touching cells share a wall."""
    z, y, x = (
        index * size for index, size in zip(np.indices(_SHAPE, sparse=True), _VOXEL, strict=True)
    )
    depth, cells = np.ones(_SHAPE, np.float32), np.zeros(_SHAPE, np.int32)
    for number, (centre, radius, turn) in enumerate(zip(centres, radii, turns, strict=True), 1):
        turned = (x - centre[2] + 1j * (y - centre[1])) * np.exp(1j * turn)
        in_plane = (turned.imag / radius[1]) ** 2 + (turned.real / radius[2]) ** 2
        squared = ((z - centre[0]) / radius[0]) ** 2 + in_plane
        cells[squared < depth] = number
        depth = np.minimum(depth, squared)
    classes = np.select([depth < 0.56**2, depth < 1], [NUCLEUS, CYTOPLASM], BACKGROUND)
    return classes.astype(np.uint8), cells
