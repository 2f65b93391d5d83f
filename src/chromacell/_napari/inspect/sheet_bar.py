"""The controls under the tabs: the colours with their legend, and the filter."""

from typing import Any

import numpy as np
from qtpy.QtCore import QRect, Qt
from qtpy.QtGui import QColor, QImage, QPainter
from qtpy.QtWidgets import QLabel, QVBoxLayout, QWidget

from chromacell._napari.image_picker import narrow_combo
from chromacell._napari.inspect.coloring import scale_colors
from chromacell._napari.inspect.grids import readable
from chromacell._napari.inspect.sheet import Sheet
from chromacell._napari.panel import Panel, row

_SWATCH, _GAP = 10, 4


class SheetBar(QWidget):
    """Colours the cells by a column, and filters them by the selection."""

    def __init__(self, panel: Panel, sheet: Sheet) -> None:
        super().__init__()
        self._sheet = sheet
        self._names: list[str] = []
        self.color_by = narrow_combo("The column that colours the cells.")
        self.color_by.textActivated.connect(sheet.color_by)
        self.legend, self.tally = _Legend(sheet), QLabel()
        self.tally.setMinimumWidth(1)
        self.only_button = panel.button(
            "Only these", "Show only the selected cells.", lambda: sheet.filter(sheet.selected)
        )
        self.hide_button = panel.button(
            "Hide",
            "Hide the selected cells. They still count: to remove them, reject them.",
            lambda: sheet.filter(sheet.shown & ~sheet.selected),
        )
        self.all_button = panel.button(
            "All", "Show all cells again.", lambda: sheet.filter(np.ones_like(sheet.shown))
        )
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(4)
        layout.addWidget(
            row(self.tally, self.only_button, self.hide_button, self.all_button, stretch=0)
        )
        layout.addWidget(row(QLabel("Colour"), self.color_by, self.legend, stretch=2))
        for signal in (sheet.rows_changed, sheet.selection_changed, sheet.recolored):
            signal.connect(self._show)
        self._show()

    def _show(self) -> None:
        sheet = self._sheet
        if (names := list(sheet.table.columns)) != self._names:
            self._names = names
            self.color_by.clear()
            self.color_by.addItems(names)
        self.color_by.setCurrentText(sheet.color_column)
        total, shown, selected = len(sheet.shown), sheet.shown.sum(), sheet.selected.sum()
        if selected:
            self.tally.setText(f"{selected:,} of {shown:,} selected")
        elif shown < total:
            self.tally.setText(f"{shown:,} of {total:,} shown")
        else:
            self.tally.setText(f"{total:,} cell{'s' * (total != 1)}")
        self.only_button.enabled = self.hide_button.enabled = bool(selected)
        self.all_button.enabled = bool(shown < total)
        self.legend.update()


class _Legend(QWidget):
    def __init__(self, sheet: Sheet) -> None:
        super().__init__()
        self._sheet = sheet
        self.setMinimumHeight(22)

    def paintEvent(self, event: Any) -> None:  # noqa: N802
        coloring, area, painter = self._sheet.coloring, self.rect(), QPainter(self)
        font = painter.font()
        font.setPixelSize(11)
        painter.setFont(font)
        if coloring.limits:
            colors = scale_colors()
            scale = QImage(colors.data, len(colors), 1, QImage.Format.Format_RGB888)
            painter.drawImage(QRect(0, 1, area.width(), 7), scale)
            sides = Qt.AlignmentFlag.AlignLeft, Qt.AlignmentFlag.AlignRight
            for side, value in zip(sides, coloring.limits, strict=True):
                painter.drawText(area, side | Qt.AlignmentFlag.AlignBottom, readable(value))
        room = area.width() // max(len(coloring.legend), 1)
        for index, (name, color) in enumerate(coloring.legend.items()):
            top = (area.height() - _SWATCH) // 2
            painter.fillRect(index * room, top, _SWATCH, _SWATCH, QColor(color))
            beside = QRect(index * room + _SWATCH + _GAP, 0, room - _SWATCH - _GAP, area.height())
            text = painter.fontMetrics().elidedText(
                name, Qt.TextElideMode.ElideRight, beside.width()
            )
            painter.drawText(beside, Qt.AlignmentFlag.AlignVCenter, text)
        painter.end()
