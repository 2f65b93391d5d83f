"""Pairing images with their masks or shapes, and giving the classes of all of them one list."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chromacell.batch.plan.inputs import find_inputs
from chromacell.batch.work.regions import stem_of
from chromacell.image import Image
from chromacell.io.errors import about, require_content
from chromacell.io.images.read import is_image, read_mask
from chromacell.io.shapes.drawings import SHAPE_SUFFIXES
from chromacell.learning.collect import annotation_values
from chromacell.model.classes import MAX_CLASSES, PixelClass, default_class

_LARGEST_MASK = 2**30


def is_drawing(path: Path) -> bool:
    return path.suffix.lower() in SHAPE_SUFFIXES


def pair_up(inputs: Sequence[Path], annotations: Sequence[Path]) -> list[tuple[Path, Path]]:
    """Pair images with annotation files, which come one each or are found by name.

    In a folder of images, those with no annotation are left out.
    """
    found = find_inputs(inputs)
    for each in found:
        if each.problem:
            raise ValueError(each.problem)
    images = [each.path for each in found]
    for path in (*images, *annotations):
        require_content(path)
    files = [path for path in annotations if not path.is_dir() or is_image(path)]
    by_name = _by_name(annotations, images)
    if len(files) == len(annotations) == len(images) and not all(by_name.values()):
        return list(zip(images, files, strict=True))
    named = {path.absolute() for path in inputs}
    pairs = [(image, matches[0]) for image, matches in by_name.items() if matches]
    for image, matches in by_name.items():
        if len(matches) > 1:
            raise ValueError(f"Both {matches[0]} and {matches[1]} fit {image}. Give only one.")
        if not matches and (image in named or not pairs):
            raise ValueError(
                f"{image} has no annotation. Give --annotations a mask or shapes for each image, "
                f"or a folder with files such as {stem_of(image)}.png or {stem_of(image)}.geojson."
            )
    used = [annotation for _, annotation in pairs]
    for path in (*files, *used):
        if used.count(path) != 1:
            raise ValueError(f"{path} fits {used.count(path)} images by name. Give one file each.")
    return pairs


def _by_name(annotations: Sequence[Path], images: Sequence[Path]) -> dict[Path, list[Path]]:
    candidates: dict[Path, None] = {}
    for place in annotations or {image.parent for image in images}:
        inside = sorted(place.iterdir()) if place.is_dir() and not is_image(place) else [place]
        # Beside the images, only shapes are looked for: another picture is no mask.
        wanted = (p for p in inside if is_drawing(p) or (annotations and is_image(p)))
        candidates |= dict.fromkeys(wanted)
    named = defaultdict(list)
    for path in candidates:
        named[stem_of(path)].append(path)
    return {
        image: [
            path
            for name in dict.fromkeys((stem_of(image), image.name))
            for path in named[name]
            if not path.samefile(image) and (annotations or path.parent == image.parent)
        ]
        for image in images
    }


def load_mask(path: Path, image: Image, image_path: Path) -> NDArray[Any]:
    """Read a mask that fits an image."""
    mask = read_mask(path)
    if tuple(mask.data.shape) != image.label_shape:
        raise ValueError(
            f"{path} has shape {tuple(mask.data.shape)}, but {image_path} has "
            f"{image.label_shape}. Use a mask made for that image."
        )
    if mask.data.size > _LARGEST_MASK:
        raise ValueError(f"{path} has over {_LARGEST_MASK:,} pixels. Annotate slides with shapes.")
    return np.asarray(mask.data)


def mask_values(path: Path) -> list[int]:
    mask = read_mask(path).data
    with about(path):
        return annotation_values(np.asarray(mask)) if mask.size <= _LARGEST_MASK else []


def add_classes(known: Sequence[PixelClass], new: Iterable[PixelClass]) -> list[PixelClass]:
    """Add the classes whose names are new. Each keeps its value if that is free."""
    classes = list(known)
    for each in new:
        if each.name not in {other.name for other in classes}:
            free = sorted(set(range(1, MAX_CLASSES + 1)) - {other.value for other in classes})
            if not free:
                raise ValueError(f"There are over {MAX_CLASSES} classes. Use fewer names.")
            if each.value not in free:
                has_own_color = each.color != default_class(each.value).color
                color = each.color if has_own_color else default_class(free[0]).color
                each = replace(each, value=free[0], color=color)
            classes.append(each)
    return classes
