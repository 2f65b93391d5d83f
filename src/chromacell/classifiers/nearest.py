"""The exhaustive search for the nearest prototype, which every faster path must agree with.

Nothing here uses fast maths, so a pixel gets the same answer in any tile and on any processor.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from chromacell.kernels import kernel

BATCH = 256
"""How many pixels are compared at a time. They and their distances stay in the first cache."""

_INFINITE_BITS = np.float32(np.inf).view(np.uint32)


class Groups(NamedTuple):
    """Prototypes in runs that share a label, laid out for the kernels.

    Parameters
    ----------
    points
        Shape (prototype, channel), times `scale`, with zeros up to a multiple of three channels.
    bounds
        Run i is ``points[bounds[i] : bounds[i + 1]]``.
    labels
        The label of each run, from 1. The first also goes to ties and to missing values.
    scale
        A power of two that keeps squared distances within the range of float32.
    """

    points: NDArray[np.float32]
    bounds: NDArray[np.int64]
    labels: NDArray[np.uint16]
    scale: np.float32


class Nearest(NamedTuple):
    """Per pixel: the nearest prototype's label, its distance, and that of any other label."""

    labels: NDArray[np.uint16]
    distance: NDArray[np.float32]
    runner_up: NDArray[np.float32]


def group_prototypes(prototypes: NDArray[Any], labels: NDArray[Any]) -> Groups:
    """Lay out prototypes whose equal labels are already next to each other."""
    count, channels = prototypes.shape
    exponent = math.frexp(float(np.abs(prototypes).max()))[1]
    scale = np.float32(2.0 ** -max(min(exponent, 120), -120))
    points = np.zeros((count, channels + -channels % 3), np.float32)
    points[:, :channels] = prototypes * scale
    starts = np.flatnonzero(np.r_[True, labels[1:] != labels[:-1]])
    return Groups(points, np.r_[starts, count], labels[starts].astype(np.uint16), scale)


def nearest_prototypes(
    features: NDArray[Any], prototypes: NDArray[Any]
) -> tuple[NDArray[np.intp], NDArray[np.float32]]:
    """Give the index of, and the distance to, the nearest prototype of each row of `features`."""
    groups = group_prototypes(prototypes, np.arange(1, len(prototypes) + 1))
    found = search(np.array(features.T, np.float32, order="C"), groups)
    return found.labels.astype(np.intp) - 1, found.distance


def search(planes: NDArray[np.float32], groups: Groups) -> Nearest:
    """Compare pixels, given as (channel, pixel), with every prototype."""
    count = planes.shape[1]
    found = Nearest(np.empty(count, np.uint16), *np.empty((2, count), np.float32))
    _search(planes, groups, *found)
    return found


@kernel
def _search(planes: Any, groups: Groups, labels: Any, distance: Any, runner_up: Any) -> None:
    batch = np.zeros((groups.points.shape[1], BATCH), np.float32)
    for start in range(0, len(labels), BATCH):
        count = min(BATCH, len(labels) - start)
        for channel in range(len(planes)):
            values, scaled = planes[channel, start:], batch[channel]
            for i in range(count):
                scaled[i] = values[i] * groups.scale
        winner, best, second = search_batch(batch, groups)
        for i in range(count):
            labels[start + i] = winner[i]
            distance[start + i] = np.sqrt(best[i]) / groups.scale
            runner_up[start + i] = np.sqrt(second[i]) / groups.scale


@kernel
def search_batch(batch: Any, groups: Groups) -> tuple[Any, Any, Any]:
    """Give the label and the two least squared distances for (channel, BATCH) scaled pixels."""
    # Distances are compared by their bits, which order them alike and put NaN above infinity.
    # An integer minimum is one vector instruction, where a float one becomes a slow masked store.
    work = np.full((4, BATCH), _INFINITE_BITS, np.uint32)
    winner, best, second, least = work[0], work[1], work[2], work[3]
    winner[:] = 0
    for run in range(len(groups.labels)):
        points = groups.points[groups.bounds[run] : groups.bounds[run + 1]]
        if len(batch) == 3:
            _least_of_three_channels(batch, points, least)
        else:
            _least_of_many_channels(batch, points, least)
        for i in range(BATCH):
            new, old = least[i], best[i]
            winner[i] = max(winner[i], np.uint32(run) if new < old else np.uint32(0))
            second[i] = min(second[i], max(new, old))
            best[i] = min(new, old)
            least[i] = _INFINITE_BITS
    for i in range(BATCH):
        winner[i] = groups.labels[winner[i]]
    return winner, best.view(np.float32), second.view(np.float32)


@njit
def _least_of_three_channels(batch: Any, points: Any, least: Any) -> None:
    # Two prototypes a pass halve the loads and stores.
    for k in range(0, len(points) - 1, 2):
        first, second = _three(points, k, 0), _three(points, k + 1, 0)
        for i in range(BATCH):
            nearer = min(_bits(_squared(batch, i, first)), _bits(_squared(batch, i, second)))
            least[i] = min(nearer, least[i])
    if len(points) % 2:
        last = _three(points, len(points) - 1, 0)
        for i in range(BATCH):
            least[i] = min(_bits(_squared(batch, i, last)), least[i])


@njit
def _least_of_many_channels(batch: Any, points: Any, least: Any) -> None:
    partial = np.zeros(BATCH, np.float32)
    for k in range(len(points)):
        for channel in range(0, len(batch), 3):
            point, part = _three(points, k, channel), batch[channel:]
            for i in range(BATCH):
                partial[i] += _squared(part, i, point)
        for i in range(BATCH):
            least[i] = min(_bits(partial[i]), least[i])
            partial[i] = 0


@njit
def _three(points: Any, k: int, channel: int) -> tuple[Any, Any, Any]:
    return points[k, channel], points[k, channel + 1], points[k, channel + 2]


@njit
def _squared(batch: Any, i: int, point: tuple[Any, Any, Any]) -> Any:
    a, b, c = batch[0, i] - point[0], batch[1, i] - point[1], batch[2, i] - point[2]
    return a * a + b * b + c * c


@njit
def _bits(distance: Any) -> Any:
    return np.float32(distance).view(np.uint32)


@njit(inline="always")
def split_channels(colors: Any, start: int, count: int, planes: Any) -> None:
    """Copy `count` pixels from a run of bytes into three planes, where vectors can reach them."""
    for i in range(count):
        # Unsigned, so that numba adds no check for negative indices.
        red = np.uint64(3 * (start + i))
        r, g, b = colors[red], colors[red + np.uint64(1)], colors[red + np.uint64(2)]
        planes[0, i], planes[1, i], planes[2, i] = r, g, b
