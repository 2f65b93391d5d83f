"""The cells that a user has named, on any image, from which the types are learned."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from chromacell.cells.review.types import CellTypes, train_cell_types
from chromacell.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

_POSITION = ("z_px", "y_px", "x_px")
_OF_ONE_TABLE = {"time", "track", "grade", "lobes", "confidence", "unfamiliar_share"}


@dataclass(frozen=True)
class Example:
    """A type, with the measurements and the class of a cell, and the name of its image if known."""

    name: str
    row: Mapping[str, float]
    cell_class: str | None = None
    image: str | None = None


@dataclass(frozen=True)
class TypeExamples:
    """Examples are kept as measurements, so they outlast their image, and a change of finder.

    An example belongs to whichever cell of its image now lies where it did. A change gives new
    examples, so keeping the old ones is an undo.
    """

    all: tuple[Example, ...] = ()

    @property
    def counts(self) -> dict[str, int]:
        """The number of examples of each type, in the order in which the types were named."""
        names = [each.name for each in self.all]
        return {name: names.count(name) for name in dict.fromkeys(names)}

    def named(self, image: str, table: "pd.DataFrame") -> dict[int, str]:
        """Give the types of an image's examples, by the labels that they have in its table."""
        rows = zip(self.all, self._rows(image, table), strict=True)
        return {int(table["label"].iloc[row]): each.name for each, row in rows if row is not None}

    def with_cells(
        self, image: str, table: "pd.DataFrame", labels: Iterable[int], name: str | None
    ) -> "TypeExamples":
        """Make cells of an image's table examples of a type or, with None, of none any longer."""
        labels = set(labels)
        if absent := labels - set(table["label"]):
            raise InputError(f"The table has no cell {min(absent)}. Name cells that it holds.")
        if name is not None and not name.strip():
            raise InputError("A type needs a name. Type one.")
        chosen = np.flatnonzero(table["label"].isin(labels)).tolist()
        rows = zip(self.all, self._rows(image, table), strict=True)
        kept = [each for each, row in rows if row not in chosen]
        new = [_example(name, table, row, image) for row in chosen] if name else []
        return TypeExamples((*kept, *new))

    def without_type(self, name: str) -> "TypeExamples":
        return TypeExamples(tuple(each for each in self.all if each.name != name))

    def remeasured(self, image: str, table: "pd.DataFrame") -> "TypeExamples":
        """Take an image's examples from its table again, after edits or with other settings."""
        rows = zip(self.all, self._rows(image, table), strict=True)
        return TypeExamples(
            tuple(e if row is None else _example(e.name, table, row, image) for e, row in rows)
        )

    def learn(self, columns: Iterable[str]) -> CellTypes | None:
        """Learn from the examples that fit a table with these columns, if they name two types."""
        allowed = {*columns, *_OF_ONE_TABLE}
        usable = replace(self, all=tuple(each for each in self.all if each.row.keys() <= allowed))
        if len(usable.counts) < 2 or (table := usable.table()) is None:
            return None
        # A column that only the examples of one type have would tell nothing of the others.
        names = [each.name for each in usable.all]
        is_shared = table.notna().groupby(np.array(names)).any().sum() > 1
        return train_cell_types(table.loc[:, is_shared], names)

    def table(self) -> "pd.DataFrame | None":
        """Give a row per example, or None if there is none."""
        if not self.all:
            return None
        import pandas as pd

        return pd.DataFrame([{**each.row, "class": each.cell_class} for each in self.all])

    def to_data(self) -> list[dict[str, Any]]:
        """Describe the examples with what JSON can hold."""
        return [
            {
                "type": each.name,
                "row": dict(each.row),
                "class": each.cell_class,
                "image": each.image,
            }
            for each in self.all
        ]

    @classmethod
    def from_data(cls, data: Iterable[Mapping[str, Any]]) -> "TypeExamples":
        """Undo `to_data`."""
        examples = []
        try:
            for one in data:
                row = {str(name): float(value) for name, value in one["row"].items()}
                examples.append(Example(str(one["type"]), row, one.get("class"), one.get("image")))
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise InputError(
                "The model's examples of cell types are damaged. Use another copy."
            ) from error
        return cls(tuple(examples))

    def _rows(self, image: str, table: "pd.DataFrame") -> list[int | None]:
        """Give for each example the row of the cell that lies where it did, if there is one."""
        axes = [name for name in _POSITION if name in table]
        centres = table[axes].to_numpy(float)
        times = table["time"].to_numpy() if "time" in table else 0
        rows: list[int | None] = []
        for each in self.all:
            if each.image != image or not len(table):
                rows.append(None)
                continue
            distances = np.linalg.norm(centres - [each.row.get(name, 0) for name in axes], axis=1)
            distances = np.where(times == each.row.get("time", 0), distances, np.inf)
            nearest = int(distances.argmin())
            rows.append(nearest if distances[nearest] <= _radius(each.row) else None)
        return rows


def _radius(row: Mapping[str, float]) -> float:
    """Give a cell's radius in pixels, whatever the unit of its row."""
    if "diameter_um" in row:
        return (
            row["diameter_um"] / 2 * (row["x_px"] + row["y_px"]) / (row["x_um"] + row["y_um"] or 1)
        )
    return row.get("diameter_px", 0) / 2


def _example(name: str, table: "pd.DataFrame", row: int, image: str) -> Example:
    cell = table.iloc[[row]]
    numbers = cell.select_dtypes(["number", "bool"]).astype(float).iloc[0].to_dict()
    numbers = {k: v for k, v in numbers.items() if math.isfinite(v) and k not in ("doubt", "class")}
    return Example(name, numbers, str(cell["class"].iloc[0]) if "class" in cell else None, image)
