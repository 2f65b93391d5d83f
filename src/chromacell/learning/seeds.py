"""Turning a cluster into a few shapes that the user can see, move and delete."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from chromacell.shapes import Shape

_CELLS = 4  # a side: one disc in each, so that the samples come from all over the picture
_MAX_RADIUS = 8
_CORNERS = np.array([[0, 0, -1, -1], [0, 0, -1, 1], [0, 0, 1, 1], [0, 0, 1, -1]])


def seed_shapes(
    mask: NDArray[Any], corner: NDArray[Any], step: NDArray[Any], name: str
) -> list[Shape]:
    """Place discs well inside a (y, x) mask that starts at `corner`, with pixels `step` apart."""
    from scipy import ndimage

    depth = ndimage.distance_transform_edt(np.pad(mask, 1))[1:-1, 1:-1]
    # Specks and rims are mixed pixels, which would teach the wrong colours.
    least = max(min(depth.max() / 2, _MAX_RADIUS / 2), 1)
    step = np.array([1, *step])
    shapes = []
    for rows in np.array_split(np.arange(mask.shape[0]), _CELLS):
        for columns in np.array_split(np.arange(mask.shape[1]), _CELLS):
            part = depth[np.ix_(rows, columns)]
            if part.size and part.max() >= least:
                row, column = np.unravel_index(part.argmax(), part.shape)
                centre = corner + step * (0, 0, rows[row], columns[column])
                radius = min(0.8 * part.max(), _MAX_RADIUS)
                shapes.append(Shape("ellipse", centre + radius * step * _CORNERS, name))
    return shapes
