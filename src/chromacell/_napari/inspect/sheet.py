"""The table on show: which rows are selected, which are filtered out, and their colours."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from psygnal import Signal

from chromacell._napari.inspect.coloring import color_rows

_NO_CELLS = pd.DataFrame({"label": np.empty(0, int)})


class Sheet:
    """What the table, the gallery, the plot and the picture all show. Masks have one entry a row.

    Its arrays are replaced and never changed, so a worker may read them.
    """

    rows_changed = Signal()
    """The table is another one, or the filter is."""
    selection_changed = Signal()
    recolored = Signal()
    visited = Signal(int)
    """The user asks to see the cell of this row in the picture."""

    def __init__(self) -> None:
        self.table = _NO_CELLS
        self.labels: NDArray[Any] = np.empty(0, int)
        self.selected = self.shown = np.empty(0, bool)
        self._wanted_color: str | None = None
        self._known_colors: Mapping[str, str] = {}
        self.load(None)

    @property
    def selected_labels(self) -> list[int]:
        return self.labels[self.selected].tolist()

    @property
    def color_column(self) -> str:
        choices = (self._wanted_color, "type", "class", "label")
        return next(name for name in choices if name and name in self.table)

    def load(
        self, table: pd.DataFrame | None, colors: Mapping[str, str] = {}, same_cells: bool = False
    ) -> None:
        """Show a table. For the `same_cells`, edited, the selection and the filter stay."""
        self.table, self._known_colors = _NO_CELLS if table is None else table, colors
        before, self.labels = self.labels, self.table["label"].to_numpy()
        self.selected = np.isin(self.labels, before[self.selected & same_cells])
        self.shown = ~np.isin(self.labels, before[~self.shown & same_cells])
        self.coloring = color_rows(self.table[self.color_column], colors)
        self.rows_changed.emit()

    def select(self, mask: NDArray[np.bool_]) -> None:
        self.selected = mask & self.shown
        self.selection_changed.emit()

    def pick(self, labels: ArrayLike, toggle: bool = False) -> None:
        """Select cells by label: only these, or with `toggle`, these as well or no longer."""
        mask = np.isin(self.labels, labels)
        self.select(mask ^ self.selected if toggle else mask)

    def filter(self, shown: NDArray[np.bool_]) -> None:
        self.shown, self.selected = shown, np.zeros(len(shown), bool)
        self.rows_changed.emit()

    def color_by(self, column: str) -> None:
        self._wanted_color = column
        self.coloring = color_rows(self.table[self.color_column], self._known_colors)
        self.recolored.emit()

    def order(self, column: str, descending: bool = False) -> NDArray[np.intp]:
        """List the rows that are shown, sorted, with missing values last."""
        rows = np.flatnonzero(self.shown)
        values = self.table[column if column in self.table else "label"]
        if values.dtype.kind in "biuf":
            keys = values.to_numpy(float)[rows]
        else:
            keys = pd.factorize(values, sort=True)[0][rows].astype(float)
            keys[keys < 0] = np.nan
        return rows[np.argsort(-keys if descending else keys, kind="stable")]
