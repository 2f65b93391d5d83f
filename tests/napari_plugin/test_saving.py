"""Work is saved as it goes, and comes back."""

import os
import shutil
import subprocess
import sys
import time

import numpy as np
import pytest
from napari._app_model import get_app_model
from napari.components import ViewerModel
from qtpy.QtCore import QMimeData, QPointF, Qt, QUrl
from qtpy.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from qtpy.QtWidgets import QApplication, QLineEdit

import chromacell as cc
from chromacell._napari.layers.internals import drop_target
from chromacell._napari.state.files import recent_projects
from tests.napari_plugin.user import (
    LEFT,
    NO_KEY,
    answer,
    click,
    click_at,
    drag,
    draw,
    draw_boxes,
    front,
    open_tab,
    pick_class,
    pick_from_menu,
    said,
    settle,
    type_in,
    wait_until,
)
from tests.six_cells import BOXES, CENTRES, picture

WORKING = """
import sys, time
from pathlib import Path
from napari.components import ViewerModel
from qtpy.QtWidgets import QApplication
from chromacell._napari.widgets.classify.widget import ClassifyWidget
from tests.napari_plugin.user import draw, draw_boxes, settle
application, viewer = QApplication([]), ViewerModel()
(widget := ClassifyWidget(viewer)).open([Path(sys.argv[1])])
settle(widget)
widget.workspace.files.save_as(Path(sys.argv[2]))
draw_boxes(widget)
while True:
    draw(widget, "background", [(52, 10), (54, 12 + time.time() % 99)])
    print(len(widget.session.entry.shapes), time.time(), flush=True)
"""


def saved(widget):
    wait_until(lambda: widget.workspace.files.is_saved)
    return widget.workspace.files.path


def test_a_killed_window_loses_only_its_last_seconds(smears, tmp_path):
    command = [sys.executable, "-c", WORKING, smears, path := tmp_path / "smears.chromaproj"]
    environment = os.environ | {
        "XDG_DATA_HOME": str(tmp_path),
        "PYTHONPATH": os.pathsep.join(sys.path),
    }
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as window:
        drawn = {}
        for line in window.stdout:
            drawn[int(line.split()[0])] = float(line.split()[1])
            if time.time() - drawn[4] > 4:
                window.kill()
                break
    project = cc.load_project(path)
    assert max(drawn.values()) - drawn[len(project["a.png"].shapes)] < 3
    assert len(cc.review_cells(cc.train_project(project), "a.png").cells.table) == 6


def test_a_draft_is_kept_unasked_and_offered_the_next_day(start, smears):
    widget = start(smears)
    assert saved(widget) is None
    draw_boxes(widget)
    assert [each.path for each in (saved(widget) and recent_projects())] == [saved(widget)]
    assert sorted(path.name for path in smears.parent.rglob("*")) == [
        "a.png",
        "b=é.png",
        "none.png",
        "smears",
    ]
    for paths in ([], [smears]):
        click(later := start(*paths, viewer=ViewerModel()), "Carry on")
        assert later.session.project.model.fingerprint == widget.session.project.model.fingerprint
        assert (later.session.name, later.workspace.canvas["samples"].nshapes) == ("a.png", 3)


def test_missing_images_are_asked_for(start, smears, tmp_path, monkeypatch):
    draw_boxes(widget := start(smears))
    draft = saved(widget)
    answer(monkeypatch, path := tmp_path / "smears.chromaproj")
    pick_from_menu(widget, "Project", "Save project as")
    assert (draft.exists(), [each.path for each in recent_projects()]) == (False, [path])
    shutil.move(smears, moved := tmp_path / "moved" / "smears")
    later = start(path, viewer=ViewerModel())
    assert said(later) == "a.png and 2 more are missing. The work is kept."
    answer(monkeypatch, moved.parent)
    click(later, "Locate…")
    assert later.workspace.canvas["samples"].nshapes == 3
    assert cc.load_project(saved(later)).folder == moved


def test_the_work_on_an_array_comes_back_with_it(start, viewer_model):
    viewer_model.add_image(picture(), name="array")
    draw_boxes(widget := start())
    later = start(saved(widget), viewer=(viewer := ViewerModel()))
    assert "Add it again" in said(later)
    viewer.add_image(picture(), name="array")
    settle(later)
    assert later.workspace.canvas["samples"].nshapes == 3


def test_a_damaged_project_is_named_and_the_open_one_stays(start, smears, tmp_path):
    draw_boxes(widget := start(smears))
    (path := tmp_path / "bad.chromaproj").write_bytes(saved(widget).read_bytes()[:999])
    widget.open([path])
    settle(widget)
    assert ("bad.chromaproj" in said(widget), len(widget.session.entry.shapes)) == (True, 3)


def test_two_windows_on_one_project_lose_the_work_of_neither(start, smears):
    draw_boxes(first := start(smears))
    second = start(path := saved(first), viewer=ViewerModel())
    for widget, count in ((first, 1), (second, 2)):
        for index in range(count):
            draw(widget, "background", BOXES[0] + index + 1)
        saved(widget)
    assert [len(cc.load_project(p)["a.png"].shapes) for p in (path, saved(second))] == [4, 5]


