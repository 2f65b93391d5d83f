"""Reading the mask of an image."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chromacell.errors import InputError
from chromacell.image import Image
from chromacell.io.images.read import read_mask

_LARGEST_MASK = 2**30


def load_mask(path: Path, image: Image, image_path: Path) -> NDArray[Any]:
    """Read a mask that fits an image."""
    mask = read_mask(path)
    if tuple(mask.data.shape) != image.label_shape:
        raise InputError(
            f"{path} has shape {tuple(mask.data.shape)}, but {image_path} has "
            f"{image.label_shape}. Use a mask made for that image."
        )
    if mask.data.size > _LARGEST_MASK:
        raise InputError(f"{path} has over {_LARGEST_MASK:,} pixels. Annotate slides with shapes.")
    return np.asarray(mask.data)
