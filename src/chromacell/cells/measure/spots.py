"""Small objects within cells, such as foci, granules and parasites."""

from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chromacell.cells.masks import Labels, among
from chromacell.cells.measure.intensity import STATISTICS, as_floats, channel_names, statistics
from chromacell.cells.measure.shape import Columns
from chromacell.cells.measure.sums import bounding_boxes
from chromacell.cells.scene import Scene, View
from chromacell.cells.segment.basins import Basins
from chromacell.cells.segment.distance import edge_distance, spread

_LEAST_PIXELS, _SURE_PIXELS = 3, 25
_LEAST_PEAK = 4.5  # in standard deviations of the smoothed noise
_DIP = 0.6  # by how many pixels two spots must narrow where they touch, if they are not dimmer
_SMOOTHED_NOISE = 0.375  # what a 3 × 3 binomial filter leaves
_NOISE_PER_STEP = 0.886  # the standard deviation of noise, over the mean step between pixels


def nuclei_of(scene: Scene, labels: Labels, classes: NDArray[np.uint8]) -> Labels:
    """Keep the nuclei of (z, y, x) cells, with the spots that lie in them."""
    setup = scene.setup
    is_nucleus = among(classes, setup.nucleus)
    if setup.spots and (is_spot := among(classes, setup.spots) & (labels > 0)).any():
        compartments = (1 + is_nucleus.astype(np.int32)) * ~is_spot
        is_nucleus = spread(compartments, labels, scene.steps) == 2
    return labels * is_nucleus


def label_spots(
    scene: Scene, view: View, labels: Labels, nuclei: Labels, classes: NDArray[np.uint8]
) -> Labels:
    """Number the spots of cells that are counted from 1. Each cell is judged by itself.

    Touching spots come apart where they narrow, or where the image is dimmer between them.
    """
    marked = labels * among(classes, scene.setup.spots)
    if not marked.any():
        return marked
    where, relief, clarity = np.nonzero(marked), None, None
    if view.pixels is not None:
        clarity = _clarity(as_floats(view.pixels), labels, nuclei, marked, where)
        # A dip must be deeper than noise, and in a clear spot deeper than its own grain.
        peaks = np.zeros(labels.max() + 1)
        np.maximum.at(peaks, marked[where], clarity)
        relief = np.zeros(marked.shape, np.float32)
        relief[where] = _DIP * np.maximum(clarity, 0) / np.maximum(0.08 * peaks, 4)[marked[where]]
    rim = [(0, int(scene.is_3d and len(marked) == 1)), (0, 0), (0, 0)]  # or it is taken for 2-D
    regions = np.pad(marked, rim)
    height = edge_distance(regions, scene.steps) + (0 if relief is None else np.pad(relief, rim))
    basins = Basins(regions, scene.steps, height)
    spots = basins.merged(1, _DIP)[basins.members] + 1
    sizes = np.bincount(spots)
    is_spot = sizes >= _LEAST_PIXELS
    if clarity is not None:
        is_spot &= (sizes >= _SURE_PIXELS) | (np.bincount(spots, clarity > _LEAST_PEAK) > 0)
    marked[where] = (is_spot.cumsum() * is_spot)[spots]
    return marked


def spot_columns(
    scene: Scene,
    view: View,
    labels: Labels,
    nuclei: Labels,
    classes: NDArray[np.uint8],
    boxes: NDArray[np.int64],
    size: str,
) -> Columns:
    """Count and measure the spots of each cell. `size` names the column of areas or volumes."""
    spots = label_spots(scene, view, labels, nuclei, classes)
    where = np.nonzero(spots)
    numbers = spots[where] - 1
    sizes = np.bincount(numbers)
    cells = np.zeros(len(sizes), np.int64)
    cells[numbers] = labels[where] - 1

    def count(mostly: NDArray[np.bool_]) -> NDArray[np.int64]:
        return np.bincount(cells[np.bincount(numbers, mostly) > sizes / 2], minlength=len(boxes))

    columns: Columns = {"spot_count": np.bincount(cells, minlength=len(boxes))}
    if len(scene.setup.spots) > 1:
        for value in scene.setup.spots:
            columns[f"spot_count_{scene.class_names.get(value, value)}"] = count(
                classes[where] == value
            )
    if scene.setup.has_cytoplasm:
        columns["nucleus_spot_count"] = count(nuclei[where] > 0)
    columns[f"spot_{size}"] = np.bincount(cells, sizes, len(boxes)) * scene.voxel.prod()
    if scene.image is not None and view.pixels is not None:
        results = statistics(labels * (spots > 0), boxes, as_floats(view.pixels), 0.0)
        means, sums = results[0], np.nan_to_num(results[STATISTICS.index("sum")])
        for name, values in (("mean", means), ("sum", sums)):
            names = (f"spot_{name}_{channel}" for channel in channel_names(scene.image))
            columns.update(zip(names, values.T, strict=True))
    return columns


def _clarity(
    pixels: NDArray[np.float32],
    labels: Labels,
    nuclei: Labels,
    marked: Labels,
    where: tuple[NDArray[Any], ...],
) -> NDArray[np.float64]:
    """Tell how far each marked pixel stands out from its compartment, in units of the noise.

    Channels are weighed by how much the cell's marked pixels differ in them, whichever way.
    """
    parts = (2 * labels - (nuclei > 0)).astype(np.int32)
    boxes = bounding_boxes(parts, 2 * int(labels.max()))
    means, _, steps, *_ = statistics(parts * (marked == 0), boxes, pixels, 0.0)
    _, _, all_steps, _, medians, *_ = statistics(parts, boxes, pixels, 0.0)
    # If it is the peaks of the noise that were marked, the rest is too dark and too smooth.
    steps = np.clip(all_steps, steps, 1.4 * steps)
    means = np.clip(medians, means - steps / 2, means + steps / 2)
    z, y, x = where
    total, weight = np.zeros((len(z), pixels.shape[3])), np.zeros((len(z), 1))
    for dy, dx in product((-1, 0, 1), repeat=2):
        v, u = np.clip(y + dy, 0, labels.shape[1] - 1), np.clip(x + dx, 0, labels.shape[2] - 1)
        counts = (labels[z, v, u] == labels[where]) & (v == y + dy) & (u == x + dx)
        share = counts[:, None] * (2 - abs(dy)) * (2 - abs(dx))
        total, weight = (
            total + share * np.nan_to_num(pixels[z, v, u], posinf=0, neginf=0),
            weight + share,
        )
    part, cell = parts[where] - 1, labels[where]
    contrast = np.nan_to_num(total / weight - means[part])
    noise = np.nan_to_num(_SMOOTHED_NOISE * _NOISE_PER_STEP * steps[part])
    contrast /= np.maximum(noise, 1e-6 * np.abs(np.nan_to_num(means[part])) + 1e-12)
    direction = np.column_stack([np.bincount(cell, channel) for channel in contrast.T])[cell]
    return (contrast * direction).sum(axis=1) / (np.linalg.norm(direction, axis=1) + 1e-12)
