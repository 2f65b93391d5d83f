"""An image's overlay and its thumbnail. Those of a slide come from what its blocks kept."""

import base64
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from chromacell.batch.folder.store import BlockStore, Corner
from chromacell.batch.work.labelling import OVERLAY_SIDE, Labeller, preview_step
from chromacell.image import Array, Image
from chromacell.io.labels.overlay import encode_overlay, encode_picture, overlay

_THUMBNAIL_SIDE = 256


def write_picture(
    path: Path, labeller: Labeller, store: BlockStore, maps: Mapping[str, Array]
) -> str:
    """Write the overlay of the "classes" and any "cells", and give its thumbnail in base64."""
    image, corners = labeller.image, store.corners()
    if preview_step(image) > 1:
        maps = {n: _preview(image, store, corners, n) for n in ("classes", "cells") if n in maps}
        image = _backdrop(image, store, corners)
    picture = overlay(image, maps["classes"], labeller.job.model.classes, maps.get("cells"))
    path.write_bytes(encode_overlay(picture, path.suffix))
    return _thumbnail(picture)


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
