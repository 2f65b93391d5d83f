"""Drawing each cell again from its own colours.

A stain differs from cell to cell, and a classifier has seen few of them. Once a cell is roughly
known, its own cytoplasm, nucleus and surroundings are better samples. The work is done on a copy
that is shrunk to a fixed radius, so a large cell costs little more than a small one.
"""

from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from chromacell.cells.masks import Labels, Mask
from chromacell.cells.measure.sums import bounding_boxes
from chromacell.cells.segment import contour
from chromacell.cells.segment.colors import Tone, as_floats, mean_and_scatter, mixed

Crop: TypeAlias = tuple[slice, ...]

_WORKING_RADIUS = 30
_SURROUNDINGS = 2.3  # in radii of the cell
_BINS_PER_DEVIATION = 2.5
_NEGLIGIBLE = 0.3  # an outline that would move by fewer pixels than this, on average, stays
_MIN_LOBE = 0.05  # of the nucleus
_MIN_GAP = 0.02  # of the cell


def polish_cells(labels: Labels, nuclei: Mask, pixels: NDArray[Any], tone: Tone) -> None:
    """Move the outlines of one plane's cells and nuclei in place, largest nucleus first."""
    boxes = bounding_boxes(labels[None], int(labels.max()))
    sizes = np.bincount(labels[nuclei], minlength=len(boxes) + 1)[1:]
    for index in np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)].tolist():
        start, stop = boxes[index, 1:3], boxes[index, 4:]
        own = labels[tuple(map(slice, start, stop))] == index + 1
        moments = cv2.moments(own.view(np.uint8), binaryImage=True)
        if not moments["m00"]:
            continue
        centre = start + np.array([moments["m01"], moments["m10"]]) / moments["m00"]
        radius = np.sqrt(moments["m00"] / np.pi)
        start = np.clip((centre - _SURROUNDINGS * radius).astype(int) - 2, 0, start)
        stop = np.maximum((centre + _SURROUNDINGS * radius).astype(int) + 3, stop)
        crop = tuple(map(slice, start, stop))
        _polish(labels[crop], nuclei[crop], pixels[crop], tone, index + 1, centre - start, radius)


def _polish(
    labels: Labels,
    nuclei: Mask,
    pixels: NDArray[Any],
    tone: Tone,
    label: int,
    centre: NDArray[np.float64],
    radius: float,
) -> None:
    step = max(round(radius / _WORKING_RADIUS), 1)
    tones = tone(_shrunk(pixels, step))
    tones = as_floats(cv2.GaussianBlur(tones, (3, 3), 0.5).reshape(tones.shape))
    small, dark = _picked(labels, step), _picked(nuclei, step)
    roles = (small > 0) * (np.uint8(1) + dark + np.uint8(2) * (small != label))
    colors = _whitened(tones, roles != contour.NUCLEUS, tone)
    if colors is None or min(roles.shape) < 4:
        return
    depth, odds = contour.trace_outline(colors, roles, (centre + 0.5) / step - 0.5, radius / step)

    # A nucleus that the outline takes in is a lobe whose cytoplasm the classifier missed.
    for other in np.unique(small[(roles == contour.OTHER_NUCLEUS) & (depth > 0)]):
        if (depth[(small == other) & dark] > 0).mean() > 0.8:
            labels[labels == other] = label
    left, top, width, height = cv2.boundingRect(((depth > -1) | (small == label)).view(np.uint8))
    inner = slice(max(top - 1, 0), top + height + 1), slice(max(left - 1, 0), left + width + 1)
    full = tuple(slice(part.start * step, part.stop * step) for part in inner)
    before = labels == label
    own, old_nucleus = before[full], before[full] & nuclei[full]
    inside = _enlarged(depth[inner], step, own) > 0
    odds = _enlarged(odds[inner], step, own)
    # Where the colour is decisive and the class map agrees, they win: not every cell is round.
    cell = (own & (inside | (odds > contour.DECISIVE))) | (inside & (odds > -contour.DECISIVE))
    free = own | (labels[full] == 0)
    cell = _unless_negligible(_largest_filled(cell & free) & free, own)
    nucleus = old_nucleus & cell
    if np.count_nonzero(nucleus) <= 0.3 * np.count_nonzero(old_nucleus):
        return
    score = _nucleus_score(tones[inner], _picked(cell, step), _picked(nucleus, step))
    if score is not None:
        found = _tidied((_enlarged(score, step, own) > 0) & cell, np.count_nonzero(cell)) & cell
        nucleus = _unless_negligible(found, nucleus) if found.any() else nucleus
    labels[before], nuclei[before] = 0, False
    labels[full][cell] = label
    nuclei[full] |= nucleus


