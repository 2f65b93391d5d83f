"""Measuring cells whose labels are given, such as true masks or a saved result."""

from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from chromacell.cells.blocks import block_shape
from chromacell.cells.measure.shape import Columns
from chromacell.cells.measure.spots import nuclei_of
from chromacell.cells.measure.sums import label_boxes, only
from chromacell.cells.measure.table import as_table, measure_box, no_cells
from chromacell.cells.result import Cells
from chromacell.cells.scene import Scene, make_box, whole_numbers
from chromacell.cells.settings import CellSettings
from chromacell.cells.setup import CellSetup
from chromacell.image import Array, Image, ImageLike
from chromacell.threads import map_threads

_NOT_MEASURED = ("type", "confidence", "unfamiliar_share")

Volume: TypeAlias = tuple[int, NDArray[np.int32], NDArray[np.uint8]]
"""A time point, with its (z, y, x) labels and the classes of their pixels."""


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
    scene = plain_scene(labels, image, settings, with_nuclei=nuclei is not None)
    numbers = scene.named(labels)
    inner = None if nuclei is None else scene.named(nuclei)

    def volumes() -> Iterator[Volume]:
        for t in range(scene.frame.n_times):
            classes = np.ones(scene.frame.volume_shape, np.uint8)
            if inner is not None:
                classes += read_volume(inner, t) == 0
            yield t, read_volume(numbers, t), classes

    return measure_volumes(scene, volumes())


def plain_scene(
    labels: Array | Image,
    image: ImageLike | None,
    settings: CellSettings | None = None,
    with_nuclei: bool = False,
) -> Scene:
    """Give the scene of labels that come with no classes: 1 is a nucleus, and 2 the cytoplasm."""
    cytoplasm = (2,) if with_nuclei else ()
    setup = CellSetup(nucleus=(1,), cytoplasm=cytoplasm, settings=settings or CellSettings())
    return Scene(labels, setup, image=image)


def restore_cells(labels: Array | Image, scene: Scene, table: pd.DataFrame | None = None) -> Cells:
    """Make editable cells from saved labels, and a scene whose classes agree with them.

    The cells are measured again, unless their `table` is given and has all of today's columns.
    """
    frame, times, numbers = scene.frame, range(scene.frame.n_times), scene.named(labels)
    grid = np.stack([read_volume(numbers, t) for t in times])
    classes = np.stack([scene.read(frame.volume(t), "classes")["classes"] for t in times])
    nuclei = np.stack([nuclei_of(scene, grid[t], classes[t]) for t in times])
    if table is None or not set(no_cells(scene)) <= set(table):
        stored, table = table, measure_volumes(scene, zip(times, grid, classes, strict=True))
        if stored is not None:
            table = _with_stored_columns(table, stored)
    table = table.sort_values("label", ignore_index=True)
    return Cells(
        frame.from_grid(grid), frame.from_grid(nuclei), frame.from_grid(classes), table, scene
    )


def read_volume(labels: Image, t: int) -> NDArray[np.int32]:
    """Read one time point as (z, y, x), refusing values that are no labels."""
    return whole_numbers(labels.block(labels.volume(t))[..., 0], np.int32)


def measure_volumes(scene: Scene, volumes: Iterable[Volume]) -> pd.DataFrame:
    """Measure time points as they come, block by block, so that few are in memory at once."""

    def groups() -> Iterator[tuple[Any, ...]]:
        for t, labels, classes in volumes:
            numbers, boxes = label_boxes(labels)
            block = np.ravel_multi_index((boxes[:, :3] // block_shape(scene)).T, labels.shape)
            for members in pd.Series(block).groupby(block).indices.values():
                box = make_box(t, boxes[members, :3].min(axis=0), boxes[members, 3:].max(axis=0))
                yield box, labels[box.slices], classes[box.slices], numbers[members]

    def measure(group: tuple[Any, ...]) -> Columns:
        box, labels, classes, numbers = group
        return measure_box(scene, scene.view(box), only(labels, numbers), classes, numbers)

    return as_table(scene, list(map_threads(measure, groups())))


def _with_stored_columns(table: pd.DataFrame, stored: pd.DataFrame) -> pd.DataFrame:
    """Keep what measuring cannot bring back: types given by hand, and the model's maps of then."""
    kept = [name for name in stored if name not in table or name in _NOT_MEASURED]
    stored = stored.set_index("label").reindex(table["label"])
    return table.assign(**{name: stored[name].to_numpy() for name in kept})
