"""Counts, percentages and densities, for the image or inside drawn regions."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import pandas as pd
from qtpy.QtWidgets import QVBoxLayout, QWidget

from chromacell._napari.background import Runner, after_pause
from chromacell._napari.inspect.desk import Desk
from chromacell._napari.inspect.frame_table import FrameTable
from chromacell._napari.inspect.proof import Proof
from chromacell._napari.inspect.regions import Regions, rectangle, region_buttons
from chromacell._napari.panel import Panel
from chromacell.cells.measure.summary import summarize
from chromacell.shapes import Shape

_SIDEWAYS_UP_TO = 3


def count_cells(proof: Proof, regions: Sequence[Shape]) -> pd.DataFrame:
    """Summarise the cells. A preview counts only in its own area, where all cells are known."""
    if not (proof.request and proof.is_preview):
        return summarize(proof.table, proof.scene, regions=regions or proof.regions)
    first, last = proof.request.blocks[0], proof.request.blocks[-1]
    area = rectangle(first.start[1:], last.stop[1:], "preview")
    summary = summarize(proof.table, proof.scene, regions=[area])
    if proof.scene.is_3d:  # It may hold only some of the planes.
        summary = summary.drop(columns=summary.filter(regex="^(volume|cells_per)_").columns)
    return summary[summary["time"] == first.t] if "time" in summary else summary


class Counts(QWidget):
    """Follows the cells and the regions while it is in front."""

    def __init__(self, panel: Panel) -> None:
        super().__init__()
        self._session = panel.session
        self._desk: Desk = panel.session.part(Desk)
        self._regions: Regions = panel.session.part(Regions)
        self.table, self.buttons = FrameTable(), region_buttons(panel)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(2, 2, 2, 2)
        layout.addWidget(self.table)
        layout.addWidget(self.buttons)
        self._runner = Runner()
        panel.status.follow(self._runner)
        self._soon = after_pause(50, panel.guarded(self._count), self)
        self._desk.sheet.rows_changed.connect(self._on_change)
        self._regions.changed.connect(self._on_change)

    @property
    def busy(self) -> bool:
        return self._runner.busy or self._soon.isActive()

    def showEvent(self, event: Any) -> None:  # noqa: N802
        self._on_change()

    def _on_change(self) -> None:
        self._soon.start()

    def _count(self) -> None:
        source, proof = self._session.source, self._desk.proof
        if source and proof and self.isVisible():
            self._runner.start(partial(count_cells, proof, self._regions.read(source)), self._show)
        else:
            self.table.fill(pd.DataFrame())

    def _show(self, summary: pd.DataFrame) -> None:
        if len(summary) <= _SIDEWAYS_UP_TO:
            summary = summary.astype(object).set_index("region").T.reset_index(names="")
        self.table.fill(summary)
