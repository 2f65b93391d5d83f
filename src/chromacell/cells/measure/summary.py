"""Counts, percentages and densities, from a table of cells."""

import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from chromacell.cells.scene import Scene
from chromacell.shapes import Shape

_AREA_SAMPLES = 4_000_000
_POINTS_AT_ONCE = 512
_POSITIVE = re.compile(r"(?<![a-z])pos(itive)?(?![a-z])|\+$", re.IGNORECASE)


def summarize(
    table: pd.DataFrame, scene: Scene, *, regions: Sequence[Shape] = (), positive: Any = None
) -> pd.DataFrame:
    """Count cells by class, with their density. No pixel is read, so a slide costs no more.

    Parameters
    ----------
    table
        The cells. Only their class, type, time and position are used.
    scene
        Gives the image's size and calibration, and the classes to count even if they are absent.
    regions
        Count only the cells whose centre lies in these shapes. A shape holds for every plane and
        time point. Several shapes get a row each, and a last row, "all regions", for their union.
    positive
        The class, by value or name, that "percent_positive" counts among the nucleated cells.
        By default it is any class named like "positive" or "Ki67+".

    Returns
    -------
    summary
        A row per region and time point, also where there is no cell.
    """
    places = [(shape.class_name or f"region {i + 1}", [shape]) for i, shape in enumerate(regions)]
    if len(regions) != 1:
        places.append(("all regions" if regions else "image", list(regions)))
    rows = []
    for name, shapes in places:
        inside = table[in_regions(table, shapes)] if shapes else table
        pixels = _pixels_covered(shapes, *scene.frame.volume_shape[1:])
        for t in range(scene.frame.n_times):
            timed = "T" in scene.frame.axes
            cells = inside[inside["time"] == t] if timed else inside
            row = {"region": name} | ({"time": t} if timed else {}) | {"cells": len(cells)}
            rows.append(row | _counts(cells, scene, positive) | _density(len(cells), pixels, scene))
    return pd.DataFrame(rows)


def in_regions(table: pd.DataFrame, regions: Sequence[Shape]) -> NDArray[np.bool_]:
    """Tell which cells have their centre in any of the shapes."""
    y, x = (np.rint(table[name].to_numpy(float)) for name in ("y_px", "x_px"))
    inside = np.zeros(len(table), bool)
    for shape in regions:
        (top, left), (bottom, right) = _corners(shape)
        near = np.flatnonzero((y >= top) & (y <= bottom) & (x >= left) & (x <= right))
        for start in range(0, len(near), _POINTS_AT_ONCE):
            some = near[start : start + _POINTS_AT_ONCE]
            rows, row = np.unique(y[some], return_inverse=True)
            columns, column = np.unique(x[some], return_inverse=True)
            inside[some] |= shape.covers(rows, columns)[row, column]
    return inside


def _counts(cells: pd.DataFrame, scene: Scene, positive: Any) -> dict[str, Any]:
    setup, row = scene.setup, dict[str, Any]()
    names = {value: scene.class_names.get(value, value) for value in setup.kinds}
    if positive is not None and (len(names) < 2 or positive not in (*names, *names.values())):
        raise ValueError(
            f"positive is {positive!r}, but the cells' classes are {list(names.values())}. "
            "Find cells with several nucleus classes, and name one of them."
        )
    if len(names) > 1:
        found = cells["class"].astype(str).value_counts()
        counts = {value: int(found.get(str(name), 0)) for value, name in names.items()}
        row |= {f"count_{names[value]}": count for value, count in counts.items()}
        nucleated = sum(counts[value] for value in setup.nucleus) or math.nan
        if len(setup.nucleus) > 1:
            percents = {value: 100 * counts[value] / nucleated for value in setup.nucleus}
            row |= {f"percent_{names[value]}": percent for value, percent in percents.items()}
            if positive is None:
                chosen = [value for value in percents if _POSITIVE.search(str(names[value]))]
            else:
                chosen = [value for value in percents if positive in (value, names[value])]
            if chosen:
                row["percent_positive"] = sum(percents[value] for value in chosen)
    if "type" in cells:
        found = cells["type"].value_counts()
        types = setup.types.names if setup.types else ()
        row |= {f"type_{name}": int(found.get(name, 0)) for name in (*types, *found.index) if name}
    return row


def _density(count: int, pixels: float, scene: Scene) -> dict[str, float]:
    size, power = ("volume", 3) if scene.is_3d else ("area", 2)
    amount = pixels * scene.frame.volume_shape[0]
    if not scene.spacing:
        return {f"{size}_px": amount, "cells_per_mpx": 1e6 * count / (amount or math.nan)}
    amount *= math.prod(scene.spacing.values()) / 1000**power
    return {f"{size}_mm{power}": amount, f"cells_per_mm{power}": count / (amount or math.nan)}


def _pixels_covered(shapes: Sequence[Shape], height: int, width: int) -> float:
    """Count the pixels of a plane that the shapes cover, each one once."""
    if not shapes:
        return height * width
    total = 0.0
    for index, shape in enumerate(shapes):
        low, high = _corners(shape)
        start, stop = np.maximum(low, 0), np.minimum(high + 1, (height, width))
        if (stop <= start).any():
            continue
        extent = stop - start
        thinning = max(math.sqrt(extent.prod() / _AREA_SAMPLES), 1)
        counts = np.ceil(extent / thinning)
        rows, columns = (
            np.floor(first + (np.arange(n) + 0.5) * length / n)
            for first, length, n in zip(start, extent, counts, strict=True)
        )
        covered = shape.covers(rows, columns)
        for earlier in shapes[:index]:
            other_low, other_high = _corners(earlier)
            if (other_low <= high).all() and (other_high >= low).all():
                covered &= ~earlier.covers(rows, columns)
        total += covered.sum() * extent.prod() / counts.prod()
    return total


def _corners(shape: Shape) -> tuple[NDArray[Any], NDArray[Any]]:
    if shape.plane_axes != [2, 3]:
        raise ValueError("A region is drawn across planes. Draw regions on a Y-X plane.")
    outline, reach = shape.outline()[:, 2:], max(shape.width, 1) / 2
    return np.floor(outline.min(axis=0) - reach), np.ceil(outline.max(axis=0) + reach)
