"""The one stitcher: it numbers cells block after block, so that one on a seam counts once."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from chromacell.cells.masks import among, kept
from chromacell.cells.measure.shape import Columns
from chromacell.cells.measure.spots import nuclei_of
from chromacell.cells.measure.table import as_table, measure_box
from chromacell.cells.review.problems import Tally
from chromacell.cells.scene import Scene, overlap
from chromacell.classifiers.protocol import Maps
from chromacell.image import Box, Triple


@dataclass(frozen=True, eq=False)
class FoundBlock:
    """The cells that touch a block, whole, before they have their final numbers.

    Parameters
    ----------
    box
        The block.
    classes
        The block's class map, with every class that makes cells turned into background.
    maps
        The block's class map as it came and, if it was predicted here, its unfamiliar pixels.
    extent
        The box around the cells, which may reach past the block.
    labels, parts
        For `extent`: the cells, counted from 1, and the classes of their pixels.
    columns
        Their measurements.
    tally
        How far the block's cells account for its class map.
    """

    box: Box
    classes: NDArray[np.uint8]
    maps: Maps
    extent: Box
    labels: NDArray[np.int32]
    parts: NDArray[np.uint8]
    columns: Columns
    tally: Tally


@dataclass(frozen=True, eq=False)
class Tile:
    """A finished block. Its arrays are (z, y, x), and no later block changes them.

    `classes` agrees with the cells, and `predicted` is the class map as it came. The rows are
    those of the cells that first appear in this block. `overhang` is (n, 6): t, z, y, x, label and
    class of their pixels in other blocks.
    """

    box: Box
    labels: NDArray[np.int32]
    classes: NDArray[np.uint8]
    predicted: NDArray[np.uint8]
    columns: Columns
    overhang: NDArray[np.int32]
    tally: Tally
    scene: Scene = field(repr=False)

    @property
    def nuclei(self) -> NDArray[np.int32]:
        return nuclei_of(self.scene, self.labels, self.classes)

    @property
    def table(self) -> pd.DataFrame:
        return as_table(self.scene, [self.columns])


class Stitcher:
    """Gives each cell to the first block that it touches, at a fixed cost per block.

    Blocks may be left out, but those given must be in the order of `CellFinder.blocks`.

    Attributes
    ----------
    count
        The number of cells so far.
    """

    def __init__(self, scene: Scene, block_shape: Triple) -> None:
        self.count = 0
        self._scene, self._block_shape = scene, block_shape
        self._finished: set[tuple[int, ...]] = set()
        self._overhang: dict[tuple[int, ...], list[NDArray[np.int32]]] = defaultdict(list)

    def add(self, found: FoundBlock) -> Tile:
        """Finish the next block."""
        box, extent = found.box, found.extent
        labels, columns = self._new_cells(found)
        columns = columns | {"label": columns["label"] + self.count}
        labels = labels + np.int32(self.count) * (labels > 0)

        tile_labels, tile_classes = np.zeros(box.shape, np.int32), found.classes.copy()
        shared = overlap(box, extent)
        inner, outer = shared.within(extent), shared.within(box)
        tile_labels[outer] = labels[inner]
        np.copyto(tile_classes[outer], found.parts[inner], where=labels[inner] > 0)
        for earlier in self._overhang.get((box.t, *box.start), ()):
            place = tuple((earlier[:, 1:4] - box.start).T)
            tile_labels[place], tile_classes[place] = earlier[:, 4:].T
        labels[inner] = 0
        place = np.unravel_index(np.flatnonzero(labels), labels.shape)
        pixels = np.transpose(place) + extent.start
        beyond = np.c_[np.full(len(pixels), box.t), pixels, labels[place], found.parts[place]]
        overhang = beyond.astype(np.int32)
        self.replay(box, overhang, self.count + len(columns["label"]))
        arrays = tile_labels, tile_classes, found.maps["classes"]
        return Tile(box, *arrays, columns, overhang, found.tally, self._scene)

    def replay(self, box: Box, overhang: NDArray[np.int32], count: int) -> None:
        """Note a finished block, with the number of cells up to its end. This resumes a run."""
        self.count = count
        self._finished.add((box.t, *box.start))
        self._overhang.pop((box.t, *box.start), None)
        corners = overhang[:, :4] - overhang[:, :4] % (1, *self._block_shape)
        while len(overhang):
            together = (corners == corners[0]).all(axis=1)
            self._overhang[tuple(corners[0].tolist())].append(overhang[together])
            overhang, corners = overhang[~together], corners[~together]

    def _new_cells(self, found: FoundBlock) -> tuple[NDArray[np.int32], Columns]:
        """Drop the cells that earlier blocks have, and trim any that they saw differently."""
        labels, count = found.labels, len(found.columns["label"])
        taken = self._taken(found.extent)
        lost = np.bincount(labels[taken], minlength=count + 1)[1:]
        if not lost.any():
            return labels, found.columns
        is_core = among(found.parts, self._scene.setup.kinds) & ~taken
        keep = (lost == 0) | (np.bincount(labels[is_core], minlength=count + 1)[1:] > lost)
        labels, numbers = kept(labels * ~taken, keep), np.arange(keep.sum()) + 1
        if lost[keep].any():
            view = self._scene.view(found.extent)
            return labels, measure_box(self._scene, view, labels, found.parts, numbers)
        columns = {name: values[keep] for name, values in found.columns.items()}
        return labels, columns | {"label": numbers}

    def _taken(self, extent: Box) -> NDArray[np.bool_]:
        """Mark the pixels of a box that lie in finished blocks, or in cells that those have."""
        taken = np.zeros(extent.shape, bool)
        sides = zip(extent.start, extent.stop, self._block_shape, strict=True)
        corner: Any
        for corner in product(*(range(a - a % side, b, side) for a, b, side in sides)):
            if (extent.t, *corner) in self._finished:
                start = np.subtract(corner, extent.start)
                taken[*map(slice, start.clip(0), start + self._block_shape)] = True
            for pixels in self._overhang.get((extent.t, *corner), ()):
                place = pixels[:, 1:4] - extent.start
                taken[*place[((place >= 0) & (place < extent.shape)).all(axis=1)].T] = True
        return taken
