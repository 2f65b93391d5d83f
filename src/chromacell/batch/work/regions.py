"""Keeping a run inside drawn regions."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chromacell.errors import InputError
from chromacell.image import Box, Image, Triple
from chromacell.io.images.read import MAX_SIDE
from chromacell.shapes import Shape

_CELL_REACH = 256  # a cell whose centre is in a region may reach this far out of it
_OUTLINE_STEP = 64
_SQUARE = np.array([(0, 0, 0, 0), (0, 0, 0, 1), (0, 0, 1, 1), (0, 0, 1, 0)], float)
_EVERYWHERE = Shape("polygon", _SQUARE * MAX_SIDE, "image")


def areas(shapes: Sequence[Shape]) -> tuple[Shape, ...]:
    """Drop the lines and points, which enclose nothing, and cut out the shapes to be ignored."""
    closed = tuple(shape for shape in shapes if not shape.is_stroke and shape.kind != "pixels")
    if shapes and not closed:
        raise InputError("The regions enclose no area. Draw polygons, rectangles or ellipses.")
    if any(shape.plane_axes != [2, 3] for shape in closed):
        raise InputError("A region is drawn across planes. Draw regions on a Y-X plane.")
    holes = tuple(shape.outline() for shape in closed if shape.is_excluded)
    if not holes:
        return closed
    wanted = [shape for shape in closed if not shape.is_excluded]
    return tuple(
        Shape("polygon", shape.outline(), shape.class_name, holes=shape.holes + holes)
        for shape in wanted or [_EVERYWHERE]
    )


def covered(regions: Sequence[Shape], box: Box) -> NDArray[np.bool_]:
    """Mark the (y, x) pixels of a box that lie in any region. A region holds for every plane."""
    inside = np.zeros(box.shape[1:], bool)
    for region in regions:
        start, stop = _extent(region, box)
        if (stop > start).all():
            crop = tuple(map(slice, start - box.start[1:], stop - box.start[1:]))
            inside[crop] |= region.covers(*map(np.arange, start, stop))
    return inside


def boxes_near(
    regions: Sequence[Shape], boxes: Sequence[Box], block: Triple, image: Image
) -> list[Box]:
    """Keep the boxes that a region, or a cell in it, may touch."""
    sides = np.array(block[1:])
    counts = -(-np.array(image.volume_shape[1:]) // sides)
    near = np.zeros(counts, bool)
    on_image = [region for region in regions if np.less(*_extent(region, image.volume())).all()]
    if not on_image:
        raise InputError("The regions lie off the image. Use regions that were drawn on it.")
    for region in on_image:
        # A block is either wholly inside a region, or near its outline.
        near |= region.covers(*(np.arange(n) * side for n, side in zip(counts, sides, strict=True)))
        rings = (region.outline(), *region.holes)
        points = np.concatenate([_points_along(ring[:, 2:]) for ring in rings])
        reach = _CELL_REACH + _OUTLINE_STEP
        for offset in product(np.linspace(-reach, reach, 5), repeat=2):
            places = ((points + offset) // sides).astype(int)
            near[tuple(places[((places >= 0) & (places < counts)).all(axis=1)].T)] = True
    return [box for box in boxes if near[box.start[1] // block[1], box.start[2] // block[2]]]


def as_annotations(regions: Sequence[Shape], image: Image) -> list[Shape]:
    """Give the regions to show, where "everywhere" is the image itself."""
    frame = _SQUARE * (0, *image.volume_shape) - (0, 0, 0.5, 0.5)
    return [
        replace(each, vertices=frame)
        if np.array_equal(each.vertices, _EVERYWHERE.vertices)
        else each
        for each in regions
    ]


def shapes_to_data(shapes: Sequence[Shape]) -> list[dict[str, Any]]:
    """Describe shapes with what JSON can hold."""
    return [
        {"kind": shape.kind, "name": shape.class_name}
        | {"rings": [ring.astype(float).tolist() for ring in (shape.vertices, *shape.holes)]}
        for shape in shapes
    ]


def shapes_from_data(data: Sequence[dict[str, Any]]) -> tuple[Shape, ...]:
    rings = [list(map(np.array, each["rings"])) for each in data]
    return tuple(
        Shape(each["kind"], outer, each["name"], holes=tuple(holes))
        for each, (outer, *holes) in zip(data, rings, strict=True)
    )


def _extent(region: Shape, box: Box) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    outline = region.outline()[:, 2:]
    start = np.maximum(np.floor(outline.min(axis=0)), box.start[1:])
    stop = np.minimum(np.ceil(outline.max(axis=0)) + 1, box.stop[1:])
    return start.astype(np.int64), stop.astype(np.int64)


def _points_along(ring: NDArray[Any]) -> NDArray[np.float64]:
    closed = np.vstack([ring, ring[:1]])
    along = np.r_[0, np.hypot(*np.diff(closed, axis=0).T).cumsum()]
    stops = np.linspace(0, along[-1], math.ceil(along[-1] / _OUTLINE_STEP) + 1)
    return np.column_stack([np.interp(stops, along, side) for side in closed.T])
