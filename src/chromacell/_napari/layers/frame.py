"""Where layers lie, and which part of an image is on the screen."""

import weakref
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Layer
from napari.utils.transforms import Affine
from numpy.typing import ArrayLike, NDArray

from chromacell.image import GRID_AXES, Box, Image


class Frame:
    """An image with named axes, and the layer that shows it. Grid points are (t, z, y, x)."""

    def __init__(self, viewer: ViewerModel, layer: Layer, image: Image) -> None:
        self._viewer: ViewerModel = weakref.proxy(viewer)
        self.layer, self.image = layer, image
        self._columns = [GRID_AXES.index(axis) for axis in image.label_axes]

    @property
    def matrix(self) -> NDArray[np.float64]:
        return to_world(self.layer, self._viewer.layers.units)

    @property
    def screen_pixel(self) -> float:
        """The width of one pixel of the screen, in pixels of the image."""
        return float(1 / (self._viewer.scene.camera.zoom * np.linalg.norm(self.matrix[:-1, -2])))

    @property
    def is_from_above(self) -> bool:
        dims, axes = self._viewer.dims, self.image.label_axes
        shown = {axes[axis - dims.ndim] for axis in dims.displayed if dims.ndim - axis <= len(axes)}
        return shown == set("YX") and (dims.ndisplay == 2 or len(axes) == 2)

    def to_grid(self, points: ArrayLike) -> NDArray[np.float64]:
        """Turn points along the layer's axes into grid points."""
        points = np.asarray(points, float)
        grid = np.zeros((*points.shape[:-1], len(GRID_AXES)))
        grid[..., self._columns] = points
        return grid

    def from_grid(self, points: ArrayLike) -> NDArray[np.float64]:
        return np.asarray(points, float)[..., self._columns]

    def from_world(self, points: ArrayLike) -> NDArray[np.float64]:
        """Turn positions in the viewer, such as a click's, into grid points."""
        own = np.asarray(points, float)[..., -self.layer.ndim :]
        return self.to_grid(transformed(np.linalg.inv(self.matrix), own))

    def placement(self, corner: ArrayLike = (0,) * 4, step: ArrayLike = (1,) * 4) -> dict[str, Any]:
        """Give the properties that lay a layer on the image, from a grid point on."""
        layer = self.layer
        return {
            "scale": layer.scale * self.from_grid(step),
            "translate": transformed(_to_physical(layer).affine_matrix, self.from_grid(corner)),
            "rotate": layer.rotate,
            "shear": layer.shear,
            "affine": layer.affine.affine_matrix.copy(),
            "units": layer.units,
            "axis_labels": layer.axis_labels,
        }

    def visible_box(self) -> Box | None:
        """Give the block of the image that the canvas shows, or None if it shows none of it."""
        viewer, camera = self._viewer, self._viewer.scene.camera
        corners = np.tile(np.asarray(viewer.dims.point, float), (4, 1))
        reach = np.array(list(product((-0.5, 0.5), repeat=2))) * viewer.canvas.size / camera.zoom
        corners[:, list(viewer.dims.displayed[-2:])] = np.add(camera.center[-2:], reach)
        grid = np.rint(self.from_world(corners)).astype(int)
        start, stop = grid.min(axis=0), grid.max(axis=0) + 1
        limit = (self.image.n_times, *self.image.volume_shape)
        if viewer.dims.ndisplay == 3:
            start[1:], stop[1:] = 0, limit[1:]
        t, z, y, x = np.maximum(start, 0).tolist()
        end_t, end_z, end_y, end_x = np.minimum(stop, limit).tolist()
        box = Box(t, (z, y, x), (end_z, end_y, end_x))
        return box if t < end_t and min(box.shape) > 0 else None

    def go_to(self, point: ArrayLike, span: float | None = None) -> None:
        """Centre the view on a grid point, with about `span` pixels of the image across it."""
        viewer, camera = self._viewer, self._viewer.scene.camera
        world = transformed(self.matrix, self.from_grid(point))
        viewer.dims.point = position = (*viewer.dims.point[: -len(world)], *world.tolist())
        camera.center = tuple(position[axis] for axis in viewer.dims.displayed)
        if span:
            camera.zoom *= self.screen_pixel * min(viewer.canvas.size) / span

    def fit(self, point: ArrayLike) -> None:
        """Fit the image into the view, on its plane nearest to a grid point."""
        limit = np.array([self.image.n_times, *self.image.volume_shape])
        point = np.clip(np.rint(np.asarray(point, float)), 0, limit - 1)
        point[2:] = (limit[2:] - 1) / 2
        height, width = self._viewer.canvas.size
        self.go_to(point, 1.03 * min(height, width) * max(limit[2:] / (height, width)))


def calibration(axes: str, spacing: Mapping[str, float]) -> dict[str, Any]:
    """Give the ``scale``, ``units`` and ``axis_labels`` of a layer with these axes."""
    known = {axis: size for axis, size in spacing.items() if axis in "ZYX"}
    return {
        "scale": tuple(known.get(axis, 1.0) for axis in axes),
        "units": tuple("µm" if axis in known else "pixel" for axis in axes),
        "axis_labels": tuple(axes),
    }


def to_world(layer: Layer, units: Sequence[Any] | None = None) -> NDArray[np.float64]:
    """Give the homogeneous matrix from a layer's data to the world, in the world's `units`.

    napari's own ``data_to_world`` takes a single point and ignores units.
    """
    matrix = layer.affine.affine_matrix @ _to_physical(layer).affine_matrix
    if units is not None:
        for axis, (own, wanted) in enumerate(zip(layer.units, units[-layer.ndim :], strict=True)):
            if own != wanted and own.is_compatible_with(wanted):
                matrix[axis] *= (1 * own).to(wanted).magnitude
    return matrix


def transformed(matrix: NDArray[Any], points: ArrayLike) -> NDArray[np.float64]:
    return np.asarray(points, float) @ matrix[:-1, :-1].T + matrix[:-1, -1]


def place(layer: Layer, properties: dict[str, Any]) -> None:
    """Set only what differs, since napari redraws for each property."""
    for name, value in properties.items():
        present = layer.affine.affine_matrix if name == "affine" else getattr(layer, name)
        if not np.array_equal(present, value):
            setattr(layer, name, value)


def micrometres(layer: Layer) -> list[float | None]:
    """Give the pixel size along each axis, or None where its unit is not a length."""
    steps = np.linalg.norm(to_world(layer)[:-1, :-1], axis=0)
    return [
        float((step * unit).to("micrometer").magnitude) if unit.is_compatible_with("m") else None
        for step, unit in zip(steps.tolist(), layer.units, strict=True)
    ]


def _to_physical(layer: Layer) -> Affine:
    return Affine(
        scale=layer.scale, translate=layer.translate, rotate=layer.rotate, shear=layer.shear
    )
