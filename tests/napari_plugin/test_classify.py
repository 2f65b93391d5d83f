"""The loop of drawing and learning, on a viewer with no window."""

import dask.array as da
import numpy as np
import pytest
from napari.components import ViewerModel
from qtpy.QtWidgets import QDialog, QTableWidget

import chromacell as cc
from chromacell._napari.classify.class_table import NAME, PIXELS
from chromacell._napari.classify.widget import ClassifyWidget
from chromacell._napari.view import go_to
from chromacell.learning import collect
from tests.napari_plugin.user import click, settle

LIGHT, DARK = (230, 220, 225), (90, 40, 130)


def picture(seed=0):
    """Dark on the left half, light on the right."""
    pixels = np.where(np.arange(96)[:, None] < 48, DARK, LIGHT) + np.zeros((64, 1, 1))
    return (pixels + np.random.default_rng(seed).normal(0, 3, pixels.shape)).astype(np.uint8)


def draw(widget, name, corners, kind="rectangle", **options):
    widget.pen.pick([each.name for each in widget.training.classes].index(name))
    layer = widget.session.viewer.layers.selection.active
    layer.add(np.array(corners, float), shape_type=kind, **options)
    return layer


def draw_both(widget):
    draw(widget, "nucleus", [(9.5, 9.5), (19.5, 29.5)])
    layer = draw(widget, "background", [(29.5, 59.5), (39.5, 89.5)])
    settle(widget)
    return layer


def counts(widget):
    table = widget.table
    rows = range(table.rowCount())
    return {table.item(row, NAME).text(): table.item(row, PIXELS).text() for row in rows}


def is_right(class_map):
    return (class_map[:, :44] == 3).all() and (class_map[:, 52:] == 1).all()


@pytest.fixture
def widget(viewer_model):
    viewer_model.add_image(picture(), name="first.png")
    return ClassifyWidget(viewer_model)


def test_the_preview_follows_shapes_as_they_are_added_relabelled_removed_and_undone(widget):
    shapes = draw_both(widget)
    assert counts(widget) == {"background": "300", "cytoplasm": "0", "nucleus": "200"}
    assert is_right(widget.session.class_map)
    shapes.translate = (0, 25)
    settle(widget)
    assert counts(widget)["background"] == "110"
    shapes.translate = (0, 0)
    shapes.mode, shapes.selected_data = "select", {0}
    widget.pen.pick(1)
    settle(widget)
    assert widget.overlay.layer().data[0, 0] == 2
    shapes.remove_selected()
    settle(widget)
    assert widget.overlay.layer() is None
    assert "one class" in widget.summary.text()
    click(widget.undo_button)
    click(widget.undo_button)
    settle(widget)
    assert is_right(widget.overlay.layer().data)
    widget.doubt.value = widget.unfamiliar.value = True
    settle(widget)
    for output in ("confidence", "unfamiliar"):
        expected = getattr(widget.session.model, output)(picture())
        np.testing.assert_array_equal(widget.overlay.layer(output).data, expected)
    assert len(widget.session.sources) == 1


def test_every_kind_of_shape_counts_on_a_layer_with_its_own_scale_and_units(viewer_model):
    viewer_model.add_image(picture(), scale=(2, 2), translate=(100, 0), units="µm")
    own = viewer_model.add_shapes(scale=(500, 500), translate=(100_000, 0), units="nm")
    widget = ClassifyWidget(viewer_model)
    widget.files.use_layer(own)
    total = 0
    for kind, corners, width, area in (
        ("rectangle", [(0.5, 0.5), (10.5, 10.5)], 1, 100),
        ("polygon", [(12, 0.5), (12, 20.5), (22, 0.5)], 1, 100),
        ("ellipse", [(24, 0), (24, 20), (44, 20), (44, 0)], 1, 314),
        ("line", [(50, 5), (50, 35)], 3, 97),
        ("path", [(5, 30), (35, 30), (35, 40)], 5, 215),
    ):
        draw(widget, "nucleus", 4 * np.array(corners), kind, edge_width=4 * width)
        settle(widget)
        before, total = total, int(counts(widget)["nucleus"])
        assert total - before == pytest.approx(area, rel=0.12), kind


