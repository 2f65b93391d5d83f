"""Measuring cells whose labels are given, such as true masks or a saved result."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from chromacell.cells.blocks import block_shape
from chromacell.cells.masks import among
from chromacell.cells.measure.shape import Columns
from chromacell.cells.measure.sums import bounding_boxes
from chromacell.cells.measure.table import as_table, measure_box
from chromacell.cells.result import Cells
from chromacell.cells.scene import Scene, label_frame, make_box, whole_numbers
from chromacell.cells.settings import CellSettings
from chromacell.cells.setup import CellSetup
from chromacell.image import Array, Box, Image, ImageLike, as_image
from chromacell.threads import map_threads


def measure_cells(
    labels: Array | Image,
    nuclei: Array | Image | None = None,
    *,
    image: ImageLike | None = None,
    pixel_size: float = 0.0,
    z_step: float = 0.0,
) -> pd.DataFrame:
    """Measure labelled cells as they are, with the columns that `find_cells` gives.

    Parameters
    ----------
    labels
        A number per cell, and 0 elsewhere. A number may come back at other time points.
    nuclei
        Not 0 on the cells' nuclei. Without it, each cell is measured as a whole.
    image
        Gives the pixel size and the intensities.
    pixel_size, z_step
        As in `CellSettings`.
    """
    settings = CellSettings(pixel_size=pixel_size, z_step=z_step)
    setup = CellSetup(nucleus=(1,), cytoplasm=() if nuclei is None else (2,), settings=settings)
    frame = label_frame(labels) if image is None else as_image(image)
    scene = Scene(
        labels if isinstance(labels, Image) or image is not None else frame, setup, image=image
    )
    grid = _grid(scene, labels, np.int32)
    classes = np.ones(grid.shape, np.uint8)
    if nuclei is not None:
        classes += _grid(scene, nuclei, np.int32) == 0
    return _measure_grid(scene, grid, classes)


def restore_cells(labels: Array | Image, scene: Scene, table: pd.DataFrame | None = None) -> Cells:
    """Make editable cells from saved labels, and a scene whose classes agree with them.

    The cells are measured again, unless their `table` is given.
    """
    frame = scene.frame
    grid = _grid(scene, labels, np.int32)
    volumes = [scene.read(frame.volume(t), "classes")["classes"] for t in range(frame.n_times)]
    classes = np.stack(volumes)
    nuclei = grid * among(classes, scene.setup.nucleus)
    if table is None:
        table = _measure_grid(scene, grid, classes)
    table = table.sort_values("label", ignore_index=True)
    return Cells(
        frame.from_grid(grid), frame.from_grid(nuclei), frame.from_grid(classes), table, scene
    )


def label_boxes(volume: NDArray[np.int32]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """List the numbers in a (z, y, x) volume, ascending, and their (n, 6) bounding boxes."""
    numbers = np.arange(1, int(volume.max()) + 1 if volume.max() <= 10**7 else 0)
    if volume.max() > len(numbers):
        numbers = np.unique(volume[volume > 0]).astype(np.int64)
        volume = only(volume, numbers)
    boxes = bounding_boxes(np.ascontiguousarray(volume), len(numbers))
    present = boxes[:, 3] > 0
    return numbers[present], boxes[present]


def only(labels: NDArray[np.int32], numbers: NDArray[Any]) -> NDArray[np.int32]:
    """Keep the cells with the given ascending numbers, and count them from 1."""
    compact, inside = np.zeros(labels.shape, np.int32), labels > 0
    if len(numbers):
        values = labels[inside]
        place = np.minimum(np.searchsorted(numbers, values), len(numbers) - 1)
        compact[inside] = (place + 1) * (numbers[place] == values)
    return compact


def _grid(scene: Scene, labels: Array | Image, dtype: type[np.integer]) -> NDArray[Any]:
    named = scene.named(labels)
    volumes = [named.block(named.volume(t))[..., 0] for t in range(named.n_times)]
    return whole_numbers(np.stack(volumes), dtype)


def _measure_grid(
    scene: Scene, labels: NDArray[np.int32], classes: NDArray[np.uint8]
) -> pd.DataFrame:
    groups: list[tuple[Box, NDArray[np.int64]]] = []
    for t, volume in enumerate(labels):
        numbers, boxes = label_boxes(volume)
        block = np.ravel_multi_index((boxes[:, :3] // block_shape(scene)).T, volume.shape)
        for members in pd.Series(block).groupby(block).indices.values():
            start, stop = boxes[members, :3].min(axis=0), boxes[members, 3:].max(axis=0)
            groups.append((make_box(t, start, stop), numbers[members]))

    def measure(group: tuple[Box, NDArray[np.int64]]) -> Columns:
        box, numbers = group
        where: Any = (box.t, *box.slices)
        return measure_box(
            scene, scene.view(box), only(labels[where], numbers), classes[where], numbers
        )

    return as_table(scene, list(map_threads(measure, groups)))
