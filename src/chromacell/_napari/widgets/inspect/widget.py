"""The widget "Inspect cells": lays the parts out, and gives them their keys."""

from functools import partial

from napari.components import ViewerModel
from qtpy.QtCore import Qt
from qtpy.QtGui import QKeySequence, QShortcut
from qtpy.QtWidgets import QStackedWidget

from chromacell._napari.state.session import Notice
from chromacell._napari.widgets.inspect.check import CheckPage
from chromacell._napari.widgets.inspect.editing import Editing
from chromacell._napari.widgets.inspect.exports import export, export_items, write_rows
from chromacell._napari.widgets.inspect.setup import SetupPage
from chromacell._napari.widgets.parts.controls import row
from chromacell._napari.widgets.parts.panel import Panel

_TOOL_KEYS = {"V": "Select", "S": "Split", "P": "Paint", "E": "Erase", "J": "Join"}
_TOOL_KEYS |= {"A": "Accept", "O": "Outline"}
_BUTTON_KEYS = {"M": "Merge", "X": "Reject", "Delete": "Reject", "Backspace": "Reject"}


class InspectWidget(Panel):
    """The steps Cells and Check."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer, "cells", "check")
        workspace, state = self.workspace, self.workspace.cells.table
        self.setup, self.check, self.editing = (
            SetupPage(workspace),
            CheckPage(workspace),
            Editing(workspace),
        )
        self._pages, self._onward = QStackedWidget(), QStackedWidget()
        for page, button in (
            (self.setup, self.onward("Check", "check")),
            (self.check, self.onward("Run", "run")),
        ):
            self._pages.addWidget(page)
            self._onward.addWidget(button)
        save = partial(export, self, "Save the table", ".cells.csv", write_rows)
        files = row(
            self.button(
                "Save CSV…", "Save a row for every cell of this image, shown or not.", save
            ),
            self.menu(
                "Files", "Export labels, outlines or a picture.", partial(export_items, self)
            ),
            self._onward,
        )
        self._onward.setFixedWidth(125)
        self.lay_out(self._pages, self.editing, files, stretch=0)
        self.keys |= {key: partial(workspace.tools.take, name) for key, name in _TOOL_KEYS.items()}
        self.keys |= {key: self.editing.buttons[name].click for key, name in _BUTTON_KEYS.items()}
        self.keys |= {str(index + 1): partial(self.check.types.give, index) for index in range(9)}
        self.keys |= {
            "0": partial(workspace.cells.name_type, None),
            "C": self.check.tracks.buttons["Cut"].click,
            "G": workspace.teacher.suggest,
            "N": self.check.step,
            "Q": self._toggle_outlines,
            "Control-A": lambda: state.select(state.shown),
            "Control-Shift-Z": self.editing.buttons["Redo"].click,
            "Escape": partial(state.pick, []),
        }
        for key in self.keys:
            shortcut = QShortcut(
                QKeySequence(key.replace("Control", "Ctrl").replace("-", "+")), self
            )
            shortcut.setContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
            shortcut.activated.connect(partial(self.press, key))

    def refresh(self) -> None:
        for stack in (self._pages, self._onward):
            stack.setCurrentIndex(int(self.session.step == "check"))

    def hint(self) -> Notice:
        session, store = self.session, self.workspace.cells
        project, cells, table = session.project, store.tabled, store.table.table
        if cells is None:
            if project.classifier is None:
                return Notice("There is no model yet. Draw samples under Draw, or open a model.")
            if project.setup is None:
                return Notice(
                    "Under Cells, say which class is the nucleus, or a cell with none.", True
                )
            return Notice()
        if store.is_outdated and cells.editor:
            text = "These cells are proofread, so they stay as they were found."
            return Notice(
                f"{text} Renew finds all but the edited ones anew.", False, "Renew", store.renew
            )
        if store.is_outdated:
            return Notice(
                "These are the cells of the last run. The model or a setting has changed since."
            )
        if cells.cells.problem and not cells.is_proofread:
            return Notice(cells.cells.problem, is_problem=True)
        frames = 1 if cells.corner else cells.labels.n_times
        count = round(len(table) / frames)
        text = f"{count:,} cell{'s' * (count != 1)}{' a frame' * (frames > 1)}"
        text += f", in {len(cells.tracks.table):,} tracks" if cells.tracks else ""
        text += ", in a preview that follows the view." if cells.corner else "."
        if not cells.cells.spacing:
            text += " Sizes are in pixels, until you give the pixel size."
        if project.setup and project.setup.types and "type" not in table:
            text += " The types were taught on other measurements, so they do not apply."
        if store.can_find_all:
            return Notice(text, False, "Find all", store.find_all)
        return Notice(text)

    def _toggle_outlines(self) -> None:
        if (layer := self.workspace.cell_layers.layer) is not None:
            layer.visible = not layer.visible
