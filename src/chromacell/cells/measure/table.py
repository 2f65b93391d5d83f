"""A row of measurements per cell."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from chromacell.cells.masks import among, commonest
from chromacell.cells.measure.shape import Columns, Shapes, count_lobes, powered, ratio
from chromacell.cells.measure.sums import bounding_boxes, intensity_sums
from chromacell.cells.scene import Scene, View
from chromacell.cells.segment.colors import as_floats
from chromacell.image import Box, Image

_TRUST_COLUMNS = {"confidence": "confidence", "unfamiliar": "unfamiliar_share"}


def measure_box(
    scene: Scene,
    view: View,
    labels: NDArray[np.int32],
    classes: NDArray[np.uint8],
    numbers: NDArray[Any],
) -> Columns:
    """Measure the cells that lie whole in a box. A row is the same whichever box holds its cell.

    Parameters
    ----------
    labels, classes
        The box as (z, y, x), with its cells counted from 1 without gaps.
    numbers
        What to call each cell in the column "label".
    """
    setup, box, count = scene.setup, view.box, len(numbers)
    unit, ndim = "um" if scene.spacing else "px", 3 if scene.is_3d else 2
    size = f"{'volume' if scene.is_3d else 'area'}_{powered(unit, ndim)}"
    labels = np.ascontiguousarray(labels)
    boxes = bounding_boxes(labels, count)
    cell = Shapes(labels, boxes, scene.voxel, ndim)
    nuclei = labels * among(classes, setup.nucleus)
    compartments = {"": labels}

    columns: Columns = {"label": np.asarray(numbers, np.int64)}
    if "T" in scene.frame.axes:
        columns["time"] = np.full(count, box.t, np.int64)
    if len(setup.kinds) > 1:
        columns["class"] = _cell_classes(scene, labels, classes, count)
    columns[size] = cell.sizes
    shapes = cell.columns(unit)
    if setup.cytoplasm:
        nucleus = Shapes(nuclei, bounding_boxes(nuclei, count), scene.voxel, ndim)
        compartments |= {"nucleus_": nuclei, "cytoplasm_": labels - nuclei}
        columns[f"nucleus_{size}"] = nucleus.sizes
        columns[f"cytoplasm_{size}"] = cell.sizes - nucleus.sizes
        columns["nc_ratio"] = ratio(nucleus.counts, cell.counts - nucleus.counts)
        columns["nuclear_share"] = ratio(nucleus.counts, cell.counts)
        shapes |= {f"nucleus_{name}": values for name, values in nucleus.columns(unit).items()}
    columns["lobes"] = count_lobes(nuclei, count, scene.steps, ndim)
    starts, stops = boxes[:, :3] + box.start, boxes[:, 3:] + box.start
    columns["on_border"] = ((starts == 0) | (stops == scene.frame.volume_shape))[:, -ndim:].any(1)
    columns |= _positions(scene, starts + cell.centres) | shapes
    if scene.image is not None and view.pixels is not None:
        columns |= _intensities(view.pixels, _channel_names(scene.image), compartments, boxes)
    maps = {name: np.zeros((1, 1, 1)) for name in scene.trust} | dict(view.maps)
    if count:
        maps |= scene.read(box, *(name for name in scene.trust if name not in view.maps))
    for name in scene.trust:
        columns[_TRUST_COLUMNS[name]] = _statistics(labels, boxes, maps[name][..., None])[0, :, 0]
    return columns


def no_cells(scene: Scene) -> Columns:
    """Give the scene's columns, with no rows."""
    box = Box(0, (0, 0, 0), (1, 1, 1))
    labels, classes = np.zeros(box.shape, np.int32), np.zeros(box.shape, np.uint8)
    view = View(box, np.zeros((*box.shape, scene.frame.n_channels)), {})
    return measure_box(scene, view, labels, classes, np.empty(0))


def as_table(scene: Scene, parts: Sequence[Columns]) -> pd.DataFrame:
    """Join rows into a table by ascending label, and type them if the set-up has types."""
    parts = parts or [no_cells(scene)]
    order = np.argsort(np.concatenate([part["label"] for part in parts]), kind="stable")
    columns = {name: np.concatenate([part[name] for part in parts])[order] for name in parts[0]}
    # One block of floats is many times quicker to build, and to edit, than a block per column.
    floats = [name for name, values in columns.items() if values.dtype.kind == "f"]
    table = pd.DataFrame(np.stack([columns[name] for name in floats]).T, columns=floats, copy=False)
    for place, (name, values) in enumerate(columns.items()):
        if name not in floats:
            table.insert(place, name, values)
    if scene.setup.types is not None:
        table.insert(1, "type", scene.setup.types.predict(table).astype(str))
    return table


def _cell_classes(
    scene: Scene, labels: NDArray[np.int32], classes: NDArray[np.uint8], count: int
) -> NDArray[Any]:
    kinds = commonest(labels, classes, scene.setup.kinds, count)[1:]
    if not scene.class_names:
        return kinds.astype(np.int64)
    return np.array([scene.class_names.get(value, str(value)) for value in range(256)])[kinds]


def _positions(scene: Scene, centres: NDArray[np.float64]) -> Columns:
    axes = list(enumerate("zyx"))[0 if scene.is_3d else 1 :]
    columns = {f"{axis}_px": centres[:, i] for i, axis in axes}
    if scene.spacing:
        columns |= {f"{axis}_um": centres[:, i] * scene.voxel[i] for i, axis in axes}
    return columns


def _intensities(
    pixels: NDArray[Any],
    channels: Sequence[str],
    compartments: dict[str, NDArray[np.int32]],
    boxes: NDArray[np.int64],
) -> Columns:
    pixels = as_floats(pixels)
    columns: Columns = {}
    for prefix, labels in compartments.items():
        results = _statistics(labels, boxes, pixels)
        for name, values in zip(("mean", "std", "texture"), results, strict=True):
            columns |= {f"{prefix}{name}_{one}": values[:, c] for c, one in enumerate(channels)}
    return columns


def _statistics(
    labels: NDArray[np.int32], boxes: NDArray[np.int64], pixels: NDArray[Any]
) -> NDArray[np.float64]:
    return intensity_sums(labels, boxes, as_floats(pixels))


def _channel_names(image: Image) -> Sequence[str]:
    if image.n_channels == 1:
        return ["intensity"]
    if image.n_channels == 3 and image.sizes.get("S", 1) > 1:
        return ["red", "green", "blue"]
    names = [re.sub(r"\s+", "_", name.strip()) for name in image.channel_names]
    if len(set(names)) == len(names) == image.n_channels and all(names):
        return names
    return [f"channel{index + 1}" for index in range(image.n_channels)]
