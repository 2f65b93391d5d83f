"""A small read-only table."""

from numbers import Integral
from typing import Any

import pandas as pd
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QHeaderView, QTableWidget, QTableWidgetItem

from chromacell._napari.inspect.grids import readable

_ROW_HEIGHT = 22


class FrameTable(QTableWidget):
    """Shows a data frame. Its first column takes the spare width."""

    def __init__(self) -> None:
        super().__init__()
        self.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        self.setSelectionBehavior(QTableWidget.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableWidget.SelectionMode.SingleSelection)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.setWordWrap(False)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(_ROW_HEIGHT)
        self.horizontalHeader().setHighlightSections(False)

    def fill(self, frame: pd.DataFrame) -> None:
        self.setRowCount(len(frame))
        self.setColumnCount(frame.shape[1])
        self.setHorizontalHeaderLabels([str(name) for name in frame.columns])
        for row, values in enumerate(frame.itertuples(index=False)):
            for column, value in enumerate(values):
                self.setItem(row, column, _item(value))
        self.resizeColumnsToContents()
        if frame.shape[1]:
            modes = QHeaderView.ResizeMode
            mode = modes.Stretch if frame.shape[1] <= 4 else modes.Interactive
            self.horizontalHeader().setSectionResizeMode(0, mode)


def _item(value: Any) -> QTableWidgetItem:
    text = f"{value:,}" if isinstance(value, Integral) else readable(value)
    item = QTableWidgetItem("" if value is None else text)
    if not isinstance(value, str):
        item.setTextAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
    return item
