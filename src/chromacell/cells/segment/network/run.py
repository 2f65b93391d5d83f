"""Running the network on a plane or a stack, only near what the class map marks."""

import math
from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from chromacell.cells.segment.network.inputs import MASK
from chromacell.cells.segment.network.layers import Floats, Weights
from chromacell.cells.segment.network.unet import DEPTH, N_OUTPUTS, SEAM, STRIDE, UNET
from chromacell.threads import map_threads, serial_blas

# In strides. Tiles bound the memory, which is about 200 bytes a pixel.
_TILE, _HALO = (40, 80), 2
_COST_OF_A_CALL = 10
# Side views cost the most, and need only tell where one object lies on another.
_SIDE_ZOOM, _SECTION_STEP = 0.85, 4


def run_network(weights: Weights, inputs: Floats) -> Floats:
    """Give the (y, x, output) probabilities for an input whose sides are whole strides."""
    answers = np.zeros((*inputs.shape[:2], N_OUTPUTS), np.float32)

    def run(boxes: tuple[Any, Any]) -> None:
        core, window = (np.multiply(box, STRIDE) for box in boxes)
        logits = UNET(weights, inputs[None, *map(slice, *window)], None)[0]
        answers[*map(slice, *core)] = _logistic(logits[*map(slice, *(core - window[0]))])

    with serial_blas():
        for tiles in _tiles(inputs[..., MASK]):
            for _ in map_threads(run, tiles):
                pass
    return answers


def run_on_stack(weights: Weights, inputs: Floats, plane_step: float, zoom: float) -> Floats:
    """Join the answers on a (z, y, x, input) stack's planes with those on its two side views.

    `plane_step` is the distance between planes, in its pixels. Each section is enlarged by `zoom`
    only while the network sees it, so that memory does not grow with that.
    """

    def answers(volume: Floats, row_step: float, zoom: float) -> Floats:
        height, width = volume.shape[1:3]
        size = max(round(width * zoom), 1), max(round(height * row_step * zoom), 1)
        result = np.empty((*volume.shape[:3], SEAM), np.float32)

        def run(index: int) -> None:
            section = cv2.resize(np.ascontiguousarray(volume[index]), size)
            rims = [(0, -side % STRIDE) for side in size[::-1]]
            found = run_network(weights, np.pad(section, [*rims, (0, 0)], "symmetric"))
            result[index] = _resized(
                _resized(found[: size[1], : size[0], :SEAM], 0, height), 1, width
            )

        for _ in map_threads(run, range(len(volume))):
            pass
        return result

    total = answers(inputs, 1, zoom)
    product = total[..., DEPTH].copy()
    zoom *= _SIDE_ZOOM
    for axis in (1, 2):
        count = min(math.ceil(inputs.shape[axis] * zoom / _SECTION_STEP), inputs.shape[axis])
        side = np.moveaxis(_resized(inputs, axis, count), axis, 0)
        found = np.moveaxis(
            _resized(answers(side, plane_step, zoom), 0, inputs.shape[axis]), 0, axis
        )
        total += found
        product *= found[..., DEPTH]
    total /= 3
    # A seam may show in one direction only, which a mean would hide.
    total[..., DEPTH] = np.cbrt(product)
    return total


def _logistic(logits: Floats) -> Floats:
    """Several times as fast as SciPy's."""
    return np.asarray(0.5 + 0.5 * np.tanh(0.5 * logits))


def _resized(volume: Floats, axis: int, length: int) -> Floats:
    if volume.shape[axis] == length:
        return volume
    moved = np.moveaxis(volume, axis, 0)
    rows = moved.reshape(len(moved), -1)
    how = cv2.INTER_AREA if length < len(rows) else cv2.INTER_LINEAR
    result = np.asarray(cv2.resize(rows, (rows.shape[1], length), interpolation=how), np.float32)
    return np.moveaxis(result.reshape(length, *moved.shape[1:]), 0, axis)


def _tiles(mask: Floats) -> Iterator[list[tuple[NDArray[Any], NDArray[Any]]]]:
    """Cover each group of marks with tiles: the corners of a core and a window, in strides."""
    rows, columns = (side // STRIDE for side in mask.shape)
    is_marked = mask.reshape(rows, STRIDE, -1).max(axis=1).reshape(rows, columns, -1).max(axis=2)
    near = cv2.dilate((is_marked > 0.3).view(np.uint8), np.ones((3, 3), np.uint8))
    if not near.any():
        return
    boxes = cv2.connectedComponentsWithStats(near)[2][1:, :4]
    whole = np.array([cv2.boundingRect(near)])
    if (boxes[:, 2:].prod(axis=1) + _COST_OF_A_CALL).sum() > whole[0, 2:].prod():
        boxes = whole
    for left, top, width, height in boxes:
        start, stop = np.array([top, left]), np.array([top + height, left + width])
        ys, xs = (
            np.linspace(a, b, math.ceil((b - a) / side) + 1).astype(int)
            for a, b, side in zip(start, stop, _TILE, strict=True)
        )
        cores = [
            np.array([(ys[i], xs[j]), (ys[i + 1], xs[j + 1])])
            for i, j in np.ndindex(len(ys) - 1, len(xs) - 1)
        ]
        yield [(core, np.clip(core + np.c_[[-_HALO, _HALO]], start, stop)) for core in cores]
