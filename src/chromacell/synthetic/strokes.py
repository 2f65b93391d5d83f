"""Simulated strokes on images whose true classes are known."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from chromacell.shapes import Shape

_WIDTH = 3
_BRUSH = np.hypot(*np.ogrid[-2:3, -2:3]) <= _WIDTH / 2 + 1
_STEP, _MOST_STEPS = 2.0, 14
_TURNS = np.radians([0, 20, -20, 40, -40, 65, -65])


def simulated_strokes(
    region: NDArray[np.bool_],
    count: int,
    class_name: str,
    rng: np.random.Generator,
    plane: tuple[int, int] = (0, 0),
) -> list[Shape]:
    """Draw up to `count` paths, far apart, that stay inside a (y, x) region of plane (t, z)."""
    room = ndimage.binary_erosion(region, _BRUSH, mask=region)
    starts = np.argwhere(room)
    if not len(starts):
        return []
    strokes = []
    start, apart = rng.choice(starts), np.full(len(starts), np.inf)
    for _ in range(count):
        path = max((_walk(room, start, rng) for _ in range(4)), key=len)
        if len(path) > 1:
            vertices = np.column_stack([np.tile(plane, (len(path), 1)), path])
            strokes.append(Shape("path", vertices, class_name, _WIDTH))
        apart = np.minimum(apart, np.hypot(*(starts - start).T))
        start = rng.choice(starts[apart >= 0.6 * apart.max()])
    return strokes


def _walk(room: NDArray[np.bool_], start: NDArray[Any], rng: np.random.Generator) -> list[Any]:
    path, heading = [start.astype(float)], rng.uniform(0, 2 * np.pi)
    for _ in range(_MOST_STEPS):
        headings = heading + rng.normal(0, 0.15) + _TURNS
        ends = path[-1] + _STEP * np.column_stack([np.sin(headings), np.cos(headings)])
        free = np.flatnonzero(ndimage.map_coordinates(room, ends.T, order=0))
        if not len(free):
            break
        heading = headings[free[0]]
        path.append(ends[free[0]])
    return path