def test_shapes_off_the_image_get_a_plain_message(widget):
    draw(widget, "nucleus", [(200, 200), (220, 220)])
    draw(widget, "background", [(-50, -50), (-20, -20)])
    click(widget.apply.button)
    settle(widget)
    assert "cover no pixel" in widget.status.text


def test_samples_gather_across_images_and_only_the_changed_one_is_read(widget, monkeypatch):
    viewer = widget.session.viewer
    first = draw(widget, "nucleus", [(9.5, 9.5), (19.5, 29.5)])
    settle(widget)
    read, original = [], collect.collect_samples
    monkeypatch.setattr(collect, "collect_samples", lambda *a: read.append(a[3]) or original(*a))
    viewer.add_image(picture(1), name="second.png")
    second = draw(widget, "background", [(29.5, 59.5), (39.5, 89.5)])
    settle(widget)
    assert read == ["second.png"]
    assert is_right(widget.session.class_map)
    viewer.layers.selection.active = viewer.layers["first.png"]
    settle(widget)
    assert (first.visible, first.nshapes, second.visible, second.nshapes) == (True, 1, False, 1)
    assert widget.overlay.layer().name == "classes · first.png"

    viewer.layers.clear()
    viewer.add_image(picture(2), name="third.png")
    reopened = ClassifyWidget(viewer)
    widget.frame.opened.emit(False)
    settle(reopened)
    assert is_right(reopened.session.class_map)
    assert reopened.summary.text() == "Learned from 2 images, 2 not open."


def test_a_saved_model_reopens_with_its_shapes_and_learns_more(widget, tmp_path):
    draw_both(widget)
    widget.pen.take("Brush")
    widget.session.viewer.layers.selection.active.paint((50, 20), 3)
    widget.table.item(2, NAME).setText("Kern ü")
    widget.files.save_model(path := tmp_path / "model.chromacell")
    settle(widget)
    saved = cc.load_model(path)
    assert saved.class_names == {1: "background", 3: "Kern ü"}

    viewer = ViewerModel()
    viewer.add_image(picture(5), name="first.png")  # Another image, of the same name.
    later = ClassifyWidget(viewer)
    later.files.open_model(path)
    settle(later)
    assert "samples" not in later.session.source.companions
    np.testing.assert_array_equal(later.session.class_map, saved.predict(picture(5)))
    viewer.add_image(picture(), name="first.png")
    settle(later)
    drawn = later.session.source.companions
    assert list(drawn["samples"].features["class"]) == ["Kern ü", "background"]
    np.testing.assert_array_equal(
        drawn["brush"].data, widget.session.source.companions["brush"].data
    )
    assert later.session.model.fingerprint == saved.fingerprint
    assert counts(later)["Kern ü"] == counts(widget)["Kern ü"]

    viewer.add_image(picture()[..., 0], name="grey")
    settle(later)
    assert "1 channel" in later.status.text
    later.files.open_model(tmp_path)
    settle(later)
    assert tmp_path.name in later.status.text


def test_a_model_learns_more_and_drops_a_class_without_its_first_image(widget, tmp_path):
    draw(widget, "cytoplasm", [(50, 40), (60, 46)])
    draw_both(widget)
    widget.session.model.save(path := tmp_path / "model.chromacell")
    viewer = ViewerModel()
    other = picture(1)
    other[40:, 60:] = (40, 160, 60)
    viewer.add_image(other, name="other.png")
    later = ClassifyWidget(viewer)
    later.training.classes.edit(later.training.classes[0], name="ink", background=False)
    later.pen.pick(0)
    later.pen.take("Brush")
    viewer.layers.selection.active.paint((52, 78), 1)
    settle(later)
    later.files.open_model(path)
    settle(later)
    later.training.remove_class(later.training.classes.named("cytoplasm"))
    settle(later)
    names = later.session.model.class_names
    found = [names[later.session.class_map[spot]] for spot in [(10, 10), (10, 80), (55, 85)]]
    assert (found, len(names)) == (["nucleus", "background", "ink"], 3)