def test_a_failed_save_is_told_and_the_work_is_rescued_at_the_end(start, smears, tmp_path):
    widget, files = (widget := start(smears)), widget.workspace.files
    (tmp_path / "stick").mkdir()
    files.save_as(tmp_path / "stick" / "smears.chromaproj")
    shutil.rmtree(tmp_path / "stick")
    draw_boxes(widget)
    wait_until(lambda: "is not saved" in said(widget))
    widget.workspace.close()
    assert len(cc.load_project(recent_projects()[0].path)["a.png"].shapes) == 3


def kept_frame(viewer):
    """Let the window outlast being closed, since napari's fixture closes it again."""
    frame = viewer.window._qt_window
    frame.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose, False)
    return frame


def drop(viewer, path):
    data, target = QMimeData(), drop_target(viewer)
    data.setUrls([QUrl.fromLocalFile(str(path))])
    details = Qt.DropAction.CopyAction, data, LEFT, NO_KEY
    QApplication.sendEvent(target, QDragEnterEvent(QPointF(99, 99), *details))
    QApplication.sendEvent(target, QDropEvent(QPointF(99, 99), *details))
    settle(viewer)


def test_a_folder_of_smears_becomes_a_csv_in_ten_actions_and_goes_on_the_next_day(
    open_window, smears, tmp_path, monkeypatch
):
    napari_asked = []
    monkeypatch.setattr(
        "napari._qt.qt_main_window.ConfirmCloseDialog.exec", lambda _: napari_asked.append(1)
    )
    viewer, actions = open_window(), []
    drop(viewer, smears)
    widget, size = front(viewer), front(viewer).image_bar.sizes["X"]

    def act(action, *arguments):
        actions.append(action(front(viewer), *arguments))

    act(lambda _: size.setFocus())
    act(type_in, size, "0.5")
    for name, points in {
        "background": [(8, 45), (10, 105), (45, 105)],
        "cytoplasm": [(17, 26), (18, 36), (26, 43), (34, 43)],
        "nucleus": [(80, 74), (85, 80), (90, 86)],
    }.items():
        act(pick_class, name)
        drag(viewer, points)
    act(click, "Add class")
    act(type_in, widget.classes.findChild(QLineEdit), "red cell")
    assert widget.session.picked.name == "red cell"
    for text in ("Find cells →", "4 Run", "Run"):
        act(click, text)
    table = cc.read_table(tmp_path / "smears results" / "cells.csv")
    assert (table["file"].value_counts().to_dict(), len(actions)) == (
        {"a.png": 6, "b=é.png": 3},
        10,
    )
    assert {"nucleus_area_um2", "cytoplasm_area_um2", "nc_ratio", "lobes", "on_border"} < set(table)
    np.testing.assert_allclose(table["area_um2"], np.pi * 9**2, rtol=0.1)

    click(front(viewer), "3 Check")
    open_tab(widget := front(viewer), "Types")
    for name, cell in (("small", 0), ("large", 4)):
        click_at(viewer, CENTRES[cell])
        type_in(widget, widget.check.types.name_box, name)
    click_at(viewer, CENTRES[1])
    click(widget, "Reject")

    frame, path = kept_frame(viewer), tmp_path / "smears.chromaproj"
    for reply in (None, "Save…"):
        asked = answer(monkeypatch, path, reply)
        QApplication.sendEvent(
            frame.windowHandle(), QCloseEvent()
        )  # as the title bar's button does
        settle(widget)
        assert (len(asked), napari_asked, frame.isVisible()) == (1, [], not reply)
    assert asked[0][1] == ["Save…", "Close"]

    viewer = open_window()
    viewer.open(path, plugin=None)
    settle(viewer)
    click(front(viewer), "3 Check")
    rows = front(viewer).workspace.cells.table.table
    assert rows["type"].tolist() == ["small"] * 2 + ["large"] * 3
    click(front(viewer), "Undo")
    assert front(viewer).workspace.cells.table.table["area_um2"].count() == 6


@pytest.mark.parametrize("by_menu", [True, False])
def test_closing_by_the_menu_or_a_script_saves_and_adds_no_question(
    open_window, smears, monkeypatch, by_menu
):
    monkeypatch.setattr("napari._qt.qt_main_window.ConfirmCloseDialog.exec", lambda _: 1)
    monkeypatch.setattr("napari._qt.qt_main_window.quit_app_", lambda: None)
    asked, viewer = answer(monkeypatch), open_window(smears)
    draw(front(viewer), "nucleus", BOXES[2])
    if by_menu:
        kept_frame(viewer)
        get_app_model().commands.execute_command("napari.window.file.quit_dialog").result()
    else:
        viewer.close()
    assert (asked, len(cc.load_project(recent_projects()[0].path)["a.png"].shapes)) == ([], 1)
