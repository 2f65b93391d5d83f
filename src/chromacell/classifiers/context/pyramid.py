"""The few filters that a pyramid is built from, on contiguous float32 planes.

OpenCV has them too, but rounds a pixel differently at the end of a row. Here a pixel's result is
the same in every tile. Edges repeat the outermost pixel.
"""

from typing import Any, TypeAlias, cast

import numpy as np
from numba import njit
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float32]

kernel = njit(nogil=True, cache=True, error_model="numpy")

# NumPy integers, since numba compiles a kernel again for each literal that it is called with.
MEAN, MOST, LEAST = cast(list[int], np.arange(3))


@kernel
def filtered(plane: Floats, how: int) -> Floats:
    """Give the binomial mean, the most or the least of each pixel's 5 × 5 neighbourhood."""
    height, width = plane.shape
    result = np.empty_like(plane)
    line = np.empty(width + 4, np.float32)
    last = height - 1
    for y in range(height):
        above, below = plane[max(y - 1, 0)], plane[min(y + 1, last)]
        _join_five(
            plane[max(y - 2, 0)], above, plane[y], below, plane[min(y + 2, last)], how, line[2:-2]
        )
        line[0] = line[1] = line[2]
        line[-1] = line[-2] = line[-3]
        _join_five(line, line[1:], line[2:], line[3:], line[4:], how, result[y])
    return result


@kernel
def halved(plane: Floats, how: int) -> Floats:
    """Join each 2 × 2 block into one pixel."""
    height, width = plane.shape
    result = np.empty(((height + 1) // 2, (width + 1) // 2), np.float32)
    for y in range(len(result)):
        upper, lower, row = plane[2 * y], plane[min(2 * y + 1, height - 1)], result[y]
        for x in range(width // 2):
            row[x] = join(
                join(upper[2 * x], lower[2 * x], how),
                join(upper[2 * x + 1], lower[2 * x + 1], how),
                how,
            )
        if width % 2:
            row[-1] = join(upper[-1], lower[-1], how)
    return result


@kernel
def grain(plane: Floats, means: Floats) -> Floats:
    """Give how far the pixels of each 2 × 2 block lie from its mean, on average."""
    height, width = plane.shape
    result = np.empty_like(means)
    for y in range(len(result)):
        upper, lower = plane[2 * y], plane[min(2 * y + 1, height - 1)]
        mean, row = means[y], result[y]
        for x in range(width // 2):
            left = abs(upper[2 * x] - mean[x]) + abs(lower[2 * x] - mean[x])
            right = abs(upper[2 * x + 1] - mean[x]) + abs(lower[2 * x + 1] - mean[x])
            row[x] = (left + right) * np.float32(0.25)
        if width % 2:
            row[-1] = abs(upper[-1] - mean[-1])
    return result


@kernel
def doubled(plane: Floats, like: Floats) -> Floats:
    """Interpolate a plane to the level above it, which has the shape of `like`."""
    result = np.empty_like(like)
    line = np.empty(plane.shape[1] + 2, np.float32)
    for y in range(len(result)):
        double_row(plane[y // 2], plane[other_row(y, len(plane))], line, result[y])
    return result


@kernel
def other_row(y: int, coarse_height: int) -> int:
    """Give the second nearest row, after ``y // 2``, on the level below."""
    return min(max(y // 2 + 2 * (y % 2) - 1, 0), coarse_height - 1)


@kernel
def double_row(nearest: Floats, other: Floats, line: Floats, row: Floats) -> None:
    """Interpolate one row from its two coarse rows. `line` is scratch, two longer than they are."""
    center, right = line[1:], line[2:]
    for x in range(len(nearest)):
        center[x] = _between(nearest[x], other[x])
    line[0], line[-1] = line[1], line[-2]
    for x in range(len(row) // 2):
        row[2 * x] = _between(center[x], line[x])
        row[2 * x + 1] = _between(center[x], right[x])
    if len(row) % 2:
        row[-1] = _between(line[-2], line[-3])


@kernel
def copy(row: Floats, out: Floats) -> None:
    # numba's slice assignment is several times slower, and slow to compile.
    for i in range(len(out)):
        out[i] = row[i]


@njit
def larger(a: Any, b: Any) -> Any:
    # Unlike max(), this is one vector instruction.
    return a if a > b else b


@njit
def smaller(a: Any, b: Any) -> Any:
    return a if a < b else b


@njit
def _between(near: Any, far: Any) -> Any:
    return near + (far - near) * np.float32(0.25)


@njit
def join(a: Any, b: Any, how: int) -> Any:
    if how == MEAN:
        return (a + b) * np.float32(0.5)
    return larger(a, b) if how == MOST else smaller(a, b)


@njit
def _join_five(
    a: Floats, b: Floats, c: Floats, d: Floats, e: Floats, how: int, out: Floats
) -> None:
    if how == MEAN:
        for x in range(len(out)):
            total = a[x] + e[x] + (b[x] + d[x]) * np.float32(4) + c[x] * np.float32(6)
            out[x] = total * np.float32(1 / 16)
    elif how == MOST:
        for x in range(len(out)):
            out[x] = larger(larger(larger(a[x], b[x]), larger(c[x], d[x])), e[x])
    else:
        for x in range(len(out)):
            out[x] = smaller(smaller(smaller(a[x], b[x]), smaller(c[x], d[x])), e[x])
