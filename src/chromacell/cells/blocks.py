"""Finding cells block by block, on a grid that only the image's shape decides.

A picture in memory and a slide on a cluster go through the same blocks, so they give the same
cells. `CellFinder.find` looks at one block and its surroundings, in any order and on any machine.
`Stitcher.add` takes the results in order, and gives each cell to the first block that it touches.
"""

import math
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from chromacell.cells.completion import completed, without_spots
from chromacell.cells.masks import among, kept
from chromacell.cells.measure.shape import Columns
from chromacell.cells.measure.spots import nuclei_of
from chromacell.cells.measure.sums import bounding_boxes
from chromacell.cells.measure.table import as_table, measure_box
from chromacell.cells.scene import Scene, View, make_box
from chromacell.cells.segment.survey import Survey, sample_views, take_survey
from chromacell.cells.segment.window import segment
from chromacell.image import Box, Triple
from chromacell.model.tiles import tile_boxes
from chromacell.threads import map_threads

BLOCK_2D = (1, 1024, 1024)
BLOCK_3D = (64, 256, 256)
MAX_HALO_2D = 512
MAX_HALO_3D = 192
MAX_WHOLE_STACK = 2**24


@dataclass(frozen=True, eq=False)
class FoundBlock:
    """The cells that touch a block, whole, before they have their final numbers.

    Parameters
    ----------
    box
        The block.
    classes
        The block's class map, with every class that makes cells turned into background.
    predicted
        The block's class map as it came.
    extent
        The box around the cells, which may reach past the block.
    labels, parts
        For `extent`: the cells, counted from 1, and the classes of their pixels.
    columns
        Their measurements.
    """

    box: Box
    classes: NDArray[np.uint8]
    predicted: NDArray[np.uint8]
    extent: Box
    labels: NDArray[np.int32]
    parts: NDArray[np.uint8]
    columns: Columns


@dataclass(frozen=True, eq=False)
class Tile:
    """A finished block. Its arrays are (z, y, x), and no later block changes them.

    `classes` agrees with the cells, and `predicted` is the class map as it came. The rows are
    those of the cells that first appear in this block.
    """

    box: Box
    labels: NDArray[np.int32]
    classes: NDArray[np.uint8]
    predicted: NDArray[np.uint8]
    columns: Columns
    scene: Scene = field(repr=False)

    @property
    def nuclei(self) -> NDArray[np.int32]:
        return nuclei_of(self.scene, self.labels, self.classes)

    @property
    def table(self) -> pd.DataFrame:
        return as_table(self.scene, [self.columns])


def block_shape(scene: Scene) -> Triple:
    """Give the shape of the blocks. Halos weigh heavily in 3-D, so a small stack stays whole."""
    volume = scene.frame.volume_shape
    if not scene.is_3d:
        return BLOCK_2D
    if math.prod(volume) > MAX_WHOLE_STACK:
        return BLOCK_3D
    depth, height, width = map(max, volume, BLOCK_3D)
    return depth, height, width


