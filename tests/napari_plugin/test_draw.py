"""The loop of drawing and learning, on a viewer with no window."""

import numpy as np
import pytest
from napari.components import ViewerModel
from qtpy.QtWidgets import QDialog, QTableWidget

import chromacell as cc
from chromacell._napari.widgets.classify.class_table import NAME
from tests.napari_plugin.user import (
    answer,
    choose,
    click,
    draw,
    draw_boxes,
    pick_class,
    pick_from_menu,
    said,
    settle,
    texts,
)
from tests.six_cells import BOXES, NAMES, picture, true_classes


def counts(widget):
    return {
        name: int(pixels.replace(",", "")) for _, name, pixels, _ in texts(widget.classes.table)
    }


def accuracy(widget):
    return np.mean(widget.workspace.canvas["classes"].data == true_classes())


@pytest.fixture
def widget(start, smears):
    return start(smears)


def test_the_preview_follows_shapes_as_they_are_added_relabelled_removed_and_undone(widget):
    canvas, shapes = widget.workspace.canvas, draw_boxes(widget)
    assert counts(widget) == {"background": 1120, "cytoplasm": 32, "nucleus": 100}
    assert accuracy(widget) > 0.98

    shapes.translate = (0, 25)
    settle(widget)
    assert counts(widget)["background"] == 1000
    shapes.translate = (0, 0)
    click(widget, "Select")
    shapes.selected_data = {2}
    pick_class(widget, "cytoplasm")
    assert canvas["classes"].data[85, 80] == 2
    shapes.selected_data = {1, 2}
    shapes.remove_selected()
    settle(widget)
    assert canvas["classes"] is None
    assert said(widget).startswith(
        "Only “background” has samples. Click another class, such as “cy"
    )
    click(widget, "Undo")
    click(widget, "Undo")
    assert accuracy(widget) > 0.98

    click(widget, "Doubt")
    click(widget, "Unfamiliar")
    for output in ("confidence", "unfamiliar"):
        expected = getattr(widget.session.project.model, output)(picture())
        np.testing.assert_array_equal(canvas[output].data, expected)
    assert len(widget.session.project.images) == 3


def test_stepping_keeps_the_layers_the_tool_and_each_images_drawing(widget, viewer_model):
    shapes = draw_boxes(widget)
    layers = list(viewer_model.layers)
    click(widget, "▶")
    assert (list(viewer_model.layers), shapes.nshapes, shapes.mode) == (layers, 0, "add_path")
    assert np.mean(layers[1].data == true_classes(3)) > 0.98
    draw(widget, "background", BOXES[0])
    assert said(widget) == "Learned from 2 images."
    click(widget, "◀")
    assert [layer.name for layer in layers] == ["a.png", "classes", "samples"]
    assert list(shapes.features["class"]) == NAMES

    viewer_model.layers.clear()
    settle(widget)
    assert (len(viewer_model.layers), len(widget.session.project["a.png"].shapes)) == (0, 3)
    choose(widget, widget.image_bar.images, "● a.png")
    assert accuracy(widget) > 0.98


def test_every_kind_of_shape_counts_on_a_layer_with_its_own_scale_and_units(start, viewer_model):
    viewer_model.add_image(picture(), scale=(2, 2), translate=(100, 0), units="µm")
    own = viewer_model.add_shapes(
        [[(0, 0), (1, 1)]], scale=(500, 500), translate=(100_000, 0), units="nm"
    )
    widget, total = start(), 0
    pick_from_menu(widget, "Samples", "Use the layer")
    for kind, corners, width, area in (
        ("rectangle", [(0.5, 0.5), (10.5, 10.5)], 1, 100),
        ("polygon", [(12, 0.5), (12, 20.5), (22, 0.5)], 1, 100),
        ("ellipse", [(24, 0), (24, 20), (44, 20), (44, 0)], 1, 314),
        ("line", [(50, 5), (50, 35)], 3, 97),
        ("path", [(5, 30), (35, 30), (35, 40)], 5, 215),
    ):
        assert draw(widget, "nucleus", 4 * np.array(corners), kind, edge_width=4 * width) is own
        before, total = total, counts(widget)["nucleus"]
        assert total - before == pytest.approx(area, rel=0.12), kind


