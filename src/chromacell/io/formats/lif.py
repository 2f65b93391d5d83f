"""Leica LIF. Each image, and each field of a tile scan, is a scene."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from liffile import LifFile
from numpy.typing import NDArray

from chromacell.io.errors import RefusedError
from chromacell.io.formats.stored import ChooseScene, Stored, known_axes
from chromacell.io.formats.units import micrometres
from chromacell.io.lazy import LazyArray, Region, region_shape

_MOSAIC = "M"


def load(path: Path, choose: ChooseScene) -> Stored:
    with LifFile(path) as file:
        scenes = [
            (index, field, f"{image.path} field {field}" if _MOSAIC in image.sizes else image.path)
            for index, image in enumerate(file.images)
            for field in range(image.sizes.get(_MOSAIC, 1))
        ]
        index, field, _ = scenes[choose([name for *_, name in scenes])]
        image = file.images[index]
        if not {"Y", "X"} <= set(image.dims):
            raise RefusedError(f"its scene {image.path!r} has no Y and X axes. Choose another.")
        block = image.memory_block
        if block.offset < 0 or block.offset + image.nbytes > path.stat().st_size:
            raise EOFError(f"the pixels of {image.path!r} are missing")
        spacing = {
            axis: micrometres(abs(along[-1] - along[0]) / (len(along) - 1), "m")
            for axis, along in image.coords.items()
            if axis in "ZYX" and len(along) > 1
        }
        channels = image.xml_element.iterfind("./Data/Image/ImageDescription/Channels/*")
        names = [channel.get("LUTName", "") for channel in channels]
        shape = [1 if axis == _MOSAIC else size for axis, size in image.sizes.items()]
        pixels = LazyArray(shape, image.dtype, partial(_read, path, index, field))
        return Stored([pixels], known_axes(image.dims, shape, spectral="λΛ"), spacing, names)


def _read(path: Path, index: int, field: int, region: Region) -> NDArray[Any]:
    with LifFile(path) as file:
        image: Any = file.images[index]
        outer = len(region) - (3 if image.dims[-1] == "S" else 2)
        pixels = np.empty(region_shape(region), image.dtype)
        for at in np.ndindex(pixels.shape[:outer]):
            where = {
                axis: field if axis == _MOSAIC else along.start + offset
                for axis, along, offset in zip(image.dims, region, at, strict=False)
            }
            pixels[at] = image.frame(**where)[region[outer:]]
    return pixels
