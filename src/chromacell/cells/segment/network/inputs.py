"""What the network sees of a plane."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from chromacell.cells.segment.network.layers import Floats
from chromacell.cells.segment.network.mixes import Mixes
from chromacell.cells.segment.network.zoom import Zoom

OBJECT_RADIUS, CELL_RADIUS = 7.0, 14.0
"""The inscribed radius of a typical object, and of a whole cell, at the network's scale."""

MASK, NUCLEI, IMAGE = 0, 1, slice(2, 5)


def network_input(
    pixels: NDArray[Any], mask: NDArray[Any], nuclei: NDArray[Any] | None, mixes: Mixes, zoom: Zoom
) -> Floats:
    """Give (y, x, 5): the `mask` of the wanted classes, the `nuclei` of whole cells, the mixes."""
    *evidence, own, other = cv2.split(mixes(np.atleast_3d(zoom.there(mixes.usable(pixels)))))
    marked = zoom.there(mask)
    hint = np.zeros_like(marked) if nuclei is None else 1.5 * zoom.there(nuclei) - 0.5
    image = map(compressed, (np.maximum.reduce(evidence), own, other))
    return np.moveaxis(np.array([marked, hint, *image], np.float32), 0, -1)


def compressed(mix: Any) -> Floats:
    """Give ``arcsinh(2 * mix)``, several times as fast as NumPy does.

    On this scale, the rim of a pale object counts for as much as the grain of a dark one.
    """
    size = np.minimum(2 * np.abs(mix), 1000)
    return np.copysign(np.log(size + np.sqrt(size * size + 1)), mix)
