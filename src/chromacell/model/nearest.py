"""The exhaustive search for the nearest prototype, which every faster path must agree with.

Nothing here uses fast maths, so a pixel gets the same answer in any tile and on any processor.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

BATCH = 256
"""How many pixels are compared at a time. They and their distances stay in the first cache."""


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


@njit(nogil=True, cache=True)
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


@njit(nogil=True, cache=True)
def search_batch(batch: Any, groups: Groups) -> tuple[Any, Any, Any]:
    """Give the label and the two least squared distances for (channel, BATCH) scaled pixels."""
    winner = np.empty(BATCH, np.int32)
    work = np.empty((4, BATCH), np.float32)
    best, second, least, partial = work[0], work[1], work[2], work[3]
    for i in range(BATCH):
        winner[i] = groups.labels[0]
        best[i] = second[i] = least[i] = np.inf
    for run in range(len(groups.labels)):
        points = groups.points[groups.bounds[run] : groups.bounds[run + 1]]
        if len(batch) == 3:
            _least_of_three_channels(batch, points, least)
        else:
            _least_of_many_channels(batch, points, least, partial)
        label = np.int32(groups.labels[run])
        for i in range(BATCH):
            new, old, before = least[i], best[i], winner[i]
            winner[i] = label if new < old else before
            second[i] = _lesser(old if new < old else new, second[i])
            best[i] = _lesser(new, old)
            least[i] = np.inf
    return winner, best, second


@njit(inline="always")
def _least_of_three_channels(batch: Any, points: Any, least: Any) -> None:
    # Two prototypes a pass halve the loads and stores.
    for k in range(0, len(points) - 1, 2):
        first, second = _three(points, k, 0), _three(points, k + 1, 0)
        for i in range(BATCH):
            nearer = _lesser(_squared(batch, i, first), _squared(batch, i, second))
            least[i] = _lesser(nearer, least[i])
    if len(points) % 2:
        last = _three(points, len(points) - 1, 0)
        for i in range(BATCH):
            least[i] = _lesser(_squared(batch, i, last), least[i])


@njit(inline="always")
def _least_of_many_channels(batch: Any, points: Any, least: Any, partial: Any) -> None:
    for k in range(len(points)):
        partial[:] = 0
        for channel in range(0, len(batch), 3):
            point, part = _three(points, k, channel), batch[channel:]
            for i in range(BATCH):
                partial[i] += _squared(part, i, point)
        for i in range(BATCH):
            least[i] = _lesser(partial[i], least[i])


@njit
def _three(points: Any, k: int, channel: int) -> tuple[Any, Any, Any]:
    return points[k, channel], points[k, channel + 1], points[k, channel + 2]


@njit
def _squared(batch: Any, i: int, point: tuple[Any, Any, Any]) -> Any:
    a, b, c = batch[0, i] - point[0], batch[1, i] - point[1], batch[2, i] - point[2]
    return a * a + b * b + c * c


@njit
def _lesser(new: Any, old: Any) -> Any:
    # Unlike min(), this is one vector instruction, and it passes over a new value that is NaN.
    return new if new < old else old
