"""The widget "Batch", on a viewer with no window."""

import imageio.v3 as iio
import numpy as np
import pandas as pd
import pytest
import tifffile
from napari.utils.notifications import notification_manager
from qtpy.QtCore import Qt
from qtpy.QtGui import QDesktopServices

import chromacell as cc
from chromacell._napari.batch.widget import BatchWidget
from chromacell._napari.corrections import calibrate, name_axes
from chromacell._napari.inspect.desk import Desk
from chromacell._napari.inspect.regions import INSIDE, LEFT_OUT, Regions
from chromacell._napari.inspect.widget import InspectWidget
from chromacell._napari.reader import open_images
from chromacell.io.tables.read import read_table
from tests.napari_plugin.cell_scenes import answer, model, picture
from tests.napari_plugin.user import choose, click, settle, wait_until


@pytest.fixture
def widget(viewer_model, tmp_path):
    (tmp_path / "in").mkdir()
    for name, count in {"a.png": 6, "=é.png": 3, "none.png": 0}.items():
        iio.imwrite(tmp_path / "in" / name, picture(count))
    open_images(viewer_model, [tmp_path / "in" / "a.png"])
    widget = BatchWidget(viewer_model)
    widget.session.set_model(model())
    settle(widget)
    return widget


def run(widget):
    click(widget.run_button)
    settle(widget)
    return read_table(widget.inputs.out.path / "cells.csv")


def test_a_folder_gives_the_table_of_the_command_and_names_a_bad_file(
    widget, tmp_path, monkeypatch
):
    (tmp_path / "in" / "bad.png").write_bytes(b"not a picture")
    calibrate(widget.session.source, {"Y": 0.5, "X": 0.5})
    settle(widget)
    assert widget.inputs.same_answers.text() == "Use a 0.5 µm pixel if a file has none"
    table = run(widget)
    assert "1 failed" in widget.status.text
    assert widget.outcome.images.item(0, 0).text() == "bad.png"
    options = {"nucleus": "nucleus", "cytoplasm": "cytoplasm", "pixel_size": 0.5}
    other = cc.segment_files(tmp_path / "in", model(), tmp_path / "other", **options)
    pd.testing.assert_frame_equal(table, read_table(other.table_path))
    assert len(table) == 9
    opened = []
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda url: opened.append(url) or True)
    click(widget.outcome.report_button)
    assert [url.fileName() for url in opened] == [other.report_path.name]


@pytest.mark.parametrize(
    ("typed_for", "expected"),
    [("a.png", {"a.png": 0.5, "own.tif": 0.25}), ("own.tif", {"a.png": 0.5, "own.tif": 0.5})],
)
def test_a_typed_size_overrules_a_files_own_only_if_it_corrected_one(
    widget, tmp_path, typed_for, expected
):
    calibration = {"resolution": (4, 4), "metadata": {"unit": "um"}}
    tifffile.imwrite(tmp_path / "in" / "own.tif", picture(), imagej=True, **calibration)
    widget.session.viewer.layers.clear()
    open_images(widget.session.viewer, [tmp_path / "in" / typed_for])
    calibrate(widget.session.source, {"Y": 0.5, "X": 0.5})
    settle(widget)
    areas = run(widget).groupby("file")["area_um2"].mean()
    for result in widget.outcome.results.images:
        if size := expected.get(result.file):
            assert areas[result.file] == pytest.approx(np.pi * (18 * size) ** 2, rel=0.1)
            assert widget.outcome.results.reopen(result.name).image.spacing["X"] == size


def test_an_open_film_with_a_file_per_channel_runs_as_one_with_the_axes_given(widget, tmp_path):
    paths = [tmp_path / f"C{number}-film.tif" for number in (1, 2, 3)]
    for path, plane in zip(paths, np.moveaxis(picture(3), -1, 0), strict=True):
        tifffile.imwrite(path, np.stack([plane] * 2))
    open_images(widget.session.viewer, paths)
    assert "C3-film.tif are one image" in notification_manager.records[-1].message
    name_axes(widget.session, widget.session.source, "TCYX")
    choose(widget.inputs.scope, "the open image")
    settle(widget)
    assert run(widget)["time"].tolist() == [0, 0, 0, 1, 1, 1]


def test_a_row_opens_its_image_whose_edits_reach_the_table_and_are_not_run_over(
    widget, monkeypatch
):
    run(widget)
    widget.outcome.tabs.setCurrentIndex(1)
    settle(widget)
    widget.outcome.sheet.visited.emit(widget.outcome.sheet.table["file"].tolist().index("=é.png"))
    settle(widget)
    desk = widget.session.part(Desk)
    assert (widget.session.source.name, len(desk.sheet.table)) == ("=é.png", 3)
    desk.edit(lambda editor: editor.reject([2]), "")
    settle(widget)
    assert run(widget).query("file == '=é.png'")["label"].tolist() == [1, 3]

    widget.session.set_model(model(seed=1))
    asked = answer(monkeypatch, widget, yes=False)
    assert (len(run(widget)), len(asked)) == (8, 1)
    answer(monkeypatch, widget, yes=True)
    assert len(run(widget)) == 9


def test_a_run_inside_a_region_is_stopped_and_resumed_with_its_image_closed(widget, viewer_model):
    path = widget.session.source.path
    for role, corners in {
        INSIDE: [(0.1, 0.3), (60.7, 159)],
        LEFT_OUT: [(30, 130.1), (25, 20)],
    }.items():
        widget.session.part(Regions).draw(role)
        kind = "rectangle" if role == INSIDE else "ellipse"
        widget.session.source.companions[role].add(np.array(corners), shape_type=kind)
    settle(widget)
    widget.run_button.native.click()
    wait_until(lambda: widget.run_button.text == "Stop")
    widget.run_button.native.click()
    settle(widget)
    assert widget.status.text.startswith("Stopped")
    out = widget.inputs.out.path
    widget.run_button.native.click()
    wait_until(lambda: widget.run_button.text == "Stop")
    viewer_model.layers.clear()
    settle(widget)
    assert read_table(out / "cells.csv")["x_px"].round().tolist() == [30, 80]

    open_images(viewer_model, [path])  # The regions come back exactly, so nothing is redone.
    choose(widget.inputs.scope, "the open image")
    settle(widget)
    written = (out / "a.cells.ome.tif").stat().st_mtime_ns
    assert len(run(widget)) == 2
    assert (out / "a.cells.ome.tif").stat().st_mtime_ns == written


def test_a_slides_result_and_one_of_classes_only_reopen_to_be_looked_at(widget, monkeypatch):
    def open_first_image():
        click(widget.run_button)
        settle(widget)
        (item,) = widget.outcome.images.findItems("a.png", Qt.MatchFlag.MatchExactly)
        widget.outcome.images.cellClicked.emit(item.row(), 0)
        settle(widget)

    monkeypatch.setattr("chromacell.batch.results.MAX_EDITABLE_PIXELS", 100)
    inspect = InspectWidget(widget.session.viewer)
    open_first_image()
    settle(inspect)
    assert inspect.desk.proof.label_at((0, 0, 85, 80)) == 5
    assert inspect.cell_layers.outlines.get_value((85, 80), world=True)[3] > 0
    click(inspect.tools.buttons["Reject"])
    assert "too many to edit" in inspect.status.text

    widget.session.set_model(model(("a", "b", "c")))
    open_first_image()
    assert widget.session.source.companions["classes of the run"].get_value((85, 80)) == 3
