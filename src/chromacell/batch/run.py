"""Segmenting files and folders, with progress, cancelling and resuming."""

import math
import time
from collections.abc import Generator, Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any

from chromacell.batch.folder.output import OutputFolder
from chromacell.batch.folder.records import Staged
from chromacell.batch.folder.result import Result
from chromacell.batch.job import Job, typed_spacing
from chromacell.batch.plan.inputs import common_regions, inspecting
from chromacell.batch.plan.tasks import plan
from chromacell.batch.report.tables import write_shared_files
from chromacell.batch.results import Results
from chromacell.batch.settings import ImageSettings, Regions, RunSettings
from chromacell.batch.work.cluster import Cluster, ClusterLostError
from chromacell.batch.work.task import Task, plain_error, problem_with, working
from chromacell.batch.work.workers import Threads
from chromacell.cells.settings import CellSettings
from chromacell.cells.setup import CellSetup, ClassChoice
from chromacell.errors import InputError
from chromacell.io.errors import PathLike, is_disk_full, writing_to
from chromacell.io.images.find import find_files, grouping
from chromacell.io.images.source import ImageSource
from chromacell.io.images.walk import is_output
from chromacell.model.model import Model
from chromacell.steps import finish, relay

__all__ = ["Progress", "make_job", "segment_files", "segmenting"]

_SETTLING_SECONDS = 5


@dataclass(frozen=True)
class Progress:
    """How far a run is, from 0 to 1, what it is doing, and any image that it has just finished."""

    share: float
    text: str
    finished: Result | None = None


def segment_files(
    inputs: PathLike | Iterable[PathLike], model: Model, out: PathLike, **options: Any
) -> Results:
    """Segment files and folders as ``chromacell segment`` does. Run it again to resume.

    A file that fails raises nothing: look at the `failures` of what is returned.

    Parameters
    ----------
    inputs
        Images, and folders to search for them. They are only read.
    out
        The folder for the labels, overlays, tables and report.
    **options
        `nucleus`, `cytoplasm`, `anucleate` and `spots` as in `find_cells`, `regions` as in `Job`,
        and any fields of `CellSettings` and `RunSettings`. `per_image` gives single images their
        own `ImageSettings`, as in ``{"a.png": {"pixel_size": 0.25}}``.
    """
    return finish(segmenting(inputs, out, make_job(model, **options)))


def make_job(
    model: Model,
    nucleus: ClassChoice = None,
    cytoplasm: ClassChoice = None,
    anucleate: ClassChoice = None,
    regions: Regions = (),
    *,
    spots: ClassChoice = None,
    per_image: Mapping[ImageSource | PathLike, ImageSettings | Mapping[str, Any]] | None = None,
    **settings: Any,
) -> Job:
    """Make a job. With no class given, it finds cells only if the model keeps a set-up for them."""
    run = {f.name: settings.pop(f.name) for f in fields(RunSettings) if f.name in settings}
    own = {
        image: each if isinstance(each, ImageSettings) else ImageSettings(**each)
        for image, each in (per_image or {}).items()
    }
    setup, spacing = None, {}
    if nucleus or cytoplasm or anucleate or spots or model.cells:
        setup = CellSetup.choose(nucleus, cytoplasm, anucleate, spots, model=model, **settings)
    else:
        typed = CellSettings(**settings)
        spacing = typed_spacing(typed.pixel_size, typed.z_step)
    return Job(model, setup, RunSettings(**run), spacing, regions, per_image=own, asks_first=False)


