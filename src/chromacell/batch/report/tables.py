"""The files that all the images of a folder share: its tables, its record and its report."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from chromacell.atomic import atomic_path
from chromacell.batch.folder.output import BREAKDOWN, CELLS, RECORD, REPORT, SUMMARY, OutputFolder
from chromacell.batch.folder.result import Result, listed_results
from chromacell.batch.folder.store import BlockStore, Rows, joined_rows
from chromacell.batch.job import digest, software
from chromacell.batch.report.page import render_report
from chromacell.io.tables.csv_file import write_table

_ROWS_AT_ONCE = 20_000


def write_shared_files(folder: OutputFolder) -> None:
    """Bring them up to date with the images' receipts."""
    results = listed_results(folder)
    contents = digest([(vars(each.entry), each.receipt and vars(each.receipt)) for each in results])
    if folder.has_shared_files(contents):
        return
    scenes = _has_scenes(results)
    tables: dict[str, Any] = {SUMMARY: summary_table(results)}
    if folder.method["cells"]:
        tables[CELLS] = _cell_tables(folder, results)
    if breakdown := [
        _identity(result, scenes) | row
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
    scenes = _has_scenes(results)
    return _table(
        _identity(each, scenes)
        | {"name": each.name, "status": each.status}
        | each.summary
        | {"problem": " ".join([each.problem, *each.notes]).strip() or None}
        for each in results
    )


def general_notes(folder: OutputFolder, results: Sequence[Result]) -> list[str]:
    """Say what a reader of the tables should know."""
    notes = []
    finished = [each.receipt for each in results if each.receipt]
    in_pixels = sum(bool({"area_px", "volume_px"} & set(each.columns)) for each in finished)
    if in_pixels:
        notes.append(
            f"No pixel size is known for {in_pixels} of {len(finished)} images, so their sizes are "
            "in pixels, in the columns that end in _px. Give the pixel size to get µm."
        )
    entries = folder.entries.values()
    if stale := [e.title for e in entries if not e.version and folder.receipt(e.name)]:
        notes.append(
            f"The tables leave out {len(stale)} earlier results, such as {stale[0]}: the model or "
            "settings differ, or the image has changed or gone. Their files are still there."
        )
    return notes


def _has_scenes(results: Sequence[Result]) -> bool:
    return any(each.scene is not None for each in results)


def _identity(result: Result, scenes: bool) -> dict[str, str]:
    return {"file": result.file} | ({"scene": result.scene or ""} if scenes else {})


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


def _cell_tables(folder: OutputFolder, results: Sequence[Result]) -> Iterator[pd.DataFrame]:
    scenes = _has_scenes(results)

    def parts() -> Iterator[Rows]:
        for result in results:
            if result.receipt:
                for rows in BlockStore(folder.home(result.name) / result.receipt.store).rows():
                    names = _identity(result, scenes).items()
                    yield {k: np.full(len(rows["label"]), v, object) for k, v in names} | rows

    columns = _merged(tuple(each.receipt.columns) for each in results if each.receipt)
    yield pd.DataFrame(columns=["file", *["scene"] * scenes, *(columns or ["label"])])
    for rows in joined_rows(parts(), _ROWS_AT_ONCE):
        yield pd.DataFrame(rows, copy=False)


def _record(folder: OutputFolder, results: Sequence[Result]) -> dict[str, Any]:
    copy = folder.model_path(digest(folder.method)).relative_to(folder.path)
    images = [
        {"file": each.file, "scene": each.scene, "source": each.entry.source, "status": each.status}
        | ({"problem": each.problem} if each.receipt is None else _provenance(each))
        for each in results
    ]
    return {
        "version": software(),
        "model": {
            "fingerprint": folder.method["model"],
            "copy": copy.as_posix(),
            "classes": folder.method["classes"],
        },
        "settings": folder.method["cells"],
        "images": images,
    }


def _provenance(result: Result) -> dict[str, Any]:
    receipt = result.receipt
    assert receipt is not None
    return {
        "fingerprint": receipt.stamp,
        "version": receipt.software,
        "settings": receipt.options | receipt.presentation,
        "outputs": [f"{result.name}.{suffix}" for suffix in receipt.outputs],
    }
