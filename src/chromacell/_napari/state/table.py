"""The table on show: which rows are selected, which are filtered out, and their colours."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from psygnal import Signal

from chromacell.cells.class_names import whole_cell_name
from chromacell.cells.review.doubt import cell_doubt
from chromacell.model.classes import default_class
from chromacell.project.project import Project

DOUBT = "doubt"
_NO_CELLS = pd.DataFrame({"label": np.empty(0, int)})
_MISSING, _DISTINCT = "#999999", 15
_BRIGHT = 5  # The first colours stand out on a stain and on black alike.
# Viridis, without its darkest fifth, which would vanish on black.
_SCALE = ("#414487", "#2a788e", "#22a884", "#7ad151", "#fde725")
TRACK_COLORS = (
    *("#56b4e9", "#e69f00", "#009e73", "#f0e442", "#cc79a7", "#d55e00", "#7fffd4", "#b28dff"),
    *("#a6d854", "#ff6f91", "#3d8bff"),
)
GRADE_COLORS = {"0": "#56b4e9", "1+": "#f0e442", "2+": "#e69f00", "3+": "#d5004b"}
_MOST_KEY_COLUMNS = 6
# What a job is about shows in the columns that it has. Each line gives at most one.
_KEY_COLUMNS = (
    *("track|file", "time", "type|class", "(area|volume)_.*", "nc_ratio", "grade", "spot_count"),
    *("speed_.*", "net_mean_.*", "lobes", "mean_dab", "circularity|sphericity"),
)
_ONLY_WITH = {"lobes": "nc_ratio", "mean_dab": "grade"}


class Coloring(NamedTuple):
    """RGB per row. The legend holds categories with their colours, or the two ends of a scale."""

    rgb: NDArray[np.uint8]
    legend: dict[str, str]
    limits: tuple[float, float] | None = None


class Look(NamedTuple):
    """How each row's cell is drawn at one moment."""

    labels: NDArray[Any]
    rgb: NDArray[np.uint8]
    shown: NDArray[np.bool_]
    selected: NDArray[np.bool_]
    filled: NDArray[np.bool_]


