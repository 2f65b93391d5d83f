"""The cells of one of a project's images, as they stand while they are proofread."""

from collections.abc import Callable, Generator, Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from chromacell.cells.result import Cells
from chromacell.cells.review.editor import CellEditor, Change
from chromacell.cells.review.file import SUFFIX, save_cells
from chromacell.cells.review.types import typed
from chromacell.errors import InputError
from chromacell.image import Image
from chromacell.project.file import scratch_file
from chromacell.project.image import Edits
from chromacell.project.project import Project
from chromacell.steps import finish
from chromacell.tracking.tracks import Tracks, tracking_cells

Point = tuple[int, int, int, int]


class ReviewedCells:
    """The cells of an image, with one undo for the edits of cells and of their tracks.

    Parameters
    ----------
    name
        The image's name in its project.
    method
        The `Project.method` that found the cells.
    editor
        None where they can only be looked at: in a slide's result, or in a preview.
    corner
        Where a preview's arrays begin, as (t, z, y, x). None if they cover the image.

    Attributes
    ----------
    labels
        The numbers in the table's "label" column. With `tracks`, mended cells are among them.
    accepted, links
        As in `Edits`.
    named
        The types that they came with from a run or a file, where those were given by hand.
    """

    def __init__(
        self,
        name: str,
        cells: Cells,
        method: str,
        editor: CellEditor | None = None,
        corner: Point | None = None,
    ) -> None:
        self.name, self.cells, self.method = name, cells, method
        self.editor, self.corner = editor, corner
        self.labels = Image(cells.labels, cells.axes)
        self.tracks: Tracks | None = None
        self.accepted: tuple[int, ...] = ()
        self.links: tuple[Mapping[str, Any], ...] = ()
        self.named: Mapping[int, str] = {}
        self._found: bytes | None = None
        self._done: list[Any] = []
        self._undone: list[Any] = []
        self._edited = editor.edited() if editor else []

    @property
    def examples(self) -> list[int]:
        """The labels of the cells that are edited or accepted, which no new model changes."""
        return sorted({*self._edited, *self.accepted})

    @property
    def can_undo(self) -> bool:
        return any(each and each.can_undo for each in (self.editor, self.tracks))

    @property
    def can_redo(self) -> bool:
        return any(each and each.can_redo for each in (self.editor, self.tracks))

    @property
    def is_proofread(self) -> bool:
        return self._found is not None

    def measured(self, project: Project, with_tracks: bool = False) -> Cells:
        """Give the cells with the project's grades and types."""
        setup, cells = project.setup, self.cells
        if with_tracks and self.tracks:
            cells = replace(cells, table=self.tracks.cells)
        if setup is None:
            return cells
        if setup.settings.grades and "mean_dab" in cells.table:
            cells = cells.graded(setup.settings.grades)
        types = setup.types and setup.types.among(cells.scene.cell_classes.values())
        named = setup.examples.named(self.name, cells.table)
        table = cells.table.drop(columns="type", errors="ignore") if types else cells.table
        return replace(cells, table=typed(table, types, named))

    def table(self, project: Project) -> pd.DataFrame:
        """Give a row per cell, with its track if there are tracks."""
        return self.measured(project, with_tracks=True).table

    def into(self, project: Project) -> Project:
        """Keep the proofreading in the project."""
        return project.with_image(self.name, edits=self.edits())

    def examples_into(self, project: Project) -> Project:
        """Make the `named` cells examples of their types."""
        if not (self.named and (setup := project.setup)):
            return project
        examples, table = setup.examples, self.cells.table
        for name in dict.fromkeys(self.named.values()):
            labels = [label for label in table["label"] if self.named.get(label) == name]
            examples = examples.with_cells(self.name, table, labels, name)
        return replace(project, cells=replace(setup, examples=examples))

    def edits(self) -> Edits | None:
        if not (self.editor and self._found):
            return None
        return Edits(self._found, self.editor.to_data(), self.method, self.accepted, self.links)

    def edit(self, action: Callable[[CellEditor], Change]) -> Change:
        """Make an edit, such as ``lambda editor: editor.merge([4, 5])``. The tracks follow."""
        editor, found = self.require_editor(), self._as_found()
        change = action(editor)
        self._found = found
        self._after_edit("cells")
        return change

    def edit_links(self, action: Callable[[Tracks], None]) -> None:
        """Cut or join a link, as in ``lambda tracks: tracks.cut((12, 7))``."""
        if self.tracks is None:
            raise InputError("The cells are not tracked. Track them first.")
        action(self.tracks)
        self.freeze()
        self._after_edit("links")

    def accept(self, labels: Iterable[int]) -> None:
        """Call cells right, so that they teach the finder. A second time takes that back."""
        self.require_editor()
        self.freeze()
        self.accepted = tuple(sorted(set(self.accepted) ^ set(labels)))

    def freeze(self, found: bytes | None = None) -> None:
        """Count the cells as proofread, so that a project keeps them whatever its model becomes."""
        self._found = found or self._as_found()

    def undo(self) -> Change | None:
        """Take back the last edit of either kind."""
        return self._step("undo", self._done, self._undone)

    def redo(self) -> Change | None:
        return self._step("redo", self._undone, self._done)

    def tracking(self) -> Generator[float, None, None]:
        """Follow the cells through the film, and make the edits of `links` again."""
        tracks = yield from tracking_cells(self.cells)
        tracks.replay(self.links)
        frame, table = self.cells.scene.frame, tracks.cells
        grid = np.zeros((frame.n_times, *frame.volume_shape), np.int32)
        for t, rows in table.groupby("time"):
            numbers = np.zeros(table["track"].max() + 1, np.int32)
            numbers[rows["track"]] = rows["label"]
            grid[t] = numbers[tracks.frame(t)]
        self.tracks, self.labels = tracks, Image(frame.from_grid(grid), self.cells.axes)

    def found_under(self, labels: Iterable[int]) -> list[int]:
        """Give the cells that the editor knows for rows of the table, which may be mended."""
        labels = list(labels)
        mended = np.setdiff1d(labels, self.cells.table["label"])
        if not len(mended):
            return labels
        beneath = self.cells.labels[np.isin(self.labels.data, mended)]
        return sorted({*labels, *np.unique(beneath).tolist()} - {0, *mended.tolist()})

    def require_editor(self) -> CellEditor:
        if self.editor is None:
            raise InputError(
                "These cells are a preview of the area in view, and take no edits. "
                "To teach the finder, outline cells."
                if self.corner
                else "A slide's cells are too many to edit. Leave bad areas out under Counts."
            )
        return self.editor

    def _as_found(self) -> bytes:
        if self._found:
            return self._found
        with scratch_file(SUFFIX) as path:
            save_cells(path, self.cells, image_name=self.name)
            return path.read_bytes()

    def _after_edit(self, kind: str) -> None:
        self._done.append(kind)
        self._undone.clear()
        self._follow(kind)

    def _step(self, step: str, source: list[str], target: list[str]) -> Change | None:
        # Of edits that were made before a restart, the order between the two kinds is not known.
        editors = {"links": self.tracks, "cells": self.editor}
        able = [kind for kind, each in editors.items() if each and getattr(each, f"can_{step}")]
        if not able:
            raise InputError(f"There is no edit to {step}.")
        kind = last if source and (last := source.pop()) in able else able[0]
        change = getattr(editors[kind], step)()
        target.append(kind)
        self._follow(kind)
        return change

    def _follow(self, kind: str) -> None:
        self._edited = self.require_editor().edited()
        self.accepted = tuple(
            np.intersect1d(self.accepted, self.cells.table["label"]).astype(int).tolist()
        )
        if self.tracks and kind == "cells":
            finish(self.tracking())
        elif self.tracks:
            self.links = tuple(self.tracks.to_data())
