"""The steps Cells and Check, on a viewer with no window."""

import json
from dataclasses import replace

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import roifile
import tifffile
from napari.components import ViewerModel

import chromacell as cc
from chromacell._napari.widgets.inspect.widget import InspectWidget
from chromacell.model.predictor import Predictor
from tests.napari_plugin.user import (
    answer,
    choose,
    click,
    click_row,
    open_tab,
    pick_from_menu,
    said,
    select,
    settle,
    texts,
    type_in,
    use_model,
    wait_until,
)
from tests.six_cells import CENTRES, COLORS, film, model, outline, picture, true_classes


@pytest.fixture
def inspect(start):
    def inspect(*paths, taught=None, **options):
        use_model(widget := start(*paths, kind=InspectWidget, **options), taught or model())
        click(widget, "3 Check")
        return widget

    return inspect


@pytest.fixture
def widget(inspect, smears):
    widget = inspect(smears)
    widget.image_bar.sizes["X"].setValue(0.5)
    settle(widget)
    return widget


def rows(widget):
    return widget.workspace.cells.table.table


def press(widget, name, *cells):
    select(widget, *cells)
    click(widget, name)
    return len(rows(widget))


def name_type(widget, name, *cells):
    open_tab(widget, "Types")
    select(widget, *cells)
    type_in(widget, widget.check.types.name_box, name)


def test_the_exports_hold_what_python_finds(widget, tmp_path, monkeypatch):
    image = widget.session.image
    cells = cc.find_cells(model().predict(image), 3, 2, image=image, model=model())
    assert len(cells.table) == 6
    for entry, name in {
        None: "cells.csv",
        "Counts as CSV": "counts.csv",
        "Labels as OME-TIFF": "cells.ome.tif",
        "Overlay picture": "overlay.png",
        "Cells for QuPath": "cells.geojson",
        "Outlines for ImageJ": "rois.zip",
    }.items():
        answer(monkeypatch, tmp_path / name)
        pick_from_menu(widget, "Files", entry) if entry else click(widget, "Save CSV…")
        assert said(widget) == f"Saved {name}."

    table = cc.read_table(tmp_path / "cells.csv")
    assert set(table.pop("file")) == {"a.png"}
    pd.testing.assert_frame_equal(table, cells.table, check_dtype=False)
    assert cc.read_table(tmp_path / "counts.csv")["cells"].tolist() == [6]
    labels = cc.read(tmp_path / "cells.ome.tif")
    np.testing.assert_array_equal(labels.data, cells.labels)
    np.testing.assert_array_equal(widget.workspace.canvas["cells"].data, cells.labels)
    assert labels.spacing == pytest.approx({"Y": 0.5, "X": 0.5})
    assert cc.read(tmp_path / "overlay.png").data.shape == (120, 160, 3)
    features = json.loads((tmp_path / "cells.geojson").read_bytes())["features"]
    assert [
        "nucleusGeometry" in each and "nc_ratio" in each["properties"]["measurements"]
        for each in features
    ] == [True] * 6
    assert len(roifile.roiread(tmp_path / "rois.zip")) == 6
    answer(monkeypatch, widget.session.entry.source.path)
    pick_from_menu(widget, "Files", "Overlay picture")
    assert "one of the project's images" in said(widget)


def test_edits_outlast_all_but_the_users_consent_and_can_be_saved(widget, tmp_path, monkeypatch):
    assert [press(widget, "Merge", 0), press(widget, "Merge", 0, 1)] == [6, 5]
    assert [press(widget, "Reject", 2), press(widget, "Undo"), press(widget, "Redo")] == [4, 5, 4]
    edited = rows(widget)
    click(widget, "▶")
    assert len(rows(widget)) == 3
    click(widget, "◀")
    pd.testing.assert_frame_equal(rows(widget), edited)
    widget.image_bar.sizes["X"].setValue(1)
    settle(widget)
    assert rows(widget)["area_um2"].tolist() == (4 * edited["area_um2"]).tolist()
    use_model(widget, model(seed=1))
    widget.session.say("")
    settle(widget)
    assert (len(rows(widget)), "proofread" in said(widget)) == (4, True)
    assert (press(widget, "Undo"), press(widget, "Redo")) == (5, 4)

    asked = answer(monkeypatch, saved := tmp_path / "a.cells.npz")
    for entry in ("Save edited cells", "Forget"):
        pick_from_menu(widget, "Files", entry)
    assert (len(asked), len(rows(widget))) == (1, 4)
    answer(monkeypatch, saved, "Forget")
    pick_from_menu(widget, "Files", "Forget")
    assert len(rows(widget)) == 6
    pick_from_menu(widget, "Files", "Open edited cells")
    assert rows(widget)["label"].tolist() == edited["label"].tolist()
    answer(monkeypatch, saved, "Replace")
    saved.write_bytes(saved.read_bytes()[:500])
    pick_from_menu(widget, "Files", "Open edited cells")
    assert (saved.name in said(widget), len(rows(widget))) == (True, 4)


