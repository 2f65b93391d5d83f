"""The page of the step Cells: what each class is to a cell, and how cells are found."""

from dataclasses import replace
from functools import partial

from qtpy.QtWidgets import QHeaderView, QTableWidget, QTableWidgetItem, QWidget

from chromacell._napari.widgets.inspect.teaching import TeachingBox
from chromacell._napari.widgets.parts.actions import Part
from chromacell._napari.widgets.parts.controls import Choice, NumberBox, column, plain_text, swatch
from chromacell._napari.widgets.parts.forms import SettingsForm
from chromacell._napari.workspace import Workspace
from chromacell.cells.class_names import ROLES
from chromacell.cells.settings import CellSettings
from chromacell.model.classes import PixelClass

_ROLE_NAMES = ("nucleus", "cytoplasm", "no nucleus", "spots", "not counted")
_SETTINGS = {
    "split": "Split",
    "lobes": "Lobes",
    "min_diameter": "Least (µm)",
    "max_diameter": "Most (µm)",
    "min_size": "Specks",
    "ring": "Ring (px)",
    "refine": "Redraw outlines",
}
_NAME, _ROLE, _WIDTH, _COUNT = range(4)
_COLUMN_WIDTHS = {_ROLE: 116, _WIDTH: 72, _COUNT: 48}
_ROW_HEIGHT, _ROWS = 26, 4


class SetupPage(Part):
    """A list per class, so that no class can get two roles. Beside "auto" is what was learned."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.roles: dict[int, Choice] = {}
        self.widths: dict[int, NumberBox] = {}
        self._listed: list[PixelClass] = []
        self.table = table = QTableWidget(0, 4)
        table.setHorizontalHeaderLabels(["Class", "Is", "Width (px)", "Found"])
        table.setEditTriggers(table.EditTrigger.NoEditTriggers)
        table.setSelectionMode(table.SelectionMode.NoSelection)
        table.setShowGrid(False)
        table.setFixedHeight(_ROW_HEIGHT * (_ROWS + 1) + 2)
        table.verticalHeader().hide()
        table.verticalHeader().setDefaultSectionSize(_ROW_HEIGHT)
        table.horizontalHeader().setFixedHeight(_ROW_HEIGHT - 4)
        table.horizontalHeader().setStyleSheet("QHeaderView::section { padding: 1px }")
        table.horizontalHeader().setSectionResizeMode(_NAME, QHeaderView.ResizeMode.Stretch)
        for place, width in _COLUMN_WIDTHS.items():
            table.setColumnWidth(place, width)
        enter = self.guarded(workspace.cells.configure)
        self.form = SettingsForm(CellSettings, _SETTINGS, enter, across=2)
        self.learned_at, self.teaching = plain_text(lines=1), TeachingBox(workspace)
        self.fill(column(table, self.learned_at, self.form, self.teaching, QWidget(), stretch=4))

    def refresh(self) -> None:
        project, store = self.session.project, self.workspace.cells
        model, sizes = project.classifier, store.sizes
        settings = project.setup.settings if project.setup else CellSettings()
        classes = [each for each in (model.classes if model else ()) if not each.background]
        if self._listed != classes:
            self._list(classes)
        for index, each in enumerate(classes):
            role, box = project.class_roles[each.value], self.widths[each.value]
            self.roles[each.value].offer((*ROLES, ""), role, _ROLE_NAMES)
            learned = sizes and sizes.diameters.get(each.name)
            box.setEnabled(role not in ("", "spots"))
            automatic = f"auto: {learned:.0f}" if learned else "auto" if box.isEnabled() else " "
            box.offer(settings.diameters.get(each.name, 0), "", automatic)
            count = self._count(each.value)
            if (item := self.table.item(index, _COUNT)) is None or item.text() != count:
                self.table.setItem(index, _COUNT, QTableWidgetItem(count))
        size = model and model.pixel_size
        self.learned_at.setText(f"Learned at {size:.3g} µm a pixel." if size else "")
        lobes = None if sizes is None or sizes.lobes is None else "yes" if sizes.lobes else "no"
        self.form.setEnabled(project.setup is not None)
        self.form.load(settings, {"lobes": lobes})

    def _list(self, classes: list[PixelClass]) -> None:
        self._listed, self.roles, self.widths = classes, {}, {}
        self.table.setRowCount(len(classes))
        for index, each in enumerate(classes):
            self.roles[each.value] = role = Choice(
                "What this class is to a cell. Several may be nuclei.",
                self.guarded(partial(self._choose, each.value)),
            )
            self.widths[each.value] = width = NumberBox(
                "Of a typical one; for cytoplasm, of the whole cell. 0 goes back to auto.",
                self.guarded(partial(self._overrule, each.name)),
                decimals=1,
            )
            self.table.setItem(index, _NAME, QTableWidgetItem(swatch(each.color), each.name))
            self.table.setCellWidget(index, _ROLE, role)
            self.table.setCellWidget(index, _WIDTH, width)

    def _count(self, value: int) -> str:
        state, cells = self.workspace.cells.table, self.workspace.cells.tabled
        if cells is None:
            return ""
        scene = cells.cells.scene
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

    def _overrule(self, name: str, width: float) -> None:
        widths = self.session.project.require_setup().settings.diameters | {name: width}
        self.workspace.cells.configure(diameters={k: own for k, own in widths.items() if own})
