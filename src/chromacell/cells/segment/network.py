"""Running the outliner's network, a U-Net that is kept as ONNX, with OpenCV."""

import math
from collections.abc import Iterator
from functools import cache
from importlib.resources import files

import cv2
import numpy as np
from numpy.typing import NDArray

from chromacell.cells.scene import make_box
from chromacell.image import Box
from chromacell.model.tiles import tile_boxes

WEIGHTS = files("chromacell.cells.segment") / "outliner.onnx"
STEP = 2  # its answers lie on every second pixel
STRIDE = 16  # of its coarsest layer

# In strides. Tiles bound the memory, which is about 150 bytes a pixel.
_TILE, _HALO = 44, 2
_NOTHING = -20.0


def run_network(maps: NDArray[np.float32]) -> NDArray[np.float32]:
    """Give the logit of lying in a nucleus, the depth in it up to 1, and the logit of a seam.

    The sides of the (channel, y, x) `maps` are whole strides. What lies far from the mask, which
    is their first channel, is skipped.
    """
    _, height, width = maps.shape
    answers = np.full((3, height // STEP, width // STEP), _NOTHING, np.float32)
    # A network holds its activations, so threads cannot share one.
    network = cv2.dnn.readNetFromONNX(_weights())
    for tile in _tiles(maps[0]):
        window = tile.grown((0, _HALO, _HALO), (1, height // STRIDE, width // STRIDE))
        network.setInput(np.ascontiguousarray(maps[_widened(window.slices, STRIDE)])[None])
        found = network.forward()[0, :3][_widened(tile.within(window), STRIDE // STEP)]
        answers[_widened(tile.slices, STRIDE // STEP)] = found
    return answers


def _tiles(mask: NDArray[np.float32]) -> Iterator[Box]:
    """Cover a mask and its surroundings with boxes, in units of a stride."""
    rows, columns = (side // STRIDE for side in mask.shape)
    is_marked = (
        mask.reshape(rows, STRIDE, -1).max(axis=1).reshape(rows, columns, -1).max(axis=2) > 0
    )
    wanted = cv2.dilate(is_marked.view(np.uint8), np.ones((2 * _HALO + 1,) * 2, np.uint8))
    tall, wide = (math.ceil(side / math.ceil(side / _TILE)) for side in wanted.shape)
    for tile in tile_boxes(Box(0, (0, 0, 0), (1, rows, columns)), (1, tall, wide)):
        left, top, width, height = cv2.boundingRect(wanted[tile.slices[1:]])
        if width:
            start = np.add(tile.start, (0, top, left))
            yield make_box(0, start, np.add(start, (1, height, width)))


def _widened(slices: tuple[slice, ...], factor: int) -> tuple[slice, ...]:
    """Turn a box's slices into those of all channels, on a finer grid."""
    return slice(None), *(slice(part.start * factor, part.stop * factor) for part in slices[1:])


@cache
def _weights() -> NDArray[np.uint8]:
    return np.frombuffer(WEIGHTS.read_bytes(), np.uint8)