def test_an_empty_layer_of_the_users_is_drawn_in(start, viewer_model):
    viewer_model.add_image(picture(), scale=(2, 3), translate=(50, -20))
    widget, shapes = start(), viewer_model.add_shapes()
    assert draw_boxes(widget) is shapes
    assert (accuracy(widget) > 0.98, len(viewer_model.layers)) == (True, 3)


def test_a_layer_with_classes_teaches_at_once(start, viewer_model):
    viewer_model.add_image(picture())
    viewer_model.add_shapes(list(BOXES), shape_type="rectangle", features={"class": NAMES})
    assert accuracy(start()) > 0.98


def test_shapes_are_left_alone_until_they_are_selected_and_given_a_class(start, viewer_model):
    viewer_model.add_image(picture(), scale=(0.5, 0.5))
    shapes = viewer_model.add_shapes(list(BOXES / 2), shape_type="rectangle", name="mine")
    pick_class(widget := start(), "nucleus")
    assert ("class" in shapes.features, "“mine”" in said(widget)) == (False, True)
    viewer_model.layers.selection.active = shapes
    shapes.mode = "select"
    for index, name in enumerate(NAMES):
        shapes.selected_data = {index}
        pick_class(widget, name)
    assert accuracy(widget) > 0.98


def test_shapes_off_the_image_get_a_plain_message(widget):
    draw(widget, "nucleus", [(200, 200), (220, 220)])
    draw(widget, "background", [(-50, -50), (-20, -20)])
    assert "cover no pixel" in said(widget)


def test_a_saved_model_brings_back_its_shapes_and_pixel_size_and_learns_more(
    widget, start, smears, tmp_path, monkeypatch
):
    draw_boxes(widget)
    click(widget, "Brush")
    brush = widget.workspace.canvas["brush"]
    brush.brush_size = 3
    brush.paint((30, 80), 3)
    widget.image_bar.sizes["X"].setValue(0.5)
    widget.classes.table.item(2, NAME).setText("Kern ü")
    answer(monkeypatch, path := tmp_path / "model.chromacell")
    settle(widget)
    pick_from_menu(widget, "Project", "Save model")
    saved = cc.load_model(path)
    assert saved.class_names == {1: "background", 2: "cytoplasm", 3: "Kern ü"}

    viewer = ViewerModel()
    viewer.add_image(picture(5), name="a.png")  # Another image, of the same name.
    later = start(path, viewer=viewer)
    canvas = later.workspace.canvas
    assert not later.session.entry.shapes
    np.testing.assert_array_equal(canvas["classes"].data, saved.predict(picture(5)))
    later.open([smears / "a.png"])
    settle(later)
    assert list(canvas["samples"].features["class"]) == ["background", "cytoplasm", "Kern ü"]
    np.testing.assert_array_equal(canvas["brush"].data, widget.workspace.canvas["brush"].data)
    assert later.session.project.model.fingerprint == saved.fingerprint
    assert (counts(later), later.session.image.spacing["X"]) == (counts(widget), 0.5)

    viewer.add_image(picture()[..., 0], name="grey")
    settle(later)
    assert "1 channel" in said(later)
    click(later, "New project")
    assert (list(later.session.project.images), later.session.project.model) == (["grey"], None)
    path.write_bytes(b"no model")
    pick_from_menu(later, "Project", "Open model")
    assert path.name in said(later)


def test_a_class_is_removed_with_its_shapes_only_if_the_user_agrees(widget, monkeypatch):
    draw_boxes(widget)
    for reply, left in ((None, 3), ("Remove", 2)):
        answer(monkeypatch, with_=reply)
        click(widget, "Remove")
        assert (
            len(widget.session.project.model.classes)
            == widget.workspace.canvas["samples"].nshapes
            == left
        )


