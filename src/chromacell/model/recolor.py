"""Painting pixels in the colours of their prototypes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from chromacell.image import Array, Image
from chromacell.kernels import kernel
from chromacell.model.data import ModelData


def palette(model: ModelData, image: Image) -> NDArray[Any]:
    """Give the (prototype, channel) colours in the image's dtype, or in 8 bits for a hue SOM."""
    dtype = np.dtype(model.recipe.painted_dtype or image.data.dtype)
    dtype, colors = dtype.newbyteorder("="), model.prototype_colors.astype(float)
    if dtype.kind == "b":
        return colors > 0.5
    if dtype.kind == "f":
        return np.clip(colors, np.finfo(dtype).min, np.finfo(dtype).max).astype(dtype)
    limits = np.iinfo(dtype)
    return np.clip(np.rint(colors), limits.min, min(limits.max, 2**62)).astype(dtype)


def paint(rows: NDArray[np.uint16], colors: NDArray[Any], target: NDArray[Any]) -> None:
    """Write ``colors[rows]`` into a flat `target`."""
    _paint(rows.ravel(), np.ascontiguousarray(colors).view(np.uint8), target.view(np.uint8))


def with_image_axes(grid: Array, image: Image) -> Array:
    """View (t, z, y, x, channel) colours with the image's own axes. Alpha is left out."""
    sizes = image.sizes | {"S": min(image.sizes.get("S", 1), 3)}
    kept = [axis for axis in "TZYXCS" if axis in image.axes]
    shaped = grid.reshape([sizes[axis] for axis in kept])
    return shaped.transpose([kept.index(axis) for axis in image.axes])


@kernel
def _paint(rows: Any, colors: Any, out: Any) -> None:
    size = colors.shape[1]
    if size == 3:  # With a fixed size, the commonest case needs no inner loop.
        for i in range(len(rows)):
            k = rows[i]
            out[3 * i], out[3 * i + 1], out[3 * i + 2] = colors[k, 0], colors[k, 1], colors[k, 2]
    else:
        pixels = out.reshape(-1, size)
        for i in range(len(rows)):
            for byte in range(size):
                pixels[i, byte] = colors[rows[i], byte]