def test_named_examples_type_the_rest_and_travel_with_the_model(
    widget, inspect, tmp_path, monkeypatch
):
    widget.setup.form.controls["split"].value = 0.25
    settle(widget)
    name_type(widget, "<b>small", 0)
    name_type(widget, "=large", 3, 4)
    expected = ["<b>small"] * 3 + ["=large"] * 3
    assert rows(widget)["type"].tolist() == expected
    assert texts(widget.check.types.table)[1] == ["2  =large", "2", "3", "50.0"]
    assert "&lt;b&gt;small" in widget.check.legend.text()
    answer(monkeypatch, tmp_path / "typed.chromacell")
    pick_from_menu(widget, "Project", "Save model")
    saved, image = cc.load_model(tmp_path / "typed.chromacell"), widget.session.image
    cells = cc.find_cells(saved.predict(image), image=image, model=saved)
    assert (cells.table["type"].tolist(), cells.setup.settings.split) == (expected, 0.25)

    later = ViewerModel()
    later.add_image(picture(5), scale=(0.5, 0.5), units="µm")
    name_type(reopened := inspect(taught=saved, viewer=later), "odd", 1)
    assert list(rows(reopened)["type"][[1, 3]]) == ["odd", "=large"]
    assert set(reopened.session.project.setup.types.names) == {"<b>small", "odd", "=large"}


def test_types_follow_when_the_pixel_size_is_given_later(inspect, smears):
    name_type(widget := inspect(smears), "small", 0)
    name_type(widget, "large", 4)
    widget.image_bar.sizes["X"].setValue(0.5)
    settle(widget)
    assert rows(widget)["type"].tolist() == ["small"] * 3 + ["large"] * 3


def test_the_user_is_asked_for_the_nucleus_if_names_do_not_tell(inspect, smears):
    widget = inspect(smears, taught=model(("a", "b", "c")))
    assert "which class is the nucleus" in said(widget)
    click(widget, "2 Cells")
    choose(widget, widget.setup.roles[3], "nucleus")
    assert (len(rows(widget)), widget.session.project.setup.nucleus) == (6, (3,))
    widget.setup.form.controls["ring"].value = 4
    settle(widget)
    assert "cytoplasm_mean_red" in rows(widget)


def test_red_cells_are_counted_at_once_and_a_cell_can_change_its_class(inspect, viewer_model):
    pixels, classes = picture(4), true_classes(4)
    for y, x in CENTRES[4:]:
        disc = np.hypot(*np.indices(classes.shape) - np.reshape((y, x), (2, 1, 1))) < 12
        pixels[disc], classes[disc] = (220, 120, 120), 4
    names = ["background", "cytoplasm", "nucleus", "red cell"]
    viewer_model.add_image(pixels)
    widget = inspect(taught=cc.train([pixels], [classes], names, method="lvq1", prototypes=12))
    state, table = widget.workspace.cells.table, widget.check.table
    assert state.kinds == {"red cell": 2, "white cell": 4}
    assert table.model().names == ["label", "class", "area_px", "nc_ratio", "lobes", "doubt"]
    assert state.coloring.legend == {"red cell": "#009e73", "white cell": "#e69f00"}
    select(widget, 0)
    pick_from_menu(widget, "Class", "red cell")
    choose(widget, widget.check.kinds, "red cell (3)")
    click(widget, "All columns")
    assert (table.model().rowCount(), table.model().columnCount()) == (3, rows(widget).shape[1])


def test_counts_go_by_named_region_and_leave_out_both_cells_and_area(widget):
    open_tab(widget, "Counts")
    widget.check.counts.regions.name.value = "top"
    for tool, right in (("Outline a region", 159.5), ("Leave out", 49.5)):
        click(widget, tool)
        widget.workspace.canvas.active.add(np.array([(-0.5, -0.5), (59.5, right)]))
        settle(widget)
    table = widget.check.counts.table
    shown = dict(texts(table))
    assert (shown["cells"], shown["cells_per_mm2"]) == ("2", f"{2 / (60 * 110 * 0.25e-6):,.0f}")
    assert table.horizontalHeaderItem(1).text() == "top"
    click(widget, "Undo")
    assert dict(texts(table))["cells"] == "3"


