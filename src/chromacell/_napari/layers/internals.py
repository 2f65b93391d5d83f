"""All that leans on napari's internals, or works around its faults. Each has a test."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from napari import layers
from napari.components import ViewerModel
from qtpy.QtWidgets import QApplication, QWidget

CLASS_COLUMN = "class"
_CASING = 1.2  # pixels of the screen, on each side of a line


def unwrapped(viewer: ViewerModel) -> ViewerModel:
    """Widgets get a proxy of the viewer, through which no layer is identical to itself."""
    return getattr(viewer, "__wrapped__", viewer)


def drop_target(viewer: ViewerModel) -> QWidget | None:
    """Give the widget that takes the files which are dropped on the canvas."""
    return getattr(getattr(viewer, "window", None), "_qt_viewer", None)


def make_gl_current() -> None:
    """Without this, removing a mouse-drawn Shapes layer crashes software OpenGL."""
    for widget in QApplication.allWidgets():
        if widget.inherits("QOpenGLWidget") and hasattr(widget, "makeCurrent"):
            widget.makeCurrent()


def slice_again(viewer: ViewerModel) -> None:
    """A layer goes on slicing in the units that the viewer had when it last moved.

    Once those change, it shows the wrong plane, and a Shapes layer shows nothing.
    """
    for layer in viewer.layers:
        with suppress(AttributeError):
            if layer._slicing_state._units != viewer.dims.units:
                layer._slice_dims(viewer.dims, force=True)


def set_class_names(layer: layers.Shapes, names: Sequence[str]) -> None:
    """Write the class column, and drop the rows that napari keeps for abandoned shapes."""
    import pandas as pd

    defaults = {CLASS_COLUMN: ""} | layer.feature_defaults.iloc[0].to_dict()
    table = layer.features.iloc[: layer.nshapes].reindex(range(layer.nshapes))
    layer.features = table.assign(**{CLASS_COLUMN: pd.Series(list(names), dtype=object)})
    layer.feature_defaults = defaults  # Assigning features resets these to the last row.


def is_drawing(layer: layers.Shapes) -> bool:
    """Tell whether a shape is begun and not finished. The layer holds it already."""
    return bool(getattr(layer, "_is_creating", False))


def add_casing(viewer: ViewerModel, layer: layers.Shapes, screen_pixel: float) -> None:
    """Draw a black line around each shape's edge, so that it shows on a ground of its own colour.

    It lasts until napari next draws the layer's mesh.
    """
    with suppress(AttributeError, KeyError):
        visual: Any = viewer.window._qt_viewer.canvas.layer_to_visual[layer].node.shape_faces
        mesh = layer._data_view._mesh
        faces, colors = mesh.displayed_triangles, mesh.displayed_triangles_colors
        if len(faces) and mesh.vertices.shape[1] == 2 == viewer.dims.ndisplay:
            # An edge's corners lie half its width along their offsets. A face's offsets can be
            # left over from an earlier state of the shape, but faces are see-through.
            wider = mesh.vertices + 2 * _CASING * screen_pixel * mesh.vertices_offsets
            edges = faces[(colors[:, 3] == 1) & mesh.vertices_offsets[faces].any(axis=(1, 2))]
            visual.set_data(
                vertices=np.concatenate([mesh.vertices, wider])[:, ::-1],
                faces=np.concatenate([edges + len(wider), faces]),
                face_colors=np.concatenate([np.tile((0, 0, 0, 1), (len(edges), 1)), colors]),
            )
