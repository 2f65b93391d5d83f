"""From an image's stored blocks to its tracks, its files and its part of the tables."""

import math
import secrets
import threading
from collections.abc import Callable, Generator
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from chromacell.batch.folder.records import Receipt
from chromacell.batch.folder.stamps import size_on_disk
from chromacell.batch.folder.store import BlockStore
from chromacell.batch.work.labelling import Labeller
from chromacell.batch.work.picture import write_picture
from chromacell.batch.work.regions import as_annotations
from chromacell.batch.work.stored import StoredCells, row_finder, store_table
from chromacell.batch.work.summary import findings
from chromacell.batch.work.tracked import mended_labels, track_numbers, tracking
from chromacell.cells.measure.regions import in_regions
from chromacell.cells.measure.spots import nuclei_of
from chromacell.image import Array, Image
from chromacell.io.labels import ome_tiff
from chromacell.io.labels.challenge import write_challenge
from chromacell.io.labels.grid import label_grid
from chromacell.io.labels.write import write_labels
from chromacell.io.lazy import LazyArray, Region, region_shape
from chromacell.steps import relay

if TYPE_CHECKING:
    from chromacell.tracking.tracks import Tracks

LABEL_SUFFIXES = {"tiff": "ome.tif", "zarr": "ome.zarr"}
OVERLAY, QUPATH, CHALLENGE = "overlay.jpg", "cells.geojson", "ctc"
OUTPUTS = (
    OVERLAY,
    QUPATH,
    CHALLENGE,
    *(f"{m}.{end}" for m in ("classes", "cells", "tracks") for end in LABEL_SUFFIXES.values()),
)

SLIDE_PIXELS = 2**25
"""A larger image has all the workers to itself. Smaller ones are shared out by file."""

_HELD_IN_MEMORY = 2**22
_POLL_SECONDS = 0.2

_Writer: TypeAlias = Callable[[Array], None]


def publishing(
    labeller: Labeller, store: BlockStore, receipt: Receipt, folder: Path
) -> Generator[float, None, dict[str, Any]]:
    """Write the `OUTPUTS` into a folder, yielding the share done. Return a receipt's fields."""
    return _Publisher(labeller, store, receipt, folder).steps()


