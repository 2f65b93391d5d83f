"""What a run has made: a row per image, and a row per cell."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from qtpy.QtCore import Qt, QUrl
from qtpy.QtGui import QDesktopServices
from qtpy.QtWidgets import QTabWidget

from chromacell._napari.state.table import DOUBT, TableState, name_colors, position, with_doubt
from chromacell._napari.widgets.parts.actions import Part
from chromacell._napari.widgets.parts.controls import column, row
from chromacell._napari.widgets.parts.tables import CellTable, FrameTable
from chromacell._napari.workspace import Workspace
from chromacell.errors import InputError

if TYPE_CHECKING:
    from chromacell.batch.folder.result import Result

_MAX_TABLE_BYTES = 500 << 20
_FIGURES = {"percent_positive": "Positive %", "h_score": "H-score", "tracks": "Tracks"}


class Outcome(Part):
    """A click on a row shows that image, or that cell, and calls `check`."""

    def __init__(self, workspace: Workspace, check: Callable[[], object]) -> None:
        super().__init__(workspace)
        self._check = check
        self._images: object = None
        self._listed: list[Result] = []
        self.state = TableState()
        self.images, self.cells, self.tabs = FrameTable(), CellTable(self.state), QTabWidget()
        for page, name, tooltip in (
            (self.images, "Images", "Failed images come first, then those least like the samples."),
            (self.cells, "All cells", "The cells of every image, the doubtful ones first."),
        ):
            self.tabs.setTabToolTip(self.tabs.addTab(page, name), f"{tooltip} Click one to see it.")
        self.cells.sort_by(DOUBT, Qt.SortOrder.DescendingOrder)
        report = self.button(
            "Open report",
            "Show every image's overlay and counts, in the browser.",
            partial(self._show_file, "report_path"),
        )
        folder = self.button(
            "Open folder",
            "Show cells.csv, summary.csv, the labels and the overlays.",
            partial(self._show_file, "folder"),
        )
        self.fill(column(self.tabs, row(report, folder), stretch=0))
        self.images.cellClicked.connect(
            self.guarded(lambda index, _: self._open(self._listed[index]))
        )
        self.state.changed.connect(self.session.touch)
        self.state.visited.connect(self._on_cell)
        self.tabs.currentChanged.connect(lambda _: self.session.touch())

    def refresh(self) -> None:
        results = self.workspace.run.results
        images = results.images if results else None
        if images is not self._images:
            self._images = images
            self._list(images or [])
            for button in self.buttons.values():
                button.setEnabled(results is not None)
        self.cells.refresh()
        if results and self.tabs.currentWidget() is self.cells:
            read = partial(_read_cells, results.table_path)
            self.session.jobs.start("all cells", read, self._show_cells, key=(self, id(images)))

    def _list(self, images: list["Result"]) -> None:
        self._listed = listed = sorted(images, key=lambda each: (not each.problem, -each.doubt))
        marks = {"proofread": "✓ ", "failed": "✗ "}
        columns = {
            "Image": [marks.get(e.status, "! " * bool(e.notes)) + e.entry.title for e in listed],
            "Cells": [each.cells if each.receipt else each.status for each in listed],
            "Unfamiliar %": [
                e.unfamiliar_share and round(100 * e.unfamiliar_share, 1) for e in listed
            ],
        }
        for key, title in _FIGURES.items():
            if any(key in each.summary for each in listed):
                columns[title] = [each.summary.get(key) for each in listed]
        items = self.images.fill(pd.DataFrame(columns, dtype=object))
        for item, each in zip(items, listed, strict=True):
            item.setToolTip(" ".join([each.problem, *each.notes]).strip())
        if not images:
            self.state.load(None)

    def _show_cells(self, cells: pd.DataFrame | None) -> None:
        picked = self.state.table[self.state.selected]
        self.state.load(cells, name_colors(self.session.project))
        if cells is not None and len(picked):  # The user comes back to go on down the list.
            self.state.select(np.all([cells[k].isin(picked[k]) for k in ("file", "label")], axis=0))

    def _open(self, result: "Result") -> None:
        self.workspace.run.open(result)
        self._check()

    def _on_cell(self, index: int) -> None:
        cell = self.state.table.iloc[index]
        for each in self._listed:
            if each.file == cell["file"] and each.scene in (None, cell.get("scene")):
                self.guarded(self._open)(each)
                self.workspace.cells.visit(position(cell))

    def _show_file(self, which: str) -> None:
        path = getattr(self.workspace.run.results, which, None)
        if path is None or not path.exists():
            raise InputError("There is nothing to show yet. Let a run finish first.")
        if not QDesktopServices.openUrl(QUrl.fromLocalFile(str(path.resolve()))):
            raise OSError(f"No program is set up to open {path}. Open it yourself.")


def _read_cells(path: Path) -> pd.DataFrame | None:
    from chromacell.io.tables.read import TEXT_COLUMNS, read_table

    if not path.exists():
        return None
    if path.stat().st_size > _MAX_TABLE_BYTES:
        raise InputError("There are too many cells to list together. Open one image at a time.")
    cells = read_table(path, (*TEXT_COLUMNS, "scene"))
    return with_doubt(cells) if len(cells) else None
