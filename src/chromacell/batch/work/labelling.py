"""Labelling an image block by block: first in any order, then in order into a store."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from chromacell.batch.folder.store import (
    BlockStore,
    Packed,
    Rows,
    corner,
    pack,
    pack_levels,
    pack_rows,
)
from chromacell.batch.job import Job
from chromacell.batch.work.regions import boxes_near, covered
from chromacell.cells.blocks import CellFinder
from chromacell.cells.measure.summary import in_regions
from chromacell.cells.review.problems import Tally, problem_of
from chromacell.cells.scene import Scene
from chromacell.cells.stitching import FoundBlock, Stitcher, Tile
from chromacell.image import Box, Image, Triple
from chromacell.io.labels.pyramid import has_pyramid
from chromacell.model.predictor import Predictor
from chromacell.model.tiles import tile_boxes
from chromacell.shapes import Shape

OVERLAY_SIDE = 2048

_CLASS_BLOCK_2D, _CLASS_BLOCK_3D = (1, 2048, 2048), (24, 512, 512)
_PREDICTED_WHOLE = 2**22
_RATED_ROWS = 16


class Block(NamedTuple):
    """A block that is done but for the numbers of its cells."""

    box: Box
    facts: dict[str, Any]
    arrays: dict[str, Packed]
    found: FoundBlock | None


class Labeller:
    """A job bound to an image. Any thread may call `label`."""

    def __init__(self, job: Job, image: Image, regions: Sequence[Shape]) -> None:
        self.job, self.image, self.regions = job, image, regions
        self.notes: list[str] = []
        self._predictor = Predictor(job.model, image, job.settings.tile, warn=self.notes.append)
        self.scene = job.setup and Scene(self._predictor, job.setup)
        self._finder = self.scene and CellFinder(self.scene)
        self.block_shape: Triple = _CLASS_BLOCK_3D if "Z" in image.axes else _CLASS_BLOCK_2D
        if self._finder:
            self.block_shape = self._finder.block_shape

    def boxes(self) -> list[Box]:
        """List the blocks to label, in the order in which they must be stored."""
        volumes = map(self.image.volume, range(self.image.n_times))
        boxes = [box for volume in volumes for box in tile_boxes(volume, self.block_shape)]
        if self.regions:
            return boxes_near(self.regions, boxes, self.block_shape, self.image)
        return boxes

    def label(self, box: Box) -> Block:
        predictor, found = self._predictor, self._finder.find(box) if self._finder else None
        if found or self.job.model.recipe.uses_surroundings:
            maps = found.maps if found else predictor.compute(box, "classes", "unfamiliar")
            classes, rated, unfamiliar = maps["classes"], box, maps["unfamiliar"]
        else:
            # A colour table gives classes far faster than it gives distances, so those are sampled.
            classes = predictor.compute(box, "classes")["classes"]
            rated = _middle_rows(box) if _is_large(self.image) else box
            unfamiliar = predictor.compute(rated, "unfamiliar")["unfamiliar"]
        if self.regions:
            inside = covered(self.regions, box)
            classes, unfamiliar = classes * inside, unfamiliar[:, inside[rated.within(box)[1:]]]
        facts = {
            "areas": [int(np.count_nonzero(classes == v)) for v in self.job.model.class_names],
            "unfamiliar": int(np.count_nonzero(unfamiliar)),
            "rated": unfamiliar.size,
            "notes": list(self.notes),
        }
        arrays = with_previews(self.image, box, {"classes": classes}, self.block_shape)
        if preview_step(self.image) > 1 and not (box.t or self.image.levels or self.regions):
            pixels = _thinned(self.image, box, self.image.block(box)[0])
            arrays["small pixels"] = pack(pixels[None])
        return Block(box, facts, arrays, found)


class Recorder:
    """Numbers the cells of blocks that come in order, after those `done`, and stores them."""

    def __init__(self, labeller: Labeller, store: BlockStore, done: Sequence[Box]) -> None:
        self._labeller, self._store = labeller, store
        self._stitcher = labeller.scene and Stitcher(labeller.scene, labeller.block_shape)
        self._outside: NDArray[Any] = np.empty(0, np.int64)
        self._last, self._tallies = labeller.boxes()[-1], list[Tally]()
        if self._stitcher:
            for box in done:
                at = corner(box)
                self._stitcher.replay(box, store.read(at, "overhang"), store.facts(at)["count"])
                self._tallies.append(Tally(*store.facts(at)["tally"]))
            outside = (store.read(corner(box), "outside") for box in done)
            self._outside = np.concatenate([self._outside, *outside])

    def add(self, block: Block) -> None:
        facts, arrays = block.facts, block.arrays
        if block.found and self._stitcher:
            tile = self._stitcher.add(block.found)
            overhang = tile.overhang
            self._tallies.append(tile.tally)
            rows, dropped = self._rows_inside(tile)
            # A cell outside the regions must also be erased from the blocks that it reaches into.
            outside = dropped[np.isin(dropped, overhang[:, 4])]
            self._outside = np.concatenate([self._outside, outside])
            facts = facts | {"count": self._stitcher.count, "tally": list(tile.tally)}
            if block.box == self._last and (problem := problem_of(self._tallies)):
                facts |= {"notes": [*facts["notes"], problem], "suspect": True}
            arrays = arrays | with_previews(self._labeller.image, block.box, {"cells": tile.labels})
            state: Rows = {"parts": tile.classes, "overhang": overhang[None], "outside": outside}
            arrays |= {name: pack(array) for name, array in state.items()} | pack_rows(rows)
        self._store.write(corner(block.box), facts, arrays)

    def _rows_inside(self, tile: Tile) -> tuple[Rows, NDArray[np.int64]]:
        """Erase the cells whose centre is outside the regions. Give the rows left, and these."""
        dropped = np.empty(0, np.int64)
        if not (self._labeller.regions or tile.scene.setup.types):
            return dict(tile.columns), dropped
        table = tile.table
        if self._labeller.regions:
            inside = in_regions(table, self._labeller.regions)
            dropped, table = table["label"].to_numpy(np.int64)[~inside], table[inside]
            tile.labels[np.isin(tile.labels, np.r_[self._outside, dropped])] = 0
        return as_rows(table), dropped


def as_rows(table: Any) -> Rows:
    """Take a DataFrame apart into arrays that hold no Python objects."""
    arrays = {str(name): column.to_numpy() for name, column in table.items()}
    return {
        name: table[name].astype(object).fillna("").to_numpy(str)
        if array.dtype == object
        else array
        for name, array in arrays.items()
    }


def preview_step(image: Image) -> int:
    """Tell how much an image is thinned for its overlay as it streams by. 1 is not at all."""
    depth, *sides = image.volume_shape
    return math.ceil(max(sides) / OVERLAY_SIDE) if depth == 1 else 1


def with_previews(
    image: Image, box: Box, maps: Mapping[str, NDArray[Any]], grid: Triple | None = None
) -> dict[str, Packed]:
    """Pack the maps of a block. Given the `grid` of blocks, a slide's are packed as TIFF tiles."""
    is_slide = has_pyramid(image.volume_shape) and image.n_times == image.volume_shape[0] == 1
    arrays: dict[str, Packed] = {}
    for name, values in maps.items():
        arrays |= pack_levels(name, values, grid) if grid and is_slide else {name: pack(values)}
    if preview_step(image) > 1 and box.t == 0:
        for name, values in maps.items():
            arrays[f"small {name}"] = pack(_thinned(image, box, values[0]))
    return arrays


def _thinned(image: Image, box: Box, plane: NDArray[Any]) -> NDArray[Any]:
    step = preview_step(image)
    return plane[-box.start[1] % step :: step, -box.start[2] % step :: step]


def _is_large(image: Image) -> bool:
    return math.prod(image.volume_shape) > _PREDICTED_WHOLE


def _middle_rows(box: Box) -> Box:
    (front, top, left), (back, bottom, right) = box.start, box.stop
    first = (top + bottom) // 2
    return Box(box.t, (front, first, left), (back, min(first + _RATED_ROWS, bottom), right))
