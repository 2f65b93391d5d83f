"""Kernels that sum up each cell's pixels. Coordinates count from the cell's own corner, so a
result never depends on where the cell lies in the array."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from chromacell.kernels import kernel


@kernel
def bounding_boxes(labels: NDArray[np.int32], count: int) -> NDArray[np.int64]:
    """Give (count, 6): the start and stop of labels 1 to `count`. A missing one stops at 0."""
    boxes = np.zeros((count, 6), np.int64)
    for z in range(labels.shape[0]):
        for y in range(labels.shape[1]):
            row, x = labels[z, y], 0
            while x < len(row):
                start, i = x, row[x] - 1
                while x < len(row) and row[x] == i + 1:
                    x += 1
                if i < 0:
                    continue
                if boxes[i, 3] == 0:
                    boxes[i, 0], boxes[i, 1], boxes[i, 2] = z, y, start
                boxes[i, 1], boxes[i, 2] = min(boxes[i, 1], y), min(boxes[i, 2], start)
                boxes[i, 3] = z + 1
                boxes[i, 4], boxes[i, 5] = max(boxes[i, 4], y + 1), max(boxes[i, 5], x)
    return boxes


@kernel
def shape_sums(
    labels: NDArray[np.int32], boxes: NDArray[np.int64], moves: NDArray[np.int64]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Give each label's moments, (n, 4, 4) over (1, z, y, x), and its exits along each move."""
    moments = np.zeros((len(boxes), 4, 4))
    exits = np.zeros((len(boxes), len(moves)))
    for i in range(len(boxes)):
        z0, y0, x0, z1, y1, x1 = boxes[i]
        for z in range(z0, z1):
            for y in range(y0, y1):
                row = labels[z, y, x0:x1]
                n = first = second = 0
                for x in range(len(row)):
                    inside = row[x] == i + 1
                    n, first, second = n + inside, first + inside * x, second + inside * x * x
                place = (1, z - z0, y - y0)
                for a in range(3):
                    for b in range(3):
                        moments[i, a, b] += n * place[a] * place[b]
                    moments[i, a, 3] += first * place[a]
                    moments[i, 3, a] = moments[i, a, 3]
                moments[i, 3, 3] += second
                for k in range(len(moves)):
                    dz, dy, dx = moves[k, 0], moves[k, 1], moves[k, 2]
                    stays = 0
                    if z0 <= z + dz < z1 and y0 <= y + dy < y1:
                        here = row[max(-dx, 0) : len(row) - max(dx, 0)]
                        there = labels[z + dz, y + dy, x0 + max(dx, 0) : x1]
                        for x in range(len(here)):
                            stays += (here[x] == i + 1) & (there[x] == i + 1)
                    exits[i, k] += n - stays
    return moments, exits


@kernel
def convex_areas(labels: NDArray[np.int32], boxes: NDArray[np.int64]) -> NDArray[np.float64]:
    """Count the pixels in each label's convex hull on one plane, as scikit-image does."""
    areas = np.zeros(len(boxes))
    # In half pixels, how far the outline reaches left and right, at each half row.
    reach = np.empty((2, 2 * labels.shape[1] + 1), np.int64)
    hull = np.empty(reach.shape[1], np.int64)
    absent = -(1 << 40)
    for i in range(len(boxes)):
        _, y0, x0, _, y1, x1 = boxes[i]
        rows = 2 * (y1 - y0) + 1
        reach[:, :rows] = absent
        for y in range(y1 - y0):
            left, right = x0, x1 - 1
            while left < x1 and labels[0, y0 + y, left] != i + 1:
                left += 1
            if left == x1:
                continue
            while labels[0, y0 + y, right] != i + 1:
                right -= 1
            for half in range(3):
                row = 2 * y + half
                reach[0, row] = max(reach[0, row], half % 2 - 2 * left)
                reach[1, row] = max(reach[1, row], half % 2 + 2 * right)
        for side in range(2):
            far, top = reach[side], 0
            for row in range(rows):
                if far[row] == absent:
                    continue
                while top >= 2:
                    a, b = hull[top - 2], hull[top - 1]
                    if (far[b] - far[a]) * (row - a) > (far[row] - far[a]) * (b - a):
                        break
                    top -= 1
                hull[top] = row
                top += 1
            for corner in range(top - 1):
                a, b = hull[corner], hull[corner + 1]
                for row in range(a | 1, b, 2):
                    areas[i] += (far[a] * (b - row) + far[b] * (row - a)) // (2 * (b - a))
        areas[i] += y1 - y0
    return areas


def label_boxes(volume: NDArray[np.int32]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """List the numbers in a (z, y, x) volume, ascending, and their (n, 6) bounding boxes."""
    # Numbers may run on through a film, or be any that another tool chose.
    is_first = np.ones(volume.shape, bool)
    np.not_equal(volume[..., 1:], volume[..., :-1], out=is_first[..., 1:])
    numbers = np.setdiff1d(volume[is_first], [0]).astype(np.int64)
    if len(numbers) and numbers[-1] > 4 * len(numbers):
        return numbers, bounding_boxes(only(volume, numbers), len(numbers))
    return numbers, bounding_boxes(np.ascontiguousarray(volume), numbers.max(initial=0))[
        numbers - 1
    ]


def only(labels: NDArray[np.int32], numbers: NDArray[Any]) -> NDArray[np.int32]:
    """Keep the cells with the given ascending numbers, and count them from 1."""
    compact, inside = np.zeros(labels.shape, np.int32), labels > 0
    if len(numbers):
        values = labels[inside]
        place = np.minimum(np.searchsorted(numbers, values), len(numbers) - 1)
        compact[inside] = (place + 1) * (numbers[place] == values)
    return compact
