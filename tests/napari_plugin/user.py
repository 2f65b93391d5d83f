"""What a user does with the mouse and the keyboard, and what they see."""

import time

import numpy as np
from qtpy.QtCore import QEvent, QPoint, QPointF, Qt
from qtpy.QtGui import QMouseEvent
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QAbstractButton, QApplication

from chromacell._napari.layers.found.picture import label_at
from chromacell._napari.widgets.parts import dialogs
from chromacell._napari.widgets.parts.panel import WIDGETS
from chromacell._napari.workspace import workspace_of
from chromacell.project.classes import take_model
from tests.six_cells import BOXES, CENTRES, NAMES

LEFT, NO_KEY = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier


def canvas(viewer):
    return viewer.window._qt_viewer.canvas.native


def front(viewer):
    """Give the widget of the step that the window is in."""
    name = WIDGETS[workspace_of(viewer).session.step]
    return viewer.window.dock_widgets[f"{name} (napari-chromacell)"]


def on_screen(viewer, point):
    """Find the pixel of the canvas that shows a (y, x) pixel of the image."""
    widget, camera = canvas(viewer), viewer.scene.camera
    layer = workspace_of(viewer).canvas.channels[0]
    *_, y, x = layer.data_to_world((0,) * (layer.ndim - 2) + tuple(point))
    x = widget.width() / 2 + (x - camera.center[-1]) * camera.zoom
    y = widget.height() / 2 + (y - camera.center[-2]) * camera.zoom
    return QPoint(round(x), round(y))


def seen(viewer, points):
    """Give the colours that the canvas shows at (y, x) pixels of the image."""
    pause(0.05)
    picture = viewer.screenshot(flash=False)[..., :3].astype(int)
    return np.array([picture[at.y(), at.x()] for at in (on_screen(viewer, p) for p in points)])


def drag_in(widget, positions, release=True):
    """Drag through positions of any widget."""
    first, *others = positions
    QTest.mouseMove(widget, first)
    QTest.mousePress(widget, LEFT, pos=first)
    for at in others:
        pause(0.02)
        at = QPointF(at)
        move = QMouseEvent(QEvent.Type.MouseMove, at, at, Qt.MouseButton.NoButton, LEFT, NO_KEY)
        QApplication.sendEvent(widget, move)
    pause(0.02)
    if release:
        QTest.mouseRelease(widget, LEFT, pos=others[-1])


def drag(viewer, points, release=True):
    """Drag through (y, x) pixels of the image."""
    drag_in(canvas(viewer), [on_screen(viewer, point) for point in points], release)
    if release:
        settle(viewer)


def click_at(viewer, point, modifier=NO_KEY):
    QTest.mouseMove(canvas(viewer), on_screen(viewer, point))
    QTest.mouseClick(canvas(viewer), LEFT, modifier, on_screen(viewer, point))
    settle(viewer)


def key(viewer, *keys):
    QTest.keyClick(canvas(viewer), *keys)
    settle(viewer)


def button(widget, text):
    """Find the button or the check box that the widget shows with this text."""
    shown = [each for each in widget.findChildren(QAbstractButton) if each.isVisibleTo(widget)]
    found = [each for each in shown if each.text() == text]
    assert found, [each.text() for each in shown]
    return found[0]


def click(widget, text):
    control = button(widget, text)
    QTest.mouseClick(control, LEFT, pos=QPoint(8, control.height() // 2))
    settle(widget)


def pick_from_menu(widget, text, *entries):
    menu = button(widget, text).menu()
    menu.aboutToShow.emit()
    for entry in entries:
        found = [each for each in menu.actions() if each.text().startswith(entry)]
        assert found, [each.text() for each in menu.actions()]
        menu = found[0].menu()
    found[0].trigger()
    settle(widget)


def choose(widget, combo, text):
    """Pick the entry of a drop-down list that starts with `text`."""
    combo = getattr(combo, "native", combo)
    index = combo.findText(text, Qt.MatchFlag.MatchStartsWith)
    assert index >= 0, [combo.itemText(i) for i in range(combo.count())]
    combo.setCurrentIndex(index)
    combo.activated.emit(index)
    settle(widget)


def type_in(widget, box, text):
    box.selectAll()
    QTest.keyClicks(box, text)
    QTest.keyClick(box, Qt.Key.Key_Return)
    settle(widget)


def click_row(widget, view, row, column=0):
    place = view.visualRect(view.model().index(row, column)).center()
    QTest.mouseClick(view.viewport(), LEFT, pos=place)
    settle(widget)


def pick_class(widget, name):
    names = [each.name for each in widget.session.project.classes]
    click_row(widget, widget.classes.table, names.index(name), 1)


def open_tab(widget, name):
    tabs = widget.check.tabs
    index = [tabs.tabText(i) for i in range(tabs.count())].index(name)
    assert tabs.isTabVisible(index)
    tabs.setCurrentIndex(index)
    settle(widget)


def said(widget):
    return widget.status.shown.text


def answer(monkeypatch, path=None, with_=None):
    """Stand in for the user at the dialogs. Gives the list of the questions that are asked."""
    asked = []
    monkeypatch.setattr(dialogs, "files_to_open", lambda *_: [path])
    monkeypatch.setattr(dialogs, "file_to_write", lambda *_: path)
    monkeypatch.setattr(dialogs, "folder_to_use", lambda *_: path)
    monkeypatch.setattr(dialogs, "ask", lambda _, *question: asked.append(question) or with_)
    return asked


def pause(seconds):
    """Let the window and the workers run. ``QTest.qWait`` would hold the workers' GIL."""
    end = time.perf_counter() + seconds
    wait_until(lambda: time.perf_counter() >= end)


def wait_until(condition, seconds=120):
    """Wait, for long enough that kernels can compile on a busy machine."""
    deadline = time.perf_counter() + seconds
    while not condition():
        assert time.perf_counter() < deadline, "the window never got there"
        QTest.qWait(0)
        time.sleep(0.001)


def settle(widget_or_viewer):
    """Wait until the window has nothing left to do but to save, and to warm up."""
    session = getattr(widget_or_viewer, "session", None) or workspace_of(widget_or_viewer).session
    QTest.qWait(0)
    wait_until(lambda: not set(session.jobs.busy) - {"save", "warm"})


def use_model(widget, model):
    widget.session.change(take_model(widget.session.project, model))
    settle(widget)


def draw(widget, name, corners, kind="rectangle", **options):
    """Pick a class, and add a shape as napari's tools would."""
    pick_class(widget, name)
    layer = widget.workspace.canvas.active
    layer.add(np.array(corners, float), shape_type=kind, **options)
    settle(widget)
    return layer


def draw_boxes(widget):
    """Draw samples of the three classes of the six cells."""
    for name, box in zip(NAMES, BOXES, strict=True):
        layer = draw(widget, name, box)
    return layer


def select(widget, *cells):
    """Select some of the six cells, by their places."""
    store = widget.workspace.cells
    store.table.pick([label_at(store.reviewed, (0, 0, *CENTRES[index])) for index in cells])
    settle(widget)


def texts(table):
    rows, columns = range(table.rowCount()), range(table.columnCount())
    return [[table.item(row, column).text() for column in columns] for row in rows]
