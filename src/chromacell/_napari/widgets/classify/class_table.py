"""The list of classes, each with its colour, its name and how much of it is drawn."""

from collections import Counter
from itertools import count

from qtpy.QtCore import Qt
from qtpy.QtGui import QColor
from qtpy.QtWidgets import QColorDialog, QHeaderView, QTableWidget, QTableWidgetItem

from chromacell._napari.widgets.parts.actions import Part
from chromacell._napari.widgets.parts.controls import column, swatch
from chromacell._napari.workspace import Workspace
from chromacell.errors import InputError
from chromacell.project.classes import all_samples, classes_in_use

COLOR, NAME, PIXELS, SHOWN = range(4)
_ROW_HEIGHT, _ROWS = 22, 6
_TOOLTIPS = (
    "Double-click to change the colour.",
    "Click to draw this class (1 to 9). Double-click to rename it.",
    "On all the images.",
    "Untick to make the class see-through, like the background.",
)


class ClassTable(Part):
    """A click picks a class for drawing. A double click changes its name or its colour."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.table = table = QTableWidget(0, 4)
        self._filled: object = None
        table.setHorizontalHeaderLabels(["", "Class", "Pixels drawn", "Show"])
        table.setSelectionBehavior(table.SelectionBehavior.SelectRows)
        table.setSelectionMode(table.SelectionMode.SingleSelection)
        table.setEditTriggers(table.EditTrigger.DoubleClicked)
        table.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # Keys stay with the canvas.
        table.setShowGrid(False)
        table.setFixedHeight(_ROW_HEIGHT * (_ROWS + 1) + 6)
        table.verticalHeader().hide()
        table.verticalHeader().setMinimumSectionSize(_ROW_HEIGHT)
        table.verticalHeader().setDefaultSectionSize(_ROW_HEIGHT)
        header = table.horizontalHeader()
        header.setFixedHeight(_ROW_HEIGHT)
        header.setHighlightSections(False)
        header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        header.setSectionResizeMode(NAME, QHeaderView.ResizeMode.Stretch)
        table.cellClicked.connect(self.guarded(self._on_click))
        table.cellDoubleClicked.connect(self.guarded(self._on_double_click))
        table.itemChanged.connect(self.guarded(self._on_edit))
        self.fill(column(table))

    def add(self) -> None:
        """Add a class, and start typing its name."""
        session, taken = self.session, {each.name for each in self.session.project.classes}
        name = next(f"class {n}" for n in count(len(taken) + 1) if f"class {n}" not in taken)
        session.change(session.project.with_class(name))
        index = [each.name for each in session.project.classes].index(name)
        self.refresh()
        self.table.editItem(self._cell(index, NAME))
        self.pick(index)

    def remove(self) -> None:
        if (chosen := self.session.picked) is None:
            raise InputError("No class is chosen. Click the one to remove.")
        question = f"Remove the class “{chosen.name}” with all its samples, on every image?"
        if chosen not in classes_in_use(self.session.project) or self.confirm(question, "Remove"):
            self.session.remove_class(chosen)

    def pick(self, index: int) -> None:
        for each in self.session.project.classes[index : index + 1]:
            self.workspace.tools.pick(each)

    def refresh(self) -> None:
        project, table = self.session.project, self.table
        counts = sum((Counter(each.counts) for each in all_samples(project)), Counter())
        table.blockSignals(True)
        table.setRowCount(len(project.classes))
        for index, each in enumerate(project.classes):
            self._cell(index, PIXELS).setText(f"{counts[each.value]:,}")
            if self._filled != project.classes:
                self._cell(index, COLOR).setIcon(swatch(each.color))
                self._cell(index, NAME).setText(each.name)
                state = Qt.CheckState.Unchecked if each.background else Qt.CheckState.Checked
                self._cell(index, SHOWN).setCheckState(state)
        self._filled = project.classes
        if (picked := self.session.picked) is None:
            table.clearSelection()
        elif not self._cell(index := project.classes.index(picked), NAME).isSelected():
            table.setCurrentCell(index, NAME)
        table.blockSignals(False)

    def _cell(self, index: int, place: int) -> QTableWidgetItem:
        if (item := self.table.item(index, place)) is None:
            item, flags = QTableWidgetItem(), Qt.ItemFlag
            extra = {NAME: flags.ItemIsEditable, SHOWN: flags.ItemIsUserCheckable}
            item.setFlags(
                flags.ItemIsEnabled | flags.ItemIsSelectable | extra.get(place, flags.NoItemFlags)
            )
            item.setToolTip(_TOOLTIPS[place])
            if place == PIXELS:
                item.setTextAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
            self.table.setItem(index, place, item)
        return item

    def _on_click(self, index: int, place: int) -> None:
        if place != SHOWN:
            self.pick(index)

    def _on_double_click(self, index: int, place: int) -> None:
        each = self.session.project.classes[index]
        if place == COLOR and (color := QColorDialog.getColor(QColor(each.color), self)).isValid():
            self.session.edit_class(each, color=color.name())

    def _on_edit(self, item: QTableWidgetItem) -> None:
        each, self._filled = self.session.project.classes[item.row()], None
        if item.column() == NAME:
            self.session.edit_class(each, name=item.text().strip())
        else:
            self.session.edit_class(each, background=item.checkState() != Qt.CheckState.Checked)
