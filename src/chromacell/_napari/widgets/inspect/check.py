"""The page of the step Check: the cells as rows, crops, plots and counts."""

from html import escape

import numpy as np
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QTabWidget

from chromacell._napari.state.table import Coloring, scale_colors
from chromacell._napari.widgets.inspect.counts import Counts, Types
from chromacell._napari.widgets.inspect.gallery import Gallery
from chromacell._napari.widgets.inspect.plots import Grades, Plot, TrackPlot
from chromacell._napari.widgets.parts.actions import Part
from chromacell._napari.widgets.parts.controls import Choice, column, plain_text, row
from chromacell._napari.widgets.parts.tables import CellTable, readable
from chromacell._napari.workspace import Workspace
from chromacell.model.classes import hex_color


class CheckPage(Part):
    """Tabs between the filter and the colours, both of which hold for the picture too."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.state = state = workspace.cells.table
        self.table, self.gallery, self.plot = CellTable(state), Gallery(workspace), Plot(workspace)
        self.counts, self.types = Counts(workspace), Types(workspace)
        self.grades, self.tracks = Grades(workspace), TrackPlot(workspace)
        self.tabs, self._shown = QTabWidget(), -1
        self.tabs.setUsesScrollButtons(False)
        self.tabs.setStyleSheet("QTabBar::tab { padding: 3px 5px }")
        for page, name, tooltip in (
            (
                self.table,
                "Table",
                "A row per cell. Click a header to sort, or a row to see the cell.",
            ),
            (self.gallery, "Gallery", "The doubtful cells come first. N goes to the next one."),
            (self.plot, "Plot", "Drag across a histogram or a scatter plot to select cells."),
            (self.counts, "Counts", "Counts and densities, in the image or in drawn regions."),
            (self.types, "Types", "Click a cell, then its type or the type's number key."),
            (self.grades, "Grades", "Drag the lines to where 1+, 2+ and 3+ begin."),
            (self.tracks, "Tracks", "Follow cells, plot one against time, and mend links."),
        ):
            self.tabs.setTabToolTip(self.tabs.addTab(page, name), tooltip)
        self.tabs.currentChanged.connect(lambda _: self.session.touch())
        self.kinds = Choice("Show only the cells of one class or type.", state.show_kind)
        self.colors = Choice("The column that colours the cells.", state.color_by)
        self.all_columns = self.box(
            "All columns", "Show every measurement in the table.", self.table.show_all_columns
        )
        self.legend = plain_text(lines=2)
        self.legend.setTextFormat(Qt.TextFormat.RichText)
        filters = (
            self.button(
                "Only these",
                "Show only the selected cells.",
                lambda: state.show_only(state.selected),
            ),
            self.button(
                "Hide",
                "Hide the selected cells. They still count: to remove them, reject them.",
                lambda: state.show_only(state.shown & ~state.selected),
            ),
            self.button("All", "Show all cells again.", state.show_all),
        )
        colors = row("Colour", self.colors, self.all_columns, stretch=1)
        self.fill(
            column(row(self.kinds, *filters, stretch=0), self.tabs, colors, self.legend, stretch=1)
        )

    def step(self) -> None:
        """Go to the next cell of the table or the gallery."""
        is_table = self.tabs.currentWidget() is self.table and self.isVisible()
        (self.table if is_table else self.gallery).step()

    def refresh(self) -> None:
        state, image = self.state, self.session.image
        if len(state.table) or not image:
            self._offer(self.grades, "mean_dab" in state.table)
        self._offer(self.tracks, bool(image and image.n_times > 1))
        self.table.refresh()
        self.gallery.refresh()
        if self._shown == state.revision:
            return
        self._shown, kinds = state.revision, state.kinds
        if state.kind is not None:
            kinds = {state.kind: 0} | kinds
        count = f"{state.shown.sum():,} of " * (state.kind is None and not state.shown.all())
        texts = [
            f"{count}{len(state.table):,} cells" if count else f"All cells ({len(state.table):,})"
        ]
        self.kinds.offer(
            [None, *kinds], state.kind, texts + [f"{k} ({n:,})" for k, n in kinds.items()]
        )
        self.colors.offer(list(state.table.columns), state.color_column)
        self.legend.setText(text := _legend(state.coloring))
        self.legend.setToolTip(text)
        for name in ("Only these", "Hide"):
            self.buttons[name].setEnabled(bool(state.selected.any()))
        self.buttons["All"].setEnabled(not state.shown.all())

    def _offer(self, page: Part, offered: bool) -> None:
        if self.tabs.isTabVisible(index := self.tabs.indexOf(page)) != offered:
            self.tabs.setTabVisible(index, offered)


def _legend(coloring: Coloring) -> str:
    if coloring.limits:
        scale = "".join(
            f'<font color="{hex_color(rgb)}">█</font>'
            for rgb in scale_colors(np.linspace(0, 1, 20))
        )
        return f"{readable(coloring.limits[0])} {scale} {readable(coloring.limits[1])}"
    entries = (
        (color, escape(name).replace(" ", "&nbsp;")) for name, color in coloring.legend.items()
    )
    return " &nbsp;".join(f'<font color="{color}">■</font>&nbsp;{name}' for color, name in entries)
