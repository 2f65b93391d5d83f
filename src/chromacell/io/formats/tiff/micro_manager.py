"""Micro-Manager's "separate image files": a TIFF per plane, in a folder per stage position."""

import json
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chromacell.io.errors import RefusedError
from chromacell.io.formats.stored import Stored, StoredScene, known_axes
from chromacell.io.formats.units import micrometres, number, seconds
from chromacell.io.lazy import LazyArray, Region, region_shape

_NAMES = (
    re.compile(r"img_channel(?P<C>\d+)_position(?P<P>\d+)_time(?P<T>\d+)_z(?P<Z>\d+)\.tif"),
    re.compile(r"img_(?P<T>\d{9})_(?P<C>.+)_(?P<Z>\d{3})\.tif"),  # before version 2
)


def is_plane(path: Path) -> bool:
    return _place(path) is not None


def scene_of_planes(path: Path, load_plane: Callable[[Path], Stored]) -> StoredScene:
    """Put a plane together with the others of its position."""
    places = {file: place for file in sorted(path.parent.iterdir()) if (place := _place(file))}
    planes = {place[1:]: file for file, place in places.items() if place[0] == places[path][0]}
    return StoredScene(partial(_load, planes, load_plane), files=tuple(planes.values()))


def steps(summary: dict[str, Any]) -> dict[str, float | None]:
    """Give the steps along Z and T, from the summary of a recording in either layout."""
    return {
        "Z": micrometres(abs(number(summary.get("z-step_um") or 0)), "um"),
        "T": seconds(summary.get("Interval_ms"), "ms"),
    }


def checked_summary(summary: Any) -> dict[str, Any]:
    # Importing the schemas takes longer than reading a plain TIFF.
    from chromacell.io.schemas import MicroManagerSummary, checked

    return checked(summary, MicroManagerSummary, "Summary")


def _place(path: Path) -> tuple[str, ...] | None:
    found = next(filter(None, (name.fullmatch(path.name) for name in _NAMES)), None)
    return tuple(found.groupdict().get(axis, "") for axis in "PTZC") if found else None


def _load(planes: dict[tuple[str, ...], Path], load_plane: Callable[[Path], Stored]) -> Stored:
    times, depths, channels = (sorted(set(keys)) for keys in zip(*planes, strict=True))
    first = next(iter(planes.values()))
    summary = _summary(first.with_name("metadata.txt"))
    names = list(summary.get("ChNames", []))
    if not channels[0].isdecimal():
        names = channels = names if sorted(map(str, names)) == channels else channels
    if len(times) > 1 and not all((times[-1], *at) in planes for at in product(depths, channels)):
        times.pop()  # the recording was stopped during its last time point
    if absent := [at for at in product(times, depths, channels) if at not in planes]:
        raise RefusedError(
            "its folder lacks the plane of time {}, depth {} and channel {}. Put it back.".format(
                *absent[0]
            )
        )
    files = np.array([planes[at] for at in product(times, depths, channels)], object)
    files = files.reshape(len(times), len(depths), len(channels))
    plane = load_plane(first)
    shape, dtype = (*files.shape, *plane.levels[0].shape), plane.levels[0].dtype
    return replace(
        plane,
        levels=[LazyArray(shape, dtype, partial(_read, files, load_plane, dtype))],
        axes=known_axes("TZC" + plane.axes, shape),
        spacing={**plane.spacing, **steps(summary)},
        channel_names=names,
    )


def _summary(path: Path) -> dict[str, Any]:
    """Read the first member alone: a stopped recording leaves the rest of the file open."""
    text = path.read_text("utf-8", errors="replace") if path.is_file() else ""
    start = re.search(r'"Summary"\s*:\s*', text)
    return checked_summary(json.JSONDecoder().raw_decode(text, start.end())[0] if start else {})


def _read(
    files: NDArray[Any], load_plane: Callable[[Path], Stored], dtype: np.dtype[Any], region: Region
) -> NDArray[Any]:
    pixels = np.empty(region_shape(region), dtype)
    for at, file in np.ndenumerate(files[region[:3]]):
        pixels[at] = load_plane(file).levels[0][region[3:]]
    return pixels
