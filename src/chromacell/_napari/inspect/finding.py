"""Finding the cells of a whole image, or of the blocks that are in view."""

from collections.abc import Generator
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np
from cachetools import LRUCache

from chromacell._napari.inspect.proof import Proof, Request
from chromacell.cells.review.types import CellTypes
from chromacell.cells.scene import Scene, make_box
from chromacell.image import Box, Image
from chromacell.model.model import Model
from chromacell.model.predictor import Predictor
from chromacell.threads import map_threads

if TYPE_CHECKING:
    from chromacell.cells.blocks import CellFinder, FoundBlock

_BLOCKS_ACROSS = 2
_BLOCKS_KEPT = 16


def find_all(
    request: Request, model: Model, types: CellTypes | None, edits: dict[str, Any] | None
) -> Generator[float, None, Proof]:
    """Find every cell, and make the `edits` again if the cells came out the same."""
    from chromacell.cells.find import finding_cells

    cells = yield from finding_cells(Scene(Predictor(model, request.image), request.setup))
    proof = Proof.of(cells, request=request, types=types)
    if edits:
        try:
            proof.require_editor().replay(edits)
        except ValueError:
            return proof
        proof.retabulate(types)
    return proof


def blocks_in_view(image: Image, view: Box) -> tuple[Box, ...]:
    """Give the blocks of a run that a view touches, or those in its middle if they are many."""
    from chromacell.cells.blocks import BLOCK_2D, BLOCK_3D

    size = np.array(BLOCK_3D if image.volume_shape[0] > 1 else BLOCK_2D)
    first, last = view.start // size, np.subtract(view.stop, 1) // size
    middle = np.rint(np.add(view.start, view.stop) / 2 / size - _BLOCKS_ACROSS / 2).astype(int)
    first = np.clip(middle, first, np.maximum(last - _BLOCKS_ACROSS + 1, first))
    corners = product(*map(range, first, np.minimum(last + 1, first + _BLOCKS_ACROSS)))
    starts = [corner * size for corner in corners]
    return tuple(make_box(view.t, at, np.minimum(at + size, image.volume_shape)) for at in starts)


class Previewer:
    """Finds cells in the same blocks as a run does, so a preview shows what the run will give."""

    def __init__(self) -> None:
        self._finders: dict[Request, CellFinder] = {}
        self._found: LRUCache[Box, FoundBlock] = LRUCache(_BLOCKS_KEPT)

    def find(
        self, request: Request, model: Model, types: CellTypes | None
    ) -> Generator[float, None, Proof]:
        from chromacell.cells.blocks import CellFinder, Stitcher
        from chromacell.cells.measure.table import as_table

        blocks, whole = request.blocks, request._replace(blocks=())
        if whole not in self._finders:
            scene = Scene(Predictor(model, request.image), request.setup)
            self._finders = {whole: CellFinder(scene)}
            self._found.clear()
        finder = self._finders[whole]
        finder.survey(blocks[0].t)
        found = {box: self._found[box] for box in blocks if box in self._found}
        for block in map_threads(finder.find, [box for box in blocks if box not in found]):
            self._found[block.box] = found[block.box] = block
            yield len(found) / len(blocks)

        area = Box(blocks[0].t, blocks[0].start, blocks[-1].stop)
        labels, nuclei = np.zeros((2, *area.shape), np.int32)
        stitcher = Stitcher(finder.scene)
        tiles = [stitcher.add(found[box]) for box in blocks]
        for tile in tiles:
            labels[tile.box.within(area)], nuclei[tile.box.within(area)] = tile.labels, tile.nuclei
        return Proof(
            finder.scene,
            Image(labels, "ZYX"),
            Image(nuclei, "ZYX"),
            as_table(finder.scene, [tile.columns for tile in tiles]),
            request=request,
            corner=(area.t, *area.start),
            types=types,
        )
