"""Where layers lie, as matrices that take many points at once."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from napari.layers import Layer
from napari.utils.transforms import Affine
from numpy.typing import ArrayLike, NDArray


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


def placement(model: Layer, offset: ArrayLike = 0, step: ArrayLike = 1) -> dict[str, Any]:
    """Give the properties that lay a layer on `model`, from its pixel `offset` and every `step`."""
    corner = np.zeros(model.ndim) + offset
    return {
        "scale": model.scale * np.asarray(step),
        "translate": transformed(_to_physical(model).affine_matrix, corner),
        "rotate": model.rotate,
        "shear": model.shear,
        "affine": model.affine.affine_matrix.copy(),
        "units": model.units,
        "axis_labels": model.axis_labels,
    }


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
