"""Keeping proofread cells through a run that would find others.

Their outlines stay, with the model and the settings that found them. All that is only measured
follows the run: the pixel size, the frame interval, the grades and the types.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from chromacell.batch.folder.records import Receipt
from chromacell.batch.job import Job

_SIZES = ("spacing", "assumed_spacing")


def kept_job(earlier: Job, job: Job) -> Job:
    """Give the job that an earlier one becomes, once it measures and types as `job` does."""
    old, new = earlier.setup, job.setup
    if old and new:
        graded = replace(old.settings, grades=new.settings.grades, grade_by=new.settings.grade_by)
        old = replace(old, settings=graded)
        if _kind_of_cell(earlier) == _kind_of_cell(job):
            old = replace(old, types=new.types, examples=new.examples)
    return Job(earlier.model, old)


def kept_receipt(old: Receipt, wanted: Receipt, earlier: Job, kept: Job) -> Receipt:
    """Give what becomes of a proofread image's receipt, where a new image's would be `wanted`."""
    # Cells that were looked for everywhere can be counted in any regions.
    is_whole = old.is_searched_whole or not old.options["regions"]
    options = old.options | {name: wanted.options[name] for name in _SIZES}
    options |= {"regions": wanted.options["regions"]} if is_whole else {}
    presentation = wanted.presentation
    if presentation["positive"] not in (None, *kept.positive_choices):
        presentation = presentation | {"positive": old.presentation["positive"]}
    is_measured_alike = _measuring(earlier, old.options) == _measuring(kept, options)
    return replace(
        old,
        stamp=wanted.stamp,
        options=options,
        presentation=presentation,
        is_searched_whole=is_whole,
        has_stale_rows=old.has_stale_rows or not is_measured_alike,
    )


def differences(receipt: Receipt, made: Job, job: Job, options: Mapping[str, Any]) -> list[str]:
    """Name all that sets kept cells apart from those that `job` finds with these `options`."""
    ours, theirs = made.method(), job.method()
    changed = {
        "version": not receipt.is_of_this_version,
        "model": any(ours[key] != theirs[key] for key in ("model", "classes"))
        or made.model.cell_fingerprint != job.model.cell_fingerprint,
        "cell settings": ours["cells"] != theirs["cells"],
        "axes": receipt.options["axes"] != options["axes"],
        "regions": receipt.options["regions"] != options["regions"],
    }
    return [name for name, is_changed in changed.items() if is_changed]


def _kind_of_cell(job: Job) -> tuple[bool, ...]:
    """Tell what a cell is made of. Types that were taught on one kind say nothing of another."""
    assert job.setup is not None
    return bool(job.setup.nucleus), bool(job.setup.cytoplasm), bool(job.setup.settings.ring)


def _measuring(job: Job, options: Mapping[str, Any]) -> list[Any]:
    return [job.method()["cells"], *(options[name] for name in _SIZES)]
