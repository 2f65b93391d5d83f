"""The tabs that count: by class and region, and by type."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from qtpy.QtWidgets import QLineEdit

from chromacell._napari.state.table import name_colors
from chromacell._napari.widgets.parts.actions import Part
from chromacell._napari.widgets.parts.controls import column, row, swatch
from chromacell._napari.widgets.parts.regions import RegionRow
from chromacell._napari.widgets.parts.tables import FrameTable
from chromacell._napari.workspace import Workspace
from chromacell.errors import InputError
from chromacell.shapes import Shape

if TYPE_CHECKING:
    from chromacell.project.review import ReviewedCells

_SIDEWAYS_UP_TO = 4


def count_cells(
    cells: "ReviewedCells", table: pd.DataFrame, regions: Sequence[Shape]
) -> pd.DataFrame:
    """Summarise the cells. A preview counts only in its own area, where all cells are known."""
    from chromacell.cells.measure.summary import summarize

    scene = cells.cells.scene
    if cells.corner is None:
        return summarize(table, scene, regions=regions)
    corners = np.array([(0, 0), (0, 1), (1, 1), (1, 0)]) * cells.labels.volume_shape[1:]
    area = Shape("polygon", np.pad(corners + cells.corner[2:] - 0.5, ((0, 0), (2, 0))), "preview")
    summary = summarize(table, scene, regions=[area])
    if scene.is_3d:  # It may hold only some of the planes.
        summary = summary.drop(columns=summary.filter(regex="^(volume|cells_per)_").columns)
    return summary[summary["time"] == cells.corner[0]] if "time" in summary else summary


class Counts(Part):
    """Counts, percentages, scores and densities, for the image or inside its regions."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.table, self.regions = FrameTable(), RegionRow(workspace)
        self.fill(column(self.table, self.regions, stretch=0))

    def refresh(self) -> None:
        store, regions, jobs = self.workspace.cells, self.session.entry.regions, self.session.jobs
        if store.tabled is None:
            jobs.cancel("counts")
            self.table.fill(pd.DataFrame())
        else:
            work = partial(count_cells, store.tabled, store.table.table, regions)
            jobs.start("counts", work, self._show, key=(self, store.table.loads, regions))

    def _show(self, summary: pd.DataFrame) -> None:
        if len(summary) <= _SIDEWAYS_UP_TO:
            summary = summary.astype(object).set_index("region").T.reset_index(names="")
        self.table.fill(summary)


class Types(Part):
    """The differential count. A click on a type gives it to the selected cells."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._names: list[str] = []
        self._shown: object = None
        self.table, self.name_box = FrameTable(), QLineEdit()
        self.name_box.setPlaceholderText("New type, then Enter")
        self.name_box.setToolTip("The selected cells become the first examples of a new type.")
        self.name_box.returnPressed.connect(self.guarded(self._add))
        self.table.cellClicked.connect(self.guarded(self._on_click))
        unname = self.button(
            "Unname",
            "The selected cells are no longer examples (0).",
            partial(workspace.cells.name_type, None),
        )
        remove = self.button("Remove", "Remove the type that was clicked last.", self._remove)
        self.fill(column(self.table, row(self.name_box, unname, remove, stretch=0), stretch=0))

    def give(self, index: int) -> None:
        """Make the selected cells examples of a type, and let go of them."""
        self.refresh()
        for name in self._names[index : index + 1]:
            self._name(name)

    def refresh(self) -> None:
        project, state = self.session.project, self.workspace.cells.table
        examples = project.setup.examples.counts if project.setup else {}
        if self._shown == (state.loads, examples):
            return
        self._shown, types = (
            (state.loads, examples),
            state.table.get("type", pd.Series(dtype=object)),
        )
        counts = types.value_counts().drop("", errors="ignore")
        self._names = list(dict.fromkeys([*examples, *counts.index]))
        found = counts.reindex(self._names, fill_value=0).to_numpy()
        columns = {
            "Type": [f"{key}  {name}" for key, name in enumerate(self._names, 1)],
            "Examples": [examples.get(name, 0) for name in self._names],
            "Cells": found,
            "%": 100 * found / max(found.sum(), 1),
        }
        colors = name_colors(project)
        for item, name in zip(self.table.fill(pd.DataFrame(columns)), self._names, strict=True):
            item.setIcon(swatch(colors.get(name, "#999999")))

    def _name(self, name: str) -> None:
        state = self.workspace.cells.table
        self.workspace.cells.name_type(name)
        self.session.say(
            f"{(count := int(state.selected.sum())):,} more example{'s' * (count > 1)} of {name}."
        )
        state.pick([])

    def _on_click(self, index: int, _column: int) -> None:
        if self.workspace.cells.table.selected.any():
            self.give(index)

    def _add(self) -> None:
        self._name(self.name_box.text().strip())
        self.name_box.clear()

    def _remove(self) -> None:
        if not 0 <= (index := self.table.currentRow()) < len(self._names):
            raise InputError("No type is chosen. With no cell selected, click the one to remove.")
        name = self._names[index]
        if self.confirm(f"Remove the type “{name}” with its examples, on every image?", "Remove"):
            self.workspace.cells.remove_type(name)
