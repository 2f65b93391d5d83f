"""The table of cells, and what it shares with the gallery. Only visible rows cost anything."""

from typing import Any

import numpy as np
from qtpy.QtCore import QAbstractTableModel, QModelIndex, Qt
from qtpy.QtGui import QColor
from qtpy.QtWidgets import QHeaderView, QStyle, QStyledItemDelegate, QTableView
from superqt.utils import signals_blocked

from chromacell._napari.inspect.proof import DOUBT
from chromacell._napari.inspect.sheet import Sheet

Role = Qt.ItemDataRole
TOP = QModelIndex()

_ROW_HEIGHT = 20
_FIRST_COLUMNS = ("label", "file", "time", "type", "class", DOUBT, "nc_ratio")
_WIDEST_TEXT = {"file": "a_long_file_name.jpg", "type": "lymphocyte", "class": "negative"}
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
_STEPPING_KEYS = {Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_PageUp, Qt.Key.Key_PageDown}
_STEPPING_KEYS |= {Qt.Key.Key_Left, Qt.Key.Key_Right}


class SheetModel(QAbstractTableModel):
    """Lays the sheet's shown rows out in `order`, `across` of them to a line."""

    across = 1

    def __init__(self, sheet: Sheet) -> None:
        super().__init__()
        self.sheet = sheet
        self.order = np.empty(0, np.intp)
        self.sorting = ("label", False)

    def reload(self) -> None:
        self.beginResetModel()
        self.order = self.sheet.order(*self.sorting)
        self.endResetModel()

    def place(self, index: Any) -> int | None:
        """Give the position in `order` that an index shows."""
        place = index.row() * self.across + index.column() % self.across
        return place if index.isValid() and place < len(self.order) else None

    def is_selected(self, index: Any) -> bool:
        place = self.place(index)
        return place is not None and bool(self.sheet.selected[self.order[place]])

    def rowCount(self, parent: Any = TOP) -> int:  # noqa: N802
        return -(-len(self.order) // self.across)


class SheetView(QTableView):
    """Shows the sheet's selection in place of Qt's own, which stalls on many scattered rows."""

    def __init__(self, model: SheetModel) -> None:
        super().__init__()
        self.rows, self._sheet = model, model.sheet
        self._anchor = 0
        self.setModel(model)
        self.setSelectionMode(QTableView.SelectionMode.NoSelection)
        self.setWordWrap(False)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.verticalHeader().hide()
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self._sheet.rows_changed.connect(self._reload)
        self._sheet.selection_changed.connect(self._reveal)
        self._sheet.recolored.connect(self._repaint)
        model.reload()

    def step(self) -> None:
        """Go on to the cell after the selected one, or after the one that was just rejected."""
        selected = np.flatnonzero(self._sheet.selected[self.rows.order])
        place = int(selected[-1]) + 1 if len(selected) else self._anchor
        if len(self.rows.order):
            self._choose(place % len(self.rows.order), Qt.KeyboardModifier.NoModifier)

    def mousePressEvent(self, event: Any) -> None:  # noqa: N802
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
        chosen = np.zeros_like(self._sheet.selected)
        chosen[order[min(first, place) : max(first, place) + 1]] = True
        if modifiers & Qt.KeyboardModifier.ControlModifier:
            chosen ^= self._sheet.selected
        self._sheet.select(chosen)
        self._sheet.visited.emit(int(order[place]))

    def _reload(self) -> None:
        scrolled = self.verticalScrollBar().value()
        self.rows.reload()
        self.verticalScrollBar().setValue(scrolled)

    def _reveal(self) -> None:
        places = np.flatnonzero(self._sheet.selected[self.rows.order])
        if len(places) and self.rows.place(self.currentIndex()) not in places:
            line, column = divmod(int(places[0]), self.rows.across)
            self._anchor = int(places[0])
            self.setCurrentIndex(self.rows.index(line, column or max(self.columnAt(0), 0)))
        self._repaint()

    def _repaint(self) -> None:
        self.viewport().update()


class _SelectionDelegate(QStyledItemDelegate):
    def initStyleOption(self, option: Any, index: Any) -> None:  # noqa: N802
        super().initStyleOption(option, index)
        option.state &= ~QStyle.StateFlag.State_HasFocus
        if index.model().is_selected(index):
            option.state |= QStyle.StateFlag.State_Selected


class _TableModel(SheetModel):
    def reload(self) -> None:
        table = self.sheet.table
        first = [name for name in _FIRST_COLUMNS if name in table]
        self.names = [*first, *(name for name in table.columns if name not in first)]
        self._columns = [table[name].array for name in self.names]
        super().reload()

    def columnCount(self, parent: Any = TOP) -> int:  # noqa: N802
        return len(self.names)

    def headerData(self, section: int, orientation: Any, role: int = Role.DisplayRole) -> Any:  # noqa: N802
        wanted = role == Role.DisplayRole and orientation == Qt.Orientation.Horizontal
        return self.names[section] if wanted else None

    def data(self, index: Any, role: int = Role.DisplayRole) -> Any:
        if role == Role.DisplayRole:
            return readable(self._columns[index.column()][self.order[index.row()]])
        if role == Role.TextAlignmentRole and self.names[index.column()] not in _WIDEST_TEXT:
            return _RIGHT
        if role == Role.DecorationRole and index.column() == 0:
            return QColor(*self.sheet.coloring.rgb[self.order[index.row()]].tolist())
        return None

    def sort(self, column: int, order: Any = Qt.SortOrder.AscendingOrder) -> None:
        self.sorting = self.names[column], order == Qt.SortOrder.DescendingOrder
        self.reload()


class CellTable(SheetView):
    """A row per cell. A click on a header sorts, and a click on a row shows the cell."""

    def __init__(self, sheet: Sheet) -> None:
        self._model = _TableModel(sheet)
        self._model.reload()
        self._fitted: list[str] = []
        super().__init__(self._model)
        self.setItemDelegate(_SelectionDelegate(self))
        self.verticalHeader().setDefaultSectionSize(_ROW_HEIGHT)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.horizontalHeader().setSortIndicator(0, Qt.SortOrder.AscendingOrder)
        self.horizontalHeader().setHighlightSections(False)
        self.setSortingEnabled(True)
        self._model.modelReset.connect(self._fit_columns)
        self._fit_columns()

    def sort_by(self, name: str, order: Qt.SortOrder) -> None:
        """Sort by a column, now or as soon as the table has it."""
        self._model.sorting = name, order == Qt.SortOrder.DescendingOrder
        self._fitted = []
        self._model.reload()

    def _fit_columns(self) -> None:
        if self._fitted != (names := self._model.names):
            self._fitted = names
            for column, name in enumerate(names):
                least = "0" * 6 if name == "label" else _WIDEST_TEXT.get(name, "")
                self.setColumnWidth(
                    column, max(map(self.fontMetrics().horizontalAdvance, (name, least))) + 20
                )
            (name, descending), header = self._model.sorting, self.horizontalHeader()
            with signals_blocked(header):
                header.setSortIndicator(
                    names.index(name) if name in names else 0, Qt.SortOrder(descending)
                )


def readable(value: Any) -> str:
    """Write a value with as many digits as a reader can use."""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if not isinstance(value, float | np.floating):
        return str(value)
    size = abs(float(value))
    if np.isnan(size):
        return "–"
    if size < 0.1:
        return f"{value:.2g}"
    return f"{value:,.{0 if size >= 1000 else 1 if size >= 10 else 2}f}"
