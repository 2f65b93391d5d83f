"""Keeping the parts of an image that were drawn on, on which cells are sized later."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chromacell.image import Box, Image
from chromacell.model.patches import Patch
from chromacell.model.rescaling import pixel_size
from chromacell.model.samples import Samples

_SIDES = 192, 700
_BYTES_PER_IMAGE, _BYTES_IN_ALL = 6 * 2**20, 24 * 2**20
_MOST_PATCHES = 8


def drawn_patches(
    image: Image, places: NDArray[Any], classes: Any, groups: Any
) -> tuple[Patch, ...]:
    """Cut out the tiles that hold the most shapes of each class, given their (n, 4) pixels."""
    tile = np.array([1, 1, *patch_shape(image)])
    counts = np.array([image.n_times, *image.volume_shape]) // tile + 1
    tiles, where = np.unique(np.ravel_multi_index((places // tile).T, counts), return_inverse=True)
    firsts = np.unique(where * (groups.max(initial=0) + 1) + groups, return_index=True)[1]
    shapes = np.zeros((len(tiles), 256))
    np.add.at(shapes, (where[firsts], classes[firsts]), 1)
    room = np.clip(_BYTES_PER_IMAGE // (tile.prod() * _pixel_bytes(image)), 1, _MOST_PATCHES)
    patches, held = [], np.zeros(256)
    for _ in range(min(room, len(tiles))):
        # Each shape is worth less the more of its class are already held.
        best = np.sqrt(held + shapes).sum(axis=1).argmax()
        held, shapes[best] = held + shapes[best], 0
        t, *start = np.multiply(np.unravel_index(tiles[best], counts), tile).tolist()
        stop = np.minimum(start + tile[1:], image.volume_shape).tolist()
        patches.append(patch_of(image, Box(t, tuple(start), tuple(stop))))
    return tuple(patches)


def patch_shape(image: Image) -> NDArray[np.int64]:
    """Give the (y, x) shape of the equal tiles that patches are chosen from."""
    side = np.clip(math.isqrt(_BYTES_PER_IMAGE // _pixel_bytes(image)), *_SIDES)
    return np.array([math.ceil(n / math.ceil(n / side)) for n in image.volume_shape[1:]])


def _pixel_bytes(image: Image) -> int:
    return image.n_channels * np.dtype(image.data.dtype).itemsize


def patch_of(
    image: Image, box: Box, name: str = "", outlines: NDArray[np.int32] | None = None
) -> Patch:
    """Copy a box of one plane."""
    pixels = image.block(box)[0]
    pixels = pixels.astype(pixels.dtype.newbyteorder("="), order="C")
    corner = box.t, *box.start
    return Patch(
        name=name, corner=corner, pixels=pixels, pixel_size=pixel_size(image), outlines=outlines
    )


def with_few_patches(samples: Sequence[Samples]) -> tuple[Samples, ...]:
    """Keep each image's best patch, then its next best, while a model has room."""
    ranked = sorted(
        (rank, index, patch.pixels.nbytes)
        for index, each in enumerate(samples)
        for rank, patch in enumerate(each.patches)
    )
    fitting = max(int(np.cumsum([size for *_, size in ranked]).searchsorted(_BYTES_IN_ALL)), 1)
    counts = np.bincount([index for _, index, _ in ranked[:fitting]], minlength=len(samples))
    return tuple(
        each if count == len(each.patches) else replace(each, patches=each.patches[:count])
        for each, count in zip(samples, counts, strict=True)
    )