class CellFinder:
    """Finds the cells of a scene. It can be sent to other processes."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self.block_shape = block_shape(scene)
        self._surveys: dict[int, Survey] = {}

    def blocks(self) -> list[Box]:
        """List the blocks, in the order in which they must be stitched."""
        volumes = map(self.scene.frame.volume, range(self.scene.frame.n_times))
        return [box for volume in volumes for box in tile_boxes(volume, self.block_shape)]

    def survey(self, t: int) -> Survey:
        """Take the statistics of a time point, once. Call it before sending the finder away."""
        if t not in self._surveys:
            self._surveys[t] = self._take_survey(sample_views(self.scene, t))
            self.scene.white(t)
        return self._surveys[t]

    def _take_survey(self, views: Iterable[View]) -> Survey:
        return take_survey(self.scene, [without_spots(view, self.scene) for view in views])

    def tiles(self) -> Generator[Tile, None, None]:
        """Find and stitch every block on this machine's cores. Closing the generator cancels."""
        yield from map(Stitcher(self.scene).add, map_threads(self.find, self._surveyed_blocks()))

    def _surveyed_blocks(self) -> Iterator[Box]:
        blocks = self.blocks()
        for box in blocks:
            if len(blocks) > self.scene.frame.n_times:
                self.survey(box.t)
            yield box

    def find(self, box: Box) -> FoundBlock:
        """Find and measure the cells that touch a block. Any thread may call this."""
        scene, limit = self.scene, self.scene.frame.volume_shape
        whole = self._read(box) if box.shape == limit else None
        found = self.survey(box.t) if whole is None else self._take_survey([whole])
        most = min(MAX_HALO_3D, max(3 * found.reach, 64)) if scene.is_3d else MAX_HALO_2D
        halo = min(max(found.reach, 16) + 2 * math.ceil(scene.setup.settings.ring), most)
        while True:
            z, y, x = (math.ceil(halo / step) for step in scene.steps)
            view = whole or self._read(box.grown((z, y, x), limit))
            cells = segment(without_spots(view, scene, found.background), scene, found)
            raw = view.part(cells.box).maps["classes"]
            labels, parts = completed(scene, cells.labels, cells.parts, raw, found.background)
            cells = cells._replace(labels=labels, parts=parts, total=int(labels.max()))
            bounds = bounding_boxes(cells.labels, cells.total)
            core = _overlap(box, cells.box).within(cells.box)
            touching = bounding_boxes(cells.labels[core].copy(), cells.total)[:, 3] > 0
            bounds += cells.box.start * 2
            cut = touching & _cut_by(view.box, bounds, limit)
            if halo >= most or not cut.any():
                break
            halo = min(3 * halo, most)
        if cut.any():
            # No window holds these giants, so each block keeps its own part of them.
            beyond = np.r_[False, cut][cells.labels]
            beyond[core] = False
            cells.labels[beyond] = 0
            cores = cells.labels[among(cells.parts, scene.setup.kinds)]
            touching &= np.bincount(cores, minlength=cells.total + 1)[1:] > 0

        predicted = view.maps["classes"][box.within(view.box)]
        classes = predicted.copy()
        np.copyto(classes, found.background, where=among(classes, scene.setup.values))
        extent = _around(cells.box, bounds[touching])
        crop = extent.within(cells.box)
        labels, parts = cells.labels[crop], cells.parts[crop]
        labels = labels if touching.all() else kept(labels, touching)
        numbers = np.arange(touching.sum()) + 1
        columns = measure_box(scene, view.part(extent), labels, parts, numbers)
        return FoundBlock(box, classes, predicted, extent, labels, parts, columns)

    def _read(self, box: Box) -> View:
        # A model gives all its maps in one pass.
        trust = self.scene.trust if self.scene.is_predicted else ()
        return self.scene.view(box, "classes", *trust)


