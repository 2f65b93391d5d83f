"""Zeiss CZI, through Zeiss's own library."""

from functools import partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray
from pylibCZIrw.czi import open_czi

from chromacell.io.formats.stored import ChooseScene, Stored, known_axes
from chromacell.io.formats.units import micrometres
from chromacell.io.lazy import LazyArray, Region, region_shape

_PLANE_AXES = "VHIRTCZ"  # view, phase, illumination and rotation, then the usual three
_COARSEST_SIDE = 2048


def load(path: Path, choose: ChooseScene) -> Stored:
    with open_czi(str(path)) as czi:
        metadata = ElementTree.fromstring(czi.raw_metadata)
        rectangles = czi.scenes_bounding_rectangle_no_pyramid or {
            None: czi.total_bounding_rectangle_no_pyramid
        }
        titles = {
            scene.get("Index"): scene.get("Name", "")
            for scene in metadata.iterfind(".//Dimensions/S/Scenes/Scene")
        }
        scene = list(rectangles)[choose([titles.get(str(index), "") for index in rectangles])]
        bounds = czi.total_bounding_box
        planes = {axis: range(*bounds[axis]) for axis in _PLANE_AXES if axis in bounds}
        x, y, width, height = rectangles[scene]
        probes = [czi.read((x, y, 1, 1), {"C": channel}, scene) for channel in planes["C"]]
    dtype, samples = np.result_type(*probes), max(probe.shape[-1] for probe in probes)
    steps = [1]
    while (
        max(height, width) > 2 * _COARSEST_SIDE * steps[-1] and min(height, width) > 4 * steps[-1]
    ):
        steps.append(4 * steps[-1])
    levels = [
        LazyArray(
            (*map(len, planes.values()), height // step, width // step, samples),
            dtype,
            partial(_read, path, scene, planes, (y, x), step, dtype),
        )
        for step in steps
    ]
    spacing = {
        distance.get("Id", ""): micrometres(distance.findtext("Value") or None, "m")
        for distance in metadata.iterfind(".//Scaling/Items/Distance")
    }
    channels = metadata.iterfind(".//Information/Image/Dimensions/Channels/Channel")
    axes = known_axes([*planes, *"YXS"], levels[0].shape)
    return Stored(levels, axes, spacing, [channel.get("Name", "") for channel in channels])


def _read(
    path: Path,
    scene: int | None,
    planes: dict[str, range],
    origin: tuple[int, int],
    step: int,
    dtype: np.dtype[Any],
    region: Region,
) -> NDArray[Any]:
    *leading, rows, columns, samples = region
    pixels = np.empty(region_shape(region), dtype)
    height, width = pixels.shape[-3:-1]
    corner = origin[1] + columns.start * step, origin[0] + rows.start * step
    box = (*corner, width * step, height * step)
    with open_czi(str(path)) as czi:
        for index in np.ndindex(pixels.shape[:-3]):
            where = zip(planes.items(), leading, index, strict=True)
            plane = {axis: along[part][at] for (axis, along), part, at in where}
            # A slide has gaps where the scanner found no tissue: glass, which is white.
            gap = (float(czi.pixel_types[plane["C"]].startswith("Bgr")),) * 3
            stored = czi.read(box, plane, scene, 1 / step, background_pixel=gap)
            pixels[index] = stored[..., ::-1][..., samples]  # stored as BGR
    return pixels
