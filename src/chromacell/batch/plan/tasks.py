"""Deciding which results hold, and which images a run has to work on."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from chromacell.atomic import rename
from chromacell.batch.folder.output import OutputFolder
from chromacell.batch.folder.records import Entry, Receipt
from chromacell.batch.job import ALGORITHM, Job, digest, software
from chromacell.batch.plan.entries import entries_for
from chromacell.batch.plan.inputs import Input
from chromacell.batch.plan.matching import match
from chromacell.batch.results import EditsAtRiskError, stored_job
from chromacell.batch.work.regions import shapes_to_data
from chromacell.batch.work.task import Task

_FAILED = "failed"


def plan(inputs: Sequence[Input], folder: OutputFolder, job: Job) -> list[Task]:
    """Enter the inputs in the folder's index, and give the tasks that are not done yet."""
    return _Plan(inputs, folder, job).tasks()


class _Plan:
    def __init__(self, inputs: Sequence[Input], folder: OutputFolder, job: Job) -> None:
        self._folder, self._job, self._method = folder, job, digest(job.method())
        receipts = {key: folder.receipt(entry) for key, entry in folder.entries.items()}
        self._receipts = {key: receipt for key, receipt in receipts.items() if receipt}
        self._inputs = match(inputs, folder, self._receipts)
        self._files = {file for each in inputs for file in (each.source, *each.files)}
        self._learned_alike = cache(self._has_same_model_and_roles)
        self._at_risk: list[Entry] = []

    def tasks(self) -> list[Task]:
        folder, job = self._folder, self._job
        others = {
            key: replace(entry, version=self._version_left(entry), problem="")
            for key, entry in folder.entries.items()
            # With no receipt, a hidden folder holds a slide that was stopped midway.
            if key not in self._inputs and folder.home(entry).exists()
        }
        entries = entries_for(self._inputs, others.values(), folder)
        wanted = {
            key: self._wanted(entries[key], each)
            for key, each in self._inputs.items()
            if not each.problem
        }
        if self._at_risk and not job.settings.discard_edits:
            raise EditsAtRiskError(folder.path, self._lost_by_discarding())
        for key, each in self._inputs.items():
            version = wanted[key].version if key in wanted else _FAILED
            entries[key] = replace(entries[key], version=version, problem=each.problem)
        self._keep_method()
        folder.replace_entries(others | entries)
        # Workers need no samples, which are most of a model's size.
        light = replace(job, model=replace(job.model, samples=()), regions=())
        return [
            Task(
                entries[key],
                self._inputs[key].image,
                light,
                self._inputs[key].regions,
                new,
                folder.home(entries[key]),
                folder.staging,
            )
            for key, new in wanted.items()
            if self._prepare(entries[key], new)
        ]

    def _lost_by_discarding(self) -> list[str]:
        older = (
            self._folder.entries[key]
            for key, old in self._receipts.items()
            if old.proofread and not old.is_of_this_version and self._folder.entries[key].version
        )
        return list({each.key: each.title for each in (*self._at_risk, *older)}.values())

    def _version_left(self, entry: Entry) -> str:
        """Keep an earlier run's image in the tables for as long as its results hold."""
        old, image = self._receipts.get(entry.key), self._folder.image(entry)
        if old is None or not entry.version:
            return ""
        if image.path in self._files and self._job.settings.scene is None:
            return ""  # its file is an input, and no longer read as this image
        if not self._method_holds(old):
            self._at_risk += [entry] if old.proofread else []
            return ""
        return old.version if old.is_of(image) and self._folder.has_store(entry, old) else ""

    def _wanted(self, entry: Entry, found: Input) -> Receipt:
        """Give the receipt that an input is to end up with, as far as it is known."""
        job, stamp = self._job, found.fingerprint.stamp
        options = {
            "axes": job.settings.axes,
            "spacing": dict(job.spacing),
            "assumed_spacing": dict(job.assumed_spacing),
            "regions": shapes_to_data(found.regions),
        }
        presentation = {"format": job.settings.format, "positive": job.settings.positive}
        if (old := self._receipts.get(entry.key)) and old.proofread:
            holds = self._method_holds(old) and old.options == options
            if holds and old.is_of(found.image, stamp) and self._folder.has_store(entry, old):
                return replace(old, stamp=stamp, presentation=presentation)
            self._at_risk.append(entry)
        version = digest([self._method, stamp, options, software(), ALGORITHM])
        return Receipt(
            version=version,
            method=self._method,
            stamp=stamp,
            software=software(),
            algorithm=ALGORITHM,
            options=options,
            presentation=presentation,
            store=version,
        )

    def _prepare(self, entry: Entry, new: Receipt) -> bool:
        """Tell whether anything is left to do for an image, and clear what would mislead that."""
        old = self._receipts.get(entry.key)
        if old is None or (old.version, old.proofread) != (new.version, new.proofread):
            return True
        is_whole = self._folder.has_store(entry, old)
        if not is_whole:
            shutil.rmtree(self._folder.home(entry) / old.store, ignore_errors=True)
        is_shown = (old.stamp, old.presentation) == (new.stamp, new.presentation)
        return not (is_whole and is_shown and self._folder.has_outputs(entry, old))

    def _method_holds(self, old: Receipt) -> bool:
        """Cells of another version hold only for the sake of edits, and are then marked."""
        if old.is_of_this_version:
            return old.method == self._method
        keeps_edits = old.proofread and not self._job.settings.discard_edits
        return keeps_edits and self._learned_alike(old.method)

    def _has_same_model_and_roles(self, method: str) -> bool:
        """Compare across versions, each of which has its own fingerprints and default settings."""
        ours, theirs = (
            (
                job.model.fingerprint,
                job.model.class_names,
                job.setup and (job.setup.nucleus, job.setup.cytoplasm, job.setup.anucleate),
            )
            for job in (self._job, stored_job(self._folder, method))
        )
        return ours == theirs

    def _keep_method(self) -> None:
        folder = self._folder
        if not (copy := folder.model_path(self._method)).exists():
            self._job.model.save(staged := Path(folder.staging, "model"))
            rename(staged, copy)
        folder.method = folder.methods[self._method] = self._job.method()
