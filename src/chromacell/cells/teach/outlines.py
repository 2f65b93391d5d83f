"""From outlines on an image to the patches that a model keeps of them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from chromacell.cells.scene import make_box
from chromacell.errors import InputError
from chromacell.image import Array, Image
from chromacell.learning.patches import patch_of, patch_shape
from chromacell.model.patches import NO_CELL, Patch
from chromacell.shapes import Shape

Outlines: TypeAlias = Array | Image | Sequence[Shape]

_FEWEST_PIXELS, _LONGEST_SIDE = 5, 2048
_MARGIN = 32
_BYTES_PER_IMAGE = 24 * 2**20


class _Outline(NamedTuple):
    """A mask whose corner lies at (y, x) `start` of the (t, z) `plane`."""

    plane: tuple[int, ...]
    start: NDArray[np.int64]
    mask: NDArray[np.bool_]
    is_cell: bool = True

    @property
    def stop(self) -> NDArray[np.int64]:
        return self.start + self.mask.shape


def outlined_patches(image: Image, outlines: Outlines, name: str) -> list[Patch]:
    """Cut out the parts of an image that hold the most outlines, each of them whole."""
    is_drawn = isinstance(outlines, Sequence) and all(isinstance(o, Shape) for o in outlines)
    tile, sides = patch_shape(image), image.volume_shape[1:]
    tiles = defaultdict(list)
    for each in _drawn(image, outlines) if is_drawn else _labelled(image, outlines, name):
        if each.mask.sum() >= _FEWEST_PIXELS:
            tiles[*each.plane, *(each.start + each.stop) // 2 // tile].append(each)
    patches, room = [], _BYTES_PER_IMAGE
    for (t, z, *index), members in sorted(tiles.items(), key=lambda item: -len(item[1])):
        corner = np.multiply(index, tile)
        start = np.min([corner, *(each.start - _MARGIN for each in members)], axis=0).clip(0)
        stop = np.max([corner + tile, *(each.stop + _MARGIN for each in members)], axis=0)
        stop = np.minimum(stop, sides)
        labels = np.zeros(stop - start, np.int32)
        for number, each in enumerate(members, 1):
            where = tuple(map(slice, each.start - start, each.stop - start))
            labels[where][each.mask] = number if each.is_cell else NO_CELL
        patches.append(patch_of(image, make_box(t, (z, *start), (z + 1, *stop)), name, labels))
        if (room := room - patches[-1].pixels.nbytes - labels.nbytes) <= 0:
            break
    return patches


def _labelled(image: Image, outlines: Any, name: str) -> Iterator[_Outline]:
    from scipy import ndimage
    from skimage.measure import label

    if isinstance(outlines, Image):
        labels = outlines.from_grid(outlines.to_grid(outlines.data))
    else:
        labels = outlines if hasattr(outlines, "shape") else np.asarray(outlines)
    if tuple(labels.shape) != image.label_shape:
        raise InputError(
            f"The outlines of {name} have shape {tuple(labels.shape)}, but the image has "
            f"{image.label_shape} ({image.label_axes}). Use outlines that were made on it."
        )
    grid = Image(labels, image.label_axes)
    for t, z in np.ndindex(image.n_times, image.volume_shape[0]):
        plane = grid.block(make_box(t, (z, 0, 0), (z + 1, *image.volume_shape[1:])))[0, ..., 0]
        if not plane.any():
            continue
        if (wrong := plane[(plane != np.round(plane)) | (plane < NO_CELL)]).size:
            raise InputError(
                f"The outlines of {name} hold the value {wrong[0]}. Give each cell a whole number, "
                "with 0 where nothing is said."
            )
        # Pieces that lie apart are cells of their own, so a plain mask serves too.
        pieces = label(plane.astype(np.int64))
        for number, where in enumerate(ndimage.find_objects(pieces), 1):
            mask, start = pieces[where] == number, np.array([part.start for part in where])
            yield _checked(_Outline((t, z), start, mask, plane[where][mask][0] > 0))


def _drawn(image: Image, shapes: Any) -> Iterator[_Outline]:
    for shape in shapes:
        if shape.is_stroke or shape.plane_axes != [2, 3]:
            continue
        corners = shape.outline()
        t, z = np.rint(corners[0, :2]).astype(int).tolist()
        start = np.floor(corners[:, 2:].min(axis=0)).clip(0).astype(np.int64)
        stop = np.minimum(np.ceil(corners[:, 2:].max(axis=0)) + 1, image.volume_shape[1:])
        if (start < stop).all() and 0 <= t < image.n_times and 0 <= z < image.volume_shape[0]:
            empty = np.broadcast_to(False, (stop - start).astype(int))
            outline = _checked(_Outline((t, z), start, empty, not shape.is_excluded))
            yield outline._replace(mask=shape.covers(*map(np.arange, start, outline.stop)))


def _checked(outline: _Outline) -> _Outline:
    if outline.is_cell and max(outline.mask.shape) > _LONGEST_SIDE:
        raise InputError(
            f"An outline is {max(outline.mask.shape)} pixels long, and the limit is "
            f"{_LONGEST_SIDE}. Outline single cells, not regions."
        )
    return outline
