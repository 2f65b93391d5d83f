"""Deciding what a run has left to do."""

import os
import shutil
from collections import defaultdict
from collections.abc import Callable, Generator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from chromacell.batch.folder.output import Entry, OutputFolder, Receipt
from chromacell.batch.folder.stamps import stamp
from chromacell.batch.job import Job, digest, software
from chromacell.batch.plan.inputs import Input
from chromacell.batch.plan.naming import file_labels, folded, output_names
from chromacell.batch.results import EditsAtRiskError
from chromacell.batch.work.publish import OUTPUTS
from chromacell.batch.work.regions import areas, regions_file, shapes_to_data
from chromacell.batch.work.task import Task, problem_with
from chromacell.io.errors import about
from chromacell.io.images.read import list_scenes
from chromacell.io.shapes.drawings import read_shapes
from chromacell.shapes import Shape
from chromacell.threads import map_threads

FAILED = "failed"


class _Looked(NamedTuple):
    """A file as it is now. `scenes` holds None if there is only one."""

    given: Input
    source: str
    scenes: Sequence[str | None] = (None,)
    stamp: str = ""
    regions: tuple[Shape, ...] = ()
    problem: str = ""


def planning(
    inputs: Sequence[Input], folder: OutputFolder, job: Job
) -> Generator[int, None, list[Task]]:
    """Enter the inputs in the folder's index, and return the tasks that are not done yet.

    It yields the number of files looked at so far.
    """
    files = []
    with closing(map_threads(partial(_look_at, job, cache(_read_regions)), inputs)) as looked:
        for each in looked:
            files.append(each)
            yield len(files)
    method = digest(job.method())
    receipts = {name: folder.receipt(name) for name in folder.entries}
    images = _enter(files, folder, receipts)
    # Workers need no samples, which are most of a model's size.
    light = replace(job, model=replace(job.model, samples=()), regions=())

    tasks, at_risk = [], []
    for name, entry in folder.entries.items():
        old, file = receipts.get(name), images.get(name)
        if file is None:
            # An earlier run's image stays in the tables for as long as its results hold.
            if old and entry.version and old.proofread and old.method != method:
                at_risk.append(entry)
            holds = old and old.method == method and _still_holds(folder, entry, old)
            kept = old.version if old and holds else ""
            folder.entries[name] = replace(entry, version=kept, problem="")
            continue
        if file.problem:
            folder.entries[name] = replace(entry, version=FAILED, problem=file.problem)
            continue
        new = _receipt(job, method, file)
        folder.entries[name] = entry = replace(entry, version=new.version, problem="")
        if old and old.version == new.version and folder.has_store(name, old):
            if old.presentation == new.presentation and folder.has_outputs(name, old):
                continue
            if old.proofread:
                new = replace(new, store=old.store, proofread=True)
        elif old and old.proofread:
            at_risk.append(entry)
        elif old and old.version == new.version:
            shutil.rmtree(folder.home(name) / old.store, ignore_errors=True)
        tasks.append(Task(entry, light, file.regions, new, folder.home(name), folder.staging))
    if at_risk and not job.settings.discard_edits:
        raise EditsAtRiskError(folder.path, [entry.title for entry in at_risk])
    if not folder.model_path(method).exists():
        job.model.save(folder.staging / "model")
        (folder.staging / "model").replace(folder.model_path(method))
    folder.method = job.method()
    folder.save()
    return tasks


def _receipt(job: Job, method: str, file: _Looked) -> Receipt:
    settings = job.settings
    options = {
        "axes": settings.axes,
        "spacing": dict(job.spacing),
        "assumed_spacing": dict(job.assumed_spacing),
        "regions": shapes_to_data(file.regions),
    }
    wanted = digest([method, file.stamp, options])
    return Receipt(
        version=wanted,
        method=method,
        stamp=file.stamp,
        options=options,
        presentation={"format": settings.format, "positive": settings.positive},
        software=software(),
        store=wanted,
    )


