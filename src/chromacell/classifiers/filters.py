"""Filters on float32 planes that give a pixel the same result in every tile.

OpenCV and BLAS have them too, but round a pixel differently at the end of a row. Whatever rounds
alike everywhere, such as a sum of two arrays or a maximum, is left to NumPy and OpenCV. The
kernels are few and flat, since a new user waits for each to compile. Edges repeat the outermost
pixel, and leading axes count planes.
"""

from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from chromacell.kernels import unchecked_kernel

Floats: TypeAlias = NDArray[np.float32]


_SQUARE = np.ones((5, 5), np.uint8)
_STRETCH = 512  # columns whose features stay in the first cache


def blurred(planes: Floats) -> Floats:
    """Give the binomial mean of each pixel's 5 × 5 neighbourhood."""
    result = np.empty(planes.shape, np.float32)
    _blur(_stacked(planes), np.empty(planes.shape[-1] + 4, np.float32), _stacked(result))
    return result


def dilated(planes: Floats) -> Floats:
    """Give the most of each pixel's 5 × 5 neighbourhood."""
    return _each_plane(cv2.dilate, planes)


def eroded(planes: Floats) -> Floats:
    """Give the least of each pixel's 5 × 5 neighbourhood."""
    return _each_plane(cv2.erode, planes)


def halved(planes: Floats) -> Floats:
    """Give the mean of each 2 × 2 block."""
    return halved_with_grain(planes)[0]


