"""From an image's stored blocks to its label files, its overlay and its summary."""

import base64
import math
import secrets
import threading
from collections.abc import Callable, Generator
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from chromacell.batch.folder.records import Receipt
from chromacell.batch.folder.stamps import size_on_disk
from chromacell.batch.folder.store import BlockStore, Corner
from chromacell.batch.work.labelling import OVERLAY_SIDE, Labeller, as_rows, preview_step
from chromacell.batch.work.stored import StoredCells
from chromacell.batch.work.summary import findings
from chromacell.cells.measure.regions import in_regions
from chromacell.image import Array, Image
from chromacell.io.labels.overlay import encode_overlay, encode_picture, overlay
from chromacell.io.labels.write import write_labels
from chromacell.io.lazy import LazyArray, Region, region_shape
from chromacell.steps import relay

LABEL_SUFFIXES = {"tiff": "ome.tif", "zarr": "ome.zarr"}
OVERLAY = "overlay.jpg"
OUTPUTS = (
    OVERLAY,
    *(f"{m}.{end}" for m in ("classes", "cells") for end in LABEL_SUFFIXES.values()),
)

SLIDE_PIXELS = 2**25
"""A larger image has all the workers to itself. Smaller ones are shared out by file."""

_HELD_IN_MEMORY = 2**22
_POLL_SECONDS = 0.2
_THUMBNAIL_SIDE = 256


def publishing(
    labeller: Labeller, store: BlockStore, receipt: Receipt, folder: Path
) -> Generator[float, None, dict[str, Any]]:
    """Write the `OUTPUTS` into a folder, yielding the share done. Return what the tables need."""
    image, model, corners = labeller.image, labeller.job.model, store.corners()
    facts = [store.facts(at) for at in corners]
    rows, tables = store, {"tables": "", "tables_bytes": 0}
    if receipt.has_stale_rows or (receipt.proofread and labeller.regions):
        table = StoredCells(labeller, store, receipt).table
        home = store.folder.with_name(f"tables-{secrets.token_hex(4)}")
        rows = BlockStore(home / "cells")
        rows.write_rows([as_rows(table[in_regions(table, labeller.regions)])])
        tables = {"tables": home.name, "tables_bytes": size_on_disk(home)}
    dtypes: dict[str, Any] = {"classes": np.uint8}
    if labeller.scene:
        dtypes["cells"] = np.uint16 if facts[-1]["count"] < 2**16 else np.uint32
    maps: dict[str, Array] = {}
    for name, dtype in dtypes.items():
        lazy = store.labels(name, image, dtype)
        maps[name] = np.asarray(lazy) if lazy.size <= _HELD_IN_MEMORY else lazy
        path = folder / f"{name}.{LABEL_SUFFIXES[labeller.job.settings.format]}"
        legend = model.classes if name == "classes" else ()
        write = partial(write_labels, path, image=image, classes=legend)
        if lazy.size > SLIDE_PIXELS:
            steps = _writing_aside(write, lazy)
            yield from relay(steps, lambda share: (len(maps) - 1 + share) / len(dtypes))
        else:
            write(maps[name])
    if preview_step(image) > 1:
        maps = {name: _preview(image, store, corners, name) for name in maps}
        image = _backdrop(image, store, corners)
    picture = overlay(image, maps["classes"], model.classes, maps.get("cells"))
    (folder / OVERLAY).write_bytes(encode_overlay(picture, ".jpg"))
    return findings(labeller, rows, facts) | tables | {"thumbnail": _thumbnail(picture)}


def _writing_aside(
    write: Callable[[Array], None], labels: LazyArray
) -> Generator[float, None, None]:
    """Write from another thread, so that this one can tell the progress and cancel."""
    cancelled, sizes = threading.Event(), list[int]()

    def read(region: Region) -> NDArray[Any]:
        if cancelled.is_set():
            raise CancelledError
        sizes.append(math.prod(region_shape(region)))
        return labels[region]

    with ThreadPoolExecutor(1) as aside:
        writing = aside.submit(write, LazyArray(labels.shape, labels.dtype, read))
        try:
            while wait([writing], _POLL_SECONDS).not_done:
                yield sum(sizes) / labels.size
        finally:
            cancelled.set()
        writing.result()


def _preview(image: Image, store: BlockStore, corners: list[Corner], name: str) -> NDArray[Any]:
    step = preview_step(image)
    pieces = {at[2:]: store.read(at, f"small {name}") for at in corners if at[0] == 0}
    if name == "pixels":
        pieces = {at: piece[0] for at, piece in pieces.items()}
    sample = next(iter(pieces.values()))
    sides = (math.ceil(side / step) for side in image.volume_shape[1:])
    preview = np.zeros((*sides, *sample.shape[2:]), sample.dtype)
    for (y, x), piece in pieces.items():
        preview[math.ceil(y / step) :, math.ceil(x / step) :][: len(piece), : piece.shape[1]] = (
            piece
        )
    return preview


def _backdrop(image: Image, store: BlockStore, corners: list[Corner]) -> Image:
    """Give the image at the overlay's size, if possible without decoding it all again."""
    if not store.has(corners[0], "small pixels"):
        return Image(overlay(image, max_side=OVERLAY_SIDE), "YXS")
    is_color = image.n_channels == 3 and "C" not in image.axes
    return Image(_preview(image, store, corners, "pixels"), "YXS" if is_color else "YXC")


def _thumbnail(picture: NDArray[np.uint8]) -> str:
    # A whole factor is several times faster, and every picture is reduced.
    factor = math.ceil(max(picture.shape) / _THUMBNAIL_SIDE)
    height, width = (max(side // factor, 1) for side in picture.shape[:2])
    cut = picture[: height * factor, : width * factor]
    small: Any = cv2.resize(cut, (width, height), interpolation=cv2.INTER_AREA)
    return base64.b64encode(encode_picture(small, ".jpg")).decode()
