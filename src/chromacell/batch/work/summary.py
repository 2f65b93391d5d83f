"""An image's row of the summary, and its rows by region and time."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from chromacell.batch.folder.store import BlockStore, Rows, joined_rows
from chromacell.batch.work.labelling import Labeller
from chromacell.batch.work.tracked import track_figures
from chromacell.cells.measure.summary import COUNTED_COLUMNS, summarize
from chromacell.cells.scene import Scene

_MOSTLY_UNFAMILIAR = 0.25


def findings(
    labeller: Labeller,
    rows: BlockStore,
    tracks: pd.DataFrame | None,
    facts: Sequence[dict[str, Any]],
    is_proofread: bool,
) -> dict[str, Any]:
    """Give the fields of a receipt that the tables show, from its cells and its blocks' facts."""
    image = labeller.image
    row: dict[str, Any] = {}
    details: dict[str, Any] = {"columns": [], "breakdown": []}
    if isinstance(labeller.scene, Scene):
        row, details = _cell_summary(labeller, labeller.scene, rows)
    details["track_columns"] = [] if tracks is None else list(tracks)
    if tracks is not None:
        row |= track_figures(tracks)
    if image.n_times > 1:
        row["time_points"] = image.n_times
    areas = np.sum([each["areas"] for each in facts], axis=0)
    for name, area in zip(labeller.job.model.class_names.values(), areas, strict=True):
        row[f"percent_pixels_{name}"] = float(100 * area / areas.sum()) if areas.any() else None
    unfamiliar, rated = (sum(each[key] for each in facts) for key in ("unfamiliar", "rated"))
    row["unfamiliar_share"] = share = unfamiliar / max(rated, 1)
    row["pixel_size_um"] = image.spacing.get("X")
    if "Z" in image.axes:
        row["z_step_um"] = image.spacing.get("Z")
    if "T" in image.spacing:
        row["frame_interval_s"] = image.spacing["T"]
    # The last block tells if the cells cannot be right. Whoever proofread them knows better.
    is_suspect = bool(facts[-1].get("suspect"))
    last = facts[-1]["notes"][: -1 if is_suspect and is_proofread else None]
    notes = list(dict.fromkeys([*(n for each in facts[:-1] for n in each["notes"]), *last]))
    row["doubt"] = 1.0 if is_suspect and not is_proofread else share
    if share > _MOSTLY_UNFAMILIAR and not notes:
        notes.append(
            f"{share:.0%} of its pixels are unlike every sample. Check its overlay, and add "
            "samples from it if the classes are wrong."
        )
    return details | {"summary": row, "notes": notes}


def _cell_summary(
    labeller: Labeller, scene: Scene, store: BlockStore
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Give the image's row, which for a film is that of its average frame, and the breakdown."""
    columns = list(next(store.rows()))
    counted = (
        {name: rows[name] for name in COUNTED_COLUMNS if name in rows} for rows in store.rows()
    )
    parts = [_compact_table(rows) for rows in joined_rows(counted, 100_000)]
    table = parts[0] if len(parts) == 1 else pd.concat(parts, ignore_index=True)

    def counts(per_time: bool) -> list[dict[Any, Any]]:
        regions, positive = labeller.regions, labeller.job.settings.positive
        summary = summarize(table, scene, regions=regions, positive=positive, per_time=per_time)
        return summary.to_dict("records")

    overall = counts(per_time=False)
    breakdown = counts(per_time=True) if scene.frame.n_times > 1 else overall
    row = {name: value for name, value in overall[-1].items() if name != "region"}
    is_divided = len(breakdown) > 1 or bool(labeller.regions)
    return row, {"columns": columns, "breakdown": breakdown if is_divided else []}


def _compact_table(rows: Rows) -> pd.DataFrame:
    # As categories, a slide's millions of class names are a few strings.
    columns = {
        name: pd.Categorical(values) if values.dtype.kind == "U" else values
        for name, values in rows.items()
    }
    return pd.DataFrame(columns, copy=False)