def test_a_slide_is_previewed_where_the_view_is_and_survives_being_closed(start, viewer_model):
    tile = np.full((1024, 1024, 3), COLORS[0], np.uint8)
    tile[:120, :160] = picture()
    read = set()

    def block(block_id=None):
        read.add(block_id)
        return tile

    pixels = da.map_blocks(block, chunks=((1024,) * 40, (1024,) * 40, (3,)), meta=tile)
    viewer_model.add_image([pixels, np.zeros((640, 640, 3), np.uint8)], rgb=True, name="slide")
    widget = start(kind=InspectWidget)
    widget.workspace.canvas.frame.go_to((0, 0, 20_480 + 300, 10_240 + 300), 200)
    settle(widget)
    use_model(widget, model())
    np.testing.assert_allclose(
        rows(widget)[["y_px", "x_px"]], np.add(CENTRES, (20_480, 10_240)), atol=0.5
    )
    assert len(read) < 400
    assert (press(widget, "Reject"), "preview" in said(widget)) == (6, True)
    viewer_model.layers.clear()
    settle(widget)
    assert (len(rows(widget)), len(viewer_model.layers)) == (0, 0)


def test_a_row_of_a_time_series_leads_to_its_time_point(inspect, viewer_model):
    viewer_model.add_image(np.stack([picture(1), picture(3)]), rgb=True, axis_labels=tuple("TYX"))
    widget = inspect()
    click_row(widget, widget.check.table, 3)
    assert (rows(widget)["time"].tolist(), said(widget)[:16]) == ([0, 1, 1, 1], "2 cells a frame.")
    assert (viewer_model.dims.point[0], viewer_model.scene.camera.center[1:]) == (1, CENTRES[2])
    assert widget.workspace.canvas["outlines"].get_value((1, *CENTRES[2]), world=True)[3] > 0


def test_an_example_that_is_opened_in_a_later_step_has_its_cells(start, viewer_model):
    widget = start(kind=InspectWidget)
    viewer_model.open_sample("napari-chromacell", "stack")
    settle(widget)
    assert set(rows(widget)["time"]) == set(range(widget.session.image.n_times))


def test_shapes_from_a_file_are_outlines_or_regions_by_the_step_and_never_samples(
    widget, viewer_model, tmp_path, monkeypatch
):
    cc.write_shapes(path := tmp_path / "drawn.geojson", [outline(0)])
    viewer_model.open(path, plugin="napari-chromacell")
    settle(widget)
    click(widget, "2 Cells")
    answer(monkeypatch, path)
    pick_from_menu(widget, "Project", "Import outlines")
    click(widget, "1 Draw")
    entry = widget.session.entry
    assert (len(entry.regions), len(entry.outlines), entry.shapes) == (1, 1, ())


def test_finding_cells_classifies_nothing_that_the_preview_has(start, smears, monkeypatch):
    use_model(widget := start(smears), model())
    wait_until(lambda: not widget.session.jobs.busy)
    image, classified, fill = widget.session.image, [], Predictor.fill
    monkeypatch.setattr(Predictor, "fill", lambda s, *a: classified.append(s.image) or fill(s, *a))
    click(widget, "Find cells →")
    assert (len(rows(widget)), image in classified) == (6, False)


def test_an_image_that_is_no_film_offers_no_tracks_though_the_project_tracks(widget):
    project = widget.session.project
    widget.session.change(replace(project, run=replace(project.run, track=True)))
    settle(widget)
    tabs = widget.check.tabs
    assert (len(rows(widget)), tabs.isTabVisible(tabs.indexOf(widget.check.tracks))) == (6, False)


@pytest.mark.parametrize("empty", [[2], range(6)])
def test_a_film_with_empty_frames_is_tracked(inspect, tmp_path, empty):
    pixels = film()
    taught = cc.train(
        [pixels[0]], [1 + (pixels[0] > 1000)], ["background", "nucleus"], method="lvq1"
    )
    pixels[list(empty)] = 100
    tifffile.imwrite(tmp_path / "film.tif", pixels, imagej=True, metadata={"axes": "TYX"})
    open_tab(widget := inspect(tmp_path / "film.tif", taught=taught), "Tracks")
    click(widget, "Track cells")
    assert said(widget).startswith(
        "3 cells a frame, in 3 tracks" if len(empty) == 1 else "0 cells a frame, in 0 tracks"
    )
    click(widget, "Cut")
    assert "Select one cell of a track" in said(widget)
