"""Tables. That of the cells shares its parts with the gallery: only visible rows cost anything."""

from typing import Any

import numpy as np
import pandas as pd
from qtpy.QtCore import QAbstractTableModel, QModelIndex, Qt
from qtpy.QtGui import QColor
from qtpy.QtWidgets import (
    QHeaderView,
    QStyle,
    QStyledItemDelegate,
    QTableView,
    QTableWidget,
    QTableWidgetItem,
)
from superqt.utils import signals_blocked

from chromacell._napari.state.table import TableState

Role = Qt.ItemDataRole
TOP = QModelIndex()

_ROW_HEIGHT = 20
_TEXTS = ("file", "type", "class")
_SAMPLED_ROWS = 50
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
_STEPPING_KEYS = {Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_PageUp, Qt.Key.Key_PageDown}
_STEPPING_KEYS |= {Qt.Key.Key_Left, Qt.Key.Key_Right}


class RowsModel(QAbstractTableModel):
    """Lays the table's shown rows out in `order`, `across` of them to a line."""

    across = 1

    def __init__(self, state: TableState) -> None:
        super().__init__()
        self.state = state
        self.order, self.look = np.empty(0, np.intp), state.look()
        self.sorting = ("label", False)

    def reload(self) -> None:
        self.beginResetModel()
        self.order, self.look = self.state.order(*self.sorting), self.state.look()
        self.endResetModel()

    def place(self, index: Any) -> int | None:
        """Give the position in `order` that an index shows."""
        place = index.row() * self.across + index.column() % self.across
        return place if index.isValid() and place < len(self.order) else None

    def is_selected(self, index: Any) -> bool:
        place = self.place(index)
        return place is not None and bool(self.look.selected[self.order[place]])

    def rowCount(self, parent: Any = TOP) -> int:  # noqa: N802
        return -(-len(self.order) // self.across)


class RowsView(QTableView):
    """Shows the table's selection in place of Qt's own, which stalls on many scattered rows."""

    def __init__(self, model: RowsModel) -> None:
        super().__init__()
        self.rows, self._state = model, model.state
        self._anchor = 0
        self.setModel(model)
        self.setSelectionMode(QTableView.SelectionMode.NoSelection)
        self.setWordWrap(False)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.verticalHeader().hide()
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self._laid_out: tuple[Any, ...] = (None, None)
        self._revision = -1
        model.reload()

    def step(self) -> None:
        """Go on to the cell after the selected one, or after the one that was just rejected."""
        self.refresh()
        selected = np.flatnonzero(self._state.selected[self.rows.order])
        place = int(selected[-1]) + 1 if len(selected) else self._anchor
        if len(self.rows.order):
            self._choose(place % len(self.rows.order), Qt.KeyboardModifier.NoModifier)

    def mousePressEvent(self, event: Any) -> None:  # noqa: N802
        self.refresh()
        super().mousePressEvent(event)
        self._choose(self.rows.place(self.indexAt(event.position().toPoint())), event.modifiers())

    def keyPressEvent(self, event: Any) -> None:  # noqa: N802
        before = self.rows.place(self.currentIndex())
        super().keyPressEvent(event)
        if event.key() in _STEPPING_KEYS and self.rows.place(self.currentIndex()) != before:
            self._choose(self.rows.place(self.currentIndex()), event.modifiers())

    def keyboardSearch(self, _search: str | None) -> None:  # noqa: N802
        """Letters are shortcuts here, and a search would read every row."""

    def _choose(self, place: int | None, modifiers: Any) -> None:
        if place is None:
            return
        order, first = self.rows.order, place
        if modifiers & Qt.KeyboardModifier.ShiftModifier:
            first = self._anchor
        self._anchor = first
        chosen = np.zeros_like(self._state.selected)
        chosen[order[min(first, place) : max(first, place) + 1]] = True
        if modifiers & Qt.KeyboardModifier.ControlModifier:
            chosen ^= self._state.selected
        self._state.select(chosen)
        self._state.visited.emit(int(order[place]))

    def refresh(self) -> None:
        if (state := self._state).revision == self._revision:
            return
        self._revision = state.revision
        if state.table is not self._laid_out[0] or state.shown is not self._laid_out[1]:
            self._laid_out, scrolled = (state.table, state.shown), self.verticalScrollBar().value()
            self.rows.reload()
            self.verticalScrollBar().setValue(scrolled)
        self.rows.look = state.look()
        self._reveal()

    def _reveal(self) -> None:
        places = np.flatnonzero(self._state.selected[self.rows.order])
        if len(places) and self.rows.place(self.currentIndex()) not in places:
            line, column = divmod(int(places[0]), self.rows.across)
            self._anchor = int(places[0])
            self.setCurrentIndex(self.rows.index(line, column or max(self.columnAt(0), 0)))
        self.viewport().update()


class _SelectionDelegate(QStyledItemDelegate):
    def initStyleOption(self, option: Any, index: Any) -> None:  # noqa: N802
        super().initStyleOption(option, index)
        option.state &= ~QStyle.StateFlag.State_HasFocus
        if index.model().is_selected(index):
            option.state |= QStyle.StateFlag.State_Selected


class _TableModel(RowsModel):
    has_all_columns = False

    def reload(self) -> None:
        table, first = self.state.table, self.state.key_columns
        rest = [name for name in table.columns if name not in first and self.has_all_columns]
        self.names = first + rest
        self._columns = [table[name].array for name in self.names]
        super().reload()

    def columnCount(self, parent: Any = TOP) -> int:  # noqa: N802
        return len(self.names)

    def headerData(self, section: int, orientation: Any, role: Any = Role.DisplayRole) -> Any:  # noqa: N802
        if orientation != Qt.Orientation.Horizontal or section >= len(self.names):
            return None
        name = self.names[section]
        return {Role.DisplayRole: _two_lines(name), Role.ToolTipRole: name}.get(role)

    def data(self, index: Any, role: int = Role.DisplayRole) -> Any:
        if role == Role.DisplayRole:
            return readable(self._columns[index.column()][self.order[index.row()]])
        if role == Role.TextAlignmentRole and self.names[index.column()] not in _TEXTS:
            return _RIGHT
        if role == Role.DecorationRole and index.column() == 0:
            return QColor(*self.look.rgb[self.order[index.row()]].tolist())
        return None

    def sort(self, column: int, order: Any = Qt.SortOrder.AscendingOrder) -> None:
        if column < len(self.names):
            self.sorting = self.names[column], order == Qt.SortOrder.DescendingOrder
            self.reload()


class CellTable(RowsView):
    """A row per cell. A click on a header sorts, and a click on a row shows the cell."""

    def __init__(self, state: TableState) -> None:
        self._model = _TableModel(state)
        self._model.reload()
        self._fitted: list[str] = []
        super().__init__(self._model)
        self.setItemDelegate(_SelectionDelegate(self))
        self.verticalHeader().setDefaultSectionSize(_ROW_HEIGHT)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.horizontalHeader().setSortIndicator(0, Qt.SortOrder.AscendingOrder)
        self.horizontalHeader().setHighlightSections(False)
        self.horizontalHeader().setStyleSheet("QHeaderView::section { padding: 1px }")
        self.horizontalHeader().setStretchLastSection(True)
        self.setSortingEnabled(True)
        self.horizontalHeader().setSortIndicatorShown(False)
        self._model.modelReset.connect(self._fit_columns)
        self._fit_columns()

    def sort_by(self, name: str, order: Qt.SortOrder) -> None:
        """Sort by a column, now or as soon as the table has it."""
        self._model.sorting = name, order == Qt.SortOrder.DescendingOrder
        self._fitted = []
        self._model.reload()

    def show_all_columns(self, shown: bool) -> None:
        self._model.has_all_columns = shown
        self._model.reload()

    def _fit_columns(self) -> None:
        table, width = self._state.table, self.fontMetrics().horizontalAdvance
        if self._fitted != (names := self._model.names) and len(table):
            self._fitted, some = names, table.iloc[:: len(table) // _SAMPLED_ROWS + 1]
            for column, name in enumerate(names):
                texts = [*_two_lines(name).splitlines(), *map(readable, some[name])]
                self.setColumnWidth(
                    column, min(max(map(width, texts)), 130) + (16 if column else 30)
                )
            (name, descending), header = self._model.sorting, self.horizontalHeader()
            with signals_blocked(header):
                header.setSortIndicator(
                    names.index(name) if name in names else 0, Qt.SortOrder(descending)
                )


class FrameTable(QTableWidget):
    """Shows a small data frame. Its first column takes the spare width."""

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

    def fill(self, frame: pd.DataFrame) -> list[QTableWidgetItem]:
        """Show a frame, and give the first item of each row."""
        firsts = []
        self.setRowCount(len(frame))
        self.setColumnCount(frame.shape[1])
        self.setHorizontalHeaderLabels([str(name) for name in frame.columns])
        for row, values in enumerate(frame.itertuples(index=False)):
            for column, value in enumerate(values):
                self.setItem(row, column, item := QTableWidgetItem(readable(value)))
                if column:
                    item.setTextAlignment(_RIGHT)
                else:
                    firsts.append(item)
        modes = QHeaderView.ResizeMode
        self.horizontalHeader().setSectionResizeMode(modes.Interactive)
        self.resizeColumnsToContents()
        if 0 < frame.shape[1] <= 4:
            self.horizontalHeader().setSectionResizeMode(0, modes.Stretch)
        return firsts


def _two_lines(name: str) -> str:
    """Break a column's name at the underscore nearest to its middle."""
    breaks = [index for index, letter in enumerate(name) if letter == "_"]
    at = min(breaks, key=lambda index: abs(2 * index - len(name)), default=None)
    return name if at is None else f"{name[:at]}\n{name[at + 1 :]}"


def readable(value: Any) -> str:
    """Write a value with as many digits as a reader can use."""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if not isinstance(value, float | np.floating):
        return "" if value is None else str(value)
    size = abs(float(value))
    if np.isnan(size):
        return "–"
    if size < 0.1:
        return f"{value:.2g}"
    return f"{value:,.{0 if size >= 1000 else 1 if size >= 10 else 2}f}"
