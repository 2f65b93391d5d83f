"""From shapes on an image to the samples that a model learns from."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from skimage.measure import label

from chromacell.errors import InputError
from chromacell.image import ImageLike, as_image
from chromacell.learning.context.probes import in_few_tiles, pixel_values, probe, rank_within
from chromacell.learning.patches import drawn_patches
from chromacell.model import rescaling
from chromacell.model.channels import as_grey, channel_names, is_grey_picture
from chromacell.model.classes import MAX_CLASSES, PixelClass
from chromacell.model.lazy import read_in_place
from chromacell.model.samples import Samples
from chromacell.shapes import Shape

_PIXELS_PER_CLASS = 2048  # kept per image: more changes no result, and slows the live loop
_COLORED = 0.05  # the share of a grey picture's samples that may lie on a coloured mark
_PIXELS_PER_SHAPE = 1 << 16
_PIXELS_IN_ALL = 1 << 22
_LARGEST_STROKE, _BLOCK = 1 << 14, np.array((4, 64, 64))


def annotation_shapes(
    image: ImageLike, annotation: NDArray[Any], classes: Sequence[PixelClass]
) -> list[Shape]:
    """Turn a mask or a layer of brush strokes into one shape per connected stroke.

    A large area, such as the background of a full mask, is cut into blocks, so that it weighs more
    than the slivers between cells. Values that belong to none of `classes` are left out.
    """
    names = {pixel_class.value: pixel_class.name for pixel_class in classes}
    shapes = []
    for t, volume in enumerate(as_image(image).to_grid(np.asarray(annotation))):
        drawn = np.flatnonzero(volume != 0)
        if not drawn.size:
            continue
        where = np.column_stack(np.unravel_index(drawn, volume.shape))
        start, stop = where.min(axis=0), where.max(axis=0) + 1
        strokes = label(volume[tuple(map(slice, start, stop))])[tuple((where - start).T)]
        is_large = np.bincount(strokes)[strokes] > _LARGEST_STROKE
        blocks = np.ravel_multi_index(tuple((where // _BLOCK).T), tuple(stop // _BLOCK + 1))
        strokes = strokes + (strokes.max() + 1) * blocks * is_large
        pixels = np.column_stack([np.full(len(where), t), where]).astype(np.int32)
        order = np.argsort(strokes, kind="stable")
        for stroke in np.split(pixels[order], np.flatnonzero(np.diff(strokes[order])) + 1):
            value = int(volume[tuple(stroke[0, 1:])])
            if value in names:
                shapes.append(Shape("pixels", stroke, names[value]))
    return shapes


def annotation_values(annotation: NDArray[Any]) -> list[int]:
    """List the classes that an annotation holds, refusing values that cannot be classes."""
    values = np.unique(annotation[annotation != 0])
    wrong = values[~((values >= 1) & (values <= MAX_CLASSES) & (values == np.round(values)))]
    if wrong.size:
        raise InputError(
            f"An annotation holds the value {wrong[0]}. Use 0 for unlabelled pixels, and whole "
            f"numbers from 1 to {MAX_CLASSES} for classes."
        )
    return [int(value) for value in values]


def collect_samples(
    image: ImageLike,
    shapes: Sequence[Shape],
    classes: Sequence[PixelClass],
    name: str = "",
    *,
    pixel_size: float | None = None,
) -> Samples:
    """Read the pixels under shapes, at full resolution.

    Later shapes cover earlier ones. Parts that lie off the image, fill and pixels with missing
    values give no samples. Grey that was saved as RGB gives one channel.

    Parameters
    ----------
    name
        What the image is called in messages and in the model.
    pixel_size
        The size in µm that the model learns at, such as ``model.pixel_size``. The surroundings in
        a calibrated image are then measured at that size, where `learn` could only estimate them.
    """
    image = as_image(image)
    shape_classes = _class_values(shapes, classes)
    pixels, groups, weights = _visible_pixels(shapes, (image.n_times, *image.volume_shape))
    counts = np.bincount(shape_classes[groups], weights[groups])
    near = np.flatnonzero(in_few_tiles(image, pixels, groups))
    kept = near[_fair_subset(shape_classes[groups[near]], groups[near])]
    pixels, groups = pixels[kept], groups[kept]
    values = pixel_values(image, pixels)
    looks_grey = np.count_nonzero(values != values[:, :1]) <= _COLORED * values.size
    if looks_grey and is_grey_picture(image):
        image = as_grey(image)
        values = pixel_values(image, pixels)
    places = pixels.astype(np.int32)
    view = rescaling.at_pixel_size(read_in_place(image), pixel_size)
    for axis in 1, 2:
        sides = image.volume_shape[axis], view.volume_shape[axis]
        pixels[:, axis + 1] = rescaling.nearest_places(pixels[:, axis + 1], *sides)
    context, real = probe(view, pixels, values, shape_classes[groups])
    return Samples(
        name=name,
        channel_names=channel_names(image),
        values=values,
        classes=shape_classes[groups],
        groups=groups,
        counts={value: int(count) for value, count in enumerate(counts) if count},
        shapes=tuple(shapes),
        context=context._asdict(),
        pixel_size=rescaling.pixel_size(view),
        places=places,
        patches=drawn_patches(read_in_place(image), places, shape_classes[groups], groups),
    ).subset(real)


def _class_values(shapes: Sequence[Shape], classes: Sequence[PixelClass]) -> NDArray[np.uint8]:
    values = {pixel_class.name: pixel_class.value for pixel_class in classes}
    for shape in shapes:
        if shape.class_name not in values:
            raise InputError(
                f"A shape has the class {shape.class_name!r}, which is not one of {list(values)}. "
                "Add that class, or give the shape another."
            )
    return np.array([values[shape.class_name] for shape in shapes], np.uint8)


def _visible_pixels(
    shapes: Sequence[Shape], grid_shape: tuple[int, ...]
) -> tuple[NDArray[np.int64], NDArray[np.int32], NDArray[np.int64]]:
    """Give the covered pixels, the topmost shape at each, and each shape's pixel weight."""
    limit = int(np.clip(_PIXELS_IN_ALL // max(len(shapes), 1), 16, _PIXELS_PER_SHAPE))
    listed = [shape.pixels(grid_shape, limit) for shape in shapes]
    weights = np.array([weight for _, weight in listed], np.int64)
    pixels = np.concatenate([np.empty((0, 4), np.int64), *(pixels for pixels, _ in listed)])
    groups = np.repeat(np.arange(len(shapes), dtype=np.int32), [len(found) for found, _ in listed])
    places = np.ravel_multi_index(tuple(pixels.T), grid_shape)
    topmost = len(places) - 1 - np.unique(places[::-1], return_index=True)[1]
    pixels, groups = pixels[topmost], groups[topmost]
    # A thinned shape lists only some of its pixels, but it hides all that lies beneath it.
    visible = np.ones(len(pixels), bool)
    for group in np.flatnonzero(weights > 1).tolist():
        if shapes[group].kind != "pixels":
            beneath = np.flatnonzero(groups < group)
            visible[beneath[shapes[group].contains(pixels[beneath])]] = False
    return pixels[visible], groups[visible], weights


def _fair_subset(classes: NDArray[np.uint8], groups: NDArray[np.int32]) -> NDArray[np.intp]:
    """Thin each class to a fixed number of pixels, shared out by the root of each shape's size."""
    shuffled = np.random.default_rng(0).permutation(len(groups))
    turn = (rank_within(groups[shuffled]) + 1) / np.sqrt(np.bincount(groups))[groups[shuffled]]
    by_turn = shuffled[np.argsort(turn, kind="stable")]
    return np.sort(by_turn[rank_within(classes[by_turn]) < _PIXELS_PER_CLASS])
