"""Our shapes as those of a Shapes layer, and back."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from chromacell._napari.layers.internals import CLASS_COLUMN
from chromacell.model.classes import PixelClass
from chromacell.shapes import Shape

_UNCLASSED_COLOR = "#ffffff"
_SQUARE = np.array([[0, 0, -1, -1], [0, 0, -1, 1], [0, 0, 1, 1], [0, 0, 1, -1]]) / 2
_SQUARES_PER_STROKE = 50


@dataclass(frozen=True)
class Imported:
    """Kept in the metadata of a layer whose shapes are in pixels, and not yet on any image."""

    shapes: Sequence[Shape]
    classes: Sequence[PixelClass]


def shapes_from(
    vertices: Sequence[NDArray[Any]], kinds: Any, names: Any, widths: Any, heights: Any
) -> list[Shape]:
    """Make shapes from a layer's columns, in the order in which they cover each other."""
    order = np.argsort(heights, kind="stable")
    return [Shape(kinds[i], vertices[i], names[i], float(widths[i])) for i in order]


def class_names(features: pd.DataFrame, count: int) -> list[str]:
    """Give the class name of each shape, which is empty where it has none."""
    names = features.get(CLASS_COLUMN, pd.Series()).astype(object).reindex(range(count))
    return [str(name) for name in names.fillna("")]


def colors_of(names: Iterable[str], colors: Mapping[str, str], face: str) -> dict[str, list[str]]:
    """Give the ``edge_color`` and ``face_color`` of shapes. `face` is the opacity, in hex."""
    edges = [colors.get(name, _UNCLASSED_COLOR) for name in names]
    return {"edge_color": edges, "face_color": [edge + face for edge in edges]}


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
