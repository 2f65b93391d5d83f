"""Masks to learn from, which hold either a number per class or a number per cell."""

import warnings
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from skimage.measure import label

from chromacell.image import Image

BACKGROUND, CELL = 1, 2

_MOST_CLASSES_DRAWN_ONCE = 12
_SHARE_IN_ONE_PIECE = 0.75
_PIXELS_COMPARED = 2**20


def class_masks(
    masks: Sequence[NDArray[Any]], images: Sequence[Image], names: Sequence[str] | None
) -> tuple[Sequence[NDArray[Any]], Sequence[str] | None]:
    """Give masks of classes and their names. Outlines become two classes, with a warning."""
    if not are_outlines(zip(masks, images, strict=True), names):
        return masks, names
    names = names or ("background", "cell")
    warnings.warn(
        f"The masks have a number per cell, so they are taken as outlines of {names[-1]!r}, on "
        "background. If the numbers are classes, give each a name in class_names.",
        stacklevel=3,
    )
    return list(map(outlines_as_classes, masks, images)), names


def are_outlines(masks: Iterable[tuple[NDArray[Any], Image]], names: Sequence[str] | None) -> bool:
    """Tell whether most masks, each with its image, number cells. Three names make them classes."""
    if names and len(names) > 2:
        return False
    verdicts = [numbers_cells(mask, image) for mask, image in masks]
    return verdicts.count(True) > verdicts.count(False)


def numbers_cells(mask: NDArray[Any], image: Image) -> bool | None:
    """Tell whether a mask has a number per cell, by its fullest time point. None is "cannot tell".

    Each cell is one piece. So is a class that was drawn with one stroke, but there are few of
    those, and one of them is a sample of what lies around the strokes.
    """
    grid = image.to_grid(mask)
    t = int(np.count_nonzero(grid, axis=(1, 2, 3)).argmax())
    volume = grid[t]
    is_marked = volume != 0
    firsts = np.unique(label(volume)[is_marked], return_index=True)[1]
    values, n_pieces = np.unique(volume[is_marked][firsts], return_counts=True)
    if np.count_nonzero(n_pieces == 1) < _SHARE_IN_ONE_PIECE * len(values):
        return False
    if len(values) < 3:
        return None
    if len(values) > _MOST_CLASSES_DRAWN_ONCE:
        return True
    pixels = image.block(image.volume(t))
    around = pixels[volume == 0]
    if len(around) < volume.size / 10:
        return False  # classes can fill an image, but so few cells do not
    around = around[:: len(around) // _PIXELS_COMPARED + 1].astype(float)
    usual = np.nanmedian(around, axis=0)
    spread = np.nanmedian(np.linalg.norm(around - usual, axis=1))
    apart = [np.linalg.norm(np.nanmedian(pixels[volume == v], axis=0) - usual) for v in values]
    return bool(min(apart) > 3 * spread)


def outlines_as_classes(outlines: NDArray[Any], image: Image) -> NDArray[np.uint8]:
    """Give `CELL` inside the cells and `BACKGROUND` between them, and 0 just outside each."""
    size = [3 if axis in "YX" else 1 for axis in image.label_axes]
    inside = outlines != 0
    classes = np.where(inside, CELL, BACKGROUND).astype(np.uint8)
    classes[ndimage.maximum_filter(inside, size) & ~inside] = 0
    return classes
