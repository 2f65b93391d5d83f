"""Resampling a window so that its nuclei have the size that a network expects."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from chromacell.cells.segment.network import STRIDE


class Zoom:
    """Takes planes of a window to the network's scale, and back.

    The grid is tied to the image's corner, so that overlapping windows see the same pixels.
    """

    def __init__(self, scale: float, origin: Sequence[int], shape: Sequence[int]) -> None:
        corner, self._size = np.array(origin[::-1]), tuple(shape[::-1])
        first = np.floor(corner * scale / STRIDE) * STRIDE
        last = np.ceil((corner + self._size) * scale / STRIDE) * STRIDE
        self._scale, self._shift = scale, corner * scale - first
        self._zoomed_size = (last - first).astype(int)

    def there(self, plane: NDArray[Any], step: int = 1) -> NDArray[np.float32]:
        """Resample a plane, on every `step`-th pixel of the network's grid."""
        plane = np.asarray(plane, np.float32)
        if self._scale < 0.8 * step:
            plane = cv2.GaussianBlur(plane, (0, 0), 0.4 * np.sqrt((step / self._scale) ** 2 - 1))
        return self._warp(plane, step, self._zoomed_size // step, cv2.INTER_LINEAR)

    def back(self, plane: NDArray[np.float32], step: int) -> NDArray[np.float32]:
        return self._warp(plane, step, self._size, cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)

    def _warp(self, plane: NDArray[Any], step: int, size: Any, flags: int) -> NDArray[Any]:
        scale = self._scale / step
        matrix = np.column_stack([scale * np.eye(2), self._shift / step + (scale - 1) / 2])
        return cv2.warpAffine(plane, matrix, size, flags=flags, borderMode=cv2.BORDER_REFLECT)
