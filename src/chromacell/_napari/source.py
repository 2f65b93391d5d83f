"""An image in the viewer: its channel layers, and the layers that lie on it."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from napari import layers
from numpy.typing import ArrayLike, NDArray

from chromacell._napari.channel_stack import ChannelStack
from chromacell._napari.image_layers import CHANNEL_KEY, METADATA_KEY, Origin
from chromacell._napari.placement import micrometres, place, placement, to_world
from chromacell.image import GRID_AXES, UNNAMED_AXIS, Image

# Past these, a class map would strain a laptop's memory and is streamed to a file instead.
_MAX_PLANE_PIXELS = 2**27
_MAX_PIXELS = 2**31
_AXIS_WORDS = {"TIME": "T", "DEPTH": "Z"} | {axis: axis for axis in GRID_AXES}


class Source:
    """One image, shown by one layer or by a layer per channel.

    Attributes
    ----------
    layers
        The image layers, in the order of the channels. None of them has a channel axis.
    companions
        The layers that belong to this image, by role, such as "samples" or "classes".
        They move with it, and are hidden while another image is chosen.
    """

    def __init__(self, channels: Sequence[layers.Image]) -> None:
        self.layers = list(channels)
        self.companions: dict[str, layers.Layer] = {}
        self._matrix = to_world(self.layers[0])

    @property
    def origin(self) -> Origin | None:
        return origin_of(self.layers[0])

    @property
    def path(self) -> Path | None:
        """The file that it was read from, if any."""
        path = self.origin.path if self.origin else self.layers[0].source.path
        return Path(path) if path else None

    @property
    def files(self) -> tuple[Path, ...]:
        """Its file, or the file of each channel."""
        if self.origin and self.origin.channel_files:
            return self.origin.channel_files
        origins = filter(None, map(origin_of, self.layers))
        paths = (self.path, *(origin.path for origin in origins))
        return tuple(dict.fromkeys(filter(None, paths)))

    @property
    def scene(self) -> int | None:
        """Which of the file's images it is, if the file has several."""
        return self.origin.scene if self.origin else None

    @property
    def is_example(self) -> bool:
        return self.layers[0].source.sample is not None

    @property
    def name(self) -> str:
        return self.origin.name if self.origin else self.layers[0].name

    @cached_property
    def image(self) -> Image:
        """The pixels at full resolution. An axis that nobody has named yet is Q."""
        first = self.layers[0]
        axes = _layer_axes(first.axis_labels)
        sizes = zip(axes, micrometres(first), strict=True)
        spacing = {axis: size for axis, size in sizes if size and axis in "ZYX"}
        if "T" in axes and self.origin and self.origin.frame_interval:
            spacing["T"] = self.origin.frame_interval
        pyramids = [list(layer.data) if layer.multiscale else [layer.data] for layer in self.layers]
        levels = pyramids[0]
        if len(pyramids) > 1:
            at = self.origin.channel_axis if self.origin else axes.index("Y")
            axes = f"{axes[:at]}C{axes[at:]}"
            levels = [ChannelStack(level, at) for level in zip(*pyramids, strict=False)]
        names = tuple(layer.metadata.get(CHANNEL_KEY, "") for layer in self.layers)
        axes += "S" * first.rgb
        return Image(levels[0], axes, spacing, names if all(names) else (), tuple(levels[1:]))

    @property
    def is_slide(self) -> bool:
        """Whether a result for all of it is too large to hold in memory."""
        sizes = self.image.sizes
        pixels = np.prod(self.image.label_shape, dtype=float)
        return sizes["Y"] * sizes["X"] > _MAX_PLANE_PIXELS or bool(pixels > _MAX_PIXELS)

    def to_grid(self, points: ArrayLike) -> NDArray[np.float64]:
        """Turn points along the layers' axes into (t, z, y, x)."""
        points = np.asarray(points, float)
        grid = np.zeros((*points.shape[:-1], len(GRID_AXES)))
        grid[..., self._grid_columns] = points
        return grid

    def from_grid(self, points: ArrayLike) -> NDArray[np.float64]:
        """Turn (t, z, y, x) points into points along the layers' axes."""
        return np.asarray(points, float)[..., self._grid_columns]

    def placement(self, offset: ArrayLike = 0, step: ArrayLike = 1) -> dict[str, Any]:
        """Give the properties that lay a layer on the image, or on a part from `offset` on."""
        return placement(self.layers[0], offset, step)

    def fits(self, layer: layers.Image) -> bool:
        """Tell whether a layer could be one more channel."""
        first = self.layers[0]
        return not (first.rgb or layer.rgb) and np.array_equal(
            first.level_shapes, layer.level_shapes
        )

    def refresh(self) -> None:
        """Read the layers again, and move the companions to where the image now is."""
        self.__dict__.pop("image", None)
        before, self._matrix = self._matrix, to_world(self.layers[0])
        for layer in self.companions.values():
            if not layer.ndim + 1 == len(before) == len(self._matrix):
                continue
            if np.allclose(to_world(layer), before):
                place(layer, self.placement())
            elif not np.array_equal(before, self._matrix):
                layer.affine = self._matrix @ np.linalg.inv(before) @ layer.affine.affine_matrix
                layer.units = self.layers[0].units

    @property
    def _grid_columns(self) -> list[int]:
        require_named_axes(self.image)
        return [GRID_AXES.index(axis) for axis in self.image.label_axes]


def origin_of(layer: layers.Layer) -> Origin | None:
    origin = layer.metadata.get(METADATA_KEY)
    return origin if isinstance(origin, Origin) else None


def require_named_axes(image: Image) -> Image:
    if UNNAMED_AXIS in image.axes:
        length = image.data.shape[image.axes.index(UNNAMED_AXIS)]
        raise ValueError(
            f"The image does not say whether its {length} planes are depth, time or channels. "
            "Choose under Axes."
        )
    return image


def _layer_axes(labels: Sequence[str]) -> str:
    axes = "".join(_AXIS_WORDS.get(label.upper(), UNNAMED_AXIS) for label in labels)
    named = axes.replace(UNNAMED_AXIS, "")
    if {"Y", "X"} <= set(named) and len(set(named)) == len(named):
        return axes
    return UNNAMED_AXIS * (len(labels) - 2) + "YX"
