"""Entries that say where each image is now, under names that no other has."""

import os
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

from chromacell.batch.folder.output import OutputFolder
from chromacell.batch.folder.records import Entry
from chromacell.batch.plan.inputs import Input
from chromacell.batch.plan.naming import file_labels, output_names, still_suits
from chromacell.batch.work.publish import OUTPUTS
from chromacell.io.pairing import folded


def entries_for(
    inputs: Mapping[str, Input], others: Collection[Entry], folder: OutputFolder
) -> dict[str, Entry]:
    """Make or update the entry of each input. An image that has not moved keeps its names."""
    labels, names = _labels(inputs, others, folder), _names(inputs, others, folder)
    entries = {}
    for key, each in inputs.items():
        image, old = each.image, folder.entries.get(key, Entry(key=key))
        entries[key] = replace(
            old,
            name=names[key],
            file=labels[each.source],
            source=str(each.source),
            relative=_relative(each.source, folder.path),
            scene=image.scene,
            files=[_relative(file, image.path.parent) for file in image.files],
            is_file_per_channel=image.is_file_per_channel,
            content=each.fingerprint.content or old.content,
        )
    return entries


def _labels(
    inputs: Mapping[str, Input], others: Collection[Entry], folder: OutputFolder
) -> dict[Path, str]:
    """Tell what the tables call each file. Its scenes share that."""
    stayed = [
        old
        for key, each in inputs.items()
        if (old := folder.entries.get(key)) and folder.image(old).path == each.source
    ]
    labels = {folder.image(each).path: each.file for each in (*others, *stayed) if each.version}
    new = {each.source: each.image for each in inputs.values() if each.source not in labels}
    return labels | dict(zip(new, file_labels(list(new.values()), labels.values()), strict=True))


def _names(
    inputs: Mapping[str, Input], others: Collection[Entry], folder: OutputFolder
) -> dict[str, str]:
    names = {
        key: old.name
        for key, each in inputs.items()
        if (old := folder.entries.get(key))
        and (old.source == str(each.source) or still_suits(old.name, each.image))
    }
    new = {key: each.image for key, each in inputs.items() if key not in names}
    taken = [*names.values(), *(each.name for each in others), *_foreign_names(folder)]
    return names | dict(zip(new, output_names(list(new.values()), taken), strict=True))


def _foreign_names(folder: OutputFolder) -> set[str]:
    """Give the names under which an output would replace a file that no run here wrote."""
    present = [folded(path.name) for path in folder.path.iterdir()]
    ends = [f".{suffix}" for suffix in OUTPUTS]
    names = {name.removesuffix(end) for name in present for end in ends if name.endswith(end)}
    return names - {folded(entry.name) for entry in folder.entries.values()}


def _relative(path: Path, start: Path) -> str:
    try:
        return Path(os.path.relpath(path, start)).as_posix()
    except ValueError:  # on another drive
        return str(path)