class TableState:
    """What the table, the gallery, the plots and the picture all show. Masks have an entry a row.

    Its arrays are replaced and never changed, so a worker may read them.

    Attributes
    ----------
    kind
        The class or type that alone is shown, if one is.
    revision, loads
        Count all changes, and the tables.
    """

    changed = Signal()
    visited = Signal(int)
    """The user asks to see the cell of this row in the picture."""

    def __init__(self) -> None:
        self.table = _NO_CELLS
        self.labels: NDArray[Any] = np.empty(0, int)
        self.selected = self.shown = self._unhidden = np.empty(0, bool)
        self.kind: str | None = None
        self.revision = self.loads = 0
        self._wanted_color: str | None = None
        self._colors: Mapping[str, str] = {}
        self.load(None)

    @property
    def selected_labels(self) -> list[int]:
        return self.labels[self.selected].tolist()

    @property
    def selected_tracks(self) -> NDArray[np.bool_]:
        """Marks the selected cells in every frame."""
        tracks = self.table["track"].to_numpy() if "track" in self.table else self.labels
        return np.isin(tracks, tracks[self.selected])

    @property
    def color_column(self) -> str:
        choices = (self._wanted_color, "track", "type", "class", "label")
        return next(name for name in choices if name and name in self.table)

    @property
    def key_columns(self) -> list[str]:
        """The few columns that matter for the job."""
        table, names = self.table, []
        for pattern in _KEY_COLUMNS:
            found = [name for name in table.columns if re.fullmatch(pattern, name)]
            names += sorted(found, key=lambda name: name != "type")[:1]
        names = [name for name in names if _ONLY_WITH.get(name, name) in table]
        names = ["label", *names][: _MOST_KEY_COLUMNS - 1 + ("track" in table)]
        return [*names, *[DOUBT] * (DOUBT in table)]

    def look(self, examples: Sequence[int] = ()) -> Look:
        filled = np.isin(self.labels, examples) | bool(self.coloring.limits)
        if "track" in self.table:  # The selected cell stands out in the other frames too.
            filled |= self.selected_tracks
        return Look(self.labels, self.coloring.rgb, self.shown, self.selected, filled)

    def _kinds(self) -> dict[str, int]:
        """Count the rows of each class and each type."""
        columns = [self.table[name].astype(str) for name in ("class", "type") if name in self.table]
        counts = (column.value_counts().sort_index() for column in columns)
        return {
            name: int(n) for each in counts for name, n in each.items() if name not in ("", "nan")
        }

    def load(
        self, table: pd.DataFrame | None, colors: Mapping[str, str] = {}, same_cells: bool = False
    ) -> None:
        """Show a table. For the `same_cells`, edited, the selection and what is hidden stay."""
        self.table, self._colors = _NO_CELLS if table is None else table, colors
        before, self.labels = self.labels, self.table["label"].to_numpy()
        self.selected = np.isin(self.labels, before[self.selected & same_cells])
        self._unhidden = ~np.isin(self.labels, before[~self._unhidden & same_cells])
        self.coloring, self.kinds = self._coloring(), self._kinds()
        self.loads += 1
        self._filter()

    def select(self, mask: NDArray[np.bool_]) -> None:
        self.selected = mask & self.shown
        self.revision += 1
        self.changed.emit()

    def pick(self, labels: ArrayLike, toggle: bool = False) -> None:
        """Select cells by label: only these, or with `toggle`, these as well or no longer."""
        mask = np.isin(self.labels, labels)
        self.select(mask ^ self.selected if toggle else mask)

    def visit(self, row: int) -> None:
        """Select a row, even one that was filtered out, and ask to see its cell."""
        if not self.shown[row]:
            self.show_all()
        self.select(np.arange(len(self.labels)) == row)
        self.visited.emit(row)

    def show_only(self, mask: NDArray[np.bool_]) -> None:
        self._unhidden, self.selected = mask, np.zeros(len(mask), bool)
        self._filter()

    def show_kind(self, kind: str | None) -> None:
        self.kind = kind
        self._filter()

    def show_all(self) -> None:
        self.kind = None
        self.show_only(np.ones(len(self.labels), bool))

    def color_by(self, column: str) -> None:
        self._wanted_color = column
        self.coloring = self._coloring()
        self.select(self.selected)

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

    def _filter(self) -> None:
        self.shown = self._unhidden
        if self.kind is not None:
            columns = [name for name in ("class", "type") if name in self.table]
            self.shown = self.shown & (self.table[columns] == self.kind).any(axis=1).to_numpy()
        self.select(self.selected)

    def _coloring(self) -> Coloring:
        """Give numbers a scale that outliers cannot flatten, and names their own colours."""
        values = self.table[self.color_column]
        if values.name in ("label", "track"):
            colors = TRACK_COLORS[: _BRIGHT if values.name == "label" else None]
            return Coloring(_rgb(colors)[values.to_numpy(int) % len(colors)], {})
        if values.name == "grade":
            values = values.map(dict(enumerate(GRADE_COLORS)))
        elif values.name == "type" and "class" in self.table:
            values = values.where(values.fillna("") != "", self.table["class"].astype(str))
        if values.dtype.kind in "iuf":
            numbers = values.to_numpy(float)
            finite = np.isfinite(numbers)
            low, high = np.percentile(numbers[finite], [1, 99]) if finite.any() else (0, 0)
            rgb = scale_colors((np.where(finite, numbers, low) - low) / (high - low or 1))
            rgb[~finite] = _rgb([_MISSING])
            return Coloring(rgb, {}, (low, high))
        codes, found = pd.factorize(values, sort=True)
        known = {**GRADE_COLORS, **self._colors}
        names = list(map(str, found))
        legend = {
            name: known.get(name) or distinct_color(i) for i, name in enumerate(names) if name
        }
        return Coloring(_rgb([legend.get(name, _MISSING) for name in (*names, "")])[codes], legend)


def with_doubt(table: pd.DataFrame) -> pd.DataFrame:
    return pd.concat([table, pd.Series(cell_doubt(table), table.index, name=DOUBT)], axis=1)


def name_colors(project: Project) -> dict[str, str]:
    """Give the colour of each class and each type, by what the tables call them."""
    colors = {each.name: each.color for each in project.classes}
    if (setup := project.setup) is None:
        return colors
    kinds = [each for value in setup.kinds for each in project.classes if each.value == value]
    if kinds and len(setup.nucleus) == 1:
        colors[whole_cell_name(kinds[0].name, [each.name for each in kinds[1:]])] = kinds[0].color
    free = [c for c in map(distinct_color, range(15)) if c not in {each.color for each in kinds}]
    return colors | dict(zip(setup.examples.counts, free, strict=False))


def distinct_color(index: int) -> str:
    return default_class(index % _DISTINCT + 2).color  # The first is the background's grey.


def scale_colors(shares: NDArray[Any]) -> NDArray[np.uint8]:
    stops = np.linspace(0, 1, len(_SCALE))
    bands = [np.interp(shares, stops, band) for band in _rgb(_SCALE).T]
    return np.stack(bands, -1).astype(np.uint8)


def position(row: pd.Series) -> NDArray[np.float64]:
    """Give the centre of a row's cell as (t, z, y, x)."""
    return np.array([row.get(name, 0) for name in ("time", "z_px", "y_px", "x_px")], float)


def _rgb(colors: Any) -> NDArray[np.uint8]:
    return np.array([list(bytes.fromhex(color[1:])) for color in colors], np.uint8)