def test_a_slide_is_previewed_where_it_is_seen_and_never_allocated(start, viewer_model):
    def level(side):
        stripes = np.where(np.arange(side) < side // 2, 200, 40).astype(np.uint8)
        return np.broadcast_to(stripes[None, :, None], (side, side, 3))

    levels = [level(side) for side in (65_536, 8192, 1024)]
    viewer_model.add_image(levels, rgb=True, name="slide", scale=(1, 1), units="µm")
    widget = start()
    draw(widget, "background", [(99.5, 99.5), (119.5, 119.5)])
    draw(widget, "nucleus", [(60_000.5, 60_000.5), (60_020.5, 60_020.5)])
    layer = widget.workspace.canvas["classes"]
    assert counts(widget)["nucleus"] == 400
    assert (layer.name, layer.data.shape) == ("classes (rough preview)", (1024, 1024))
    assert [layer.get_value((500, x), world=True) for x in (32_000, 33_500)] == [1, 3]

    widget.workspace.canvas.frame.go_to((0, 0, 30_000, 32_768), span=300)
    settle(widget)
    assert layer.data.size < 200_000
    assert [layer.get_value((30_000, x), world=True) for x in (32_760, 32_776)] == [1, 3]
    for text, refusal in (
        ("Train and apply", "too large to label"),
        ("Brush", "too large to paint"),
    ):
        click(widget, text)
        assert refusal in said(widget)


def test_an_example_teaches_only_itself_and_the_users_project_comes_back(widget, viewer_model):
    draw(widget, "nucleus", BOXES[2])
    viewer_model.open_sample("napari-chromacell", "stack")
    settle(widget)
    assert [each.name for each in widget.session.project.model.samples] == ["two-channel stack"]
    viewer_model.add_image(picture(2), name="mine")
    settle(widget)
    assert (widget.session.project.model, len(widget.session.project["a.png"].shapes)) == (None, 1)
    assert [layer.name for layer in viewer_model.layers if layer.visible] == ["mine", "samples"]


def test_methods_have_the_papers_names_and_auto_shows_what_was_chosen(widget):
    draw_boxes(widget)
    method, prototypes = (
        widget.methods.forms[0].controls["method"],
        widget.methods.forms[1].controls["prototypes"],
    )
    assert (method.native.currentText(), prototypes.native.text()) == (
        "auto: Matrix LVQ (learned metric)",
        f"auto: {len(widget.session.project.model.prototypes)}",
    )
    choose(widget, method, "LVQ1 on a Kohonen map")
    assert (widget.session.project.model.settings["method"], prototypes.native.text()) == (
        "lvq1",
        "auto: 200",
    )


def test_the_checks_give_a_spot_a_score_a_plot_and_the_papers_table(widget, viewer_model):
    for offset in ((55, 0), (0, 50), (0, 50)):
        index = len(widget.session.entry.shapes)
        draw(widget, NAMES[index], BOXES[index] + offset)
    draw_boxes(widget)
    canvas = widget.workspace.canvas
    for text in ("Where next?", "Accuracy", "Colour space"):
        click(widget, text)
    np.testing.assert_allclose(viewer_model.scene.camera.center[1:], canvas["hint"].data[0])
    for text in ("Recognition table", "Finish outlines"):
        widget.methods.buttons[text].click()
        settle(widget)
    assert not widget.status.shown.is_problem
    assert np.mean(canvas["finished"].data == true_classes()) > 0.97
    windows = {each.windowTitle(): each for each in widget.findChildren(QDialog)}
    assert set(windows) == {"Accuracy", "Colour space", "Recognition"}
    for title in ("Accuracy", "Recognition"):
        assert [row[0] for row in texts(windows[title].findChild(QTableWidget))[:3]] == NAMES
    for window in windows.values():
        window.close()