def halved_with_grain(planes: Floats) -> tuple[Floats, Floats]:
    """Give the mean of each 2 × 2 block, and how far its pixels lie from that, on average."""
    *leading, height, width = planes.shape
    shape = (*leading, (height + 1) // 2, (width + 1) // 2)
    means, grain = np.empty(shape, np.float32), np.empty(shape, np.float32)
    _halve(_stacked(planes), _stacked(means), _stacked(grain))
    return means, grain


def halved_most(planes: NDArray[Any]) -> NDArray[Any]:
    """Give the most of each 2 × 2 block."""
    height, width = planes.shape[-2:]
    rows = planes[..., ::2, :].copy()
    np.maximum(rows[..., : height // 2, :], planes[..., 1::2, :], out=rows[..., : height // 2, :])
    most = rows[..., ::2].copy()
    np.maximum(most[..., : width // 2], rows[..., 1::2], out=most[..., : width // 2])
    return most


def doubled(planes: Floats, shape: tuple[int, ...], top: int = 0) -> Floats:
    """Interpolate to twice the resolution, for the (..., y, x) `shape` that starts at row `top`."""
    result = np.empty((*planes.shape[:-2], *shape[-2:]), np.float32)
    _double(_stacked(planes), top, np.empty(planes.shape[-1] + 2, np.float32), _stacked(result))
    return result


def weighted_sums(
    weights: Floats,
    features: Floats,
    start: Floats | None = None,
    bounds: NDArray[Any] | None = None,
) -> Floats:
    """Multiply (row, feature) weights with (feature, ...) planes, as (row, ...).

    Parameters
    ----------
    start
        Shape (row,) or (row, ...): what the products are added to.
    bounds
        Give only the highest of each run of rows, ``bounds[k] : bounds[k + 1]``.
    """
    count = len(weights)
    bounds = np.arange(count + 1) if bounds is None else bounds
    start = np.zeros(count, np.float32) if start is None else start
    sums = np.empty((len(bounds) - 1, *features.shape[1:]), np.float32)
    flat = (each.reshape(len(each), -1) for each in (np.ascontiguousarray(features), start, sums))
    _sum_products(np.ascontiguousarray(weights), bounds, np.empty(_STRETCH, np.float32), *flat)
    return sums


def _stacked(planes: Floats) -> Floats:
    return np.ascontiguousarray(planes).reshape(-1, *planes.shape[-2:])


def _each_plane(morphology: Any, planes: Floats) -> Floats:
    result = np.empty(planes.shape, np.float32)
    for plane, out in zip(_stacked(planes), _stacked(result), strict=True):
        morphology(plane, _SQUARE, out)
    return result


@unchecked_kernel
def _blur(planes: Floats, line: Floats, out: Floats) -> None:
    count, height, width = planes.shape
    four, six, share = np.float32(4), np.float32(6), np.float32(1 / 16)
    for n in range(count):
        for y in range(height):
            a, b = max(y - 2, 0), max(y - 1, 0)
            c, d = min(y + 1, height - 1), min(y + 2, height - 1)
            for x in range(width):
                far, near = planes[n, a, x] + planes[n, d, x], planes[n, b, x] + planes[n, c, x]
                line[x + 2] = (far + near * four + planes[n, y, x] * six) * share
            line[0] = line[1] = line[2]
            line[width + 2] = line[width + 3] = line[width + 1]
            for x in range(width):
                far, near = line[x] + line[x + 4], line[x + 1] + line[x + 3]
                out[n, y, x] = (far + near * four + line[x + 2] * six) * share


@unchecked_kernel
def _halve(planes: Floats, means: Floats, grain: Floats) -> None:
    count, height, width = planes.shape
    half, quarter = np.float32(0.5), np.float32(0.25)
    for n in range(count):
        for y in range(means.shape[1]):
            upper, lower = 2 * y, min(2 * y + 1, height - 1)
            # Right for an odd last column, and overwritten otherwise.
            a, b = planes[n, upper, -1], planes[n, lower, -1]
            means[n, y, -1], grain[n, y, -1] = (a + b) * half, abs(a - b) * half
            for x in range(width // 2):
                a, b = planes[n, upper, 2 * x], planes[n, lower, 2 * x]
                c, d = planes[n, upper, 2 * x + 1], planes[n, lower, 2 * x + 1]
                means[n, y, x] = mean = ((a + b) + (c + d)) * quarter
                left, right = abs(a - mean) + abs(b - mean), abs(c - mean) + abs(d - mean)
                grain[n, y, x] = (left + right) * quarter


@unchecked_kernel
def _double(planes: Floats, top: int, line: Floats, out: Floats) -> None:
    count, height, width = planes.shape
    quarter = np.float32(0.25)
    for n in range(count):
        for y in range(out.shape[1]):
            nearest = (top + y) // 2
            other = min(max(nearest + 2 * ((top + y) % 2) - 1, 0), height - 1)
            for x in range(width):
                near = planes[n, nearest, x]
                line[x + 1] = near + (planes[n, other, x] - near) * quarter
            line[0], line[width + 1] = line[1], line[width]
            # Right for an odd last column, and overwritten otherwise.
            out[n, y, -1] = line[width] + (line[width - 1] - line[width]) * quarter
            for x in range(out.shape[2] // 2):
                near = line[x + 1]
                out[n, y, 2 * x] = near + (line[x] - near) * quarter
                out[n, y, 2 * x + 1] = near + (line[x + 2] - near) * quarter


@unchecked_kernel
def _sum_products(
    weights: Floats, bounds: Any, total: Floats, features: Floats, start: Floats, sums: Floats
) -> None:
    last, zero = len(features) - 1, np.float32(0)
    for stretch in range(0, features.shape[1], _STRETCH):
        # Unsigned, so that numba checks for no negative index.
        first, count = np.uint64(stretch), np.uint64(min(_STRETCH, features.shape[1] - stretch))
        for run in range(len(sums)):
            for row in range(bounds[run], bounds[run + 1]):
                for i in range(count):
                    total[i] = start[row, first + i] if start.shape[1] > 1 else start[row, 0]
                # Three features a pass save most of the loads and stores.
                for a in range(0, last + 1, 3):
                    b, c = min(a + 1, last), min(a + 2, last)
                    u, v = weights[row, a], weights[row, b] if b > a else zero
                    w = weights[row, c] if c > b else zero
                    for i in range(count):
                        x = first + i
                        total[i] += u * features[a, x] + v * features[b, x] + w * features[c, x]
                for i in range(count):
                    new, old = total[i], sums[run, first + i]
                    sums[run, first + i] = new if (row == bounds[run]) | (new > old) else old
