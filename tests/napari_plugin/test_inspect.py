"""The widget "Inspect cells", on a viewer with no window."""

import json
from dataclasses import replace

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import roifile
from qtpy.QtCore import Qt
from qtpy.QtTest import QTest

import chromacell as cc
from chromacell._napari.inspect.regions import INSIDE, LEFT_OUT, Regions
from chromacell._napari.inspect.widget import InspectWidget
from chromacell._napari.view import go_to
from chromacell.io.tables.read import read_table
from tests.napari_plugin.cell_scenes import CENTRES, COLORS, answer, model, picture
from tests.napari_plugin.user import choose, click, settle


def inspect(viewer, taught=None):
    widget = InspectWidget(viewer)
    widget.session.set_model(taught or model())
    settle(widget)
    return widget


def select(widget, *cells):
    widget.desk.sheet.pick([widget.desk.proof.label_at((0, 0, *CENTRES[i])) for i in cells])


def press(widget, name, *cells):
    select(widget, *cells)
    click(widget.tools.buttons[name])
    settle(widget)
    return len(widget.desk.sheet.table)


def name_type(widget, name, *cells):
    select(widget, *cells)
    widget.types.name_box.setText(name)
    QTest.keyClick(widget.types.name_box, Qt.Key.Key_Return)
    settle(widget)


@pytest.fixture
def widget(viewer_model):
    viewer_model.add_image(picture(), name="first.png", scale=(0.5, 0.5), units="µm")
    return inspect(viewer_model)


def test_the_exports_hold_what_python_finds(widget, tmp_path, monkeypatch):
    image = widget.session.image
    cells = cc.find_cells(model().predict(image), 3, 2, image=image, model=model())
    assert len(cells.table) == 6
    for entry, name in {
        None: "cells.csv",
        "Counts as CSV": "counts.csv",
        "Labels as OME-TIFF": "cells.ome.tif",
        "Overlay picture": "overlay.png",
        "Outlines for QuPath": "cells.geojson",
        "Outlines for ImageJ": "rois.zip",
    }.items():
        answer(monkeypatch, widget, path=tmp_path / name)
        widget.files.actions.get(entry, widget.files.table_button.native.click)()
        settle(widget)
        assert widget.status.text == f"Saved {name}."
    table = read_table(tmp_path / "cells.csv")
    assert set(table.pop("file")) == {"first.png"}
    pd.testing.assert_frame_equal(table, cells.table, check_dtype=False)
    assert read_table(tmp_path / "counts.csv")["cells"].tolist() == [6]
    labels = cc.read(tmp_path / "cells.ome.tif")
    np.testing.assert_array_equal(labels.data, cells.labels)
    assert labels.spacing == pytest.approx({"Y": 0.5, "X": 0.5})
    assert cc.read(tmp_path / "overlay.png").data.shape == (120, 160, 3)
    assert len(json.loads((tmp_path / "cells.geojson").read_bytes())["features"]) == 6
    assert len(roifile.roiread(tmp_path / "rois.zip")) == 6


