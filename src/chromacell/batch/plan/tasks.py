"""Deciding which results hold, and which images a run has to work on."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from chromacell.atomic import rename
from chromacell.batch.folder.output import OutputFolder
from chromacell.batch.folder.records import Entry, Receipt
from chromacell.batch.folder.store import BlockStore
from chromacell.batch.job import ALGORITHM, Job, digest, software
from chromacell.batch.plan.entries import entries_for
from chromacell.batch.plan.inputs import Input
from chromacell.batch.plan.keeping import differences, kept_job, kept_receipt
from chromacell.batch.plan.matching import match
from chromacell.batch.results import EditsAtRiskError, stored_job
from chromacell.batch.work.regions import shapes_to_data
from chromacell.batch.work.stored import named_by_hand, stored_table
from chromacell.batch.work.task import Task, problem_with

_FAILED = "failed"
_PRESENTATION = ("format", "positive", "track", "ctc", "qupath")
_SHOWN = ("proofread", "stamp", "method", "options", "presentation")
_CHANGED = (
    "it or its stored cells have changed since it was proofread. Put the earlier file back, or "
    "segment it alone with --discard-edits."
)


def plan(inputs: Sequence[Input], folder: OutputFolder, job: Job) -> list[Task]:
    """Enter the inputs in the folder's index, and give the tasks that are not done yet."""
    return _Plan(inputs, folder, job).tasks()


class _Plan:
    def __init__(self, inputs: Sequence[Input], folder: OutputFolder, job: Job) -> None:
        self._folder, self._job = folder, job
        receipts = {key: folder.receipt(entry) for key, entry in folder.entries.items()}
        self._receipts = {key: receipt for key, receipt in receipts.items() if receipt}
        self._inputs = match(inputs, folder, self._receipts)
        self._files = {file for each in inputs for file in (each.source, *each.files)}
        self._method = digest(job.method())
        self._jobs = {self._method: job}  # by the digest of their method
        self._earlier = cache(partial(stored_job, folder))
        self._wanted: dict[str, Receipt] = {}

    def tasks(self) -> list[Task]:
        folder, job = self._folder, self._job
        others = {
            key: self._left(replace(entry, problem="", outdated=()))
            for key, entry in folder.entries.items()
            # With no receipt, a hidden folder holds a slide that was stopped midway.
            if key not in self._inputs and folder.home(entry).exists()
        }
        entries = {
            key: self._entered(replace(entry, problem="", outdated=()), self._inputs[key])
            for key, entry in entries_for(self._inputs, others.values(), folder).items()
        }
        at_risk = [each.title for each in (others | entries).values() if each.outdated]
        if at_risk and job.asks_first and not job.settings.discard_edits:
            raise EditsAtRiskError(folder.path, at_risk)
        self._keep_methods()
        folder.replace_entries(others | entries)
        tile = job.settings.tile
        return [
            Task.of(
                folder, entries[key], self._inputs[key].image, self._jobs[new.method], new, tile
            )
            for key, new in self._wanted.items()
            if self._prepare(entries[key], new)
        ]

    def _left(self, entry: Entry) -> Entry:
        """Keep an earlier run's image in the tables for as long as its results hold."""
        old, image = self._receipts.get(entry.key), self._folder.image(entry)
        if (
            old is None
            or not entry.version
            # Its file is an input, and no longer read as this image.
            or (image.path in self._files and self._job.settings.scene is None)
            or not (old.is_of(image) and self._folder.has_store(entry, old))
        ):
            return replace(entry, version="")
        if not old.proofread:
            holds = old.is_of_this_version and old.method == self._method
            return replace(entry, version=old.version if holds else "")
        outdated = differences(old, self._earlier(old.method), self._job, old.options)
        return replace(entry, version=old.version, outdated=outdated)

    def _entered(self, entry: Entry, found: Input) -> Entry:
        """Settle the receipt that an input is to end up with, as far as it is known."""
        if found.problem:
            return replace(entry, version=_FAILED, problem=found.problem)
        wanted, old = self._new_receipt(found), self._receipts.get(entry.key)
        discards = self._job.settings.discard_edits
        if old and old.proofread:
            if old.is_of(found.image, wanted.stamp) and self._folder.has_store(entry, old):
                kept, outdated = self._kept(entry, old, wanted)
                if not (discards and outdated):
                    wanted, entry = kept, replace(entry, outdated=outdated)
            elif not discards:
                return replace(entry, version=_FAILED, problem=problem_with(found.image, _CHANGED))
        self._wanted[entry.key] = wanted
        return replace(entry, version=wanted.version)

    def _new_receipt(self, found: Input) -> Receipt:
        job, stamp = found.job, found.fingerprint.stamp
        options = {
            "axes": job.settings.axes,
            "spacing": dict(job.spacing),
            "assumed_spacing": dict(job.assumed_spacing),
            "regions": shapes_to_data(found.regions),
        }
        version = digest([self._method, stamp, options, software(), ALGORITHM])
        return Receipt(
            version=version,
            method=self._method,
            stamp=stamp,
            software=software(),
            algorithm=ALGORITHM,
            options=options,
            presentation={name: getattr(job.settings, name) for name in _PRESENTATION},
            store=version,
        )

    def _kept(self, entry: Entry, old: Receipt, wanted: Receipt) -> tuple[Receipt, list[str]]:
        earlier = self._earlier(old.method)
        job = kept_job(earlier, self._job)
        self._jobs.setdefault(method := digest(job.method()), job)
        new = replace(kept_receipt(old, wanted, earlier, job), method=method)
        if new.named is None and earlier.setup:
            table = stored_table(BlockStore(self._folder.home(entry) / old.store))
            new = replace(new, named=list(named_by_hand(table, earlier.setup.types).items()))
        return new, differences(new, job, self._job, wanted.options)

    def _prepare(self, entry: Entry, new: Receipt) -> bool:
        """Tell whether anything is left to do for an image, and clear what would mislead that."""
        old = self._receipts.get(entry.key)
        if old is None or old.version != new.version:
            return True
        is_whole = self._folder.has_store(entry, old)
        if not is_whole:
            shutil.rmtree(self._folder.home(entry) / old.store, ignore_errors=True)
        is_shown = all(getattr(old, name) == getattr(new, name) for name in _SHOWN)
        return not (is_whole and is_shown and self._folder.has_outputs(entry, old))

    def _keep_methods(self) -> None:
        folder = self._folder
        for method, job in self._jobs.items():
            if not (copy := folder.model_path(method)).exists():
                job.model.save(staged := Path(folder.staging, "model"))
                rename(staged, copy)
            folder.methods[method] = job.method()
        folder.method = self._job.method()
