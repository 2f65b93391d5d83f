"""The rows of tracked cells. Only those that were mended are measured again."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from chromacell.cells.masks import among, background_class, commonest
from chromacell.cells.measure.given import Volume, measure_volumes, read_volume
from chromacell.cells.scene import Scene
from chromacell.image import Box, Image
from chromacell.tracking.lineage import Lineage
from chromacell.tracking.mending import MendedFrame


class FoundCells(NamedTuple):
    """Cells as they were found. The images may stay in their files.

    Parameters
    ----------
    labels
        A number per cell, which may come back at other time points.
    scene
        What they are measured in.
    classes
        The class of each of their pixels. Without it, each cell is measured as a whole.
    table
        Their rows, if they have been measured.
    """

    labels: Image
    scene: Scene
    classes: Image | None = None
    table: pd.DataFrame | None = None


def measure_tracked(found: FoundCells, frames: list[MendedFrame], lineage: Lineage) -> pd.DataFrame:
    """Give a row per cell, in the order of the lineage."""

    def volumes() -> Iterator[Volume]:
        for t, frame in enumerate(frames):
            is_wanted = (frame.mends > 0) | (found.table is None)
            if is_wanted.any():
                pixels = read_volume(found.labels, t)
                classes = mended_classes(found, frame, t, pixels)
                yield t, frame.paint(pixels, frame.labels * is_wanted), classes

    table = measure_volumes(found.scene, volumes())
    if found.table is not None:
        table = pd.concat([found.table, table], ignore_index=True) if len(table) else found.table
    # Of a mended cell's two rows, the later one counts.
    keys = table["label"].to_numpy(np.int64) * len(frames) + table["time"].to_numpy(np.int64)
    order = np.argsort(keys, kind="stable")
    places = np.searchsorted(keys[order], lineage.labels * len(frames) + lineage.times, "right") - 1
    return table.iloc[order[places]].reset_index(drop=True)


def mended_classes(
    found: FoundCells, frame: MendedFrame, t: int, pixels: NDArray[np.int32]
) -> NDArray[np.uint8]:
    """Give a frame's classes, where a missed cell has those of the outline that it was given."""
    if found.classes is None:
        return np.ones(pixels.shape, np.uint8)
    source, setup = found.classes, found.scene.setup

    def read(box: Box) -> NDArray[np.uint8]:
        return source.block(box)[..., 0].astype(np.uint8)

    classes = read(source.volume(t))
    if not frame.patches:
        return classes
    cells = frame.paint(pixels)
    for box, mask, origin in frame.patches.values():
        classes[box.slices][mask] = read(origin)[mask]
    # What was background, or another frame's spot, becomes plain cell.
    is_new = (cells > 0) & (pixels == 0)
    is_plain = is_new & ~among(classes, setup.kinds + setup.cytoplasm)
    if setup.settings.ring:
        classes[is_plain] = background_class(classes, setup.values)
    elif setup.cytoplasm and not setup.anucleate:
        classes[is_plain] = setup.cytoplasm[0]
    else:
        kinds = commonest(cells, classes, setup.kinds, len(frame.mends))
        classes[is_plain] = kinds[cells[is_plain]]
    return classes
