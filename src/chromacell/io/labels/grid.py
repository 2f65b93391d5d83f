"""Labels of any layout, checked and seen as (t, z, y, x)."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from chromacell.errors import InputError
from chromacell.image import GRID_AXES, Array, Image, ImageLike, as_image
from chromacell.io.lazy import LazyArray, rearranged


@dataclass(frozen=True)
class LabelGrid:
    """A pyramid of lazy (t, z, y, x) views, with the labels' own axes, spacing and origin."""

    levels: tuple[LazyArray, ...]
    axes: str
    spacing: Mapping[str, float]
    origin: Mapping[str, float]

    @property
    def data(self) -> LazyArray:
        return self.levels[0]


def label_grid(
    labels: Array | Image,
    image: ImageLike | None = None,
    axes: str | None = None,
    spacing: Mapping[str, float] | None = None,
) -> LabelGrid:
    """Take the axes and spacing from the arguments, or else from the image or the labels."""
    data, levels = (labels.data, labels.levels) if isinstance(labels, Image) else (labels, ())
    described = labels if image is None and isinstance(labels, Image) else image
    if described is not None:
        described = as_image(described)
        if tuple(data.shape) != described.label_shape:
            raise InputError(
                f"The labels have shape {tuple(data.shape)}, but the image has "
                f"{described.label_shape}. Use labels made for this image."
            )
        axes, spacing = axes or described.label_axes, spacing or described.spacing
    if axes is None and len(data.shape) != 2:
        raise InputError(
            f"The labels have shape {tuple(data.shape)}. Pass their image, or name their axes, as "
            'in axes="ZYX".'
        )
    named = Image(data, axes or "YX", spacing or {})
    if not set(named.axes) <= set(GRID_AXES):
        raise InputError(f"The labels have axes {named.axes}. Labels have only T, Z, Y and X.")
    if np.dtype(data.dtype).kind not in "biu":
        raise InputError(f"The labels have dtype {data.dtype}. Convert them to whole numbers.")
    order = [named.axes.index(axis) if axis in named.axes else None for axis in GRID_AXES]
    views = tuple(rearranged(level, order) for level in (data, *levels))
    sizes = {axis: size for axis, size in named.spacing.items() if axis in named.axes}
    return LabelGrid(views, named.axes, sizes, described.origin if described else {})