def test_a_slide_is_previewed_where_it_is_seen_and_never_allocated(viewer_model):
    def level(side):
        stripes = da.where(da.arange(side, chunks=4096) < side // 2, 200, 40).astype(np.uint8)
        return da.broadcast_to(stripes[None, :, None], (side, side, 3), chunks=(4096, 4096, 3))

    viewer_model.add_image([level(side) for side in (65_536, 8192, 1024)], rgb=True, name="slide")
    widget = ClassifyWidget(viewer_model)
    source = widget.session.source
    draw(widget, "background", [(99.5, 99.5), (119.5, 119.5)])
    draw(widget, "nucleus", [(60_000.5, 60_000.5), (60_020.5, 60_020.5)])
    settle(widget)
    layer = widget.overlay.layer()
    assert counts(widget)["nucleus"] == "400"
    assert (layer.name, layer.data.shape) == ("classes (rough preview) · slide", (1024, 1024))
    assert [layer.get_value((500, x), world=True) for x in (32_000, 33_500)] == [1, 3]
    go_to(viewer_model, source, (0, 0, 30_000, 32_768), span=300)
    settle(widget)
    assert layer.data.size < 200_000
    assert [layer.get_value((30_000, x), world=True) for x in (32_760, 32_776)] == [1, 3]
    with pytest.raises(ValueError, match="Batch"):
        widget.overlay.apply(plane_only=False)
    with pytest.raises(ValueError, match="too large to paint"):
        widget.pen.take("Brush")


def test_a_layer_removed_during_a_run_leaves_the_other_image_as_it_was(widget):
    draw_both(widget)
    viewer = widget.session.viewer
    image = viewer.add_image(np.stack([picture()] * 3), rgb=True, axis_labels=("t", "y", "x"))
    settle(widget)
    widget.overlay.apply(plane_only=False)
    viewer.layers.remove(image)
    settle(widget)
    assert [layer.ndim for layer in viewer.layers if layer.visible] == [2, 2, 2]
    assert is_right(widget.session.class_map)


def test_an_example_teaches_only_itself(viewer_model):
    widget = ClassifyWidget(viewer_model)
    viewer_model.open_sample("napari-chromacell", "stack")
    settle(widget)
    assert widget.session.model.samples[0].name == widget.session.source.name
    viewer_model.add_image(picture()[..., :2].astype(np.uint16), channel_axis=2)
    settle(widget)
    assert widget.session.model is None


def test_the_checks_give_a_spot_a_score_a_plot_and_the_papers_table(widget):
    draw(widget, "nucleus", [(40, 10), (50, 30)])
    draw(widget, "background", [(5, 60), (15, 90)])
    draw_both(widget)
    checks, steps = widget.checks, widget.published
    for button in (*checks.buttons, steps.table_button, steps.edges_button):
        click(button)
        settle(widget)
    drawn = widget.session.source.companions
    np.testing.assert_allclose(widget.session.viewer.scene.camera.center[1:], drawn["hint"].data[0])
    assert drawn["hint"].visible
    assert is_right(drawn["finished"].data)
    windows = {each.windowTitle(): each for each in widget.native.findChildren(QDialog)}
    assert set(windows) == {"Accuracy", "Colour space", "Recognition"}
    for title in ("Accuracy", "Recognition"):
        table = windows[title].findChild(QTableWidget)
        assert [table.item(row, 0).text() for row in (0, 1)] == ["background", "nucleus"]
    for window in windows.values():
        window.close()
