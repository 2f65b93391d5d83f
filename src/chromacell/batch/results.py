"""Reopening what a run made, and taking proofread cells back."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from chromacell.batch.folder.output import CELLS, REPORT, SUMMARY, TRACKS, OutputFolder
from chromacell.batch.folder.records import Receipt
from chromacell.batch.folder.result import Result, listed_results
from chromacell.batch.folder.stamps import checksum
from chromacell.batch.folder.store import BlockStore
from chromacell.batch.job import Job
from chromacell.batch.report.tables import general_notes, summary_table, write_shared_files
from chromacell.batch.work.labelling import Labeller
from chromacell.batch.work.publish import LABEL_SUFFIXES
from chromacell.batch.work.stored import StoredCells, named_by_hand, store_edits, stored_map
from chromacell.batch.work.task import MAX_EDITABLE_PIXELS, Task, pixel_count, working
from chromacell.batch.work.tracked import tracking
from chromacell.cells.result import Cells
from chromacell.cells.review.types import typed
from chromacell.cells.setup import CellSetup
from chromacell.errors import InputError
from chromacell.image import Image
from chromacell.io.errors import PathLike, about, require_content, writing_to
from chromacell.io.images.read import read
from chromacell.model.file import load_model
from chromacell.model.model import Model
from chromacell.steps import finish

if TYPE_CHECKING:
    from chromacell.tracking.tracks import Tracks

__all__ = ["EditsAtRiskError", "Reopened", "Result", "Results"]


class EditsAtRiskError(InputError):
    """A run would replace the proofread results of `files`."""

    def __init__(self, folder: Path, files: Sequence[str]) -> None:
        self.files = list(files)
        others = f" and {len(files) - 1} more" if len(files) > 1 else ""
        super().__init__(
            f"{folder} holds proofread results of {files[0]}{others}, and the model, the settings "
            "or the image have changed since. Choose another folder, or give up the edits with "
            "--discard-edits."
        )


@dataclass(frozen=True, eq=False)
class Reopened:
    """One image, with what a run made of it.

    Parameters
    ----------
    classes, labels
        The class map and the cells' numbers. A slide's stay in their files.
    cells
        The cells, ready for a `CellEditor`. A slide has only `labels` and `table`.
    named
        The types that were given by hand, by label.
    links
        The saved edits of its tracks, for `Tracks.replay`.
    """

    result: Result
    image: Image
    model: Model
    setup: CellSetup | None
    classes: Image
    labels: Image | None = None
    table: pd.DataFrame | None = None
    cells: Cells | None = None
    named: Mapping[int, str] = field(default_factory=dict)
    links: Sequence[Mapping[str, Any]] = ()
    _stored: StoredCells | None = field(default=None, repr=False)

    @cached_property
    def tracks(self) -> "Tracks":
        """A film's tracks with their saved edits, from its cells as they stand at the first use."""
        from chromacell.tracking.tracks import track_cells

        if self.cells:
            tracks = track_cells(self.cells)
        elif self._stored:
            tracks = finish(tracking(self._stored))
        else:
            raise InputError(f"{self.result.file} is no film of cells, so it has no tracks.")
        tracks.replay(self.links)
        return tracks