def test_edits_outlast_all_but_the_users_consent_and_can_be_saved(
    widget, viewer_model, tmp_path, monkeypatch
):
    session, saved = widget.session, tmp_path / "first.cells.npz"
    first = session.source
    assert [press(widget, "Merge", 0), press(widget, "Merge", 0, 1)] == [6, 5]
    assert [press(widget, "Reject", 2), press(widget, "Undo"), press(widget, "Redo")] == [4, 5, 4]
    edited = widget.desk.proof.measurements

    viewer_model.add_image(picture(2), name="second.png", scale=(0.5, 0.5), units="µm")
    settle(widget)
    assert len(widget.desk.sheet.table) == 2
    session.select(first)
    first.layers[0].scale = (1, 1)  # The cells come out the same, so the edits are made again.
    settle(widget)
    assert widget.desk.sheet.table["area_um2"].tolist() == (4 * edited["area_um2"]).tolist()
    first.layers[0].scale = (0.5, 0.5)

    choose(widget.setup_form.roles[2], "not counted")
    settle(widget)
    assert "edited cells are kept" in widget.status.text
    asked = answer(monkeypatch, widget, path=saved, yes=False)
    click(widget.find_button)
    settle(widget)
    assert (len(asked), len(widget.desk.sheet.table)) == (1, 4)
    widget.files.actions["Save edited cells"]()
    answer(monkeypatch, widget, path=saved, yes=True)
    click(widget.find_button)
    settle(widget)
    assert len(widget.desk.sheet.table) == 6
    widget.files.actions["Open edited cells"]()
    settle(widget)
    pd.testing.assert_frame_equal(widget.desk.proof.measurements, edited)

    whole = saved.read_bytes()
    for damaged in (b"", whole[: len(whole) // 2], whole[:200] + bytes(40) + whole[240:]):
        saved.write_bytes(damaged)
        widget.files.actions["Open edited cells"]()
        settle(widget)
        assert saved.name in widget.status.text
        assert len(widget.desk.sheet.table) == 4


def test_named_examples_type_the_rest_and_travel_with_the_model(widget, tmp_path, monkeypatch):
    widget.setup_form.settings.control("split").value = 0.25
    settle(widget)
    name_type(widget, "<b>small", 0)
    name_type(widget, "=large", 3, 4)
    expected = ["<b>small"] * 3 + ["=large"] * 3
    assert widget.desk.sheet.table["type"].tolist() == expected
    shown = [widget.types.table.item(1, column).text() for column in range(4)]
    assert shown == ["2  =large", "2", "3", "50.0"]
    answer(monkeypatch, widget, path=tmp_path / "typed.chromacell")
    widget.files.actions["Save the model"]()
    settle(widget)

    saved, image = cc.load_model(tmp_path / "typed.chromacell"), widget.session.image
    cells = cc.find_cells(saved.predict(image), image=image, model=saved)
    assert (cells.table["type"].tolist(), cells.setup.settings.split) == (expected, 0.25)
    later = type(widget.session.viewer)()
    later.add_image(picture(5), scale=(0.5, 0.5), units="µm")
    reopened = inspect(later, saved)
    name_type(reopened, "odd", 1)
    assert list(reopened.desk.sheet.table["type"][[1, 3]]) == ["odd", "=large"]
    assert set(reopened.desk.proof.types.names) == {"<b>small", "odd", "=large"}


def test_the_user_is_asked_for_the_nucleus_if_names_or_a_damaged_model_do_not_tell(viewer_model):
    viewer_model.add_image(picture())
    widget = inspect(viewer_model, model(("a", "b", "c")))
    assert "which class is the nucleus" in widget.status.text
    widget.session.set_model(replace(widget.session.model, cells={"nucleus": 3}))
    settle(widget)
    assert "damaged" in widget.status.text
    choose(widget.setup_form.roles[3], "nucleus")
    settle(widget)
    assert len(widget.desk.sheet.table) == 6
    assert cc.CellSetup.from_model(widget.session.model).nucleus == (3,)


def test_counts_leave_out_both_the_cells_and_the_area_that_are_marked(widget):
    widget.native.show()
    widget.tabs.setCurrentWidget(widget.counts)
    for role, right in ((INSIDE, 159.5), (LEFT_OUT, 49.5)):
        widget.session.part(Regions).draw(role)
        widget.session.source.companions[role].add(np.array([(-0.5, -0.5), (59.5, right)]))
    settle(widget)
    table = widget.counts.table
    shown = {
        table.item(row, 0).text(): table.item(row, 1).text() for row in range(table.rowCount())
    }
    assert (shown["cells"], shown["cells_per_mm2"]) == ("2", f"{2 / (60 * 110 * 0.25e-6):,.0f}")
    widget.native.close()


def test_a_slide_is_previewed_where_the_view_is_and_survives_being_closed(viewer_model):
    tile = np.full((1024, 1024, 3), COLORS[0], np.uint8)
    tile[:120, :160] = picture()
    read = set()

    def block(block_id=None):
        read.add(block_id)
        return tile

    chunks = ((1024,) * 40, (1024,) * 40, (3,))
    pixels = da.map_blocks(block, chunks=chunks, meta=tile)
    viewer_model.add_image([pixels, np.zeros((640, 640, 3), np.uint8)], rgb=True, name="slide")
    widget = InspectWidget(viewer_model)
    go_to(viewer_model, widget.session.source, (0, 0, 20_480 + 300, 10_240 + 300), 200)
    widget.session.set_model(model())
    settle(widget)
    places = widget.desk.sheet.table[["y_px", "x_px"]].to_numpy()
    np.testing.assert_allclose(places, np.add(CENTRES, (20_480, 10_240)), atol=0.5)
    assert len(read) < 400
    assert press(widget, "Reject") == 6
    assert "preview" in widget.status.text
    click(widget.find_button)
    viewer_model.layers.clear()
    settle(widget)
    assert (len(widget.desk.sheet.table), len(viewer_model.layers)) == (0, 0)


def test_a_row_of_a_time_series_leads_to_its_time_point(viewer_model):
    series = np.stack([picture(1), picture(3)])
    viewer_model.add_image(series, rgb=True, axis_labels=("T", "Y", "X"))
    widget = inspect(viewer_model)
    widget.show_cell(4)
    settle(widget)
    assert widget.desk.sheet.table["time"].tolist() == [0, 1, 1, 1]
    assert viewer_model.dims.point[0] == 1
    assert viewer_model.scene.camera.center[1:] == CENTRES[2]
    assert widget.cell_layers.outlines.get_value((1, *CENTRES[2]), world=True)[3] > 0
