"""Which part of an image is on screen, and moving there."""

from itertools import product
from typing import Any

import numpy as np
from napari.components import ViewerModel
from numpy.typing import ArrayLike, NDArray

from chromacell._napari.placement import to_world, transformed
from chromacell._napari.source import Source
from chromacell.image import Box


def visible_box(viewer: ViewerModel, source: Source) -> Box | None:
    """Give the block of the image that the canvas shows, or None if it shows none of it."""
    camera, image = viewer.scene.camera, source.image
    corners = np.tile(np.asarray(viewer.dims.point, float), (4, 1))
    reach = np.array(list(product((-0.5, 0.5), repeat=2))) * viewer.canvas.size / camera.zoom
    corners[:, list(viewer.dims.displayed[-2:])] = np.add(camera.center[-2:], reach)
    grid = np.rint(world_to_grid(viewer, source, corners)).astype(int)
    start, stop = grid.min(axis=0), grid.max(axis=0) + 1
    limit = (image.n_times, *image.volume_shape)
    if viewer.dims.ndisplay == 3:
        start[1:], stop[1:] = 0, limit[1:]
    t, z, y, x = np.maximum(start, 0).tolist()
    end_t, end_z, end_y, end_x = np.minimum(stop, limit).tolist()
    box = Box(t, (z, y, x), (end_z, end_y, end_x))
    return box if t < end_t and min(box.shape) > 0 else None


def world_to_grid(viewer: ViewerModel, source: Source, points: ArrayLike) -> NDArray[np.float64]:
    """Turn positions in the viewer, such as a click's, into the image's (t, z, y, x)."""
    own = np.asarray(points, float)[..., -source.layers[0].ndim :]
    return source.to_grid(transformed(np.linalg.inv(_matrix(viewer, source)), own))


def screen_pixel(viewer: ViewerModel, source: Source) -> float:
    """Give the width of one pixel of the screen, in pixels of the image."""
    width = np.linalg.norm(_matrix(viewer, source)[:-1, -2])
    return float(1 / (viewer.scene.camera.zoom * width))


def go_to(viewer: ViewerModel, source: Source, point: ArrayLike, span: float | None = None) -> None:
    """Centre the view on a (t, z, y, x) point, with about `span` pixels of the image across it."""
    world = transformed(_matrix(viewer, source), source.from_grid(point))
    position = (*viewer.dims.point[: -len(world)], *world.tolist())
    viewer.dims.point = position
    camera = viewer.scene.camera
    camera.center = tuple(position[axis] for axis in viewer.dims.displayed)
    if span:
        camera.zoom *= screen_pixel(viewer, source) * min(viewer.canvas.size) / span


def frame(viewer: ViewerModel, source: Source) -> None:
    """Fit the image into the view, on the nearest plane that it has."""
    image = source.image
    point = world_to_grid(viewer, source, viewer.dims.point)
    limit = np.array([image.n_times, *image.volume_shape])
    point = np.clip(np.rint(point), 0, limit - 1)
    point[2:] = (limit[2:] - 1) / 2
    height, width = viewer.canvas.size
    go_to(viewer, source, point, 1.05 * min(height, width) * max(limit[2:] / (height, width)))


def _matrix(viewer: ViewerModel, source: Source) -> NDArray[Any]:
    return to_world(source.layers[0], viewer.layers.units)
