"""Work that closing the window would lose."""

from napari._app_model import get_app_model
from qtpy.QtGui import QCloseEvent
from qtpy.QtWidgets import QApplication

from chromacell._napari.classify.widget import ClassifyWidget
from chromacell._napari.inspect.widget import InspectWidget
from chromacell._napari.panel import open_widget
from tests.napari_plugin.cell_scenes import BOXES, NAMES, answer, model, picture
from tests.napari_plugin.user import settle


def draw(viewer):
    viewer.add_image(picture(), name="smear")
    return viewer.add_shapes(list(BOXES), shape_type="rectangle", features={"class": NAMES})


def test_the_user_is_asked_before_closing_and_a_script_is_not(window, monkeypatch):
    asked = []
    monkeypatch.setattr("chromacell._napari.unsaved.confirm", lambda _, text: asked.append(text))
    monkeypatch.setattr("napari._qt.qt_main_window.ConfirmCloseDialog.exec", lambda _: 1)
    monkeypatch.setattr("napari._qt.qt_main_window.quit_app_", lambda: None)
    draw(window)
    widget = open_widget(window, "Classify from samples")
    settle(widget)
    window.window.remove_dock_widget(widget.native)
    frame = window.window._qt_window
    QApplication.sendEvent(frame.windowHandle(), QCloseEvent())  # As the title bar's button does.
    get_app_model().commands.execute_command("napari.window.file.quit_dialog").result()
    assert frame.isVisible()
    assert ["The drawing on smear" in text for text in asked] == [True, True]
    QApplication.sendEvent(frame, QCloseEvent())
    window.close()
    assert len(asked) == 2


def test_a_drawing_is_unsaved_until_a_model_file_holds_it(viewer_model, tmp_path):
    widget = ClassifyWidget(viewer_model)
    viewer_model.open_sample("napari-chromacell", "immunohistochemistry")
    settle(widget)
    assert not widget.session.unsaved()
    shapes = draw(viewer_model)
    settle(widget)
    assert widget.session.unsaved()
    widget.files.save_model(tmp_path / "a.chromacell")
    settle(widget)
    assert not widget.session.unsaved()
    shapes.add_rectangles([BOXES[0] + (52, 0)])
    assert widget.session.unsaved()
    settle(widget)
    viewer_model.layers.remove("smear")
    settle(widget)
    assert "smear" in widget.session.unsaved()[0]


def test_cell_edits_and_types_are_unsaved_until_their_files_are_written(
    viewer_model, tmp_path, monkeypatch
):
    viewer_model.add_image(picture(), name="smear")
    widget = InspectWidget(viewer_model)
    widget.session.set_model(model())
    settle(widget)
    assert not widget.session.unsaved()
    widget.desk.edit(lambda editor: editor.reject([2]), "")
    widget.desk.sheet.pick([1])
    widget.desk.name_selected("small")
    settle(widget)
    for entry, word in {"Save edited cells": "cell edits", "Save the model": "cell types"}.items():
        assert word in "".join(widget.session.unsaved())
        answer(monkeypatch, widget, path=tmp_path / entry)
        widget.files.actions[entry]()
        settle(widget)
        assert word not in "".join(widget.session.unsaved())
