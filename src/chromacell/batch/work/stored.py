"""An image's cells as its block store holds them, and proofread cells on their way back."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import DTypeLike, NDArray

from chromacell.batch.folder.records import Receipt
from chromacell.batch.folder.store import BlockStore, corner, joined_rows, pack, pack_rows
from chromacell.batch.work.labelling import Labeller, as_rows, with_previews
from chromacell.cells.measure.given import measure_volumes, read_volume, restore_cells
from chromacell.cells.result import Cells
from chromacell.cells.review.types import CellTypes, typed
from chromacell.cells.scene import Scene
from chromacell.image import Image
from chromacell.model.tiles import tile_boxes

if TYPE_CHECKING:
    from chromacell.io.shapes.qupath import RowFinder

_ROWS_AT_ONCE = 20_000


class StoredCells:
    """The cells of a finished store, as a receipt wants them. Pixels are read when needed."""

    def __init__(self, labeller: Labeller, store: BlockStore, receipt: Receipt) -> None:
        assert labeller.job.setup is not None
        self._labeller, self._store, self._receipt = labeller, store, receipt
        self._setup = labeller.job.setup

    @cached_property
    def labels(self) -> Image:
        return stored_map(self._store, "cells", self._labeller.image, np.int32)

    @cached_property
    def parts(self) -> Image:
        """The class map, made to agree with the cells."""
        return stored_map(self._store, "parts", self._labeller.image, np.uint8)

    @cached_property
    def scene(self) -> Scene:
        """Kept cells may lack what newer types go by, and then have none."""
        types = self._setup.types
        fits = types is None or set(types.columns) <= set(self.table)
        return self.scene_with(types if fits else None)

    @cached_property
    def table(self) -> pd.DataFrame:
        """The stored rows, or new ones if the pixel size, the grades or the types have changed."""
        if not self._receipt.has_stale_rows:
            return stored_table(self._store)
        scene, types = self.scene_with(None), self._setup.types
        volumes = (
            (t, read_volume(self.labels, t), read_volume(self.parts, t).astype(np.uint8))
            for t in range(scene.frame.n_times)
        )
        types = types and types.among(scene.cell_classes.values())
        return typed(measure_volumes(scene, volumes), types, dict(self._receipt.named or ()))

    def editable(self) -> Cells:
        return restore_cells(self.labels, self.scene, self.table)

    def scene_with(self, types: CellTypes | None) -> Scene:
        setup = replace(self._setup, types=types)
        return Scene(self.parts, setup, image=self._labeller.image, model=self._labeller.job.model)


def stored_map(store: BlockStore, name: str, image: Image, dtype: DTypeLike) -> Image:
    values = store.labels(name, image, dtype)
    return Image(values, image.label_axes, image.spacing, origin=image.origin)


def stored_table(store: BlockStore) -> pd.DataFrame:
    return pd.DataFrame(next(joined_rows(store.rows(), 2**62)), copy=False)


def store_table(store: BlockStore, table: pd.DataFrame) -> None:
    starts = range(0, max(len(table), 1), _ROWS_AT_ONCE)
    store.write_rows(as_rows(table.iloc[start : start + _ROWS_AT_ONCE]) for start in starts)


def row_finder(store: BlockStore) -> "RowFinder":
    """Look cells up in a store, reading only the blocks that hold their rows."""
    listed = ((at, store.rows_at(at).get("label", ())) for at in store.corners())
    spans = {at: (np.min(labels), np.max(labels)) for at, labels in listed if len(labels)}
    corners, (lowest, highest) = list(spans), np.reshape(list(spans.values()), (-1, 2)).T

    def find(t: int, labels: NDArray[Any]) -> pd.DataFrame:
        holding = labels.searchsorted(lowest) < labels.searchsorted(highest, "right")
        parts = (store.rows_at(corners[index]) for index in np.flatnonzero(holding))
        return pd.DataFrame(next(joined_rows(parts, 2**62), {"label": []}))

    return find


def named_by_hand(table: pd.DataFrame, types: CellTypes | None) -> Mapping[int, str]:
    """Give the types in a table that `types` did not put there, by label."""
    if "type" not in table:
        return {}
    given = table["type"].astype(object).fillna("")
    is_named = given != ""
    if types is not None and set(types.columns) <= set(table):
        # The first release typed cells of every class.
        is_named &= given != replace(types, classes=(), nucleated=None).predict(table)
    return dict(zip(table["label"][is_named].tolist(), given[is_named], strict=True))


def store_edits(labeller: Labeller, cells: Cells, old: BlockStore, new: BlockStore) -> None:
    """Store proofread cells on the class map of the `old` store."""
    image = labeller.image
    labels, parts = image.to_grid(cells.labels), image.to_grid(cells.classes)
    classes = image.to_grid(np.asarray(old.labels("classes", image, np.uint8)))
    kept = set(old.corners())
    blank = {
        "areas": [0] * len(labeller.job.model.classes),
        "unfamiliar": 0,
        "rated": 0,
        "notes": [],
    }
    count = {"count": int(labels.max())}
    rows = pack_rows(as_rows(cells.table))
    new.prepare()
    # Every block is stored, because a cell may have been painted outside the regions.
    volumes, block = map(image.volume, range(image.n_times)), old.block_shape(image)
    for box in (box for volume in volumes for box in tile_boxes(volume, block)):
        where = (box.t, *box.slices)
        arrays = with_previews(image, box, {"classes": classes[where], "cells": labels[where]})
        facts = old.facts(corner(box)) if corner(box) in kept else blank
        new.write(corner(box), facts | count, arrays | {"parts": pack(parts[where])} | rows)
        rows = {}
