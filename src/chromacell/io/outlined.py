"""Cells that were outlined in another program: in a label image, in QuPath or in ImageJ."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from chromacell.errors import InputError
from chromacell.image import Box, Image
from chromacell.io.labels.masks import load_mask
from chromacell.io.shapes.containers import is_drawing
from chromacell.io.shapes.drawings import read_objects
from chromacell.shapes import Shape


class Outlined(NamedTuple):
    """Cells as labels or as shapes, and any regions that were drawn around them or left out."""

    cells: NDArray[Any] | list[Shape]
    regions: Sequence[Shape] = ()


def read_outlines(path: Path, image: Image, image_path: Path, nuclei: bool = False) -> Outlined:
    """Read the cells of an image. With `nuclei`, QuPath's cell objects give their nuclei."""
    if path.suffix.lower() == ".npy":
        raise InputError(
            f"Cannot read {path}: Cellpose pickles it, so opening it could run code. In Cellpose, "
            "save the masks as PNG or TIFF."
        )
    if not is_drawing(path):
        return Outlined(load_mask(path, image, image_path))
    closed = [
        shape
        for shape in read_objects(path, image, nuclei)
        if not shape.is_stroke and shape.kind != "pixels" and shape.plane_axes == [2, 3]
    ]
    left_out = [shape for shape in closed if shape.is_excluded]
    drawn = [shape for shape in closed if not shape.is_excluded]
    is_region = _surround_others(drawn)
    cells = [shape for shape, surrounds in zip(drawn, is_region, strict=True) if not surrounds]
    if not cells:
        raise InputError(f"{path} outlines no cell. Draw closed shapes, and not lines or points.")
    corners = np.array([shape.outline().min(axis=0) for shape in cells])
    if (corners >= (image.n_times, *image.volume_shape)).any():
        raise InputError(f"{path} has outlines that lie off {image_path}. Use those drawn on it.")
    return Outlined(cells, [*(drawn[at] for at in np.flatnonzero(is_region)), *left_out])


def painted(cells: Sequence[Shape], n_times: int, part: Box) -> NDArray[np.int32]:
    """Number shapes from 1, in a part of every time point, as (t, z, y, x)."""
    labels = np.zeros((n_times, *part.shape), np.int32)
    for number, shape in enumerate(cells, 1):
        outline = shape.outline() - (0, *part.start)
        t, z = np.rint(outline[0, :2]).astype(int).clip(0, np.subtract(labels.shape[:2], 1))
        start = np.floor(outline[:, 2:].min(axis=0)).astype(int).clip(0)
        stop = np.ceil(outline[:, 2:].max(axis=0) + 1).astype(int).clip(start, labels.shape[2:])
        if (start < stop).all():
            rows, columns = map(np.arange, start + part.start[1:], stop + part.start[1:])
            labels[t, z, *map(slice, start, stop)][shape.covers(rows, columns)] = number
    return labels


def _surround_others(shapes: Sequence[Shape]) -> NDArray[np.bool_]:
    """Tell which shapes are regions: no cell has the middles of two smaller ones inside it."""
    outlines = [shape.outline() for shape in shapes]
    areas = np.array([shapely.Polygon(ring[:, 2:] if len(ring) > 2 else None) for ring in outlines])
    if not len(areas):
        return np.zeros(0, bool)
    outer, inner = shapely.STRtree(shapely.centroid(areas)).query(areas, "contains")
    planes, sizes = np.rint([ring[0, :2] for ring in outlines]), shapely.area(areas)
    is_within = (planes[outer] == planes[inner]).all(axis=1) & (sizes[outer] > 2 * sizes[inner])
    return np.bincount(outer[is_within], minlength=len(shapes)) > 1
