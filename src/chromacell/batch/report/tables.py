"""The files that all the images of a folder share: its tables, its record and its report."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd

from chromacell.atomic import atomic_path
from chromacell.batch.folder.output import (
    BREAKDOWN,
    CELLS,
    RECORD,
    REPORT,
    SUMMARY,
    TRACKS,
    OutputFolder,
)
from chromacell.batch.folder.records import Receipt
from chromacell.batch.folder.result import Result, listed_results
from chromacell.batch.folder.store import BlockStore, Rows, joined_rows, row_count
from chromacell.batch.job import digest, software
from chromacell.batch.report.page import render_report
from chromacell.io.images.find import describe_groups
from chromacell.io.tables.write import write_table

_ROWS_AT_ONCE = 20_000


def write_shared_files(folder: OutputFolder) -> None:
    """Bring them up to date with the images' receipts."""
    results = listed_results(folder)
    contents = digest([(vars(each.entry), each.receipt and vars(each.receipt)) for each in results])
    if folder.has_shared_files(contents):
        return
    identity = _Identity(results)
    tables: dict[str, Any] = {SUMMARY: summary_table(results)}
    if folder.method["cells"] or any(each.cells is not None for each in results):
        tables[CELLS] = _joined_tables(folder, results, attrgetter("rows", "columns"))
    if any(each.receipt and each.receipt.track_columns for each in results):
        tables[TRACKS] = _joined_tables(folder, results, attrgetter("track_rows", "track_columns"))
    if breakdown := [
        identity(result) | row
        for result in results
        for row in (result.receipt.breakdown if result.receipt else ())
    ]:
        tables[BREAKDOWN] = _table(breakdown)
    for name, table in tables.items():
        write_table(folder.staging / name, table)
    texts = {
        RECORD: json.dumps(_record(folder, results), indent=1, ensure_ascii=False),
        REPORT: render_report(folder, results, general_notes(folder, results)),
    }
    for name, text in texts.items():
        with atomic_path(folder.staging / name) as scratch:
            scratch.write_text(text, "utf-8", errors="replace")
    folder.commit_shared_files({name: folder.staging / name for name in tables | texts}, contents)


def summary_table(results: Sequence[Result]) -> pd.DataFrame:
    """Give a row per image."""
    identity, has_sets = _Identity(results), any(len(each.image.files) > 1 for each in results)
    return _table(
        identity(each)
        | {"name": each.name, "status": each.status}
        | ({"files": len(each.image.files)} if has_sets else {})
        | each.summary
        | {"problem": " ".join([each.problem, *each.notes]).strip() or None}
        for each in results
    )


def general_notes(folder: OutputFolder, results: Sequence[Result]) -> list[str]:
    """Say what a reader of the tables should know."""
    notes = describe_groups([each.image for each in results if not each.problem])
    finished = [each.receipt for each in results if each.receipt]
    if kept := [each for each in results if each.receipt and each.entry.outdated]:
        notes.append(
            f"{len(kept)} of {len(finished)} images, such as {kept[0].entry.title}, are kept for "
            "their proofreading, though this run would segment them otherwise. The column made_by "
            "marks them. To segment them again, give --discard-edits."
        )
    in_pixels = sum(bool({"area_px", "volume_px"} & set(each.columns)) for each in finished)
    if in_pixels:
        notes.append(
            f"No pixel size is known for {in_pixels} of {len(finished)} images, so their sizes are "
            "in pixels, in the columns that end in _px. Give the pixel size to get µm."
        )
    left_out = {
        each.title: folder.receipt(each) for each in folder.entries.values() if not each.version
    }
    if stale := [title for title, receipt in left_out.items() if receipt]:
        edited = [title for title, receipt in left_out.items() if receipt and receipt.proofread]
        notes.append(
            f"The tables leave out {len(stale)} earlier results, such as {(edited or stale)[0]}"
            f"{', which is proofread' * bool(edited)}: the model, settings or version differ, or "
            "the image has changed or gone. Their files are still there."
        )
    return notes


