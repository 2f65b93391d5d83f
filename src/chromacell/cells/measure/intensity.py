"""How bright, or how stained, each cell and its compartments are."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chromacell.cells.measure.background import backgrounds, surroundings
from chromacell.cells.measure.shape import Columns, ratio
from chromacell.cells.measure.stains import DARKEST, is_rgb, stain_densities
from chromacell.cells.scene import Scene, View, make_box
from chromacell.image import Box, Image
from chromacell.kernels import kernel

STATISTICS = ("mean", "std", "texture", "sum", "median", "max")
_COUNT, _LOG_MEAN = 6, 7
_BINS = 256


def intensity_columns(
    scene: Scene, view: View, compartments: dict[str, NDArray[np.int32]], boxes: NDArray[np.int64]
) -> Columns:
    """Measure each channel in each compartment, whose key is the prefix of its columns."""
    assert scene.image is not None
    assert view.pixels is not None
    channels, pixels = channel_names(scene.image), as_floats(view.pixels)
    white = scene.white(view.box.t)
    columns: Columns = {}

    def add(name: str, values: NDArray[Any]) -> None:
        columns.update({f"{name}_{one}": values[:, c] for c, one in enumerate(channels)})

    floor = 0.0 if white is None else DARKEST * white.max()
    results = {
        part: statistics(labels, boxes, pixels, floor) for part, labels in compartments.items()
    }
    background = _backgrounds(scene.image, view.box, boxes) if white is None else None
    for prefix, result in results.items():
        for name, values in zip(STATISTICS, result, strict=False):
            add(prefix + name, values)
        if white is not None:
            for stain, values in stain_densities(result[_LOG_MEAN], white).items():
                columns[f"{prefix}mean_{stain}"] = values
        else:
            add(f"{prefix}net_mean", result[0] - background)
            add(f"{prefix}net_sum", (result[0] - background) * result[_COUNT])
    if background is not None:
        add("background", background)
        if "nucleus_" in results:
            nucleus, cytoplasm = results["nucleus_"][0], results["cytoplasm_"][0]
            add("nucleus_over_cytoplasm", ratio(nucleus, cytoplasm))
            add("net_nucleus_over_cytoplasm", ratio(nucleus - background, cytoplasm - background))
    return columns


def channel_names(image: Image) -> Sequence[str]:
    if image.n_channels == 1:
        return ["intensity"]
    if is_rgb(image):
        return ["red", "green", "blue"]
    names = [re.sub(r"\s+", "_", name.strip()) for name in image.channel_names]
    if len(set(names)) == len(names) == image.n_channels and all(names):
        return names
    return [f"channel{index + 1}" for index in range(image.n_channels)]


def as_floats(pixels: NDArray[Any]) -> NDArray[np.float32]:
    """Give the one kind of array that kernels are compiled for. Too large a value is infinite."""
    with np.errstate(over="ignore"):
        return np.require(pixels, np.float32, ["C", "W"])


def _backgrounds(image: Image, box: Box, boxes: NDArray[np.int64]) -> NDArray[np.float64]:
    if not len(boxes):
        return np.empty((0, image.n_channels))
    boxes = boxes + box.start * 2
    windows = np.clip(surroundings(boxes), 0, image.volume_shape * 2)
    around = make_box(box.t, windows[:, :3].min(axis=0), windows[:, 3:].max(axis=0))
    origin = around.start * 2
    return backgrounds(as_floats(image.block(around)), boxes - origin, windows - origin)


@kernel
def statistics(
    labels: NDArray[np.int32], boxes: NDArray[np.int64], pixels: NDArray[np.float32], floor: float
) -> NDArray[np.float64]:
    """Give (8, n, channel): each label's `STATISTICS`, its count, and its mean logarithm.

    Texture is the mean absolute step between neighbours on a plane. Values that are not finite
    are passed over. Logarithms are taken only with a `floor`, which lower values are raised to.
    """
    channels, width = pixels.shape[3], labels.shape[2]
    results = np.full((8, len(boxes), channels), np.nan)
    flat, most = pixels.reshape(-1), 0
    for z0, y0, x0, z1, y1, x1 in boxes:
        most = max(most, (z1 - z0) * (y1 - y0) * (x1 - x0))
    # Where a cell's pixels lie, and those of them that have one of its own to the left and above.
    places = np.empty((3, most + 1), np.uint64)
    values, bins = np.empty(most, np.float32), np.empty(_BINS + 1, np.int64)
    for i in range(len(boxes)):
        z0, y0, x0, z1, y1, x1 = boxes[i]
        count = beside = below = 0
        for z in range(z0, z1):
            for y in range(y0, y1):
                row, above = labels[z, y, x0:x1], labels[z, max(y - 1, 0), x0:x1]
                place, was_inside = ((z * labels.shape[1] + y) * width + x0) * channels, False
                for x in range(len(row)):
                    inside = row[x] == i + 1
                    places[0, count] = places[1, beside] = places[2, below] = place + x * channels
                    count, beside = count + inside, beside + (inside & was_inside)
                    below += inside & (above[x] == i + 1) & (y > y0)
                    was_inside = inside
        for c in range(channels):
            channel, n = flat[c:], 0
            for place in places[0, :count]:
                values[n] = channel[place]
                n += np.isfinite(channel[place])
            if n == 0:
                continue
            steps, n_steps = 0.0, 0
            for side, length, back in ((1, beside, channels), (2, below, width * channels)):
                for place in places[side, :length]:
                    step = abs(np.float64(channel[place]) - channel[place - np.uint64(back)])
                    if np.isfinite(step):
                        steps, n_steps = steps + step, n_steps + 1
            origin, low, high = np.float64(values[0]), values[0], values[0]
            total = squares = logs = 0.0
            product = 1.0
            for k in range(n):
                value = values[k]
                total, squares = total + (value - origin), squares + (value - origin) ** 2
                low, high = min(low, value), max(high, value)
                if floor:  # One logarithm serves a product of many values.
                    product *= max(value / (floor * 16), 1 / 16)
                    if not 1e-200 < product < 1e200:
                        logs, product = logs + np.log(product), 1.0
            result = results[:, i, c]
            result[0] = origin + total / n
            result[1] = np.sqrt(max(squares / n - (total / n) ** 2, 0))
            result[2], result[3] = steps / max(n_steps, 1), origin * n + total
            result[4], result[5], result[6] = _median(values[:n], low, high, bins), high, n
            if floor:
                result[7] = (logs + np.log(product)) / n + np.log(floor * 16)
    return results


@kernel
def _median(values: NDArray[np.float32], low: float, high: float, bins: NDArray[np.int64]) -> float:
    """Narrow the values down by histograms, several times faster than sorting. It spoils them."""
    rank, is_even = (len(values) - 1) // 2, len(values) % 2 == 0
    while low < high:
        count = min(len(values), _BINS)
        start, scale = np.float64(low), count / (np.float64(high) - np.float64(low))
        bins[: count + 1] = 0
        for value in values:
            bins[np.uint64((value - start) * scale)] += 1
        chosen = 0
        while rank >= bins[chosen]:
            rank, chosen = rank - bins[chosen], chosen + 1
        if is_even and rank == bins[chosen] - 1:  # the two middle values lie in two bins
            for value in values:
                if int((value - start) * scale) <= chosen:
                    low = max(low, value)
                else:
                    high = min(high, value)
            break
        n = 0
        for value in values:
            values[n] = value
            n += int((value - start) * scale) == chosen
        values, low, high = values[:n], values[0], values[0]
        for value in values:
            low, high = min(low, value), max(high, value)
    return (np.float64(low) + np.float64(high)) / 2