def _whitened(tones: NDArray[np.float32], counted: Mask, tone: Tone) -> NDArray[np.float32] | None:
    """Give the colours that `trace_outline` takes, or none if they are all alike."""
    samples = tones[::2, ::2][counted[::2, ::2]]
    if len(samples) < 4:
        return None
    mean, scatter = mean_and_scatter(samples)
    variances, axes = np.linalg.eigh(scatter)
    if variances[-1] <= 0:
        return None
    scales = _BINS_PER_DEVIATION / np.sqrt(np.maximum(variances, 0) + 0.01 * variances.sum())
    matrix = np.zeros((len(mean), 4))
    matrix[:, : min(len(mean), 3)] = (axes * scales)[:, -3:]
    matrix[:, 3] = -3 / len(mean) if tone.is_stain else 0
    return mixed(tones, matrix, -mean @ matrix)


def _nucleus_score(
    tones: NDArray[np.float32], cell: Mask, start: Mask
) -> NDArray[np.float32] | None:
    """Part a cell's colours in two, from a rough nucleus on. The nucleus scores above 0."""
    values, inside = tones[cell], start[cell]
    prior = (inside - np.float32(0.5)) / 10
    for _ in range(4):
        if not 4 <= np.count_nonzero(inside) <= len(inside) - 4:
            return None
        sides = values.compress(inside, axis=0), values.compress(~inside, axis=0)
        (high, first), (low, second) = map(mean_and_scatter, sides)
        scatter = first + second
        ridge = (0.2 * np.trace(scatter) + 1e-12) * np.eye(len(scatter))
        weights = np.linalg.solve(scatter + ridge, high - low)
        level = mixed(values, weights[:, None])[:, 0]
        top, bottom = (np.sort(side)[len(side) // 2] for side in (level[inside], level[~inside]))
        if top - bottom <= abs(float(weights @ scatter @ weights)) ** 0.5 / 2:
            return None
        level = np.clip((level - bottom) / (top - bottom), 0, 1) - 0.5 + prior
        if np.count_nonzero(inside != (level > 0)) < 0.01 * len(inside):
            break
        inside = level > 0
    score = np.full(cell.shape, -0.2, np.float32)
    score[cell] = level
    return np.asarray(cv2.GaussianBlur(score, (0, 0), max(0.014 * np.sqrt(len(values)), 0.3)))


def _unless_negligible(new: Mask, old: Mask) -> Mask:
    perimeter = 2 * np.sqrt(np.pi * np.count_nonzero(old))
    return new if np.count_nonzero(new != old) > _NEGLIGIBLE * perimeter else old


def _tidied(nucleus: Mask, cell_area: Any) -> Mask:
    """Drop the specks around a nucleus and fill the small gaps in it."""
    outlines, family = cv2.findContours(
        nucleus.view(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE
    )
    least = {True: _MIN_LOBE * np.count_nonzero(nucleus), False: _MIN_GAP * cell_area}
    kept = [
        outline
        for index, outline in enumerate(outlines)
        if cv2.contourArea(outline) > least[family[0, index, 3] < 0]
    ]
    return _drawn(kept, nucleus)


def _largest_filled(mask: Mask) -> Mask:
    outlines, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return _drawn(sorted(outlines, key=cv2.contourArea)[-1:], mask)


def _drawn(outlines: list[Any], like: Mask) -> Mask:
    return cv2.drawContours(np.zeros(like.shape, np.uint8), outlines, -1, (1,), cv2.FILLED).view(
        bool
    )


def _shrunk(pixels: NDArray[Any], step: int) -> NDArray[Any]:
    """Average squares of `step` pixels a side."""
    if step == 1:
        return pixels
    if pixels.dtype != np.uint8:
        pixels = as_floats(pixels)
    rows, columns = (-(-length // step) for length in pixels.shape[:2])
    below, right = rows * step - pixels.shape[0], columns * step - pixels.shape[1]
    padded = cv2.copyMakeBorder(pixels, 0, below, 0, right, cv2.BORDER_REPLICATE)
    return cv2.resize(padded, (columns, rows), interpolation=cv2.INTER_AREA).reshape(
        rows, columns, -1
    )


def _picked(plane: NDArray[Any], step: int) -> NDArray[Any]:
    """Take the middle of each square that `_shrunk` averages."""
    rows, columns = (np.minimum(np.arange(0, n, step) + step // 2, n - 1) for n in plane.shape)
    return plane[rows].take(columns, axis=1)


def _enlarged(values: NDArray[np.float32], step: int, like: Mask) -> NDArray[Any]:
    return cv2.resize(values, None, fx=step, fy=step)[: like.shape[0], : like.shape[1]]
