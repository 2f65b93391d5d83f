"""The list of classes, each with its colour, its name and how much of it is drawn."""

from qtpy.QtCore import Qt
from qtpy.QtGui import QColor, QIcon, QPixmap
from qtpy.QtWidgets import QColorDialog, QHeaderView, QTableWidget, QTableWidgetItem

from chromacell._napari.classify.pen import Pen
from chromacell._napari.classify.training import Training
from chromacell._napari.panel import Panel

COLOR, NAME, PIXELS, SHOWN = range(4)
_ROW_HEIGHT = 22
_MAX_ROWS = 6


class ClassTable(QTableWidget):
    """A click picks a class for drawing. A double click changes its name or its colour."""

    def __init__(self, panel: Panel) -> None:
        super().__init__(0, 4)
        self._panel = panel
        self._training: Training = panel.session.part(Training)
        self._classes = self._training.classes
        self.setHorizontalHeaderLabels(["", "Class", "Pixels drawn", "Show"])
        self.setSelectionBehavior(self.SelectionBehavior.SelectRows)
        self.setSelectionMode(self.SelectionMode.SingleSelection)
        self.setEditTriggers(self.EditTrigger.DoubleClicked)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # Keys stay with the canvas.
        self.setShowGrid(False)
        self.setToolTip("Click a class (or press 1 to 9), then draw on the image.")
        self.verticalHeader().hide()
        self.verticalHeader().setMinimumSectionSize(_ROW_HEIGHT)
        self.verticalHeader().setDefaultSectionSize(_ROW_HEIGHT)
        header = self.horizontalHeader()
        header.setFixedHeight(_ROW_HEIGHT)
        header.setHighlightSections(False)
        header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        header.setSectionResizeMode(NAME, QHeaderView.ResizeMode.Stretch)
        self.cellClicked.connect(self._on_click)
        self.cellDoubleClicked.connect(self._on_double_click)
        self.itemChanged.connect(self._on_edit)
        self._classes.changed.connect(self._fill)
        self._classes.picked.connect(self._mark_current)
        self._training.changed.connect(self._count)
        self._fill()

    def add_class(self) -> None:
        """Add a class, and start typing its name."""
        new = self._classes.add()
        self._classes.pick(new)
        self.editItem(self._cell(list(self._classes).index(new), NAME))
        if self._panel.session.source:
            self._panel.session.part(Pen).take()

    def _fill(self) -> None:
        self.blockSignals(True)
        self.setRowCount(len(self._classes))
        for index, each in enumerate(self._classes):
            color, name, pixels, shown = (self._cell(index, column) for column in range(4))
            color.setIcon(swatch(each.color))
            color.setToolTip("Double-click to change the colour.")
            name.setText(each.name)
            name.setFlags(name.flags() | Qt.ItemFlag.ItemIsEditable)
            name.setToolTip("Click to draw this class. Double-click to rename it.")
            pixels.setTextAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
            shown.setFlags(shown.flags() | Qt.ItemFlag.ItemIsUserCheckable)
            shown.setCheckState(
                Qt.CheckState.Unchecked if each.background else Qt.CheckState.Checked
            )
            shown.setToolTip("Untick to make the class see-through, like the background.")
        self.blockSignals(False)
        self.setFixedHeight(_ROW_HEIGHT * (min(len(self._classes), _MAX_ROWS) + 1) + 6)
        self._count()
        self._mark_current()

    def _cell(self, index: int, column: int) -> QTableWidgetItem:
        if (item := self.item(index, column)) is None:
            item = QTableWidgetItem()
            item.setFlags(Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable)
            self.setItem(index, column, item)
        return item

    def _count(self) -> None:
        for index, each in enumerate(self._classes):
            self._cell(index, PIXELS).setText(f"{self._training.count(each):,}")

    def _mark_current(self) -> None:
        if self._classes.has_pick:
            self.selectRow(list(self._classes).index(self._classes.current))
        else:
            self.clearSelection()

    def _on_click(self, index: int, column: int) -> None:
        if column == SHOWN:
            self._mark_current()
            return
        with self._panel.explaining():
            self._panel.session.part(Pen).pick(index)

    def _on_double_click(self, index: int, column: int) -> None:
        if column == COLOR:
            color = QColorDialog.getColor(QColor(self._classes[index].color), self)
            if color.isValid():
                self._classes.edit(self._classes[index], color=color.name())

    def _on_edit(self, item: QTableWidgetItem) -> None:
        if item.column() not in (NAME, SHOWN):
            return
        each = self._classes[item.row()]
        with self._panel.explaining():
            if item.column() == NAME:
                self._classes.edit(each, name=item.text().strip())
            else:
                self._classes.edit(each, background=item.checkState() != Qt.CheckState.Checked)
        self._fill()


def swatch(color: str) -> QIcon:
    picture = QPixmap(16, 16)
    picture.fill(QColor(color))
    icon = QIcon(picture)
    icon.addPixmap(picture, QIcon.Mode.Selected)
    return icon
