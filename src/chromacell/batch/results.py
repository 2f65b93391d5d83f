"""Reopening what a run made, and taking proofread cells back."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from chromacell.batch.folder.output import CELLS, REPORT, SUMMARY, OutputFolder
from chromacell.batch.folder.records import Receipt, Staged
from chromacell.batch.folder.result import Result, listed_results
from chromacell.batch.folder.stamps import checksum
from chromacell.batch.folder.store import BlockStore, corner, joined_rows, pack, pack_rows
from chromacell.batch.job import Job
from chromacell.batch.report.tables import general_notes, summary_table, write_shared_files
from chromacell.batch.settings import RunSettings
from chromacell.batch.work.labelling import Labeller, as_rows, with_previews
from chromacell.batch.work.publish import LABEL_SUFFIXES
from chromacell.batch.work.regions import shapes_from_data
from chromacell.batch.work.task import MAX_EDITABLE_PIXELS, Task, pixel_count, work_on_file
from chromacell.cells.measure.given import restore_cells
from chromacell.cells.result import Cells
from chromacell.cells.scene import Scene
from chromacell.cells.setup import CellSetup
from chromacell.errors import InputError
from chromacell.image import Image
from chromacell.io.errors import PathLike, require_content, writing_to
from chromacell.io.images.read import read
from chromacell.model.file import load_model
from chromacell.model.model import Model
from chromacell.model.tiles import tile_boxes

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
    """

    result: Result
    image: Image
    model: Model
    setup: CellSetup | None
    classes: Image
    labels: Image | None = None
    table: pd.DataFrame | None = None
    cells: Cells | None = None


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
        job, pixels = task.job, task.job.open(task.image)
        store = BlockStore(task.home / receipt.store)
        is_slide = pixel_count(pixels) > MAX_EDITABLE_PIXELS

        def labels(name: str, dtype: type[np.integer]) -> Image:
            if is_slide:
                suffix = LABEL_SUFFIXES[job.settings.format]
                return read(self._folder.output(result.entry, f"{name}.{suffix}"))
            values = np.array(store.labels(name, pixels, dtype))
            return Image(values, pixels.label_axes, pixels.spacing, origin=pixels.origin)

        reopened = Reopened(result, pixels, job.model, job.setup, labels("classes", np.uint8))
        if job.setup is None:
            return reopened
        table = pd.DataFrame(next(joined_rows(store.rows(), 2**62)))
        numbers = labels("cells", np.int32)
        if is_slide:
            return replace(reopened, labels=numbers, table=table)
        parts = labels("parts", np.uint8).data
        cells = restore_cells(
            numbers, Scene(parts, job.setup, image=pixels, model=job.model), table
        )
        return replace(
            reopened, labels=replace(numbers, data=cells.labels), table=table, cells=cells
        )

    def save_edits(self, image: Result | str, cells: Cells) -> Result:
        """Put proofread cells in the place of an image's own, in every file that shows them."""
        seen = image if isinstance(image, Result) else self._finished(image, self.images)[0]
        folder = self._folder
        with writing_to(folder.path), folder.writing():
            now = [each for each in listed_results(folder) if each.entry.key == seen.entry.key]
            result, receipt = self._finished(now[0] if now else seen, now)
            if seen.receipt is None or seen.receipt.version != receipt.version:
                raise InputError(f"{result.file} was segmented again meanwhile. Open it again.")
            edited = f"{receipt.version}-{secrets.token_hex(3)}"
            task, whole = self._task(result, receipt), checksum(*result.image.files)
            task = replace(
                task, receipt=replace(receipt, store=edited, proofread=True, checksum=whole)
            )
            stores = (BlockStore(task.home / name) for name in (receipt.store, edited))
            _store_edits(task.labeller(), cells, *stores)
            outcome = work_on_file(task, slides_too=True)
            if not isinstance(outcome, Staged):
                raise outcome or AssertionError
            folder.commit(result.entry, outcome)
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
        settings = RunSettings(axes=receipt.options["axes"], **receipt.presentation)
        sizes = {name: receipt.options[name] for name in ("spacing", "assumed_spacing")}
        job = replace(stored_job(folder, receipt.method), settings=settings, **sizes)
        regions = shapes_from_data(receipt.options["regions"])
        home = folder.home(result.entry)
        return Task(result.entry, result.image, job, regions, receipt, home, folder.staging)


def stored_job(folder: OutputFolder, method: str) -> Job:
    """Give the model and the cell set-up of a run, from the copies that its folder keeps."""
    cells = folder.methods[method]["cells"]
    return Job(load_model(folder.model_path(method)), cells and CellSetup.from_data(cells))


def _store_edits(labeller: Labeller, cells: Cells, old: BlockStore, new: BlockStore) -> None:
    image = labeller.image
    if labeller.scene is None or pixel_count(image) > MAX_EDITABLE_PIXELS:
        raise InputError("This result takes no edits: it is a slide, or has no cells.")
    labels, parts = image.to_grid(cells.labels), image.to_grid(cells.classes)
    classes = image.to_grid(np.asarray(old.labels("classes", image, np.uint8)))
    kept = set(old.corners())
    blank = {
        "areas": [0] * len(labeller.job.model.classes),
        "unfamiliar": 0,
        "rated": 0,
        "notes": [],
    }
    count = {"count": int(labels.max())}
    rows = pack_rows(as_rows(cells.table))
    new.prepare()
    # Every block is stored, because a cell may have been painted outside the regions.
    volumes, block = map(image.volume, range(image.n_times)), old.block_shape(image)
    for box in (box for volume in volumes for box in tile_boxes(volume, block)):
        where = (box.t, *box.slices)
        arrays = with_previews(image, box, {"classes": classes[where], "cells": labels[where]})
        facts = old.facts(corner(box)) if corner(box) in kept else blank
        new.write(corner(box), facts | count, arrays | {"parts": pack(parts[where])} | rows)
        rows = {}
