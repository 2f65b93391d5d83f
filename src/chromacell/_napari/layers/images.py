"""An image as napari layers, one per channel, and back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from napari import layers

from chromacell._napari.layers.frame import calibration, micrometres
from chromacell.image import GRID_AXES, UNNAMED_AXIS, Array, Image
from chromacell.io.images.source import ImageSource
from chromacell.io.lazy import stacked
from chromacell.model.lazy import is_dask

LayerData: TypeAlias = tuple[Any, dict[str, Any], str]

METADATA_KEY = "chromacell"
_CHANNEL_COLORS = ("green", "magenta", "cyan", "yellow", "red", "blue")
_AXIS_WORDS = {"TIME": "T", "DEPTH": "Z"} | {axis: axis for axis in GRID_AXES}


@dataclass(frozen=True, eq=False)
class Origin:
    """Kept in the metadata of all the layers of one image, with what layers cannot hold."""

    name: str
    source: ImageSource | None
    axes: str
    channel_names: tuple[str, ...]
    interval: float | None


def image_layers(image: Image, name: str, source: ImageSource | None = None) -> list[LayerData]:
    """Describe the layers that show an image, with its axis names, pixel size and pyramid."""
    origin = Origin(name, source, image.axes, image.channel_names, image.spacing.get("T"))
    shared = {"rgb": "S" in image.axes, "multiscale": bool(image.levels), "name": name}
    shared |= calibration(image.label_axes, image.spacing)
    described = []
    for channel in range(count := image.sizes.get("C", 1)):
        data = [_channel(level, image.axes, channel) for level in (image.data, *image.levels)]
        options: dict[str, Any] = {**shared, "metadata": {METADATA_KEY: origin}}
        if count > 1:
            named = len(image.channel_names) == count
            options["name"] = f"{image.channel_names[channel] if named else channel + 1} · {name}"
            options["blending"] = "additive" if channel else "translucent_no_depth"
            options["colormap"] = _CHANNEL_COLORS[channel % len(_CHANNEL_COLORS)]
        is_photograph = "S" in image.axes and image.data.dtype == np.uint8
        if not is_photograph and (limits := _display_range(data[-1])):
            options["contrast_limits"] = limits
        described.append((data if image.levels else data[0], options, "image"))
    return described


def labels_layer(labels: Image, name: str) -> LayerData:
    """Describe the layer that shows a label file."""
    options = {"name": name, "multiscale": bool(labels.levels)}
    data = [labels.data, *labels.levels] if labels.levels else labels.data
    return data, options | calibration(labels.axes, labels.spacing), "labels"


def origin_of(layer: layers.Layer) -> Origin | None:
    origin = layer.metadata.get(METADATA_KEY)
    return origin if isinstance(origin, Origin) else None


def image_of(channels: Sequence[layers.Image]) -> Image:
    """Give the image that layers show, with no copy. An axis that nobody has named is Q."""
    first, origin = channels[0], origin_of(channels[0])
    axes = _layer_axes(first.axis_labels)
    sizes = zip(axes, micrometres(first), strict=True)
    spacing = {axis: size for axis, size in sizes if size and axis in "ZYX"}
    if "T" in axes and origin and origin.interval:
        spacing["T"] = origin.interval
    pyramids = [list(layer.data) if layer.multiscale else [layer.data] for layer in channels]
    levels = pyramids[0]
    if len(pyramids) > 1:
        at = origin.axes.index("C") if origin and "C" in origin.axes else axes.index("Y")
        axes = f"{axes[:at]}C{axes[at:]}"
        stack = np.stack if is_dask(levels[0]) else stacked
        levels = [stack(level, at) for level in zip(*pyramids, strict=False)]
    names = origin.channel_names if origin and len(origin.channel_names) == len(channels) else ()
    return Image(levels[0], axes + "S" * first.rgb, spacing, names, tuple(levels[1:]))


def _layer_axes(labels: Sequence[str]) -> str:
    axes = "".join(_AXIS_WORDS.get(label.upper(), UNNAMED_AXIS) for label in labels)
    named = axes.replace(UNNAMED_AXIS, "")
    if {"Y", "X"} <= set(named) and len(set(named)) == len(named):
        return axes
    return UNNAMED_AXIS * (len(labels) - 2) + "YX"


def _channel(data: Array, axes: str, channel: int) -> Array:
    """Cut out one channel, with any colour axis last. A lazy array stays lazy."""
    if "C" not in axes and "S" not in axes[:-1]:
        return data
    if not isinstance(data, np.ndarray):
        import dask.array

        if not isinstance(data, dask.array.Array):
            data = dask.array.from_array(data, getattr(data, "chunks", "auto"), name=False)
    data = data[tuple(channel if axis == "C" else slice(None) for axis in axes)]
    return np.moveaxis(data, axes.replace("C", "").index("S"), -1) if "S" in axes else data


def _display_range(data: Array) -> tuple[float, float] | None:
    """Leave out the few brightest pixels, which would make a 16-bit image look black."""
    if not isinstance(data, np.ndarray) or data.dtype == bool:
        return None
    sample = data.flat[:: data.size // 100_003 + 1].astype(float)
    sample = sample[np.isfinite(sample)]
    low, high = np.percentile(sample, [0, 99.9]) if sample.size else (0, 0)
    return (float(low), float(high)) if low < high else None
