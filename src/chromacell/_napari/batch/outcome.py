"""What a run has made: a row per image, and a row per cell."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from psygnal import Signal
from qtpy.QtCore import Qt, QUrl
from qtpy.QtGui import QDesktopServices
from qtpy.QtWidgets import QTabWidget

from chromacell._napari.background import Runner
from chromacell._napari.inspect.frame_table import FrameTable
from chromacell._napari.inspect.grids import CellTable
from chromacell._napari.inspect.proof import DOUBT
from chromacell._napari.inspect.sheet import Sheet
from chromacell._napari.panel import Panel, row
from chromacell.cells.review.doubt import cell_doubt

if TYPE_CHECKING:
    from chromacell.batch.folder.result import Result
    from chromacell.batch.results import Results

_MAX_TABLE_BYTES = 500 << 20


class Outcome:
    """Shows the results in a folder. A click on a row opens that image, or that cell."""

    loaded = Signal(object)

    def __init__(
        self, panel: Panel, reopen: Callable[["Results", "Result", int | None], object]
    ) -> None:
        self._panel, self._reopen = panel, reopen
        self.results: Results | None = None
        self._listed: list[Result] = []
        self._folder: Path | None = None
        self.runner, self.sheet = Runner(), Sheet()
        panel.status.follow(self.runner)
        self.images, self.cells, self.tabs = FrameTable(), CellTable(self.sheet), QTabWidget()
        for page, name, tooltip in (
            (self.images, "Images", "Failed images come first, then those least like the samples."),
            (self.cells, "All cells", "The cells of every image, the doubtful ones first."),
        ):
            self.tabs.setTabToolTip(self.tabs.addTab(page, name), f"{tooltip} Click one to see it.")
        self.tabs.setMinimumHeight(150)
        self.cells.sort_by(DOUBT, Qt.SortOrder.DescendingOrder)
        self.report_button = panel.button(
            "Open report",
            "Show a thumbnail and the counts of every image, in the browser.",
            self._report,
        )
        self.folder_button = panel.button(
            "Open folder", "Show cells.csv, summary.csv, the labels and the overlays.", self._files
        )
        self.buttons = row(self.report_button, self.folder_button)
        self.images.cellClicked.connect(self._on_image)
        self.sheet.visited.connect(self._on_cell)
        self.tabs.currentChanged.connect(self._on_tab)
        self._show((None, None))

    def load(self, folder: Path | None) -> None:
        """Show what the folder holds now, which may be nothing."""
        self._folder = folder
        self.runner.start(
            partial(_read, folder, self.tabs.currentWidget() is self.cells), self._show
        )

    def _show(self, read: tuple["Results | None", pd.DataFrame | None]) -> None:
        self.results, cells = read
        images = self.results.images if self.results else []
        self._listed = sorted(
            images, key=lambda each: (not each.problem, -(each.unfamiliar_share or 0))
        )
        columns = {
            "Image": [each.entry.title for each in self._listed],
            "Cells": [each.cells if each.receipt else each.status for each in self._listed],
            "Unfamiliar": [_percent(each.unfamiliar_share, 100) for each in self._listed],
        }
        if any("percent_positive" in each.summary for each in images):
            columns["Positive"] = [
                _percent(each.summary.get("percent_positive")) for each in self._listed
            ]
        self.images.fill(pd.DataFrame(columns, dtype=object))
        picked = self.sheet.table[self.sheet.selected]
        self.sheet.load(cells)
        if cells is not None and len(picked):  # The user comes back to go on down the list.
            self.sheet.select(
                np.all([cells[name].isin(picked[name]) for name in ("file", "label")], axis=0)
            )
        self.buttons.setEnabled(self.results is not None)
        self.loaded.emit(self.results)

    def _on_tab(self, _index: int) -> None:
        self.load(self._folder)

    def _on_image(self, index: int, _column: int) -> None:
        if self.results:
            self._reopen(self.results, self._listed[index], None)

    def _on_cell(self, index: int) -> None:
        cell = self.sheet.table.iloc[index]
        for each in self._listed:
            if (
                self.results
                and each.file == cell["file"]
                and each.scene in (None, cell.get("scene"))
            ):
                self._reopen(self.results, each, int(cell["label"]))

    def _report(self) -> None:
        if self.results:
            _show_file(self.results.report_path)

    def _files(self) -> None:
        if self.results:
            _show_file(self.results.folder)


def _read(folder: Path | None, with_cells: bool) -> tuple["Results | None", pd.DataFrame | None]:
    if folder is None or not folder.is_dir():
        return None, None
    from chromacell.batch.folder.output import OutputFolder
    from chromacell.batch.results import Results
    from chromacell.io.tables.read import TEXT_COLUMNS, read_table

    if not OutputFolder(folder).is_used:
        return None, None
    results = Results(folder)
    if not (with_cells and results.table_path.exists()):
        return results, None
    if results.table_path.stat().st_size > _MAX_TABLE_BYTES:
        raise ValueError("There are too many cells to list together. Open one image at a time.")
    cells = read_table(results.table_path, (*TEXT_COLUMNS, "scene"))
    return results, cells.assign(**{DOUBT: cell_doubt(cells)}) if len(cells) else None


def _percent(value: float | None, factor: int = 1) -> str | None:
    return None if value is None or np.isnan(value) else f"{factor * value:.1f}%"


def _show_file(path: Path) -> None:
    if not path.exists():
        raise FileNotFoundError(f"There is no {path.name} yet. Let the run finish first.")
    if not QDesktopServices.openUrl(QUrl.fromLocalFile(str(path.resolve()))):
        raise OSError(f"No program is set up to open {path}. Open it yourself.")