class Results:
    """What runs have put in a folder, finished or not.

    Attributes
    ----------
    images
        In the order of the tables.
    segmented
        How many of them the run that returned this had to work on.
    """

    def __init__(self, folder: PathLike, *, segmented: int = 0, notes: Sequence[str] = ()) -> None:
        self._folder = OutputFolder(folder)
        if not self._folder.is_used:
            raise InputError(f"{folder} holds no results. Choose the output folder of a run.")
        self.folder, self.segmented, self._notes = self._folder.path, segmented, list(notes)
        self.table_path, self.summary_path = self.folder / CELLS, self.folder / SUMMARY
        self.tracks_path, self.report_path = self.folder / TRACKS, self.folder / REPORT
        self.images = listed_results(self._folder)

    @property
    def failures(self) -> list[Result]:
        return [each for each in self.images if each.problem]

    @property
    def notes(self) -> list[str]:
        """What a reader of the tables should know."""
        return self._notes + general_notes(self._folder, self.images)

    def summary(self) -> pd.DataFrame:
        """Give a row per image, as in ``summary.csv``."""
        return summary_table(self.images)

    def reopen(self, image: Result | str) -> Reopened:
        """Open an image, given by its `name` or `file`, with its labels and rows."""
        result, receipt = self._finished(image, self.images)
        task = self._task(result, receipt)
        labeller, store = task.labeller(), BlockStore(task.home / receipt.store)
        job, pixels = task.job, labeller.image
        is_large = pixel_count(pixels) > MAX_EDITABLE_PIXELS

        def written(name: str) -> Image:
            suffix = LABEL_SUFFIXES[job.settings.format]
            return read(self._folder.output(result.entry, f"{name}.{suffix}"))

        if is_large and not store.has_labels:
            classes = written("classes")
        else:
            classes = stored_map(store, "classes", pixels, np.uint8)
            classes = classes if is_large else replace(classes, data=np.array(classes.data))
        reopened = Reopened(result, pixels, job.model, job.setup, classes, links=receipt.links)
        if job.setup is None:
            return reopened
        stored = StoredCells(labeller, store, receipt)
        if is_large and not store.has_labels:
            return replace(reopened, labels=written("cells"), table=stored.table)
        if is_large:
            return replace(reopened, labels=stored.labels, table=stored.table, _stored=stored)
        cells = stored.editable()
        named = named_by_hand(stored.table, job.setup.types)
        return replace(
            reopened,
            labels=replace(stored.labels, data=cells.labels),
            table=stored.table,
            cells=cells,
            named=named if receipt.named is None else dict(receipt.named),
        )

    def save_edits(
        self,
        image: Result | str,
        cells: Cells | None = None,
        *,
        named: Mapping[int, str] | None = None,
        tracks: "Tracks | Sequence[Mapping[str, Any]] | None" = None,
    ) -> Result:
        """Put proofread cells or tracks in the place of an image's own, in every file.

        Parameters
        ----------
        named
            With `cells`: the types that were given by hand, by label, which later runs leave as
            they are. Left out, they are those in the table that the cells' set-up would not give.
        tracks
            Tracks with all their edits, or their `to_data`. Left out, earlier edits stay.
        """
        if cells is None and tracks is None:
            raise InputError("There is nothing to save. Give the cells, the tracks or both.")
        seen = image if isinstance(image, Result) else self._finished(image, self.images)[0]
        folder = self._folder
        with writing_to(folder.path), folder.writing():
            now = [each for each in listed_results(folder) if each.entry.key == seen.entry.key]
            result, receipt = self._finished(now[0] if now else seen, now)
            if (opened := seen.receipt) is None or opened.version != receipt.version:
                raise InputError(f"{result.file} was segmented again meanwhile. Open it again.")
            edited = replace(receipt, proofread=True, checksum=checksum(*result.image.files))
            if tracks is not None:
                links = (
                    list(map(dict, tracks)) if isinstance(tracks, Sequence) else tracks.to_data()
                )
                shown = receipt.presentation | {"track": True}
                edited = replace(edited, links=links, presentation=shown)
            task = self._task(result, edited)
            labeller = task.labeller()
            if cells is not None:
                # A run may have changed the types or the pixel size since the cells were opened.
                is_stale = (opened.method, opened.options) != (receipt.method, receipt.options)
                edited = replace(_with_cells(task, labeller, cells, named), has_stale_rows=is_stale)
            with about(result.source):
                staged = finish(working(replace(task, receipt=edited), labeller))
            folder.commit(result.entry, staged)
            write_shared_files(folder)
        self.images, self._notes = listed_results(folder), folder.notes
        return self._finished(result.name, self.images)[0]

    def _finished(self, image: Result | str, among: list[Result]) -> tuple[Result, Receipt]:
        name = image.name if isinstance(image, Result) else image
        matches = [each for each in among if each.name == name]
        matches = matches or [each for each in among if each.file == name]
        if len(matches) != 1:
            names = ", ".join(repr(each.name) for each in (matches or among)[:8])
            raise InputError(f"{name!r} is not one image of {self.folder}. Use a name: {names}.")
        result = matches[0]
        if result.receipt is None:
            raise InputError(result.problem or f"{result.file} is not segmented yet. Run it first.")
        return result, result.receipt

    def _task(self, result: Result, receipt: Receipt) -> Task:
        """Rebuild the task that made a result."""
        folder = self._folder
        require_content(result.source)
        if not receipt.is_of(result.image):
            raise InputError(f"{result.source} has changed since it was segmented. Run it again.")
        if not folder.has_store(result.entry, receipt):
            raise InputError(f"The results of {result.file} have changed. Open or run them again.")
        job = stored_job(folder, receipt.method)
        return Task.of(folder, result.entry, result.image, job, receipt)


def _with_cells(
    task: Task, labeller: Labeller, cells: Cells, named: Mapping[int, str] | None
) -> Receipt:
    """Store proofread cells, and give the receipt that names their store."""
    if task.job.setup is None or pixel_count(labeller.image) > MAX_EDITABLE_PIXELS:
        raise InputError("This result takes no edits: it is a slide, or has no cells.")
    named = named_by_hand(cells.table, cells.setup.types) if named is None else named
    store = f"{task.receipt.version}-{secrets.token_hex(3)}"
    old, new = (BlockStore(task.home / name) for name in (task.receipt.store, store))
    store_edits(labeller, replace(cells, table=typed(cells.table, None, named)), old, new)
    return replace(task.receipt, store=store, named=[(int(k), v) for k, v in named.items()])


def stored_job(folder: OutputFolder, method: str) -> Job:
    """Give the model and the cell set-up of a run, from the copies that its folder keeps."""
    cells = folder.methods[method]["cells"]
    return Job(load_model(folder.model_path(method)), cells and CellSetup.from_data(cells))
