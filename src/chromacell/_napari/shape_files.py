"""Shapes layers to and from files, with their classes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from chromacell._napari import shape_layers
from chromacell._napari.image_layers import METADATA_KEY, LayerData
from chromacell.image import GRID_AXES
from chromacell.model.classes import PixelClass, default_class, hex_color
from chromacell.shapes import Shape


@dataclass(frozen=True)
class Imported:
    """Kept in the metadata of a layer whose shapes are in pixels, and not yet on any image."""

    shapes: Sequence[Shape]
    classes: Sequence[PixelClass]


def shapes_reader(path: str | Sequence[str]) -> Callable[[str], list[LayerData]] | None:
    from chromacell.io.shapes.containers import holds_shapes

    return read_shapes_layer if isinstance(path, str) and holds_shapes(Path(path)) else None


def read_shapes_layer(path: str) -> list[LayerData]:
    """Open our shapes, QuPath's GeoJSON or ImageJ's ROIs."""
    from chromacell.io.shapes.drawings import read_shapes

    shapes, classes = read_shapes(path)
    planes = np.array([shape.vertices[:, :2].any(axis=0) for shape in shapes]).reshape(-1, 2)
    axes = "".join(np.compress(planes.any(axis=0), list("TZ"))) + "YX"
    return [shapes_layer_data(shapes, classes, axes, Path(path).name)]


def shapes_layer_data(
    shapes: Sequence[Shape], classes: Sequence[PixelClass], axes: str, name: str
) -> LayerData:
    imported, shapes = Imported(shapes, classes), shape_layers.drawable(shapes)
    columns = [GRID_AXES.index(axis) for axis in axes]
    options = shape_layers.shapes_options(shapes, classes) if shapes else {}
    options |= {"name": name, "ndim": len(axes), "axis_labels": tuple(axes), "opacity": 1}
    options["metadata"] = {METADATA_KEY: imported}
    return [shape.vertices[:, columns] for shape in shapes], options, "shapes"


def write_shapes_layer(path: str, data: Sequence[Any], attributes: dict[str, Any]) -> list[str]:
    """Save a layer's shapes, in its own pixels, with the class and the colour of each."""
    from chromacell.io.shapes.drawings import write_shapes

    labels = [label.upper() for label in attributes["axis_labels"]]
    named = set(labels) <= set(GRID_AXES) and len(set(labels)) == len(labels)
    axes = labels if named else GRID_AXES[-len(labels) :]
    if len(axes) != len(labels):
        raise ValueError(f"The shapes have {len(labels)} axes. Only T, Z, Y and X can be saved.")
    to_grid = np.array([[axis == letter for letter in GRID_AXES] for axis in axes], float)
    names = shape_layers.column_names(attributes["features"], len(data))
    colors = {
        name: rgba for name, rgba in zip(names, attributes["edge_color"], strict=False) if name
    }
    classes = [
        replace(default_class(value, name), color=hex_color(255 * rgba[:3]))
        for value, (name, rgba) in enumerate(colors.items(), 1)
    ]
    vertices = [corners @ to_grid for corners in data]
    columns = (attributes[column] for column in ("edge_width", "z_index"))
    write_shapes(
        path, shape_layers.read_layer(vertices, attributes["shape_type"], names, *columns), classes
    )
    return [path]
