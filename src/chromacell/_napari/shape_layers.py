"""Shapes layers as our shapes, and back."""

import math
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from napari import layers
from napari.components import ViewerModel
from numpy.typing import NDArray

from chromacell._napari.placement import to_world, transformed
from chromacell._napari.source import Source
from chromacell.model.classes import PixelClass
from chromacell.shapes import Shape

if TYPE_CHECKING:
    import pandas as pd

CLASS_COLUMN = "class"
UNCLASSED_COLOR = "#ffffff"
_FACE_ALPHA = "55"
_SQUARE = np.array([[0, 0, -1, -1], [0, 0, -1, 1], [0, 0, 1, 1], [0, 0, 1, -1]]) / 2
_SQUARES_PER_STROKE = 50


def layer_shapes(viewer: ViewerModel, source: Source, layer: layers.Shapes) -> list[Shape]:
    """Give a layer's shapes in the pixels of an image, from the bottom one to the top one.

    Shapes with fewer axes than the image are taken to lie on the plane that is shown.
    """
    units, ndim = viewer.layers.units, source.layers[0].ndim
    own = to_world(layer, units)
    shared = min(ndim, layer.ndim)
    lifted = np.zeros((ndim + 1, layer.ndim + 1))
    lifted[-shared - 1 :] = own[-shared - 1 :]
    lifted[: ndim - shared, -1] = viewer.dims.point[-ndim:-shared]
    matrix = np.linalg.inv(to_world(source.layers[0], units)) @ lifted
    stretch = np.sqrt(abs(np.linalg.det(matrix[-3:-1, -3:-1])))
    return read_layer(
        [source.to_grid(transformed(matrix, vertices)) for vertices in layer.data],
        layer.shape_type,
        class_names(layer),
        np.multiply(layer.edge_width, stretch),
        layer.z_index,
    )


def read_layer(
    vertices: Sequence[NDArray[Any]], kinds: Any, names: Any, widths: Any, heights: Any
) -> list[Shape]:
    """Make shapes from a layer's columns, in the order in which they cover each other."""
    order = np.argsort(heights, kind="stable")
    return [Shape(kinds[i], vertices[i], names[i], float(widths[i])) for i in order]


def class_names(layer: layers.Shapes) -> list[str]:
    return column_names(layer.features, layer.nshapes)


def column_names(features: "pd.DataFrame", count: int) -> list[str]:
    """Give the class name of each shape, which is empty where it has none."""
    if CLASS_COLUMN not in features:
        return [""] * count
    return [str(name) for name in features[CLASS_COLUMN].iloc[:count].astype(object).fillna("")]


def set_class_names(layer: layers.Shapes, names: Sequence[str]) -> None:
    """Write the class column, and drop the rows that napari keeps for abandoned shapes."""
    import pandas as pd

    defaults = {CLASS_COLUMN: ""} | layer.feature_defaults.iloc[0].to_dict()
    table = layer.features.iloc[: layer.nshapes].reindex(range(layer.nshapes))
    layer.features = table.assign(**{CLASS_COLUMN: pd.Series(names, dtype=object)})
    layer.feature_defaults = defaults  # Assigning features resets these to the last row.


def colors(names: Iterable[str], classes: Iterable[PixelClass]) -> dict[str, list[str]]:
    """Give the ``edge_color`` and ``face_color`` of shapes with these class names."""
    palette = {each.name: each.color for each in classes}
    edges = [palette.get(name, UNCLASSED_COLOR) for name in names]
    return {"edge_color": edges, "face_color": [edge + _FACE_ALPHA for edge in edges]}


def drawable(shapes: Iterable[Shape]) -> list[Shape]:
    """Turn what a Shapes layer cannot hold into what it can: holes, and single pixels."""
    result = []
    for shape in shapes:
        if shape.kind == "pixels":
            pixels = np.rint(shape.vertices[:: len(shape.vertices) // _SQUARES_PER_STROKE + 1])
            result += [Shape("rectangle", pixel + _SQUARE, shape.class_name) for pixel in pixels]
        elif shape.holes:
            # A hole joins the outline by a bridge that is walked both ways, and so has no area.
            outline = shape.outline()
            rings = [part for hole in shape.holes for part in (hole, hole[:1], outline[:1])]
            joined = np.concatenate([outline, outline[:1], *rings])
            result.append(Shape("polygon", joined, shape.class_name, shape.width))
        else:
            result.append(shape)
    return result


def shapes_options(shapes: Sequence[Shape], classes: Iterable[PixelClass]) -> dict[str, Any]:
    """Give the properties of a layer that holds these drawable shapes."""
    import pandas as pd

    names = [shape.class_name for shape in shapes]
    return {
        "shape_type": [shape.kind for shape in shapes],
        "edge_width": [shape.width for shape in shapes],
        "features": pd.DataFrame({CLASS_COLUMN: pd.Series(names, dtype=object)}),
        **colors(names, classes),
    }


def same_shape(first: Shape, second: Shape) -> bool:
    """Compare shapes as closely as a layer, which holds float32, can keep them."""
    return (
        (first.kind, first.class_name) == (second.kind, second.class_name)
        and (not first.is_stroke or math.isclose(first.width, second.width, rel_tol=1e-4))
        and first.vertices.shape == second.vertices.shape
        and np.allclose(first.vertices, second.vertices, rtol=1e-6, atol=1e-3)
    )


def same_shapes(first: Sequence[Shape], second: Sequence[Shape]) -> bool:
    return len(first) == len(second) and all(map(same_shape, first, second))
