"""Where an image holds tissue, so that a density leaves out glass and fill."""

from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from chromacell.cells.masks import opened
from chromacell.cells.measure.sampling import thumbnail
from chromacell.cells.measure.stains import find_white
from chromacell.image import ImageLike, as_image

_GLANCE, _SIDE = 160, 1024
# As shares of white: what fill lies under in all colours, and a stain or pale tissue in one.
_BLACK, _STAINED, _PALE = 0.03, 0.88, 0.95
_FIELD = 2000  # a longer image is taken for a slide, and a shorter one for a camera's field
_GAP, _CLUMP = 32, 200  # in pixels: gaps that belong to the tissue, and what no cell is as wide as


@dataclass(frozen=True, eq=False)
class Tissue:
    """A coarse mask that covers the whole of an image of (y, x) `shape`."""

    mask: NDArray[np.bool_] = field(repr=False)
    shape: tuple[int, ...]

    def covers(self, rows: NDArray[Any], columns: NDArray[Any]) -> NDArray[np.bool_]:
        """Tell which pixels of a grid are tissue, as (rows, columns)."""
        y, x = (
            (points * (coarse / fine)).astype(int)
            for points, coarse, fine in zip(
                (rows, columns), self.mask.shape, self.shape, strict=True
            )
        )
        return self.mask[y][:, x]


def find_tissue(image: ImageLike) -> Tissue | None:
    """Find the tissue of a bright-field picture in colour, in a thumbnail of it.

    Where cells lie apart on the glass, as in a smear, all of it counts but black fill. None stands
    for the whole image, and is also the answer for fluorescence, stacks and films.
    """
    image = as_image(image)
    depth, *shape = image.volume_shape
    white = find_white(image) if depth == image.n_times == 1 else None
    if white is None:
        return None
    # A glance settles most fields, which are smears.
    if max(shape) <= _FIELD and _tissue_in(thumbnail(image, _GLANCE), white, shape) is None:
        return None
    return _tissue_in(thumbnail(image, _SIDE), white, shape)


def _tissue_in(small: NDArray[Any], white: NDArray[Any], shape: list[int]) -> Tissue | None:
    shares = np.ascontiguousarray(np.nan_to_num(small / white), np.float32)
    scale = max(shares.shape[:2]) / max(shape)
    gap, clump = _GAP * scale, np.clip(min(shape) / 4, 48, _CLUMP) * scale
    is_fill = _opened(_colours_under(shares, _BLACK) == 3, gap)
    stained = (_colours_under(shares, _STAINED) > 0) & ~is_fill
    pale = (stained | (_colours_under(cv2.medianBlur(shares, 5), _PALE) > 0)) & ~is_fill
    # A field is a section only if it is solid. On a slide, lace such as lung or fat is one too.
    solid = _closed(pale, clump) if max(shape) > _FIELD else _closed(stained, gap / 8)
    if (stained & _opened(solid, clump)).sum() > stained.sum() / 2:
        return Tissue(_opened(_closed(pale, gap), gap) & ~is_fill, tuple(shape))
    return Tissue(~is_fill, tuple(shape)) if is_fill.any() else None


def _colours_under(pixels: NDArray[Any], level: float) -> NDArray[np.uint8]:
    red, green, blue = (pixels < level).view(np.uint8).transpose(2, 0, 1)
    return red + green + blue


def _opened(mask: NDArray[np.bool_], width: float) -> NDArray[np.bool_]:
    return opened(mask[None], width)[0]


def _closed(mask: NDArray[np.bool_], width: float) -> NDArray[np.bool_]:
    return ~_opened(~mask, width)
