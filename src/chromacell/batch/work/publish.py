"""From an image's stored blocks to its label files, its overlay and its summary."""

import base64
import math
import threading
from collections.abc import Callable, Generator
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from chromacell.batch.folder.store import BlockStore, Corner, Rows, joined_rows
from chromacell.batch.work.labelling import OVERLAY_SIDE, Labeller, preview_step
from chromacell.cells.measure.summary import summarize
from chromacell.cells.scene import Scene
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
_COUNTED_COLUMNS = ("label", "class", "type", "time", "y_px", "x_px")
_MOSTLY_UNFAMILIAR = 0.25


def publishing(
    labeller: Labeller, store: BlockStore, folder: Path
) -> Generator[float, None, dict[str, Any]]:
    """Write the `OUTPUTS` into a folder, yielding the share done. Return what the tables need."""
    image, model, corners = labeller.image, labeller.job.model, store.corners()
    facts = [store.facts(at) for at in corners]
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
    return _summary(labeller, store, facts) | {"thumbnail": _thumbnail(picture)}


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


def _summary(labeller: Labeller, store: BlockStore, facts: list[dict[str, Any]]) -> dict[str, Any]:
    image = labeller.image
    row: dict[str, Any] = {}
    details: dict[str, Any] = {"columns": [], "breakdown": []}
    if labeller.scene:
        row, details = _cell_summary(labeller, labeller.scene, store)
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
    notes = list(facts[0]["notes"])
    if share > _MOSTLY_UNFAMILIAR and not notes:
        notes.append(
            f"{share:.0%} of its pixels are unlike every sample. Check its overlay, and add "
            "samples from it if the classes are wrong."
        )
    return details | {"summary": row, "notes": notes}


def _cell_summary(
    labeller: Labeller, scene: Scene, store: BlockStore
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Give the image's row, with its time points added up, and its rows by region and time."""
    columns = list(next(store.rows()))
    counted = (
        {name: rows[name] for name in _COUNTED_COLUMNS if name in rows} for rows in store.rows()
    )
    parts = [_compact_table(rows) for rows in joined_rows(counted, 100_000)]
    table = parts[0] if len(parts) == 1 else pd.concat(parts, ignore_index=True)
    options: dict[str, Any] = {
        "regions": labeller.regions,
        "positive": labeller.job.settings.positive,
    }
    breakdown = summarize(table, scene, **options).to_dict("records")
    row, n_times = dict(breakdown[-1]), scene.frame.n_times
    if n_times > 1:
        row = summarize(table.assign(time=0), scene, **options).to_dict("records")[-n_times]
        row |= {name: row[name] / n_times for name in row if name.startswith("cells_per_")}
    row = {name: value for name, value in row.items() if name not in ("region", "time")}
    return row, {"columns": columns, "breakdown": breakdown if len(breakdown) > 1 else []}


def _compact_table(rows: Rows) -> pd.DataFrame:
    # As categories, a slide's millions of class names are a few strings.
    columns = {
        name: pd.Categorical(values) if values.dtype.kind == "U" else values
        for name, values in rows.items()
    }
    return pd.DataFrame(columns, copy=False)
