"""Cutting and joining links, with undo."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from chromacell.errors import InputError
from chromacell.tracking.lineage import Lineage
from chromacell.tracking.linking.history import NONE


class _Link(NamedTuple):
    row: int
    previous: int


class LinkEditor:
    """Changes which cell a cell came from. The lineage must then be renumbered."""

    def __init__(self, lineage: Lineage) -> None:
        self._lineage = lineage
        # Each entry is a link as it is wanted, and as it was.
        self.done: list[tuple[_Link, _Link]] = []
        self.undone: list[tuple[_Link, _Link]] = []

    def row(self, time: int, track: int) -> int:
        lineage = self._lineage
        rows = np.flatnonzero((lineage.tracks == track) & (lineage.times == time))
        if not len(rows):
            raise InputError(f"Track {track} has no cell at time {time}. Choose one that is there.")
        return int(rows[0])

    def link(self, row: int, previous: int) -> None:
        lineage = self._lineage
        if lineage.previous[row] == previous:
            state = "begins here" if previous == NONE else "is linked so already"
            raise InputError(f"Track {lineage.tracks[row]} {state}. Choose another cell.")
        if previous != NONE and lineage.times[previous] >= lineage.times[row]:
            raise InputError("Both cells are at the same time. Choose cells of different frames.")
        if previous != NONE and (lineage.previous == previous).sum() > 1:
            raise InputError(
                f"Track {lineage.tracks[previous]} has two daughters already. Cut one off first."
            )
        self.undone = [(_Link(row, previous), _Link(row, int(lineage.previous[row])))]
        self.redo()

    def undo(self) -> bool:
        return self._step(self.done, self.undone, 1)

    def redo(self) -> bool:
        return self._step(self.undone, self.done, 0)

    def to_data(self) -> list[dict[str, Any]]:
        return [
            {"cell": self._place(link.row), "from": self._place(link.previous)}
            for link, _ in self.done
        ]

    def replay(self, data: Iterable[Mapping[str, Any]]) -> list[Mapping[str, Any]]:
        """Make saved edits again, on whichever cells now lie at their places. Give the others."""
        try:
            edits = [
                (edit, self._row_at(edit["cell"]), self._row_at(edit["from"])) for edit in data
            ]
        except (KeyError, TypeError, ValueError) as error:
            raise InputError("The saved edits of tracks are damaged. Use another copy.") from error
        left = []
        for edit, row, previous in edits:
            if row is None or row == NONE or previous is None:
                left.append(edit)
            elif self._lineage.previous[row] != previous:
                try:
                    self.link(row, previous)
                except InputError:
                    left.append(edit)
        return left

    def _step(self, source: list[Any], target: list[Any], side: int) -> bool:
        if not source:
            return False
        target.append(source.pop())
        row, previous = target[-1][side]
        self._lineage.previous[row] = previous
        return True

    def _place(self, row: int) -> list[float] | None:
        lineage = self._lineage
        return None if row == NONE else [int(lineage.times[row]), *lineage.centres[row].tolist()]

    def _row_at(self, place: Any) -> int | None:
        if place is None:
            return NONE
        t, z, y, x = map(float, place)
        lineage = self._lineage
        rows = np.flatnonzero(lineage.times == t)
        depths = np.linalg.norm(
            (lineage.centres[rows] - (z, y, x)) / (lineage.extents[rows] + 0.5), axis=1
        )
        return int(rows[depths.argmin()]) if len(rows) and depths.min() < 1 else None