class _Publisher:
    def __init__(
        self, labeller: Labeller, store: BlockStore, receipt: Receipt, folder: Path
    ) -> None:
        self._labeller, self._store, self._receipt = labeller, store, receipt
        self._folder, self._image, self._job = folder, labeller.image, labeller.job
        self._facts = [store.facts(at) for at in store.corners()]
        self._tracks: Tracks | None = None
        self._track_table: pd.DataFrame | None = None
        self._rows, self._notes = store, list[str]()

    def steps(self) -> Generator[float, None, dict[str, Any]]:
        start = 0.0
        if self._job.settings.track:
            start = 0.5
            self._tracks = yield from relay(tracking(self._stored()), lambda share: share * start)
            if left := self._tracks.replay(self._receipt.links):
                self._notes.append(f"{len(left)} edits of its tracks fit no cell any longer.")
        tables, maps = self._store_tables(), self._maps()
        writers = self._writers(maps)
        for done, (write, labels) in enumerate(writers):
            for share in _writing(write, labels):
                yield start + (1 - start) * (done + share) / len(writers)
        thumbnail = write_picture(self._folder / OVERLAY, self._labeller, self._store, maps)
        found = findings(
            self._labeller, self._rows, self._track_table, self._facts, self._receipt.proofread
        )
        return found | tables | {"thumbnail": thumbnail, "notes": found["notes"] + self._notes}

    def _stored(self) -> StoredCells:
        return StoredCells(self._labeller, self._store, self._receipt)

    def _store_tables(self) -> dict[str, Any]:
        """Keep the rows that the tables are to show, unless they are the store's own."""
        receipt, regions, tracks = self._receipt, self._labeller.regions, self._tracks
        if not (tracks or receipt.has_stale_rows or (receipt.proofread and regions)):
            return {"tables": "", "tables_bytes": 0}
        home = self._store.folder.with_name(f"tables-{secrets.token_hex(4)}")
        table = tracks.cells if tracks else self._stored().table
        table = table[in_regions(table, regions)] if regions else table
        self._rows = BlockStore(home / "cells")
        store_table(self._rows, table)
        if tracks:
            self._track_table = tracks.table[tracks.table["track"].isin(table["track"])]
            store_table(BlockStore(home / "tracks"), self._track_table)
        return {"tables": home.name, "tables_bytes": size_on_disk(home)}

    def _maps(self) -> dict[str, Array]:
        image, store = self._image, self._store
        maps = {"classes": store.labels("classes", image, np.uint8)}
        if self._tracks:
            maps["cells"] = mended_labels(self._tracks, image)
            maps["tracks"] = track_numbers(self._tracks, image)
        elif self._job.setup:
            dtype = np.uint16 if self._facts[-1]["count"] < 2**16 else np.uint32
            maps["cells"] = store.labels("cells", image, dtype)
        return {n: np.asarray(m) if m.size <= _HELD_IN_MEMORY else m for n, m in maps.items()}

    def _writers(self, maps: dict[str, Array]) -> list[tuple[_Writer, Array]]:
        settings, writers = self._job.settings, list[tuple[_Writer, Array]]()
        for name, labels in maps.items():
            writers.append((partial(self._write_labels, name), labels))
        if self._tracks and settings.ctc:
            masks, lineage = self._tracks.challenge_format()
            writers.append((partial(self._write_challenge, lineage), masks))
        if settings.qupath:
            writers.append((self._write_qupath, maps["cells"]))
        return writers

    def _write_labels(self, name: str, labels: Array) -> None:
        image, kind = self._image, self._job.settings.format
        path, legend = self._folder / f"{name}.{LABEL_SUFFIXES[kind]}", self._job.model.classes
        if name != "classes":
            write_labels(path, labels, image)
        elif kind == "tiff" and (ready := self._store.ready_tiles(name, image, np.uint8)):
            ome_tiff.write(path, label_grid(labels, image), legend, ready)
        else:
            write_labels(path, labels, image, classes=legend)

    def _write_challenge(self, lineage: pd.DataFrame, masks: Array) -> None:
        write_challenge(self._folder / CHALLENGE, Image(masks, self._image.label_axes), lineage)

    def _write_qupath(self, labels: Array) -> None:
        from chromacell.io.shapes.qupath import Legend, write_cell_objects

        stored, image = self._stored(), self._image
        scene = stored.scene_with(None)
        cells, parts = (label_grid(each, image).data for each in (labels, stored.parts))

        def nuclei(region: Region) -> NDArray[np.int32]:
            found = cells[region][0].astype(np.int32)
            return nuclei_of(scene, found, parts[region][0])[None]

        # A cell that is all nucleus stays so where tracking has filled it in.
        is_all_nucleus = not (scene.setup.has_cytoplasm or scene.setup.anucleate)
        write_cell_objects(
            self._folder / QUPATH,
            cells,
            cells if is_all_nucleus else LazyArray(cells.shape, np.int32, nuclei),
            row_finder(self._rows),
            as_annotations(self._labeller.regions, image),
            Legend(self._job.model.classes, scene),
        )


def _writing(write: _Writer, labels: Array) -> Generator[float, None, None]:
    """Write large labels from another thread, so that this one can tell the progress and cancel."""
    if labels.size <= SLIDE_PIXELS:
        write(labels)
        yield 1
        return
    cancelled, sizes = threading.Event(), list[int]()

    def read(region: Region) -> NDArray[Any]:
        if cancelled.is_set():
            raise CancelledError
        sizes.append(math.prod(region_shape(region)))
        return np.asarray(labels[region])

    with ThreadPoolExecutor(1) as aside:
        writing = aside.submit(write, LazyArray(labels.shape, labels.dtype, read))
        try:
            while wait([writing], _POLL_SECONDS).not_done:
                yield min(sum(sizes) / labels.size, 1)
        finally:
            cancelled.set()
        writing.result()
