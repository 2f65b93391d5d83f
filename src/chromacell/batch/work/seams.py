"""Stitching at a cost per block that does not grow with the slide."""

from collections import defaultdict
from itertools import product

import numpy as np
from numpy.typing import NDArray

from chromacell.batch.folder.store import Corner, corner
from chromacell.cells.blocks import FoundBlock, Stitcher, Tile
from chromacell.cells.scene import Scene
from chromacell.image import Box, Triple

_LABEL = 4


class Seams:
    """Keeps a `Stitcher`'s overhang by block, and shows it only the part near the next one."""

    def __init__(self, scene: Scene, block_shape: Triple) -> None:
        self.count = 0
        self._scene, self._block_shape = scene, block_shape
        self._overhang: dict[Corner, list[NDArray[np.int32]]] = defaultdict(list)

    def add(self, found: FoundBlock) -> tuple[Tile, NDArray[np.int32]]:
        """Finish the next block. Also give what it added to the overhang, for `replay`."""
        box, extent = found.box, found.extent
        starts = (
            range(start - start % side, stop, side)
            for start, stop, side in zip(extent.start, extent.stop, self._block_shape, strict=True)
        )
        near = sorted({corner(box), *product([box.t], *starts)})
        pieces = [piece for at in near for piece in self._overhang.get(at, ())]
        shown = np.concatenate([np.empty((0, 6), np.int32), *pieces])
        stitcher = Stitcher(self._scene, self.count, shown)
        tile = stitcher.add(found)
        rows = stitcher.overhang
        marks = rows[rows[:, _LABEL] == 0][np.count_nonzero(shown[:, _LABEL] == 0) :]
        added = np.concatenate([marks, rows[rows[:, _LABEL] > self.count]])
        self.replay(box, added, int(stitcher.count))
        return tile, added

    def replay(self, box: Box, added: NDArray[np.int32], count: int) -> None:
        """Note a block that is finished, with the number of cells up to its end."""
        self.count = count
        is_mark = added[:, _LABEL] == 0
        self._overhang[corner(box)] = [added[is_mark]]
        pixels = added[~is_mark]
        corners = pixels[:, :4] - pixels[:, :4] % (1, *self._block_shape)
        while len(pixels):
            together = (corners == corners[0]).all(axis=1)
            self._overhang[tuple(corners[0].tolist())].append(pixels[together])
            pixels, corners = pixels[~together], corners[~together]
