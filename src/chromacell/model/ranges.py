"""Noticing an image whose values are on another scale than those that a model learned from."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from chromacell.classifiers.pixels import sample_pixels
from chromacell.image import Image

_SAMPLE_SIZE = 2**10
_FACTOR = 6


def range_mismatch(prototypes: NDArray[Any], image: Image, t: int) -> str | None:
    """Describe a mismatch such as an 8-bit model on a 0-1 image, but not a dim or blank field."""
    bottom, top = float(np.abs(prototypes).max(axis=1).min()), float(np.abs(prototypes).max())
    dtype = np.dtype(image.data.dtype)
    if dtype == np.uint8 and 255 / _FACTOR <= top <= 255:
        return None
    levels = np.abs(sample_pixels(image, t, _SAMPLE_SIZE).astype(float)).max(axis=1)
    levels = np.sort(levels[np.isfinite(levels)])
    if not len(levels) or not levels[-1] or not top:
        return None
    bright, peak = levels[len(levels) * 9 // 10], levels[-1]
    cannot_reach = dtype.kind in "ui" and top > 2 * np.iinfo(dtype).max
    unit_range = dtype.kind == "f" and peak <= 1 and top > 16
    if bright > _FACTOR * top or peak * _FACTOR < bottom or cannot_reach or unit_range:
        return (
            f"The image's {dtype} values reach about {peak:.4g}, but the model learned from "
            f"a range of about {bottom:.4g} to {top:.4g}, so expect wrong classes. "
            "Rescale the image to that range, or train on images like this one."
        )
    return None
