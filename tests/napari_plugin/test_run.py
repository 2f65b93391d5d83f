"""The step Run, on a viewer with no window."""

import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile
from qtpy.QtGui import QDesktopServices

import chromacell as cc
from chromacell._napari.widgets.batch.widget import BatchWidget
from chromacell._napari.widgets.inspect.widget import InspectWidget
from tests.napari_plugin.user import (
    answer,
    button,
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
)
from tests.six_cells import model, picture


@pytest.fixture
def widget(start, smears):
    use_model(widget := start(smears / "a.png", kind=BatchWidget), model())
    return widget


def run(widget):
    widget.go("run")
    click(widget, "Run")
    return table_of(widget)


def table_of(widget):
    return cc.read_table(widget.workspace.run.out / "cells.csv")


def test_a_folder_gives_the_table_of_the_command_and_names_a_bad_file(widget, smears, monkeypatch):
    (smears / "bad.png").write_bytes(b"not a picture")
    widget.image_bar.sizes["X"].setValue(0.5)
    table = run(widget)
    assert ("1 failed" in said(widget), texts(widget.outcome.images)[0][0]) == (True, "✗ bad.png")
    options = {"nucleus": "nucleus", "cytoplasm": "cytoplasm", "pixel_size": 0.5}
    other = cc.segment_files(smears, model(), smears.parent / "other", **options)
    pd.testing.assert_frame_equal(table, cc.read_table(other.table_path))
    assert (len(table), widget.workspace.run.out.name) == (9, "smears results")

    opened = []
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda url: opened.append(url) or True)
    click(widget, "Open report")
    assert [url.fileName() for url in opened] == [other.report_path.name]


def test_a_film_with_a_file_per_channel_runs_as_one_with_the_axes_given(widget, tmp_path):
    paths = [tmp_path / f"C{number}-film.tif" for number in (1, 2, 3)]
    for path, plane in zip(paths, np.moveaxis(picture(3), -1, 0), strict=True):
        tifffile.imwrite(path, np.stack([plane] * 2))
    widget.open(paths)
    settle(widget)
    assert "C3-film.tif are one image" in said(widget)
    choose(widget, widget.image_bar.axes, "TCYX")
    choose(widget, widget.scope, "the image on show")
    assert run(widget)["time"].tolist() == [0, 0, 0, 1, 1, 1]


def test_edits_reach_the_table_and_outlast_new_types_and_a_new_model(widget, start):
    inspect = start(kind=InspectWidget)
    run(widget)
    widget.outcome.tabs.setCurrentIndex(1)
    settle(widget)
    files = widget.outcome.state.table["file"][widget.outcome.cells.model().order]
    click_row(widget, widget.outcome.cells, files.tolist().index("b=é.png"))
    state = widget.workspace.cells.table
    assert (widget.session.name, len(state.table), state.selected.sum()) == ("b=é.png", 3, 1)
    select(inspect, 1)
    click(inspect, "Reject")
    assert table_of(widget).query("file == 'b=é.png'")["label"].tolist() == [1, 3]

    click(inspect, "◀")
    open_tab(inspect, "Types")
    for name, cell in (("small", 0), ("large", 4)):
        select(inspect, cell)
        type_in(inspect, inspect.check.types.name_box, name)
    assert run(widget)["type"].tolist() == ["small"] * 3 + ["large"] * 3 + ["small"] * 2
    use_model(widget, model(seed=1))
    assert (len(run(widget)), "1 kept as proofread" in said(widget)) == (8, True)


def test_tracking_images_that_are_no_film_says_so(widget):
    click(widget, "Track cells")
    click(widget, "Run")
    assert ("time" in said(widget), widget.status.shown.is_problem) == (True, True)


def test_forgotten_edits_leave_the_results_too(widget, start, monkeypatch):
    inspect = start(kind=InspectWidget)
    select(inspect, 1)
    click(inspect, "Reject")
    assert len(run(widget)) == 8
    answer(monkeypatch, with_="Forget")
    pick_from_menu(inspect, "Files", "Forget")
    assert (len(widget.workspace.cells.table.table), len(table_of(widget))) == (6, 9)


def test_a_run_inside_a_region_is_stopped_and_resumed(widget):
    for tool, kind, corners in (
        ("Outline a region", "rectangle", [(0.1, 0.3), (60.7, 159)]),
        ("Leave out", "ellipse", [(30, 130.1), (25, 20)]),
    ):
        click(widget, tool)
        widget.workspace.canvas.active.add(np.array(corners), shape_type=kind)
    settle(widget)
    for _ in range(2):
        button(widget, "Run").click()
    settle(widget)
    assert said(widget).startswith("Stopped")
    widget.buttons["Run"].click()
    settle(widget)
    assert table_of(widget)["x_px"].round().tolist() == [30, 80]


def test_a_slides_result_reopens_to_be_looked_at(widget, start, monkeypatch):
    monkeypatch.setattr("chromacell.batch.results.MAX_EDITABLE_PIXELS", 100)
    monkeypatch.setattr("chromacell._napari.state.cells._LARGE_PLANE", 100)
    run(widget)
    click(inspect := start(kind=InspectWidget), "3 Check")
    assert widget.workspace.canvas["outlines"].get_value((85, 80), world=True)[3] > 0
    select(inspect, 4)
    assert widget.workspace.cells.table.selected_labels == [5]
    click(inspect, "Reject")
    assert "too many to edit" in said(inspect)


def test_results_of_the_first_release_open_with_their_model_and_edits(start, tmp_path):
    with zipfile.ZipFile(
        Path(__file__).parents[1] / "batch" / "stored" / "v1-results.zip"
    ) as stored:
        stored.extractall(tmp_path)
    (results,) = (path.parent for path in tmp_path.rglob("cells.csv"))
    widget, rows = start(kind=BatchWidget), cc.read_table(results / "cells.csv")
    type_in(widget, widget.paths["results"], str(results))
    for index, result in enumerate(widget.outcome._listed):
        if result.status == "proofread":
            click_row(widget, widget.outcome.images, index)
            expected = rows["label"][rows["file"] == result.file].tolist()
    assert widget.workspace.cells.table.labels.tolist() == expected
    assert widget.session.project.model is not None
