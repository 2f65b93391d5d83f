"""An image as napari layers, one per channel."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from chromacell._napari.channel_stack import ChannelStack
from chromacell.image import Array, Image

LayerData: TypeAlias = tuple[Any, dict[str, Any], str]

METADATA_KEY = "chromacell"
CHANNEL_KEY = "chromacell channel"
CHANNEL_COLORS = ("green", "magenta", "cyan", "yellow", "red", "blue")


@dataclass(frozen=True, eq=False)
class Origin:
    """Kept in the metadata of all the layers of one image, which it ties together."""

    name: str
    path: Path | None
    channel_axis: int
    scene: int | None = None
    channel_files: tuple[Path, ...] = ()
    frame_interval: float | None = None


def image_layers(
    image: Image,
    name: str,
    path: str | os.PathLike[str] | None = None,
    scene: int | None = None,
    channel_files: tuple[Path, ...] = (),
) -> list[LayerData]:
    """Describe the layers that show an image, with its axis names, pixel size and pyramid."""
    origin = Origin(
        name,
        None if path is None else Path(path),
        _channel_axis(image.axes),
        scene,
        channel_files,
        image.spacing.get("T"),
    )
    levels = [image.data, *image.levels]
    shared = {
        "rgb": "S" in image.axes,
        "multiscale": bool(image.levels),
        "axis_labels": tuple(image.label_axes),
        **calibration(image.label_axes, image.spacing),
    }
    layers = []
    for channel in range(count := image.sizes.get("C", 1)):
        data = [_channel(level, image.axes, channel) for level in levels]
        options: dict[str, Any] = {**shared, "name": name, "metadata": {METADATA_KEY: origin}}
        if count > 1:
            named = len(image.channel_names) == count
            options["metadata"][CHANNEL_KEY] = image.channel_names[channel] if named else ""
            options["name"] = f"{image.channel_names[channel] if named else channel + 1} · {name}"
            options["blending"] = "additive" if channel else "translucent_no_depth"
            options["colormap"] = CHANNEL_COLORS[channel % len(CHANNEL_COLORS)]
        is_photograph = "S" in image.axes and image.data.dtype == np.uint8
        if not is_photograph and (limits := _display_range(data[-1])):
            options["contrast_limits"] = limits
        layers.append((data if image.levels else data[0], options, "image"))
    return layers


def labels_layer(labels: Image, name: str) -> LayerData:
    """Describe the layer that shows a label file."""
    options = {"name": name, "multiscale": bool(labels.levels), "axis_labels": tuple(labels.axes)}
    data = [labels.data, *labels.levels] if labels.levels else labels.data
    return data, options | calibration(labels.axes, labels.spacing), "labels"


def calibration(axes: str, spacing: Any) -> dict[str, Any]:
    """Give the ``scale`` and ``units`` of a layer with these axes."""
    known = {axis: size for axis, size in spacing.items() if axis in "ZYX"}
    return {
        "scale": tuple(known.get(axis, 1.0) for axis in axes),
        "units": tuple("µm" if axis in known else "pixel" for axis in axes),
    }


def _channel_axis(axes: str) -> int:
    return axes.index("C" if "C" in axes else "Y")


def _channel(data: Array, axes: str, channel: int) -> Array:
    """Cut out one channel, with any colour axis last. A lazy array stays lazy."""
    if isinstance(data, ChannelStack) and all(isinstance(c, np.ndarray) for c in data.channels):
        data = np.asarray(data)
    if "C" not in axes and "S" not in axes[:-1] and not isinstance(data, ChannelStack):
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
