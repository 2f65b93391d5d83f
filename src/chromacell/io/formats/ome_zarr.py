"""OME-Zarr 0.4 and 0.5: one image, a converted file of several, or a plate."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import zarr

from chromacell.io.errors import RefusedError
from chromacell.io.formats.stored import ChooseScene, Stored, known_axes, require_decodable
from chromacell.io.formats.units import micrometres

_AXIS_TYPES = {"time": "T", "channel": "C"}


def load(path: Path, choose: ChooseScene) -> Stored:
    root = zarr.open(path, mode="r")
    scenes = list(_images(root))
    if not scenes:
        raise RefusedError("it is Zarr, but lacks OME's multiscales. Convert it to OME-Zarr.")
    group, multiscale = scenes[choose([_name(*scene) for scene in scenes])]
    levels = [group[dataset["path"]] for dataset in multiscale["datasets"]]
    require_decodable(levels[0].chunks, levels[0].dtype.itemsize)
    # Before version 0.4 axes were bare names, and before 0.3 they were always these five.
    axes = [
        {"name": axis} if isinstance(axis, str) else axis
        for axis in multiscale.get("axes", "tczyx")
    ]
    letters = [_AXIS_TYPES.get(axis.get("type", ""), axis["name"].upper()) for axis in axes]
    scale = np.ones(len(axes)) * _scale(multiscale) * _scale(multiscale["datasets"][0])
    spacing = {
        letter: micrometres(size, axis.get("unit"))
        for letter, size, axis in zip(letters, scale, axes, strict=True)
    }
    channels = _metadata(group).get("omero", {}).get("channels", [])
    names = [channel.get("label", "") for channel in channels]
    return Stored(levels, known_axes(letters, levels[0].shape), spacing, names)


def _metadata(group: Any) -> dict[str, Any]:
    return dict(group.attrs.get("ome", group.attrs))


def _images(group: Any) -> Iterator[tuple[Any, dict[str, Any]]]:
    metadata = _metadata(group)
    yield from ((group, multiscale) for multiscale in metadata.get("multiscales", []))
    members = metadata.get("plate", {}).get("wells") or metadata.get("well", {}).get("images", [])
    paths = [member["path"] for member in members]
    if not paths and "bioformats2raw.layout" in metadata:
        paths = sorted(filter(str.isdecimal, group.group_keys()), key=int)
    for path in filter(None, paths):
        yield from _images(group[path])


def _name(group: Any, multiscale: dict[str, Any]) -> str:
    in_plate = "/" in group.path
    return str(group.path if in_plate else multiscale.get("name") or "")


def _scale(owner: dict[str, Any]) -> Any:
    steps = owner.get("coordinateTransformations") or []
    return next((step["scale"] for step in steps if "scale" in step), 1.0)
