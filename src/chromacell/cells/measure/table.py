"""A row of measurements per cell."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from chromacell.cells.class_names import positive_classes
from chromacell.cells.masks import commonest
from chromacell.cells.measure.intensity import as_floats, intensity_columns, statistics
from chromacell.cells.measure.shape import Columns, Shapes, count_lobes, powered, ratio
from chromacell.cells.measure.spots import nuclei_of, spot_columns
from chromacell.cells.measure.stains import grade_cells
from chromacell.cells.measure.sums import bounding_boxes
from chromacell.cells.scene import Scene, View
from chromacell.cells.settings import USUAL_GRADES
from chromacell.image import Box

_OF_NUCLEATED_CELLS = ("nucleus_", "cytoplasm_", "nc_ratio", "nuclear_", "net_nucleus_", "grade")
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
    nuclei = nuclei_of(scene, labels, classes)
    compartments = {"": labels}

    columns: Columns = {"label": np.asarray(numbers, np.int64)}
    if "T" in scene.frame.axes:
        columns["time"] = np.full(count, box.t, np.int64)
    kinds = commonest(labels, classes, setup.kinds, count)[1:]
    if len(setup.kinds) > 1:
        names = scene.cell_classes
        columns["class"] = np.array([names.get(v, names[setup.kinds[0]]) for v in range(256)])[
            kinds
        ]
    columns[size] = cell.sizes
    shapes = cell.columns(unit)
    if setup.has_cytoplasm:
        nucleus = Shapes(nuclei, bounding_boxes(nuclei, count), scene.voxel, ndim)
        compartments |= {"nucleus_": nuclei, "cytoplasm_": labels - nuclei}
        columns[f"nucleus_{size}"] = nucleus.sizes
        columns[f"cytoplasm_{size}"] = cell.sizes - nucleus.sizes
        if setup.cytoplasm:  # the size of a rim says nothing
            columns["nc_ratio"] = ratio(nucleus.counts, cell.counts - nucleus.counts)
            columns["nuclear_share"] = ratio(nucleus.counts, cell.counts)
        shapes |= {f"nucleus_{name}": values for name, values in nucleus.columns(unit).items()}
    if setup.nucleus:
        columns["lobes"] = count_lobes(nuclei, count, scene.steps, ndim)
    starts, stops = boxes[:, :3] + box.start, boxes[:, 3:] + box.start
    columns["on_border"] = ((starts == 0) | (stops == scene.frame.volume_shape))[:, -ndim:].any(1)
    columns |= _positions(scene, starts + cell.centres) | shapes
    if scene.image is not None and view.pixels is not None:
        columns |= intensity_columns(scene, view, compartments, boxes)
        columns |= _grades(scene, columns)
    if setup.spots:
        columns |= spot_columns(scene, view, labels, nuclei, classes, boxes, size)
    if setup.anucleate:
        has_nucleus = np.isin(kinds, setup.nucleus) | (columns.get("lobes", 0) > 0)
        for name in [name for name in columns if name.startswith(_OF_NUCLEATED_CELLS)]:
            columns[name] = np.where(has_nucleus, columns[name], np.nan)
    maps = {name: np.zeros((1, 1, 1)) for name in scene.trust} | dict(view.maps)
    if count:
        maps |= scene.read(box, *(name for name in scene.trust if name not in view.maps))
    for name in scene.trust:
        means = statistics(labels, boxes, as_floats(maps[name][..., None]), 0.0)[0]
        columns[_TRUST_COLUMNS[name]] = means[:, 0]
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
        table.insert(
            1,
            "type",
            scene.setup.types.among(scene.cell_classes.values()).predict(table).astype(str),
        )
    return table


def graded_column(scene: Scene) -> str:
    """Name the column of DAB densities that the grades go by."""
    part = scene.setup.settings.grade_by
    return f"{part}_mean_dab" if scene.setup.has_cytoplasm and part != "cell" else "mean_dab"


def _grades(scene: Scene, columns: Columns) -> Columns:
    setup = scene.setup
    is_immunostain = positive_classes({v: scene.cell_classes[v] for v in setup.nucleus})
    if not (setup.nucleus and "mean_dab" in columns and (setup.settings.grades or is_immunostain)):
        return {}
    densities = columns[graded_column(scene)]
    return {"grade": grade_cells(densities, setup.settings.grades or USUAL_GRADES)}


def _positions(scene: Scene, centres: NDArray[np.float64]) -> Columns:
    axes = list(enumerate("zyx"))[0 if scene.is_3d else 1 :]
    columns = {f"{axis}_px": centres[:, i] for i, axis in axes}
    if scene.spacing:
        columns |= {f"{axis}_um": centres[:, i] * scene.voxel[i] for i, axis in axes}
    return columns
