"""The level of the background around each cell.

It is judged from the pixels alone. So it does not depend on which of the neighbours were found, on
later edits of them, or on the block that holds the cell.
"""

import numpy as np
from numpy.typing import NDArray

from chromacell.kernels import kernel

_SIDE = 11
_LEAST_MARGIN, _MOST_MARGIN = 12, 128
_DARKEST_SHARE, _ROUNDS, _CLIP = 0.12, 8, 2.5


def surroundings(boxes: NDArray[np.int64]) -> NDArray[np.int64]:
    """Grow (n, 6) boxes in Y and X by their own width, to where the background is sampled."""
    margins = np.clip((boxes[:, 4:] - boxes[:, 1:3]).max(axis=1), _LEAST_MARGIN, _MOST_MARGIN)
    return boxes + margins[:, None] * [0, -1, -1, 0, 1, 1]


@kernel
def backgrounds(
    pixels: NDArray[np.float32], boxes: NDArray[np.int64], windows: NDArray[np.int64]
) -> NDArray[np.float64]:
    """Give (n, channel): the background at the middle of each box, from samples of its window.

    The darkest samples are background. So are all that lie near a plane through those, which is
    then fitted again. Neighbours stand out above it, and uneven light only tilts it.
    """
    levels = np.full((len(boxes), pixels.shape[3]), np.nan)
    v, ys, xs = np.empty(_SIDE**2), np.empty(_SIDE**2), np.empty(_SIDE**2)
    for i in range(len(boxes)):
        z0, y0, x0, z1, y1, x1 = boxes[i]
        _, top, left, _, bottom, right = windows[i]
        if bottom - top < 3 or right - left < 3:
            continue
        plane = pixels[(z0 + z1) // 2]
        reach_y, reach_x = (bottom - top) // _SIDE + 1, (right - left) // _SIDE + 1
        for c in range(pixels.shape[3]):
            n, zero_is_near = 0, False
            for row in range(_SIDE):
                y = top + 1 + row * (bottom - top - 3) // (_SIDE - 1)
                for column in range(_SIDE):
                    x = left + 1 + column * (right - left - 3) // (_SIDE - 1)
                    total = 0.0
                    for k in range(9):
                        total += plane[y + k // 3 - 1, x + k % 3 - 1, c]
                    if np.isfinite(total):
                        v[n], ys[n], xs[n] = total / 9, y - (y0 + y1 - 1) / 2, x - (x0 + x1 - 1) / 2
                        n += 1
                    if total == 0 and y0 - reach_y <= y < y1 + reach_y:
                        zero_is_near |= x0 - reach_x <= x < x1 + reach_x
            if not zero_is_near:  # Exact zeros that do not reach the cell are fill.
                count, n = n, 0
                for k in range(count):
                    if v[k] != 0:
                        v[n], ys[n], xs[n] = v[k], ys[k], xs[k]
                        n += 1
            if n:
                levels[i, c] = _lowest_plane(v[:n], ys[:n], xs[:n])
    return levels


@kernel
def _lowest_plane(
    v: NDArray[np.float64], ys: NDArray[np.float64], xs: NDArray[np.float64]
) -> float:
    """Give the height at (0, 0) of the plane through the lowest population of samples."""
    low, high = v[0], v[0]
    for value in v:
        low, high = min(low, value), max(high, value)
    origin, tiny = low, 1e-6 * (high - low)
    for _ in range(14):  # halve the way to the level that the darkest samples lie under
        middle, under = (low + high) / 2, 0
        for value in v:
            under += value <= middle
        low, high = (middle, high) if under < _DARKEST_SHARE * len(v) else (low, middle)
    level = tilt_y = tilt_x = 0.0
    limit, before = high - origin, 0.0
    for turn in range(_ROUNDS):
        n = sy = sx = sv = yy = xx = yx = yv = xv = vv = 0.0
        for k in range(len(v)):
            y, x, value = ys[k], xs[k], v[k] - origin
            if value - level - tilt_y * y - tilt_x * x <= limit + tiny:
                n, sy, sx, sv, vv = n + 1, sy + y, sx + x, sv + value, vv + value * value
                yy, xx, yx = yy + y * y, xx + x * x, yx + y * x
                yv, xv = yv + y * value, xv + x * value
        if n == before and turn > 2:
            break
        yy, xx, yx = yy - sy * sy / n + 1, xx - sx * sx / n + 1, yx - sy * sx / n
        yv, xv, vv = yv - sy * sv / n, xv - sx * sv / n, vv - sv * sv / n
        if turn > 1:  # the first few samples lie too close together to tell a tilt
            tilt_y = (yv * xx - xv * yx) / (yy * xx - yx * yx)
            tilt_x = (xv * yy - yv * yx) / (yy * xx - yx * yx)
        level, before = (sv - tilt_y * sy - tilt_x * sx) / n, n
        limit = _CLIP * np.sqrt(max(vv - tilt_y * yv - tilt_x * xv, 0) / n)
    return origin + level
