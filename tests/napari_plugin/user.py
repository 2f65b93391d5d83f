"""What a user does with the mouse and the keyboard."""

import time

from qtpy.QtCore import QPoint, Qt
from qtpy.QtTest import QTest

from chromacell._napari.panel import native

LEFT = Qt.MouseButton.LeftButton


def canvas(viewer):
    return viewer.window._qt_viewer.canvas.native


def on_screen(viewer, point):
    """Find the pixel of the canvas that shows a (y, x) point of the world."""
    widget, camera = canvas(viewer), viewer.scene.camera
    x = widget.width() / 2 + (point[1] - camera.center[-1]) * camera.zoom
    y = widget.height() / 2 + (point[0] - camera.center[-2]) * camera.zoom
    return QPoint(round(x), round(y))


def drag(viewer, points, release=True):
    """Drag through (y, x) points of the world."""
    first, *others = (on_screen(viewer, point) for point in points)
    QTest.mouseMove(canvas(viewer), first)
    QTest.mousePress(canvas(viewer), LEFT, pos=first)
    for position in others:
        pause(0.025)
        QTest.mouseMove(canvas(viewer), position)
    pause(0.025)
    if release:
        QTest.mouseRelease(canvas(viewer), LEFT, pos=others[-1])


def click_at(viewer, point):
    QTest.mouseMove(canvas(viewer), on_screen(viewer, point))
    QTest.mouseClick(canvas(viewer), LEFT, pos=on_screen(viewer, point))


def click(widget):
    QTest.mouseClick(native(widget), LEFT)


def choose(combo, text):
    """Pick the entry of a drop-down list that starts with `text`."""
    combo = native(combo)
    index = combo.findText(text, Qt.MatchFlag.MatchStartsWith)
    assert index >= 0, [combo.itemText(i) for i in range(combo.count())]
    combo.setCurrentIndex(index)
    combo.activated.emit(index)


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
        time.sleep(0.002)


def settle(widget):
    """Wait until a widget has nothing left to do."""
    pause(0.01)
    wait_until(lambda: not widget.busy)


def pick_class(widget, name):
    (item,) = widget.table.findItems(name, Qt.MatchFlag.MatchExactly)
    position = widget.table.visualItemRect(item).center()
    QTest.mouseClick(widget.table.viewport(), LEFT, pos=position)
