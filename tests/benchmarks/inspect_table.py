"""How quickly "Inspect cells" answers with many cells. With no display, use ``xvfb-run -a``."""

import statistics
import tempfile
from itertools import count
from pathlib import Path

import numpy as np
from qtpy.QtCore import Qt

import chromacell as cc
from chromacell.cells.measure.given import restore_cells
from chromacell.cells.scene import Scene
from tests.benchmarks.window import laptop_window, timed
from tests.napari_plugin.user import button, choose, click, pause, settle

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


def actions(widget):
    """List what a user does, each with the tab that it is done in."""
    state, page, turn = widget.workspace.cells.table, widget.check, count(1)
    table, plot = page.table, page.plot
    columns = ("area_px", "nc_ratio", "mean_intensity")

    def column():
        return columns[next(turn) % len(columns)]

    def half():
        return np.random.default_rng(next(turn)).random(len(state.table)) < 0.5

    def scroll(view):
        bar = view.verticalScrollBar()
        bar.setValue(next(turn) * 7919 % bar.maximum())

    def reject():
        state.pick([next(turn)])
        button(widget, "Reject").click()

    yield (
        "Sort",
        table,
        lambda: table.sortByColumn(2 + next(turn) % 5, Qt.SortOrder.DescendingOrder),
    )
    yield "Scroll", table, lambda: scroll(table)
    yield "Go to a row's cell", table, table.step
    widget.workspace.canvas.viewer.reset_view()
    yield "Select half of the cells", table, lambda: state.select(half())
    yield "Filter", table, lambda: state.show_only(half())
    click(widget, "All")
    yield "Colour by a column", table, lambda: state.color_by(column())
    yield "Histogram", plot, lambda: choose(widget, plot.x_column, column())
    yield "Scatter plot", plot, lambda: choose(widget, plot.y_column, column())
    yield "A page of the gallery", page.gallery, lambda: scroll(page.gallery)
    yield "Reject a cell", table, reject


def main():
    print("| Cells | Action | Done after (ms) | Longest pause (ms) |\n|---|---|---|---|")
    for across in CELLS_ACROSS:
        pixels, cells = field_of_cells(across)
        with (
            laptop_window("Inspect cells") as (viewer, widget),
            tempfile.TemporaryDirectory() as folder,
        ):
            viewer.add_image(pixels)
            click(widget, "3 Check")
            cc.save_cells(saved := Path(folder, "field.cells.npz"), cells)
            widget.workspace.cells.open(saved)
            click(widget, "All columns")
            for name, tab, action in actions(widget):
                widget.check.tabs.setCurrentWidget(tab)
                pause(0.2)
                settle(widget)
                times = [timed(widget, action) for _ in range(REPEATS)]
                total, longest = map(statistics.median, zip(*times, strict=True))
                print(f"| {across**2:,} | {name} | {1000 * total:.0f} | {1000 * longest:.0f} |")


if __name__ == "__main__":
    main()