def _read_regions(path: Path) -> tuple[Shape, ...]:
    shapes = read_shapes(path).shapes
    if not shapes:
        raise ValueError(f"Cannot use {path}: it holds no shapes. Draw regions, and save it again.")
    with about(path):
        return areas(shapes)


def check_regions(job: Job) -> None:
    """Refuse regions that would fail every image."""
    if not isinstance(job.regions, str | os.PathLike):
        areas(job.regions)
    elif not Path(job.regions).is_dir():
        _read_regions(Path(job.regions))


def _look_at(job: Job, read_regions: Callable[[Path], tuple[Shape, ...]], given: Input) -> _Looked:
    file = _Looked(given, os.path.realpath(given.path), problem=given.problem)
    if file.problem:
        return file
    try:
        names = list_scenes(given.path)
        scenes = _chosen_scenes(names, job.settings.scene)
        if isinstance(job.regions, str | os.PathLike):
            regions = read_regions(regions_file(Path(job.regions), given.path))
        else:
            regions = areas(job.regions)
        return file._replace(scenes=scenes, stamp=stamp(given.path), regions=regions)
    except (ValueError, OSError) as error:
        return file._replace(problem=problem_with(given.path, error))


def _chosen_scenes(names: list[str], wanted: str | None) -> Sequence[str | None]:
    if wanted is not None and wanted not in names:
        if not (str(wanted).isdecimal() and int(wanted) < len(names)):
            raise ValueError(f"It has no scene {wanted!r}. Choose one of {names}.")
        wanted = names[int(wanted)]
    if len(names) == 1:
        return [None]
    return names if wanted is None else [wanted]


def _still_holds(folder: OutputFolder, entry: Entry, receipt: Receipt) -> bool:
    with suppress(OSError):
        return stamp(folder.source(entry)) == receipt.stamp and folder.has_store(
            entry.name, receipt
        )
    return False


def _enter(
    files: Sequence[_Looked], folder: OutputFolder, receipts: dict[str, Receipt | None]
) -> dict[str, _Looked]:
    """Give every image an entry, its old one if it has one. Return their files by name."""
    known = {(entry.source, entry.scene): entry for entry in folder.entries.values()}
    moved = defaultdict(list)
    for entry in folder.entries.values():
        if (receipt := receipts[entry.name]) and not Path(entry.source).exists():
            moved[receipt.stamp, entry.scene, Path(entry.source).name].append(entry)

    images, new = {}, []
    for file in files:
        for scene in file.scenes:
            same = moved[file.stamp, scene, Path(file.source).name]
            if entry_ := known.get((file.source, scene)) or (same and same.pop(0)):
                folder.entries[entry_.name] = replace(entry_, **_whereabouts(file, folder))
                images[entry_.name] = file
            else:
                new.append((file, scene))
    for name in [name for name in folder.entries if name not in images and not receipts[name]]:
        if not folder.home(name).exists():  # or else it is a slide that was stopped midway
            del folder.entries[name]

    labels = {entry.source: entry.file for entry in folder.entries.values()}
    unlabelled = {file.source: file.given for file, _ in new if file.source not in labels}
    labels |= zip(unlabelled, file_labels(list(unlabelled.values()), labels.values()), strict=True)
    present = [folded(path.name) for path in folder.path.iterdir()]
    foreign = [
        p.removesuffix(f".{end}") for p in present for end in OUTPUTS if p.endswith(f".{end}")
    ]
    names = output_names([(f.given.path, scene) for f, scene in new], [*folder.entries, *foreign])
    for name, (file, scene) in zip(names, new, strict=True):
        where = _whereabouts(file, folder)
        folder.entries[name] = Entry(name=name, file=labels[file.source], scene=scene, **where)
        images[name] = file
    return images


def _whereabouts(file: _Looked, folder: OutputFolder) -> dict[str, str]:
    try:
        relative = Path(os.path.relpath(file.source, folder.path)).as_posix()
    except ValueError:  # on another drive
        relative = file.source
    return {"source": file.source, "relative": relative}
