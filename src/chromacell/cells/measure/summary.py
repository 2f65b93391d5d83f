"""Counts, percentages, scores and densities, from a table of cells."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from chromacell.cells.class_names import positive_classes
from chromacell.cells.measure.regions import in_regions, pixels_in
from chromacell.cells.measure.stains import h_score
from chromacell.cells.scene import Scene
from chromacell.errors import InputError
from chromacell.shapes import Shape

COUNTED_COLUMNS = ("label", "class", "type", "grade", "spot_count", "time", "y_px", "x_px")
"""All that `summarize` reads of a table."""


def summarize(
    table: pd.DataFrame,
    scene: Scene,
    *,
    regions: Sequence[Shape] = (),
    positive: Any = None,
    per_time: bool = True,
) -> pd.DataFrame:
    """Count cells by class, with their density. Of a slide, only a thumbnail is read.

    Parameters
    ----------
    table
        The cells.
    scene
        Gives the image's size, calibration and tissue, and the classes to count even if absent.
    regions
        Count only the cells whose centre lies in these shapes, and in none that is to be left
        out, such as one of the class "Ignore". A shape holds for every plane and time point.
        Several shapes get a row each. So does the union of those that share a name, as
        "all NAME", and last that of all of them, as "all regions".
    positive
        The class, by value or name, that "percent_positive" counts among the nucleated cells.
        By default it is any class named like "positive" or "Ki67+".
    per_time
        If false, a film gets one row per region, with the counts of its average time point.

    Returns
    -------
    summary
        A row per region and time point, also where there is no cell.
    """
    table = table[[name for name in COUNTED_COLUMNS if name in table]]
    n_times, rows = scene.frame.n_times, []
    for name, shapes in _places(regions):
        inside = table[in_regions(table, shapes)] if shapes else table
        pixels = pixels_in(shapes, scene.frame.volume_shape[1:], scene.tissue)
        if "T" in scene.frame.axes and per_time:
            at = inside.groupby("time").indices
            parts = [({"time": t}, inside.iloc[at.get(t, [])], 1) for t in range(n_times)]
        else:
            parts = [({}, inside, n_times)]
        for when, cells, frames in parts:
            row = {"region": name, **when, "cells": _mean(len(cells), frames)}
            row |= {"cells_in_all_frames": len(cells)} if frames > 1 else {}
            row |= _classes(cells, scene, positive, frames) | _scores(cells, scene, frames)
            rows.append(row | _density(len(cells) / frames, pixels, scene))
    return pd.DataFrame(rows)


def _places(regions: Sequence[Shape]) -> list[tuple[str, list[Shape]]]:
    counted = [shape for shape in regions if not shape.is_excluded]
    places = [(shape.class_name or f"region {i + 1}", [shape]) for i, shape in enumerate(counted)]
    for name in dict.fromkeys(shape.class_name for shape in counted if shape.class_name):
        namesakes = [shape for shape in counted if shape.class_name == name]
        if 1 < len(namesakes) < len(counted):
            places.append((f"all {name}", namesakes))
    if len(counted) != 1:
        places.append(("all regions" if counted else "image", counted))
    left_out = [shape for shape in regions if shape.is_excluded]
    return [(name, shapes + left_out) for name, shapes in places]


def _mean(count: int, frames: int) -> int:
    """Give the count of an average frame. A few cells in a long film are not none."""
    return max(round(count / frames), min(count, 1))


def _classes(cells: pd.DataFrame, scene: Scene, positive: Any, frames: int) -> dict[str, Any]:
    setup, names = scene.setup, scene.cell_classes
    nucleated = {value: names[value] for value in setup.nucleus}
    chosen = positive_classes(nucleated)
    if positive is not None:
        chosen = [value for value, name in names.items() if positive in (value, name)]
        if len(names) < 2 or not chosen:
            raise InputError(
                f"positive is {positive!r}, but the cells' classes are {list(names.values())}. "
                "Find cells with several nucleus classes, and name one of them."
            )
    if len(names) < 2:
        return {}
    found = {str(name): int(count) for name, count in cells["class"].value_counts().items()}
    # A stored table may call a whole cell by the name of its nucleus.
    counts = {
        value: sum(found.get(str(one), 0) for one in {name, scene.class_names.get(value, value)})
        for value, name in names.items()
    }
    row: dict[str, Any] = {f"count_{names[v]}": _mean(n, frames) for v, n in counts.items()}
    if len(nucleated) > 1:
        total = sum(counts[value] for value in nucleated) or math.nan
        row |= {f"percent_{name}": 100 * counts[v] / total for v, name in nucleated.items()}
        if chosen := [value for value in chosen if value in nucleated]:
            row["percent_positive"] = sum(100 * counts[value] / total for value in chosen)
    return row


def _scores(cells: pd.DataFrame, scene: Scene, frames: int) -> dict[str, Any]:
    row: dict[str, Any] = {}
    if "type" in cells:
        found, types = cells["type"].value_counts(), scene.setup.types
        for name in filter(None, (*(types.names if types else ()), *found.index)):
            row[f"type_{name}"] = _mean(int(found.get(name, 0)), frames)
    if "grade" in cells:
        grades = cells["grade"].dropna().to_numpy(int)
        shares = 100 * np.bincount(grades, minlength=4) / (len(grades) or math.nan)
        row |= {f"percent_grade_{grade}": float(share) for grade, share in enumerate(shares)}
        row["h_score"] = h_score(grades)
    if "spot_count" in cells:
        row["spots_per_cell"] = float(cells["spot_count"].mean())
    return row


def _density(count: float, pixels: NDArray[np.float64], scene: Scene) -> dict[str, float]:
    size, power = ("volume", 3) if scene.is_3d else ("area", 2)
    whole, amount = (pixels * scene.frame.volume_shape[0]).tolist()
    row = {} if scene.tissue is None else {"percent_tissue": 100 * amount / (whole or math.nan)}
    if not scene.spacing:
        return row | {f"{size}_px": amount, "cells_per_mpx": 1e6 * count / (amount or math.nan)}
    amount *= math.prod(scene.spacing.values()) / 1000**power
    return row | {f"{size}_mm{power}": amount, f"cells_per_mm{power}": count / (amount or math.nan)}
