"""The widget "Inspect cells": lays the parts out, and gives them their shortcuts."""

from collections.abc import Callable
from functools import partial
from typing import Any

from napari.components import ViewerModel
from qtpy.QtCore import Qt
from qtpy.QtGui import QKeySequence, QShortcut
from qtpy.QtWidgets import QTabWidget

from chromacell._napari.background import after_pause
from chromacell._napari.image_picker import ImagePicker
from chromacell._napari.inspect.cell_layers import CellLayers
from chromacell._napari.inspect.counts import Counts
from chromacell._napari.inspect.desk import Desk
from chromacell._napari.inspect.differential import Differential
from chromacell._napari.inspect.files import CellFiles
from chromacell._napari.inspect.finder import Finder
from chromacell._napari.inspect.gallery import Gallery
from chromacell._napari.inspect.grids import CellTable
from chromacell._napari.inspect.plot import Plot
from chromacell._napari.inspect.setup_form import SetupForm
from chromacell._napari.inspect.sheet_bar import SheetBar
from chromacell._napari.inspect.tools import Tools
from chromacell._napari.panel import Panel, folded, open_widget, row
from chromacell.image import UNNAMED_AXIS


class InspectWidget(Panel):
    """The cells and their edits are the session's, so closing this loses nothing."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer)
        self.desk: Desk = self.session.part(Desk)
        self.finder, self.cell_layers = Finder(self), CellLayers(self)
        self.tools, self.files = Tools(self, self.cell_layers), CellFiles(self)
        self._add_finding()
        self._add_tabs()
        self.run_button = self.button(
            "Batch →",
            "Go on to run this model on a whole folder or slide.",
            partial(open_widget, self.session.viewer, "Batch"),
        )
        self.run_button.native.setStyleSheet("font-weight: bold")
        self.add(
            *self.tools.rows, row(self.files.table_button, self.files.more_button, self.run_button)
        )
        self._add_shortcuts()
        self.desk.said.connect(self.status.say)
        self.desk.queue.failed.connect(self.status.fail)
        self._soon = after_pause(0, self._show_setup, self.native)
        self._visit_soon = after_pause(20, self._visit, self.native)
        self.session.changed.connect(self._on_change)
        self.frame.opened.connect(partial(self.desk.attend, "inspect"))
        self.frame.opened.connect(self._on_change)
        self._on_change()

    @property
    def busy(self) -> bool:
        parts = (
            self.runner,
            self.desk,
            self.finder,
            self.cell_layers,
            self.plot,
            self.counts,
            self.gallery,
        )
        return any(part.busy for part in parts) or self._visit_soon.isActive()

    def show_cell(self, label: int) -> None:
        """Select a cell and go to it, once its image has been brought into view."""
        self.desk.sheet.pick([label])
        self._visit_soon.start()

    def _visit(self) -> None:
        for index in self.desk.sheet.selected.nonzero()[0][:1]:
            self.desk.sheet.visited.emit(int(index))

    def _add_finding(self) -> None:
        self.picker, self.setup_form = ImagePicker(self), SetupForm(self)
        self.find_button = self.button(
            "Find cells",
            "Find all the cells. Edits are carried over, or else it asks first.",
            self.finder.find,
        )
        self._setup_fold = folded("Classes and settings", self.picker, self.setup_form)
        # The list of images stays in reach while the rest of the picker is folded away.
        self.add(row(self.picker.images, self.find_button, stretch=0), self._setup_fold)

    def _add_tabs(self) -> None:
        sheet = self.desk.sheet
        self.table, self.gallery, self.plot = CellTable(sheet), Gallery(self), Plot(self, sheet)
        self.types, self.counts, self.bar = Differential(self), Counts(self), SheetBar(self, sheet)
        self.tabs = QTabWidget()
        self.tabs.setUsesScrollButtons(False)
        for page, name, tooltip in (
            (
                self.table,
                "Table",
                "A row per cell. Click a header to sort, or a row to see the cell.",
            ),
            (self.gallery, "Gallery", "The doubtful cells come first. N goes to the next one."),
            (self.plot, "Plot", "Drag across a histogram or a scatter plot to select cells."),
            (self.types, "Types", "Name a few cells of each type, for a differential count."),
            (self.counts, "Counts", "Counts and densities, in the image or in drawn regions."),
        ):
            self.tabs.setTabToolTip(self.tabs.addTab(page, name), tooltip)
        self.tabs.setMinimumHeight(200)
        self.add(self.tabs, stretch=1)
        self.add(self.bar)

    def _add_shortcuts(self) -> None:
        self._keys: dict[str, Callable[[], object]] = {
            **self.tools.keys,
            **{str(index + 1): partial(self.types.give, index) for index in range(9)},
            "0": self.types.unname_button.native.click,
            "N": self._next_cell,
            "Q": self._toggle_outlines,
            "Control-A": lambda: self.desk.sheet.select(self.desk.sheet.shown),
            "Escape": partial(self.desk.sheet.pick, []),
        }
        for key in self._keys:
            sequence = QKeySequence(key.replace("Control", "Ctrl").replace("-", "+"))
            shortcut = QShortcut(sequence, self.native)
            shortcut.setContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
            shortcut.activated.connect(partial(self._on_key, key))
        self.cell_layers.layer_added.connect(self._bind_keys)

    def _bind_keys(self, layer: Any) -> None:
        for key in self._keys:
            layer.bind_key(key, lambda _, key=key: self._on_key(key), overwrite=True)

    def _on_key(self, key: str) -> None:
        self.guarded(self._keys[key])()

    def _next_cell(self) -> None:
        (self.table if self.tabs.currentWidget() is self.table else self.gallery).step()

    def _toggle_outlines(self) -> None:
        if (layer := self.cell_layers.outlines) is not None:
            layer.visible = not layer.visible

    def _on_change(self) -> None:
        self._soon.start()

    def _show_setup(self) -> None:
        setup = None
        with self.explaining():
            setup = self.desk.setups.current()
        self.setup_form.follow(setup)
        image = self.session.image
        asks = (setup is None and self.session.model) or (image and UNNAMED_AXIS in image.axes)
        if asks and self.is_open:
            self._setup_fold.expand(animate=False)