def segmenting(
    inputs: PathLike | Iterable[PathLike], out: PathLike, job: Job
) -> Generator[Progress, None, Results]:
    """Do what is left to do of a job. Closing the generator cancels, and keeps what is done."""
    files = [each for each in find_files(inputs) if not is_output(each.path)]
    if not files:
        raise InputError("There are no images to segment. Give files that no run has written.")
    if len(files) == 1 and (files[0].problem or not files[0].path.exists()):
        missing = f"Cannot read {files[0].path}: there is no such file. Check the name."
        raise InputError(files[0].problem or missing)
    common_regions(job)
    folder = OutputFolder(out)
    with writing_to(folder.path), folder.writing():
        images = yield from relay(
            grouping(files, job.settings.scene, job.settings.join_channels),
            lambda count: Progress(0.0, f"Opening file {count} of {len(files)}"),
        )
        if not images:
            raise InputError("There are no images to segment, only labels. Give the specimens.")
        found = yield from relay(
            inspecting(images, job),
            lambda count: Progress(0.0, f"Checking image {count} of {len(images)}"),
        )
        tasks = plan(found, folder, job)
        for entry in folder.entries.values():
            if entry.problem:
                yield Progress(0.0, entry.title, Result(entry, None, folder.image(entry)))
        if tasks:
            address = job.settings.scheduler
            with closing(Cluster(address) if address else Threads()) as workers:
                yield from _Run(folder, tasks, workers).steps()
        yield Progress(1.0, "Writing the tables and the report")
        folder.save()
        write_shared_files(folder)
    return Results(
        out,
        segmented=sum(not folder.entries[task.entry.key].problem for task in tasks),
        notes=folder.notes,
    )


class _Run:
    """Works through tasks: small images side by side, and then slides."""

    def __init__(self, folder: OutputFolder, tasks: list[Task], workers: Threads) -> None:
        self._folder, self._tasks, self._workers = folder, tasks, workers
        self._done = 0
        self._first: tuple[float, float] | None = None

    def steps(self) -> Generator[Progress, None, None]:
        slides = self._tasks
        if len(slides) > 1 or isinstance(self._workers, Cluster):
            slides = yield from self._by_file(self._tasks, slides_too=False)
        if self._workers.takes_whole(len(slides)):
            slides = yield from self._by_file(slides, slides_too=True)
        for task in slides:
            yield self._finish(task, (yield from self._by_block(task)))

    def _by_file(
        self, tasks: list[Task], slides_too: bool
    ) -> Generator[Progress, None, list[Task]]:
        slides, index = [], 0
        with closing(self._workers.files(tasks, slides_too)) as outcomes:
            for outcome in outcomes:
                if outcome == "waiting":
                    yield self._progress(tasks[index])
                    continue
                if outcome is None:
                    slides.append(tasks[index])
                else:
                    yield self._finish(tasks[index], outcome)
                index += 1
        return slides

    def _by_block(self, task: Task) -> Generator[Progress, None, Staged | Exception]:
        yield self._progress(task)
        try:
            steps = working(task, task.labeller(), self._workers.blocks)
            return (yield from relay(steps, partial(self._progress, task)))
        except ClusterLostError:
            raise
        except Exception as error:
            return plain_error(task, error)

    def _finish(self, task: Task, outcome: Staged | Exception) -> Progress:
        entry, receipt = task.entry, None
        if isinstance(outcome, Staged):
            try:
                self._folder.commit(entry, outcome)
                receipt = outcome.receipt
            except OSError as error:  # another program has one of its outputs open
                outcome = error
        if isinstance(outcome, Exception):
            if is_disk_full(outcome):
                raise outcome
            entry = replace(entry, problem=problem_with(task.image, outcome))
            self._folder.entries[entry.key] = entry
        self._done += 1
        return replace(self._progress(task), finished=Result(entry, receipt, task.image))

    def _progress(self, task: Task, part: float = 0.0) -> Progress:
        share, now = (self._done + part) / len(self._tasks), time.monotonic()
        text = task.entry.title
        # The pace counts from the first finished piece, which leaves out start-up and resumed work.
        if self._first is None:
            self._first = (now, share) if share else None
        elif (seconds := now - self._first[0]) > _SETTLING_SECONDS and share > self._first[1]:
            minutes = seconds * (1 - share) / (share - self._first[1]) / 60
            text += f", about {math.ceil(minutes)} min left" if minutes > 1 else ""
        return Progress(share, text)
