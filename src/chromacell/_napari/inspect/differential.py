"""Naming cell types by example, and the differential count."""

from functools import partial

import pandas as pd
from qtpy.QtCore import Qt
from qtpy.QtGui import QColor
from qtpy.QtWidgets import QLineEdit, QVBoxLayout, QWidget

from chromacell._napari.inspect.coloring import distinct_color
from chromacell._napari.inspect.desk import Desk
from chromacell._napari.inspect.frame_table import FrameTable
from chromacell._napari.panel import Panel, plain_text, row

_HINT = "Click a cell, then its type here or the type's number key. A few of each are enough."


class Differential(QWidget):
    """A row per type. A click on one gives it to the selected cells."""

    def __init__(self, panel: Panel) -> None:
        super().__init__()
        self._panel = panel
        self._desk: Desk = panel.session.part(Desk)
        self._names: list[str] = []
        self.table, self.name_box, hint = FrameTable(), QLineEdit(), plain_text(_HINT)
        self.name_box.setPlaceholderText("New type, then Enter")
        self.name_box.setToolTip("Add a type. The selected cells become its first examples.")
        self.name_box.returnPressed.connect(panel.guarded(self._add))
        self.table.cellClicked.connect(self._on_click)
        self.unname_button = panel.button(
            "Unname",
            "The selected cells are no longer examples (0).",
            partial(self._desk.name_selected, None),
        )
        self.remove_button = panel.button(
            "Remove", "Remove the type that was clicked last.", self._remove
        )
        layout = QVBoxLayout(self)
        layout.setContentsMargins(2, 2, 2, 2)
        for part in (
            hint,
            self.table,
            row(self.name_box, self.unname_button, self.remove_button, stretch=0),
        ):
            layout.addWidget(part)
        self._desk.sheet.rows_changed.connect(self._show)
        self._show()

    def give(self, index: int) -> None:
        """Make the selected cells examples of a type, and let go of them."""
        if index < len(self._names):
            count = self._desk.sheet.selected.sum()
            self._desk.name_selected(self._names[index])
            self._desk.sheet.pick([])
            self._panel.status.say(
                f"{count} more example{'s' * int(count > 1)} of {self._names[index]}."
            )

    def _on_click(self, index: int, _column: int) -> None:
        if self._desk.sheet.selected.any():
            self._panel.guarded(partial(self.give, index))()

    def _add(self) -> None:
        if not (name := self.name_box.text().strip()):
            raise ValueError("A type needs a name. Type one.")
        names = self._desk.setups.examples.names
        names += [name] * (name not in names)
        self.name_box.clear()
        self._show()
        self._on_click(self._names.index(name), 0)

    def _remove(self) -> None:
        if not 0 <= (index := self.table.currentRow()) < len(self._names):
            raise ValueError("No type is chosen. With no cell selected, click the one to remove.")
        name = self._names[index]
        if self._panel.confirm(f"Remove the type “{name}” with its examples, on every image?"):
            self._desk.remove_type(name)

    def _show(self) -> None:
        examples, table = self._desk.setups.examples, self._desk.sheet.table
        counts = table.get("type", pd.Series(dtype=object)).value_counts().drop("", errors="ignore")
        self._names = list(dict.fromkeys([*examples.names, *counts.index]))
        counts = counts.reindex(self._names, fill_value=0).to_numpy()
        columns = {
            "Type": [f"{key}  {name}" for key, name in enumerate(self._names, 1)],
            "Examples": [examples.count(name) for name in self._names],
            "Cells": counts,
            "%": 100 * counts / max(len(table), 1),
        }
        self.table.fill(pd.DataFrame(columns))
        legend = self._desk.sheet.coloring.legend
        for index, name in enumerate(self._names):
            if item := self.table.item(index, 0):
                color = QColor(legend.get(name, distinct_color(index)))
                item.setData(Qt.ItemDataRole.DecorationRole, color)
