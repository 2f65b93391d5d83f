"""Cells as QuPath's cell objects, with their nuclei, classes and measurements."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, compress
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from chromacell.cells.result import Cells
from chromacell.cells.scene import Scene
from chromacell.errors import InputError
from chromacell.image import Array, Image
from chromacell.io.errors import PathLike
from chromacell.io.labels.grid import label_grid
from chromacell.io.lazy import LazyArray
from chromacell.io.shapes import geojson
from chromacell.io.shapes.tracing import Window, outlines_in, windows
from chromacell.model.classes import PixelClass, default_class
from chromacell.shapes import Shape

RowFinder: TypeAlias = Callable[[int, NDArray[Any]], pd.DataFrame]
"""Gives rows of a table, among them those of these labels at this time point."""


def write_qupath(
    path: PathLike,
    cells: Cells | Image | Array,
    table: pd.DataFrame | None = None,
    *,
    nuclei: Image | Array | None = None,
    regions: Sequence[Shape] = (),
    classes: Sequence[PixelClass] = (),
) -> None:
    """Write cells for QuPath, each with its nucleus, its class and its measurements.

    Parameters
    ----------
    path
        Ends in ``.geojson``.
    cells
        The result of `find_cells`, or labels. Lazy labels are read block by block.
    table
        A row per cell, by "label" and any "time". A cell without a row is left out.
    nuclei
        With labels: not 0 on the cells' nuclei.
    regions
        They become annotations.
    classes
        The colours of the classes, such as ``model.classes``.
    """
    if Path(path).suffix.lower() not in (".geojson", ".json"):
        raise InputError(f"Cannot write cells for QuPath to {path}. End the name in .geojson.")
    scene = None
    if isinstance(cells, Cells):
        scene, table, nuclei = cells.scene, cells.table if table is None else table, cells.nuclei
        cells = Image(cells.labels, cells.axes)
    if table is None or "label" not in table:
        raise InputError("Labels need a table with the column label. Pass that of measure_cells.")
    grid = label_grid(cells).data
    named = cells if isinstance(cells, Image) else Image(cells, "YX")
    inner = None if nuclei is None else label_grid(nuclei, named).data
    frames = dict(iter(table.groupby("time"))) if "time" in table else {0: table}
    none, legend = table.iloc[:0], Legend(classes, scene)
    write_cell_objects(path, grid, inner, lambda t, _: frames.get(t, none), regions, legend)


def write_cell_objects(
    path: PathLike,
    labels: LazyArray,
    nuclei: LazyArray | None,
    rows: RowFinder,
    regions: Sequence[Shape],
    legend: "Legend",
) -> None:
    """Write (t, z, y, x) labels window by window, so that neither they nor their rows are held."""
    annotations = (geojson.shape_feature(each, legend[each.class_name]) for each in regions)
    cells = (
        feature
        for t, z in np.ndindex(labels.shape[:2])
        for window in windows(labels, t, z)
        for feature in _features(window, nuclei, rows, legend)
    )
    geojson.write_features(path, chain(annotations, cells))


class Legend:
    """Gives each name a colour: that of its class, or else one of its own."""

    def __init__(self, classes: Iterable[PixelClass], scene: Scene | None) -> None:
        by_value = {each.value: each for each in classes}
        self._classes = {each.name: each for each in by_value.values()}
        kinds = {} if scene is None else scene.cell_classes
        for value, name in kinds.items():
            self._classes[str(name)] = replace(
                by_value.get(value) or default_class(value), name=str(name)
            )
        # A table has no column for the class if there is only one.
        self.only_class = (
            str(*kinds.values()) if scene and scene.class_names and len(kinds) == 1 else ""
        )
        self._value = max((*by_value, *kinds), default=1)

    def __getitem__(self, name: str) -> PixelClass | None:
        if name and name not in self._classes:
            self._value = (self._value - 1) % 254 + 2  # the first colour is grey
            self._classes[name] = default_class(self._value, name)
        return self._classes.get(name)


def _features(
    window: Window, nuclei: LazyArray | None, rows: RowFinder, legend: Legend
) -> Iterator[geojson.Json]:
    cells = dict(outlines_in(window))
    if not cells:
        return
    t, z = window.region[:2]
    inner = {}
    if nuclei is not None:
        cores = window.labels * (nuclei[window.region] != 0)
        is_all = np.array_equal(cores, window.labels)
        inner = cells if is_all else dict(outlines_in(window._replace(labels=cores)))
    table = rows(t, labels := np.array(list(cells)))
    table = table[table["label"].isin(labels)]
    # QuPath takes only numbers as measurements, and keeps those of cells in single precision.
    measured = table.drop(columns=["label", "class"], errors="ignore")
    measured = measured.select_dtypes(["number", "bool"])
    with np.errstate(over="ignore"):
        values = measured.to_numpy(np.float32, na_value=np.nan)
    names, texts = list(map(str, measured)), table.drop(columns=["label", *measured])
    words = texts.astype(object).fillna("").to_numpy(str).tolist()
    for label, numbers, is_known, said in zip(
        table["label"].tolist(), values, np.isfinite(values).tolist(), words, strict=True
    ):
        metadata = {str(name): word for name, word in zip(texts, said, strict=True) if word}
        name = metadata.get("type") or metadata.get("class") or legend.only_class
        properties = {"measurements": dict(compress(zip(names, numbers, strict=True), is_known))}
        properties |= {"metadata": metadata} if metadata else {}
        yield geojson.cell_object(
            label, t, z, cells[label], inner.get(label), legend[name], **properties
        )
