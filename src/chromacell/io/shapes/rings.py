"""Closed lines, sorted into polygons and their holes."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

Polygon: TypeAlias = list[NDArray[Any]]
"""An outer ring and then its holes, each of shape (n, 2): x and y."""


def nest(rings: Sequence[NDArray[Any]]) -> list[Polygon]:
    """Group rings that do not cross by the even-odd rule. An island in a hole is a polygon."""
    if len(rings) == 1:
        return [list(rings)]
    contours = [ring.astype(np.float32) for ring in rings]
    low = np.array([contour.min(axis=0) for contour in contours])
    high = np.array([contour.max(axis=0) for contour in contours])
    order = np.argsort([-cv2.contourArea(contour) for contour in contours], kind="stable")
    low, high = low[order], high[order]
    polygons: dict[int, Polygon] = {}
    for rank, index in enumerate(order):
        boxed = ((low[:rank] <= low[rank]) & (high[:rank] >= high[rank])).all(axis=1)
        smallest_first = order[np.flatnonzero(boxed)[::-1]]
        parent = next((at for at in smallest_first if _holds(contours[at], contours[index])), -1)
        if parent in polygons:
            polygons[parent].append(rings[index])
        else:
            polygons[index] = [rings[index]]
    return list(polygons.values())


def _holds(outer: NDArray[np.float32], inner: NDArray[np.float32]) -> bool:
    # Rings may touch, so go by the first point that is not on the outer one.
    points = np.concatenate([inner, (inner[1:] + inner[:-1]) / 2])
    sides = (cv2.pointPolygonTest(outer, (float(x), float(y)), False) for x, y in points)
    return next(filter(None, sides), 0) > 0


def on_plane(points: NDArray[Any], t: float, z: float) -> NDArray[np.float64]:
    """Turn (x, y) points into the (t, z, y, x) vertices of a shape."""
    vertices = np.empty((len(points), 4))
    vertices[:, :2], vertices[:, 2:] = (t, z), points[:, ::-1]
    return vertices
