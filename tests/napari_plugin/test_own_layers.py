"""Classifying with layers that the user made."""

import numpy as np
import pytest

from chromacell._napari.classify.widget import ClassifyWidget
from tests.napari_plugin.cell_scenes import BOXES, NAMES, picture, true_classes
from tests.napari_plugin.user import click, pick_class, settle


def accuracy(widget):
    click(widget.apply.button)
    settle(widget)
    return np.mean(widget.overlay.layer().data == true_classes())


def test_an_empty_layer_is_drawn_in(viewer_model):
    viewer_model.add_image(picture(), scale=(2, 3), translate=(50, -20))
    widget = ClassifyWidget(viewer_model)
    shapes = viewer_model.add_shapes()
    for name, box in zip(NAMES, BOXES, strict=True):
        pick_class(widget, name)
        shapes.add_rectangles([box])
    assert accuracy(widget) > 0.98


def test_shapes_are_left_alone_until_they_are_selected_and_given_a_class(viewer_model):
    viewer_model.add_image(picture(), scale=(0.5, 0.5))
    shapes = viewer_model.add_shapes(list(BOXES / 2), shape_type="rectangle", name="mine")
    widget = ClassifyWidget(viewer_model)
    pick_class(widget, "nucleus")
    settle(widget)
    assert "class" not in shapes.features
    assert "“mine”" in widget.summary.text()
    viewer_model.layers.selection.active = shapes
    shapes.mode = "select"
    for index, name in enumerate(NAMES):
        shapes.selected_data = {index}
        pick_class(widget, name)
    assert accuracy(widget) > 0.98


def test_typing_the_z_step_leaves_the_pixel_size_exact(viewer_model):
    where = {"scale": (1, 0.051487, 0.051487), "units": "µm", "axis_labels": tuple("ZYX")}
    viewer_model.add_image(np.zeros((3, 8, 8), np.uint8), **where)
    widget = ClassifyWidget(viewer_model)
    widget.picker.z_step.setValue(0.4)
    assert widget.session.image.spacing == pytest.approx({"Z": 0.4, "Y": 0.051487, "X": 0.051487})
