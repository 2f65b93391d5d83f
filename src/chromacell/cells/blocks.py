"""The one driver: it finds cells block by block, on a grid that only the image's shape decides.

A picture in memory and a slide on a cluster go through the same blocks, so they give the same
cells. `CellFinder.find` looks at one block and its surroundings, in any order and on any machine.
A `Stitcher` then takes the results in order.
"""

import math
import threading
from collections.abc import Generator, Iterator
from typing import Any

import numpy as np
from cachetools import LRUCache, cached
from numpy.typing import NDArray

from chromacell.cells.completion import completed
from chromacell.cells.masks import among, kept
from chromacell.cells.measure.sums import bounding_boxes
from chromacell.cells.measure.table import measure_box
from chromacell.cells.review.problems import Tally
from chromacell.cells.scene import Scene, View, make_box
from chromacell.cells.segment.window import segment
from chromacell.cells.stitching import FoundBlock, Stitcher, Tile
from chromacell.cells.survey import Survey, take_survey, window_of
from chromacell.classifiers.protocol import Maps
from chromacell.image import Box, Triple
from chromacell.model.tiles import tile_boxes
from chromacell.threads import map_threads, thread_count

BLOCK_2D = (1, 1024, 1024)
BLOCK_3D = (64, 256, 256)
MAX_HALO_2D = 512
MAX_HALO_3D = 192
MAX_WHOLE_STACK = 2**24

_READ_WHOLE = 2**22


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
        # A time point's statistics are large, so only those being worked on are kept.
        recent = LRUCache[Any, Any](thread_count() + 1)
        self._prepared = cached(recent, condition=threading.Condition())(self._prepare)

    def __reduce__(self) -> tuple[Any, ...]:
        return CellFinder, (self.scene,)

    def blocks(self) -> list[Box]:
        """List the blocks, in the order in which they must be stitched."""
        volumes = map(self.scene.frame.volume, range(self.scene.frame.n_times))
        return [box for volume in volumes for box in tile_boxes(volume, self.block_shape)]

    def survey(self, t: int) -> Survey:
        """Take the statistics of a time point, once."""
        return self._prepared(t)[0]

    def tiles(self) -> Generator[Tile, None, None]:
        """Find and stitch every block on this machine's cores. Closing the generator cancels."""
        stitcher = Stitcher(self.scene, self.block_shape)
        yield from map(stitcher.add, map_threads(self.find, self._surveyed_blocks()))

    def find(self, box: Box) -> FoundBlock:
        """Find and measure the cells that touch a block. Any thread may call this."""
        scene, limit = self.scene, self.scene.frame.volume_shape
        survey, whole = self._prepared(box.t)
        most = min(MAX_HALO_3D, max(3 * survey.reach, 64)) if scene.is_3d else MAX_HALO_2D
        halo = min(max(survey.reach, 16) + 2 * math.ceil(scene.setup.settings.ring), most)
        while True:
            z, y, x = (math.ceil(halo / step) for step in scene.steps)
            window = box.grown((z, y, x), limit)
            view = self._read(window) if whole is None else whole.part(window)
            labels, parts = self._segment(view, survey)
            core, count = box.within(window), int(labels.max())
            bounds = bounding_boxes(labels, count) + window.start * 2
            touching = bounding_boxes(np.ascontiguousarray(labels[core]), count)[:, 3] > 0
            cut = touching & _cut_by(window, bounds, limit)
            if halo >= most or not cut.any():
                break
            halo = min(3 * halo, most)
        if cut.any():
            # No window holds these giants, so each block keeps its own part of them.
            beyond = np.r_[False, cut][labels]
            beyond[core] = False
            labels[beyond] = 0
            cores = labels[among(parts, scene.setup.kinds)]
            touching &= np.bincount(cores, minlength=count + 1)[1:] > 0

        maps: Maps = {
            name: values[core] for name, values in view.maps.items() if name != "confidence"
        }
        classes = maps["classes"].copy()
        np.copyto(classes, survey.background, where=among(classes, scene.setup.values))
        tally = Tally.of(maps["classes"], labels[core], survey)
        extent = _around(window, bounds[touching])
        crop = extent.within(window)
        labels = labels[crop] if touching.all() else kept(labels[crop], touching)
        numbers = np.arange(touching.sum()) + 1
        columns = measure_box(scene, view.part(extent), labels, parts[crop], numbers)
        return FoundBlock(box, classes, maps, extent, labels, parts[crop], columns, tally)

    def _segment(self, view: View, survey: Survey) -> tuple[NDArray[np.int32], NDArray[np.uint8]]:
        scene = self.scene
        window = window_of(scene, view, survey.marks)
        labels, parts = segment(window, survey.searches, scene.steps, scene.setup.settings)
        return completed(scene, labels, parts, view.maps["classes"], survey.background)

    def _surveyed_blocks(self) -> Iterator[Box]:
        """Survey ahead of the pool, so that no thread waits for another to do it."""
        blocks = self.blocks()
        for box in blocks:
            if len(blocks) > self.scene.frame.n_times:
                self.survey(box.t)
            yield box

    def _prepare(self, t: int) -> tuple[Survey, View | None]:
        """Survey a time point. A small one is read whole, so that it is classified only once."""
        volume = self.scene.frame.volume(t)
        is_one_block = np.less_equal(volume.shape, self.block_shape).all()
        whole = (
            self._read(volume) if is_one_block or math.prod(volume.shape) <= _READ_WHOLE else None
        )
        self.scene.white(t)
        return take_survey(self.scene, t, whole), whole

    def _read(self, box: Box) -> View:
        # A model gives all its maps in one pass.
        trust = self.scene.trust if self.scene.is_predicted else ()
        return self.scene.view(box, "classes", *trust)


def _cut_by(window: Box, bounds: NDArray[np.int64], limit: Triple) -> NDArray[np.bool_]:
    before = (bounds[:, :3] == window.start) & np.greater(window.start, 0)
    after = (bounds[:, 3:] == window.stop) & np.less(window.stop, limit)
    return np.asarray((before | after).any(axis=1))


def _around(window: Box, bounds: NDArray[np.int64]) -> Box:
    if not len(bounds):
        return make_box(window.t, window.start, np.add(window.start, 1))
    return make_box(window.t, bounds[:, :3].min(axis=0), bounds[:, 3:].max(axis=0))
