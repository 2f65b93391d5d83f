"""Slides that OpenSlide puts together, since their tiles overlap or lie in many files."""

import configparser
from ctypes import CFUNCTYPE, c_int32, c_int64, c_void_p
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from openslide import lowlevel
from openslide_bin import libopenslide1

from chromacell.io.errors import RefusedError
from chromacell.io.formats.stored import Stored, StoredScene
from chromacell.io.formats.units import micrometres
from chromacell.io.lazy import LazyArray, Region, region_shape

_BAND = 64

# The C function fills an array of ours. Its Python wrapper would convert and copy every pixel.
_read_region = CFUNCTYPE(None, c_void_p, c_void_p, c_int64, c_int64, c_int32, c_int64, c_int64)(
    ("openslide_read_region", libopenslide1)
)


def scenes(path: Path) -> list[StoredScene]:
    return [StoredScene(partial(load, path), files=(path, *_other_files(path)))]


def vendor(path: Path) -> str | None:
    return lowlevel.detect_vendor(path)


def load(path: Path) -> Stored:
    """Open the scanned part of a slide, which is where QuPath counts its coordinates from too."""
    if vendor(path) is None:
        raise RefusedError(
            "it is not a whole slide that OpenSlide knows. Keep the slide's files and its folder "
            "together under their first names, or convert it to OME-TIFF."
        )
    slide = lowlevel.open(path)
    known = partial(lowlevel.get_property_value, slide)
    sizes = [
        lowlevel.get_level_dimensions(slide, at) for at in range(lowlevel.get_level_count(slide))
    ]
    whole = zip(("x", "y", "width", "height"), (0, 0, *sizes[0]), strict=True)
    x, y, width, height = (int(known(f"openslide.bounds-{name}") or at) for name, at in whole)
    levels = [
        LazyArray(
            (max(rows * height // sizes[0][1], 1), max(columns * width // sizes[0][0], 1), 3),
            np.uint8,
            partial(_read, slide, level, (x, y)),
        )
        for level, (columns, rows) in enumerate(sizes)
    ]
    spacing = {axis: micrometres(known(f"openslide.mpp-{axis.lower()}"), "um") for axis in "YX"}
    return Stored(levels, "YXS", spacing, origin={"Y": y, "X": x})


def _read(slide: Any, level: int, corner: tuple[int, int], region: Region) -> NDArray[Any]:
    rows, columns, samples = region
    step = lowlevel.get_level_downsample(slide, level)
    x, y = corner[0] + round(columns.start * step), corner[1] + round(rows.start * step)
    height, width, _ = region_shape(region)
    bgra = np.empty((height, width, 4), np.uint8)
    _read_region(slide, bgra.ctypes.data, x, y, level, width, height)
    if error := lowlevel.get_error(slide):
        raise lowlevel.OpenSlideError(error)
    rgb = np.empty((height, width, 3), np.uint8)
    for top in range(0, height, _BAND):  # scratch arrays this small need no fresh memory
        _on_white(bgra[top : top + _BAND], rgb[top : top + _BAND])
    return rgb[..., samples]


def _on_white(bgra: NDArray[np.uint8], rgb: NDArray[np.uint8]) -> None:
    """Lay premultiplied colours over empty glass. OpenSlide reads only transmitted light."""
    cv2.cvtColor(bgra, cv2.COLOR_BGRA2RGB, rgb)
    clear = cv2.bitwise_not(cv2.extractChannel(bgra, 3))
    if cv2.hasNonZero(clear):
        cv2.add(rgb, cv2.cvtColor(clear, cv2.COLOR_GRAY2RGB), rgb)


def _other_files(path: Path) -> list[Path]:
    """Give MIRAX's folder, or the pictures that one of Hamamatsu's indexes lists."""
    if path.suffix.lower() == ".mrxs":
        return [path.with_suffix("")] if path.with_suffix("").is_dir() else []
    if path.suffix.lower() not in (".vms", ".vmu"):
        return []
    index = configparser.ConfigParser(interpolation=None, strict=False)
    index.read_string(path.read_text("utf-8-sig"))
    listed = (
        value
        for part in index.values()
        for key, value in part.items()
        if "file" in key or "image" in key
    )
    return [path.parent / name for name in dict.fromkeys(listed) if (path.parent / name).is_file()]
