"""Resampling a window so that its objects have the size that the network expects."""

from collections.abc import Sequence
from copy import copy
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from chromacell.cells.segment.network.layers import Floats
from chromacell.cells.segment.network.unet import STRIDE


class Zoom:
    """Takes (y, x, ...) planes of a window to the network's scale, and back.

    The grid is tied to the image's corner, so that overlapping windows see the same pixels.
    """

    def __init__(self, scale: float, origin: Sequence[int], shape: Sequence[int]) -> None:
        corner, self._size = np.array(origin[::-1]), tuple(shape[::-1])
        first = np.floor(corner * scale / STRIDE) * STRIDE
        last = np.ceil((corner + self._size) * scale / STRIDE) * STRIDE
        self.scale, self._zoomed_size = scale, (last - first).astype(int)
        self._matrix = np.c_[scale * np.eye(2), corner * scale - first + (scale - 1) / 2]

    def there(self, plane: NDArray[Any]) -> Floats:
        plane = np.asarray(plane, np.float32)
        if self.scale < 0.8:
            plane = cv2.GaussianBlur(plane, (0, 0), 0.35 * np.sqrt(self.scale**-2 - 1))
        return self._warp(plane, self._zoomed_size, cv2.INTER_LINEAR)

    def labels_there(self, labels: NDArray[Any]) -> NDArray[np.int32]:
        plane = labels.astype(np.float32)
        return self._warp(plane, self._zoomed_size, cv2.INTER_NEAREST).astype(np.int32)

    def back(self, plane: Floats) -> Floats:
        return self._warp(plane, self._size, cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)

    def part(self, box: Sequence[int]) -> tuple["Zoom", Any, Any]:
        """Narrow it to a (left, top, width, height) of the network's grid.

        Also gives the slices of that grid, and those of the window.
        """
        low, size, shift = np.array(box[:2]), np.array(box[2:]), self._matrix[:, 2]
        start, stop = (
            np.rint((edge - shift) / self.scale).astype(int).clip(0, self._size)
            for edge in (low, low + size)
        )
        part = copy(self)
        part._size, part._zoomed_size = tuple((stop - start).tolist()), size
        part._matrix = np.c_[self._matrix[:, :2], shift + start * self.scale - low]
        spans = (low, low + size), (start, stop)
        there, here = (tuple(map(slice, first[::-1], last[::-1])) for first, last in spans)
        return part, there, here

    def _warp(self, plane: NDArray[Any], size: Any, flags: int) -> NDArray[Any]:
        return cv2.warpAffine(plane, self._matrix, size, flags=flags, borderMode=cv2.BORDER_REFLECT)