class Stitcher:
    """Numbers cells, block after block, so that one on a seam counts once.

    Blocks may be left out, but those given must be in the order of `CellFinder.blocks`. To resume
    a run, keep `count` and `overhang` and pass them to a new stitcher.

    Attributes
    ----------
    count
        The number of cells so far.
    overhang
        Shape (n, 6): t, z, y, x, label and class of their pixels in other blocks. Rows with
        label 0 come in pairs, and give the start and stop of a block that is finished.
    """

    def __init__(
        self, scene: Scene, count: int = 0, overhang: NDArray[np.int32] | None = None
    ) -> None:
        self.scene = scene
        self.count = count
        self.overhang = np.empty((0, 6), np.int32) if overhang is None else overhang

    def add(self, found: FoundBlock) -> Tile:
        """Finish the next block."""
        box, extent = found.box, found.extent
        self.overhang = self.overhang[self.overhang[:, 0] == box.t]
        labels, columns = self._new_cells(found)
        columns = columns | {"label": columns["label"] + self.count}
        labels = labels + np.int32(self.count) * (labels > 0)
        self.count += len(columns["label"])

        tile_labels, tile_classes = np.zeros(box.shape, np.int32), found.classes.copy()
        shared = _overlap(box, extent)
        inner, outer = shared.within(extent), shared.within(box)
        tile_labels[outer] = labels[inner]
        np.copyto(tile_classes[outer], found.parts[inner], where=labels[inner] > 0)
        here, place = self._overhang_in(box)
        tile_labels[place], tile_classes[place] = self.overhang[here, 4:].T
        labels[inner] = 0
        place = np.unravel_index(np.flatnonzero(labels != 0), labels.shape)
        pixels = np.transpose(place) + extent.start
        beyond = [np.full(len(pixels), box.t), pixels, labels[place], found.parts[place]]
        corners = np.array([[box.t, *corner, 0, 0] for corner in (box.start, box.stop)])
        rows = self.overhang[~here], np.column_stack(beyond), corners
        self.overhang = np.vstack(rows, dtype=np.int32)
        return Tile(box, tile_labels, tile_classes, found.predicted, columns, self.scene)

    def _new_cells(self, found: FoundBlock) -> tuple[NDArray[np.int32], Columns]:
        """Drop the cells that earlier blocks have, and trim any that they saw differently."""
        labels, count = found.labels, len(found.columns["label"])
        taken = self._finished(found.extent)
        taken[self._overhang_in(found.extent)[1]] = True
        lost = np.bincount(labels[taken], minlength=count + 1)[1:]
        if not lost.any():
            return labels, found.columns
        labels = np.where(taken, 0, labels)
        cores = labels[among(found.parts, self.scene.setup.kinds)]
        left = np.bincount(cores, minlength=count + 1)[1:]
        keep = (lost == 0) | (left > lost)
        labels, numbers = kept(labels, keep), np.arange(keep.sum()) + 1
        if lost[keep].any():
            view = self.scene.view(found.extent)
            return labels, measure_box(self.scene, view, labels, found.parts, numbers)
        columns = {name: values[keep] for name, values in found.columns.items()}
        return labels, columns | {"label": numbers}

    def _finished(self, extent: Box) -> NDArray[np.bool_]:
        """Mark the pixels of a box that lie in blocks already added."""
        finished = np.zeros(extent.shape, bool)
        corners = self.overhang[self.overhang[:, 4] == 0, 1:4] - extent.start
        starts, stops = corners[::2], corners[1::2]
        near = ((stops > 0) & (starts < extent.shape)).all(axis=1)
        for start, stop in zip(np.maximum(starts[near], 0), stops[near], strict=True):
            finished[tuple(map(slice, start, stop))] = True
        return finished

    def _overhang_in(self, box: Box) -> tuple[NDArray[np.bool_], tuple[NDArray[Any], ...]]:
        place = self.overhang[:, 1:4] - box.start
        inside = ((place >= 0) & (place < box.shape)).all(axis=1) & (self.overhang[:, 4] > 0)
        return inside, tuple(place[inside].T)


def _cut_by(window: Box, bounds: NDArray[np.int64], limit: Triple) -> NDArray[np.bool_]:
    before = (bounds[:, :3] == window.start) & np.greater(window.start, 0)
    after = (bounds[:, 3:] == window.stop) & np.less(window.stop, limit)
    return np.asarray((before | after).any(axis=1))


def _around(window: Box, bounds: NDArray[np.int64]) -> Box:
    if not len(bounds):
        return make_box(window.t, window.start, np.add(window.start, 1))
    return make_box(window.t, bounds[:, :3].min(axis=0), bounds[:, 3:].max(axis=0))


def _overlap(first: Box, second: Box) -> Box:
    start = np.maximum(first.start, second.start)
    return make_box(first.t, start, np.maximum(np.minimum(first.stop, second.stop), start))
