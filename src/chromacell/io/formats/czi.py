"""Zeiss CZI, through Zeiss's own library."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray
from pylibCZIrw.czi import open_czi

from chromacell.io.formats.handles import Handles
from chromacell.io.formats.stored import Stored, StoredScene, empty_glass, known_axes, white_of
from chromacell.io.formats.units import micrometres, number, seconds, usual_interval
from chromacell.io.lazy import LazyArray, Region, region_shape

_PLANE_AXES = "VHIRTCZ"  # view, phase, illumination and rotation, then the usual three
_COARSEST_SIDE = 2048
_PROBE_SIDE = 64


@dataclass(frozen=True)
class _Scene:
    """Where a scene lies. `gaps` holds each channel's empty glass, as a share of full scale."""

    handles: Handles
    planes: dict[str, range]
    index: int | None
    box: tuple[int, int, int, int]
    gaps: tuple[float, ...] = ()


def scenes(path: Path) -> list[StoredScene]:
    handles = Handles(partial(open_czi, str(path)))
    with handles.borrowed() as czi:
        metadata = ElementTree.fromstring(czi.raw_metadata)
        bounds = czi.total_bounding_box
        boxes = czi.scenes_bounding_rectangle_no_pyramid or {
            None: czi.total_bounding_rectangle_no_pyramid
        }
    handles.n_scenes = len(boxes)
    planes = {axis: range(*bounds[axis]) for axis in _PLANE_AXES if axis in bounds}
    titles = {
        scene.get("Index"): scene.get("Name", "")
        for scene in metadata.iterfind(".//Dimensions/S/Scenes/Scene")
    }
    channels = metadata.iterfind(".//Information/Image/Dimensions/Channels/Channel")
    shared = Stored([], "", _spacing(metadata), [channel.get("Name", "") for channel in channels])
    bits = number(metadata.findtext(".//Information/Image/ComponentBitCount") or 0)
    return [
        StoredScene(
            partial(_load, _Scene(handles, planes, index, box), shared, bits),
            titles.get(str(index), ""),
        )
        for index, box in boxes.items()
    ]


def _spacing(metadata: ElementTree.Element) -> dict[str, float | None]:
    spacing = {
        distance.get("Id", ""): micrometres(distance.findtext("Value") or None, "m")
        for distance in metadata.iterfind(".//Scaling/Items/Distance")
    }
    times = ".//Information/Image/Dimensions/T/Positions"
    offsets = metadata.findtext(f"{times}/List/Offsets", "").split()
    planned = seconds(metadata.findtext(f"{times}/Interval/Increment") or None, "s")
    return spacing | {"T": usual_interval(list(map(number, offsets)), "s") or planned}


def _load(scene: _Scene, shared: Stored, bits: float) -> Stored:
    x, y, width, height = scene.box
    places = [(x, y), (x + width // 2, y + height // 2), (x + width // 4, y + height // 2)]
    with scene.handles.borrowed() as czi:
        probes = [
            np.vstack(
                [czi.read((*at, _PROBE_SIDE, _PROBE_SIDE), {"C": c}, scene.index) for at in places]
            )
            for c in scene.planes["C"]
        ]
    dtype, samples = np.result_type(*probes), max(probe.shape[-1] for probe in probes)
    scene = replace(scene, gaps=tuple(_gap(probe, bits) for probe in probes))
    steps = [1]
    while (
        max(height, width) > 2 * _COARSEST_SIDE * steps[-1] and min(height, width) > 4 * steps[-1]
    ):
        steps.append(4 * steps[-1])
    levels = [
        LazyArray(
            (*map(len, scene.planes.values()), height // step, width // step, samples),
            dtype,
            partial(_read, scene, step, dtype),
        )
        for step in steps
    ]
    return replace(shared, levels=levels, axes=known_axes([*scene.planes, *"YXS"], levels[0].shape))


def _gap(probe: NDArray[Any], bits: float) -> float:
    """Tell how bright the gaps of a mosaic are, where the scanner found no tissue."""
    full = white_of(probe.dtype)
    white = min(2**bits - 1, full) if 0 < bits <= 64 else full
    is_color = probe.shape[-1] == 3
    return (white if is_color else empty_glass(probe[probe > 0][:, None], white)) / full


def _read(scene: _Scene, step: int, dtype: np.dtype[Any], region: Region) -> NDArray[Any]:
    *leading, rows, columns, samples = region
    pixels = np.empty(region_shape(region), dtype)
    height, width = pixels.shape[-3:-1]
    corner = scene.box[0] + columns.start * step, scene.box[1] + rows.start * step
    box = (*corner, width * step, height * step)
    with scene.handles.borrowed() as czi:
        for index in np.ndindex(pixels.shape[:-3]):
            where = zip(scene.planes.items(), leading, index, strict=True)
            plane = {axis: along[part][at] for (axis, along), part, at in where}
            gap = (scene.gaps[plane["C"]],) * 3
            stored = czi.read(box, plane, scene.index, 1 / step, background_pixel=gap)
            pixels[index] = stored[..., ::-1][..., samples]  # stored as BGR
    return pixels
