"""OME-Zarr 0.4 and 0.5: one image, a converted file of several, or a plate."""

import math
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import zarr

from chromacell.io.errors import DamageError, RefusedError
from chromacell.io.formats.stored import (
    Stored,
    StoredScene,
    known_axes,
    names_side_picture,
    require_decodable,
)
from chromacell.io.formats.units import micrometres, seconds
from chromacell.io.schemas import ZarrGroup, checked

_AXIS_TYPES = {"time": "T", "channel": "C"}
_RGB = ["FF0000", "00FF00", "0000FF"]
_NO_DYE = re.compile(r"(channel|ch|c)?[\s:_\d]*|red|green|blue|[rgb]", re.IGNORECASE)
_MAX_CHUNKS = 2**27


def scenes(path: Path) -> list[StoredScene]:
    converted = _converted_images(path)
    listed = []
    for place, index, metadata in _images(path, zarr.open(path, mode="r")):
        title, is_rgb = converted.get(place, ("", False))
        name = place if "/" in place else str(metadata["multiscales"][index].get("name") or "")
        kind: Any = "labels" if "image-label" in metadata else "specimen"
        if place and (names_side_picture(name) or names_side_picture(title)):
            kind = "side picture"
        load = partial(_load, path / place, index, is_rgb)
        listed.append(StoredScene(load, name, (path / place,), kind))
    if not listed:
        raise RefusedError("it is Zarr, but lacks OME's multiscales. Convert it to OME-Zarr.")
    return listed


def _load(path: Path, index: int, is_rgb: bool) -> Stored:
    group: Any = zarr.open_group(path, mode="r")
    metadata = _metadata(group)
    if index >= len(metadata.get("multiscales", ())):
        raise DamageError(f"{path.name} describes no image")
    multiscale = metadata["multiscales"][index]
    levels = [group[dataset["path"]] for dataset in multiscale["datasets"]]
    axes = multiscale.get("axes", "tczyx")  # before version 0.3 they were always these five
    if not all(isinstance(each, zarr.Array) and each.ndim == len(axes) for each in levels):
        raise DamageError(f"its levels are no arrays with {len(axes)} axes")
    require_decodable(levels[0].chunks, levels[0].dtype.itemsize)
    if (count := math.prod(levels[0].cdata_shape)) > _MAX_CHUNKS:
        raise RefusedError(
            f"it declares the shape {levels[0].shape} in {count:,} chunks, and the limit is "
            f"{_MAX_CHUNKS:,}. Check its metadata, or save it in larger chunks."
        )
    axes = [{"name": axis} if isinstance(axis, str) else axis for axis in axes]  # before 0.4
    letters = [_AXIS_TYPES.get(axis.get("type", ""), axis["name"].upper()) for axis in axes]
    scale, shift = _placement(len(axes), multiscale["datasets"][0], multiscale)
    spacing = {
        letter: (seconds if letter == "T" else micrometres)(size, axis.get("unit"))
        for letter, size, axis in zip(letters, scale, axes, strict=True)
    }
    origin = {name: at / size for name, at, size in zip(letters, shift, scale, strict=True) if size}
    channels = metadata.get("omero", {}).get("channels", [])
    stored_axes = known_axes(letters, levels[0].shape)
    has_three = "C" in stored_axes and levels[0].shape[stored_axes.index("C")] == 3
    if has_three and (is_rgb or (levels[0].dtype == np.uint8 and _are_colors(channels))):
        stored_axes = stored_axes.replace("C", "S")
    names = [channel.get("label") or "" for channel in channels]
    return Stored(levels, stored_axes, spacing, names, origin=origin)


def _are_colors(channels: list[dict[str, Any]]) -> bool:
    """OME-Zarr has no colour axis: a photograph's samples are channels shown in their colours."""
    names = [str(channel.get("label", "")) for channel in channels]
    colors = [str(channel.get("color", "")).upper().lstrip("#") for channel in channels]
    is_spelled = [name[:1].upper() for name in names] == list("RGB")
    return (colors == _RGB or is_spelled) and all(map(_NO_DYE.fullmatch, names))


def _metadata(group: Any) -> dict[str, Any]:
    return checked(group.attrs.get("ome", dict(group.attrs)), ZarrGroup, "attributes")


def _images(root: Path, group: Any) -> Iterator[tuple[str, int, dict[str, Any]]]:
    """Yield the group of each multiscale, its index there, and the group's metadata."""
    metadata = _metadata(group)
    yield from ((group.path, at, metadata) for at in range(len(metadata.get("multiscales", []))))
    members = metadata.get("plate", {}).get("wells") or metadata.get("well", {}).get("images", [])
    paths = [member["path"] for member in members]
    if not paths and "bioformats2raw.layout" in metadata:
        paths = sorted((each.name for each in root.iterdir() if each.name.isdecimal()), key=int)
    for path in filter(None, paths):
        # A field that the plate lists but lacks fails on its own, when it is loaded.
        missing: Any = [(f"{group.path}/{path}".lstrip("/"), 0, {"multiscales": [{}]})]
        yield from missing if (member := group.get(path)) is None else _images(root, member)


def _converted_images(path: Path) -> dict[str, tuple[str, bool]]:
    """Give what Bio-Formats noted of each numbered group: its name, and whether it was RGB."""
    if not (notes := path / "OME" / "METADATA.ome.xml").is_file():
        return {}
    return {
        str(index): (image.get("Name", ""), image.find(".//*[@SamplesPerPixel='3']") is not None)
        for index, image in enumerate(ElementTree.parse(notes).iterfind("{*}Image"))
    }


def _placement(ndim: int, *owners: dict[str, Any]) -> tuple[list[float], list[float]]:
    """Give the scale and the translation that these lists of transformations come to."""
    scale, shift = np.ones(ndim), np.zeros(ndim)
    for step in (step for each in owners for step in each.get("coordinateTransformations") or []):
        if any(len(values) != ndim for values in step.values()):
            raise DamageError(f"a scale or a translation is not for {ndim} axes")
        factor = step.get("scale", 1.0)
        scale, shift = scale * factor, shift * factor + step.get("translation", 0.0)
    return scale.tolist(), shift.tolist()
