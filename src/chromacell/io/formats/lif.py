"""Leica LIF. Each image is a scene, and so is each field of a tile scan that was not merged."""

import re
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from liffile import LifFile
from numpy.typing import NDArray

from chromacell.io.errors import DamageError, RefusedError
from chromacell.io.formats.handles import Handles
from chromacell.io.formats.stored import Stored, StoredScene, known_axes
from chromacell.io.formats.units import micrometres, usual_interval
from chromacell.io.lazy import LazyArray, Region, region_shape

_MOSAIC = "M"
_MERGED = re.compile(r"(.+?)[ _]merg(?:ed|ing)(?:[ _]?\d+)?", re.IGNORECASE)


def scenes(path: Path) -> list[StoredScene]:
    handles = Handles(partial(LifFile, path))
    with handles.borrowed() as file:
        images = [(image.path, image.sizes.get(_MOSAIC)) for image in file.images]
    merged = {found[1] for name, _ in images if (found := _MERGED.fullmatch(name))}
    listed = [
        StoredScene(
            partial(_load, handles, path.stat().st_size, index, field),
            f"{name} field {field}" if fields else name,
            kind="double" if fields and name in merged else "specimen",
        )
        for index, (name, fields) in enumerate(images)
        for field in range(fields or 1)
    ]
    handles.n_scenes = len(listed)
    return listed


def _load(handles: Handles, file_size: int, index: int, field: int) -> Stored:
    with handles.borrowed() as file:
        image = file.images[index]
        if not {"Y", "X"} <= set(image.dims):
            raise RefusedError(f"its scene {image.path!r} has no Y and X axes. Choose another.")
        block = image.memory_block
        if block.offset < 0 or block.offset + image.nbytes > file_size:
            raise DamageError(f"the pixels of {image.path!r} are missing")
        spacing = {
            axis: micrometres(abs(along[-1] - along[0]) / (len(along) - 1), "m")
            for axis, along in image.coords.items()
            if axis in "ZYX" and len(along) > 1
        }
        spacing["T"] = usual_interval(image.coords.get("T", ()), "s")
        channels = image.xml_element.iterfind("./Data/Image/ImageDescription/Channels/*")
        names = [channel.get("LUTName", "") for channel in channels]
        shape = [1 if axis == _MOSAIC else size for axis, size in image.sizes.items()]
        pixels = LazyArray(shape, image.dtype, partial(_read, handles, index, field))
        return Stored([pixels], known_axes(image.dims, shape, spectral="λΛ"), spacing, names)


def _read(handles: Handles, index: int, field: int, region: Region) -> NDArray[Any]:
    with handles.borrowed() as file:
        image = file.images[index]
        outer = len(region) - (3 if image.dims[-1] == "S" else 2)
        pixels = np.empty(region_shape(region), image.dtype)
        for at in np.ndindex(pixels.shape[:outer]):
            where = {
                axis: field if axis == _MOSAIC else along.start + offset
                for axis, along, offset in zip(image.dims, region, at, strict=False)
            }
            pixels[at] = image.frame(**where)[region[outer:]]
    return pixels
