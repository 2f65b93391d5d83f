"""How quickly "Inspect cells" answers with many cells. With no display, use ``xvfb-run -a``."""

import statistics
import time
from itertools import count

import napari
import numpy as np
from qtpy.QtCore import Qt, QTimer

import chromacell as cc
from chromacell._napari.inspect.proof import Proof
from chromacell._napari.panel import open_widget
from chromacell.cells.measure.given import restore_cells
from chromacell.cells.scene import Scene
from tests.napari_plugin.user import choose, click, pause, wait_until

CELLS_ACROSS = (100, 317)
PITCH = 12
REPEATS = 5


def field_of_cells(across):
    """Give a grey picture of round cells of random sizes, and its measured cells."""
    rng = np.random.default_rng(0)

    def spread(values):
        return values.reshape(across, across).repeat(PITCH, 0).repeat(PITCH, 1)

    distance = np.tile(np.hypot(*(np.indices((PITCH, PITCH), np.float32) - 5.5)), (across, across))
    radii = spread(rng.uniform(3.5, 5.5, across**2).astype(np.float32))
    classes = 1 + (distance <= radii).astype(np.uint8) + (distance <= 0.55 * radii)
    labels = spread(np.arange(across**2, dtype=np.int32) + 1) * (classes > 1)
    pixels = 70 * classes + rng.integers(20, size=classes.shape, dtype=np.uint8)
    scene = Scene(classes, cc.CellSetup(nucleus=(3,), cytoplasm=(2,)), image=pixels)
    return pixels, restore_cells(labels, scene)


def time_an_action(widget, action):
    """Give the milliseconds until all is redrawn, and the window's longest pause."""
    ticks, timer = [time.perf_counter()], QTimer()
    timer.timeout.connect(lambda: ticks.append(time.perf_counter()))
    timer.start(2)
    action()
    wait_until(lambda: len(ticks) > 3 and not widget.busy)
    done = len(ticks)
    wait_until(lambda: len(ticks) > done + 1)
    timer.stop()
    return 1000 * (ticks[-1] - ticks[0]), 1000 * np.diff(ticks).max()


def actions(widget):
    """List what a user does, each with the tab that it is done in."""
    sheet, table, plot, turn = widget.desk.sheet, widget.table, widget.plot, count(1)
    columns = ("area_px", "nc_ratio", "mean_intensity")

    def column():
        return columns[next(turn) % len(columns)]

    def half():
        return np.random.default_rng(next(turn)).random(len(sheet.table)) < 0.5

    def scroll(view):
        bar = view.verticalScrollBar()
        bar.setValue(next(turn) * 7919 % bar.maximum())

    def reject():
        sheet.pick([next(turn)])
        click(widget.tools.buttons["Reject"])

    yield (
        "Sort",
        table,
        lambda: table.sortByColumn(2 + next(turn) % 5, Qt.SortOrder.DescendingOrder),
    )
    yield "Scroll", table, lambda: scroll(table)
    yield "Go to a row's cell", table, table.step
    widget.session.viewer.reset_view()
    yield "Select half of the cells", table, lambda: sheet.select(half())
    yield "Filter", table, lambda: sheet.filter(half())
    click(widget.bar.all_button)
    yield "Colour by a column", table, lambda: sheet.color_by(column())
    yield "Histogram", plot, lambda: choose(plot.x_column, column())
    yield "Scatter plot", plot, lambda: choose(plot.y_column, column())
    yield "A page of the gallery", widget.gallery, lambda: scroll(widget.gallery)
    yield "Reject a cell", table, reject


def main():
    print("| Cells | Action | Done after (ms) | Longest pause (ms) |\n|---|---|---|---|")
    for across in CELLS_ACROSS:
        pixels, cells = field_of_cells(across)
        viewer = napari.Viewer()
        viewer.window.resize(1366, 768)
        viewer.add_image(pixels)
        widget = open_widget(viewer, "Inspect cells")
        widget.desk.adopt(widget.session.source, Proof.of(cells))
        for name, tab, action in actions(widget):
            widget.tabs.setCurrentWidget(tab)
            pause(0.2)
            wait_until(lambda widget=widget: not widget.busy)
            times = [time_an_action(widget, action) for _ in range(REPEATS)]
            total, longest = map(statistics.median, zip(*times, strict=True))
            print(f"| {across**2:,} | {name} | {total:.0f} | {longest:.0f} |")
        viewer.close()


if __name__ == "__main__":
    main()
