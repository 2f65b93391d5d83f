"""The page of the step Cells: what each class is to a cell, and how cells are found."""

from dataclasses import replace
from functools import partial
from typing import Any

from qtpy.QtWidgets import QHeaderView, QTableWidget, QTableWidgetItem, QWidget

from chromacell._napari.widgets.parts.actions import Part
from chromacell._napari.widgets.parts.controls import Choice, column, swatch
from chromacell._napari.widgets.parts.forms import SettingsForm
from chromacell._napari.workspace import Workspace
from chromacell.cells.class_names import ROLES
from chromacell.cells.settings import CellSettings

_ROLE_NAMES = ("nucleus", "cytoplasm", "no nucleus", "spots in a cell", "not counted")
_SETTINGS = {
    "split": "Split",
    "ring": "Ring (px)",
    "min_diameter": "Least (µm)",
    "max_diameter": "Most (µm)",
    "min_size": "Specks below",
}
_NAME, _ROLE, _COUNT = range(3)
_ROW_HEIGHT, _ROWS = 26, 4


class SetupPage(Part):
    """A list per class, so that no class can get two roles."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.roles: dict[int, Choice] = {}
        self._listed: object = None
        self.table = table = QTableWidget(0, 3)
        table.setHorizontalHeaderLabels(["Class", "Is", "Found"])
        table.setEditTriggers(table.EditTrigger.NoEditTriggers)
        table.setSelectionMode(table.SelectionMode.NoSelection)
        table.setShowGrid(False)
        table.setFixedHeight(_ROW_HEIGHT * (_ROWS + 1) + 2)
        table.verticalHeader().hide()
        table.verticalHeader().setDefaultSectionSize(_ROW_HEIGHT)
        table.horizontalHeader().setFixedHeight(_ROW_HEIGHT - 4)
        table.horizontalHeader().setSectionResizeMode(_NAME, QHeaderView.ResizeMode.Stretch)
        table.setColumnWidth(_ROLE, 140)
        table.setColumnWidth(_COUNT, 50)
        self.form = SettingsForm(CellSettings, _SETTINGS, self.guarded(self._configure), across=2)
        self.fill(column(table, self.form, QWidget(), stretch=2))

    def refresh(self) -> None:
        project, store = self.session.project, self.workspace.cells
        classes = [
            each
            for each in (project.classifier.classes if project.classifier else ())
            if not each.background
        ]
        if self._listed != classes:
            self._listed, self.roles = classes, {}
            self.table.setRowCount(len(classes))
            for index, each in enumerate(classes):
                choose = self.guarded(partial(self._choose, each.value))
                self.roles[each.value] = Choice(
                    "What this class is to a cell. Several may be nuclei.", choose
                )
                self.table.setItem(index, _NAME, QTableWidgetItem(swatch(each.color), each.name))
                self.table.setCellWidget(index, _ROLE, self.roles[each.value])
        for index, (value, choice) in enumerate(self.roles.items()):
            choice.offer((*ROLES, ""), project.class_roles[value], _ROLE_NAMES)
            count = self._count(value) if store.tabled else ""
            self.table.setItem(index, _COUNT, QTableWidgetItem(count))
        self.form.setEnabled(project.setup is not None)
        self.form.load(project.setup.settings if project.setup else CellSettings())

    def _count(self, value: int) -> str:
        state, scene = self.workspace.cells.table, self.workspace.cells.require().cells.scene
        if value in scene.setup.spots:
            name = f"spot_count_{scene.class_names.get(value)}"
            return f"{int(state.table.get(name, state.table['spot_count']).sum()):,}"
        if value not in scene.cell_classes:
            return ""
        count = state.kinds.get(str(scene.cell_classes[value]), 0)
        return f"{count if 'class' in state.table else len(state.table):,}"

    def _choose(self, value: int, role: str) -> None:
        project = self.session.project
        self.session.change(replace(project, roles={**project.class_roles, value: role}))

    def _configure(self, **changes: Any) -> None:
        store = self.workspace.cells
        store.configure(replace(store.require_setup().settings, **changes))
