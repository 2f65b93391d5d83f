"""The cells that the user has named, on any image, from which the types are learned."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from chromacell._napari.inspect.proof import DOUBT, Proof, position
from chromacell.cells.review.types import CellTypes, train_cell_types


@dataclass(frozen=True, eq=False)
class Example:
    """A named row, with the image and the label that it has now, if it is in the window."""

    name: str
    row: pd.Series
    image: Hashable = None
    label: int = 0


class Examples:
    """Examples are kept as measurements, so they outlast their image and a new run."""

    def __init__(self, data: Iterable[Mapping[str, Any]] = ()) -> None:
        try:
            self._all = [
                Example(str(one["type"]), pd.Series(one["row"], dtype=float)) for one in data
            ]
        except (KeyError, TypeError, ValueError) as error:
            raise ValueError(
                "The model's examples of cell types are damaged. Use another copy."
            ) from error
        self.names = list(dict.fromkeys(each.name for each in self._all))

    def count(self, name: str) -> int:
        return sum(each.name == name for each in self._all)

    def named(self, image: Hashable) -> dict[int, str]:
        return {each.label: each.name for each in self._all if each.image == image and each.label}

    def give(self, image: Hashable, rows: pd.DataFrame, name: str | None) -> None:
        """Make rows examples of a type, or with None, of no type any longer."""
        labels = set(rows["label"])
        self._all = [e for e in self._all if not (e.image == image and e.label in labels)]
        if name is not None:
            self.names += [name] * (name not in self.names)
            self._all += [Example(name, row, image, int(row["label"])) for row in _numbers(rows)]

    def remove(self, name: str) -> None:
        self.names = [each for each in self.names if each != name]
        self._all = [each for each in self._all if each.name != name]

    def follow(self, image: Hashable, proof: Proof) -> None:
        """Move an image's examples to the cells that now lie where they did."""
        moved = []
        for each in self._all:
            if each.image == image:
                label = proof.label_at(position(each.row))
                found = _numbers(proof.table[proof.table["label"] == label])
                each = Example(each.name, found[0] if found else each.row, image, label)
            moved.append(each)
        self._all = moved

    def learn(self, columns: Iterable[str]) -> CellTypes | None:
        """Learn from the examples that were measured in these columns, if they name two types."""
        wanted = {name for name in columns if name != "time"}
        usable = [each for each in self._all if set(each.row.index) - {"time"} <= wanted]
        if len({each.name for each in usable}) < 2:
            return None
        table = pd.DataFrame([each.row for each in usable])
        return train_cell_types(table, [each.name for each in usable])

    def to_data(self) -> list[dict[str, Any]]:
        """Describe the examples with what JSON can hold."""
        return [
            {"type": each.name, "row": each.row[np.isfinite(each.row)].to_dict()}
            for each in self._all
        ]


def _numbers(rows: pd.DataFrame) -> list[pd.Series]:
    numbers = rows.select_dtypes(["number", "bool"]).drop(columns=DOUBT, errors="ignore")
    return [row for _, row in numbers.astype(float).iterrows()]