class _Identity:
    """The first columns of an image's rows, with only those that tell some images apart."""

    def __init__(self, results: Sequence[Result]) -> None:
        has_scenes = any(each.scene is not None for each in results)
        is_mixed = any(each.receipt and each.entry.outdated for each in results)
        self.columns = ["file", *["scene"] * has_scenes, *["made_by"] * is_mixed]

    def __call__(self, result: Result) -> dict[str, str]:
        made_by = result.receipt.made_by if result.receipt else ""
        if made_by and result.entry.outdated:
            made_by += f", earlier {' and '.join(result.entry.outdated)}"
        known = {"file": result.file, "scene": result.scene or "", "made_by": made_by}
        return {name: known[name] for name in self.columns}


def _table(rows: Iterable[dict[str, Any]]) -> pd.DataFrame:
    """Join rows that have different columns, keeping counts whole where some are missing."""
    rows = list(rows)
    columns = {name: [row.get(name) for row in rows] for name in _merged(map(tuple, rows))}
    return pd.DataFrame(
        {
            name: pd.array(values, "Int64") if _has_gaps_in_counts(values) else values
            for name, values in columns.items()
        }
    )


def _has_gaps_in_counts(values: list[Any]) -> bool:
    return set(map(type, values)) == {int, type(None)}


def _merged(headers: Iterable[tuple[str, ...]]) -> list[str]:
    """Join lists of columns, putting a new one after its left neighbour."""
    merged: list[str] = []
    for header in dict.fromkeys(headers):
        place = 0
        for name in header:
            if name not in merged:
                merged.insert(place, name)
            place = merged.index(name) + 1
    return merged


def _joined_tables(
    folder: OutputFolder,
    results: Sequence[Result],
    part: Callable[[Receipt], tuple[str, list[str]]],
) -> Iterator[pd.DataFrame]:
    """Join the images' rows. `part` gives the store of an image's rows, and their columns."""
    identity = _Identity(results)
    stores = [(each, *part(each.receipt)) for each in results if each.receipt]

    def parts() -> Iterator[Rows]:
        for result, store, columns in stores:
            for rows in BlockStore(folder.home(result.entry) / store).rows() if columns else ():
                names = identity(result).items()
                first = {k: np.full(row_count(rows), v, object) for k, v in names}
                yield first | dict(zip(spelled(tuple(rows)), rows.values(), strict=True))

    headers = [tuple(columns) for _, _, columns in stores]
    spellings = {name.casefold(): name for header in reversed(headers) for name in header}

    def spelled(header: tuple[str, ...]) -> tuple[str, ...]:
        """Give one column to a channel that is DAPI in one file and dapi in another."""
        shared = tuple(spellings.get(name.casefold(), name) for name in header)
        return shared if len(set(shared)) == len(header) else header

    columns = _merged(map(spelled, headers))
    yield pd.DataFrame(columns=[*identity.columns, *(columns or ["label"])])
    for rows in joined_rows(parts(), _ROWS_AT_ONCE):
        yield pd.DataFrame(rows, copy=False)


def _record(folder: OutputFolder, results: Sequence[Result]) -> dict[str, Any]:
    images = [
        {"file": each.file, "scene": each.scene, "source": each.entry.source, "status": each.status}
        | ({"problem": each.problem} if each.receipt is None else _provenance(folder, each))
        for each in results
    ]
    return {"version": software(), **_method(folder, digest(folder.method)), "images": images}


def _method(folder: OutputFolder, name: str) -> dict[str, Any]:
    method, copy = folder.methods[name], folder.model_path(name).relative_to(folder.path)
    model = {"fingerprint": method["model"], "copy": copy.as_posix(), "classes": method["classes"]}
    return {"model": model, "settings": method["cells"]}


def _provenance(folder: OutputFolder, result: Result) -> dict[str, Any]:
    receipt = result.receipt
    assert receipt is not None
    return {
        "files": [str(file) for file in result.image.files],
        "fingerprint": receipt.stamp,
        "version": receipt.software,
        "algorithm": receipt.algorithm,
        "settings": receipt.options | receipt.presentation,
        "outputs": [f"{result.name}.{suffix}" for suffix in receipt.outputs],
    } | ({"kept_from": _method(folder, receipt.method)} if result.entry.outdated else {})
