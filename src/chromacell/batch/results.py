"""Reopening what a run made, and taking proofread cells back."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from chromacell.batch.folder.output import CELLS, REPORT, SUMMARY, OutputFolder
from chromacell.batch.folder.records import Receipt
from chromacell.batch.folder.result import Result, listed_results
from chromacell.batch.folder.stamps import checksum
from chromacell.batch.folder.store import BlockStore
from chromacell.batch.job import Job
from chromacell.batch.report.tables import general_notes, summary_table, write_shared_files
from chromacell.batch.work.publish import LABEL_SUFFIXES
from chromacell.batch.work.stored import StoredCells, named_by_hand, store_edits, stored_map
from chromacell.batch.work.task import MAX_EDITABLE_PIXELS, Task, pixel_count, working
from chromacell.cells.result import Cells
from chromacell.cells.review.types import typed
from chromacell.cells.setup import CellSetup
from chromacell.errors import InputError
from chromacell.image import Image
from chromacell.io.errors import PathLike, require_content, writing_to
from chromacell.io.images.read import read
from chromacell.model.file import load_model
from chromacell.model.model import Model
from chromacell.steps import finish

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
        self.report_path = self.folder / REPORT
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
        is_slide = pixel_count(pixels) > MAX_EDITABLE_PIXELS

        def written(name: str) -> Image:
            suffix = LABEL_SUFFIXES[job.settings.format]
            return read(self._folder.output(result.entry, f"{name}.{suffix}"))

        if is_slide:
            classes = written("classes")
        else:
            classes = stored_map(store, "classes", pixels, np.uint8)
            classes = replace(classes, data=np.array(classes.data))
        reopened = Reopened(result, pixels, job.model, job.setup, classes)
        if job.setup is None:
            return reopened
        stored = StoredCells(labeller, store, receipt)
        if is_slide:
            return replace(reopened, labels=written("cells"), table=stored.table)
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
        self, image: Result | str, cells: Cells, *, named: Mapping[int, str] | None = None
    ) -> Result:
        """Put proofread cells in the place of an image's own, in every file that shows them.

        Parameters
        ----------
        named
            The types that were given by hand, by label, which later runs leave as they are. Left
            out, they are those in the table that the cells' own set-up would not give.
        """
        seen = image if isinstance(image, Result) else self._finished(image, self.images)[0]
        folder = self._folder
        with writing_to(folder.path), folder.writing():
            now = [each for each in listed_results(folder) if each.entry.key == seen.entry.key]
            result, receipt = self._finished(now[0] if now else seen, now)
            if (opened := seen.receipt) is None or opened.version != receipt.version:
                raise InputError(f"{result.file} was segmented again meanwhile. Open it again.")
            task = self._task(result, receipt)
            labeller = task.labeller()
            if task.job.setup is None or pixel_count(labeller.image) > MAX_EDITABLE_PIXELS:
                raise InputError("This result takes no edits: it is a slide, or has no cells.")
            named = named_by_hand(cells.table, cells.setup.types) if named is None else named
            edited = replace(
                receipt,
                store=f"{receipt.version}-{secrets.token_hex(3)}",
                proofread=True,
                checksum=checksum(*result.image.files),
                named=[(int(label), name) for label, name in named.items()],
                # A run may have changed the types or the pixel size since the cells were opened.
                has_stale_rows=(opened.method, opened.options) != (receipt.method, receipt.options),
            )
            stores = (BlockStore(task.home / each.store) for each in (receipt, edited))
            store_edits(labeller, replace(cells, table=typed(cells.table, None, named)), *stores)
            folder.commit(result.entry, finish(working(replace(task, receipt=edited), labeller)))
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


def stored_job(folder: OutputFolder, method: str) -> Job:
    """Give the model and the cell set-up of a run, from the copies that its folder keeps."""
    cells = folder.methods[method]["cells"]
    return Job(load_model(folder.model_path(method)), cells and CellSetup.from_data(cells))
