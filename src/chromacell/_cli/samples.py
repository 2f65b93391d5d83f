"""Gathering samples from the files on a command line."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from chromacell.errors import InputError
from chromacell.image import Image
from chromacell.io.errors import about
from chromacell.io.images.source import ImageSource
from chromacell.io.labels.masks import load_mask
from chromacell.io.shapes.containers import is_drawing
from chromacell.io.shapes.drawings import read_shapes
from chromacell.io.tables.samples import read_samples
from chromacell.learning.collect import annotation_shapes, annotation_values, collect_samples
from chromacell.learning.masks import BACKGROUND, CELL, are_outlines, outlines_as_classes
from chromacell.learning.train import named_classes
from chromacell.model.classes import MAX_CLASSES, PixelClass, default_class
from chromacell.model.model import Model
from chromacell.model.rescaling import common_pixel_size, pixel_size
from chromacell.model.samples import Samples

TABLE_SUFFIXES = (".csv", ".tsv", ".txt")


class Gathered(NamedTuple):
    """Samples and their classes. If masks outlined cells, `outlined` names the class of those."""

    samples: list[Samples]
    classes: list[PixelClass]
    outlined: str | None


def gather_samples(
    table_paths: Sequence[Path],
    pairs: Mapping[ImageSource, Path],
    names: Sequence[str],
    start: Model | None,
    open_image: Callable[[ImageSource], Image],
    cell_name: str,
) -> Gathered:
    """Read samples, after those of `start`. Files that use the same name mean the same class."""
    tables = list(map(read_samples, table_paths))
    values, is_outlined = _mask_values(pairs, names, open_image)
    if is_outlined:
        names = names or ["background", cell_name]
    values |= {each.value for _, found in tables for each in found if _is_unnamed(each)}
    if names and not values:
        raise InputError("--class-names names the values of masks, and there are none. Drop it.")
    classes = list(start.classes) if start else []
    numbered = named_classes(values, names or None)
    if not names:
        known = {each.value: each for each in classes}
        numbered = [known.get(each.value, each) for each in numbered]
    classes = _add_classes(classes, numbered)

    gathered = list(start.samples) if start else []
    for samples, found in tables:
        by_value = {each.value: each for each in numbered}
        found = [by_value[each.value] if _is_unnamed(each) else each for each in found]
        classes = _add_classes(classes, found)
        _add(gathered, _renumbered(samples, found, classes))
    earlier = (each.pixel_size for each in gathered)
    size = common_pixel_size([*earlier, *(pixel_size(open_image(each)) for each in pairs)])
    for source, annotation in pairs.items():
        image, path = open_image(source), source.path
        if is_drawing(annotation):
            shapes, drawn = read_shapes(annotation, image)
            classes = _add_classes(classes, drawn)
        else:
            mask = load_mask(annotation, image, path)
            mask = outlines_as_classes(mask, image) if is_outlined else mask
            shapes = annotation_shapes(image, mask, numbered)
        with about(path):
            samples = collect_samples(image, shapes, classes, source.title, pixel_size=size)
        if shapes and not len(samples.classes):
            raise InputError(f"{annotation} covers no pixel of {path}. Use shapes drawn on it.")
        # Full masks would swell the model file, and they stay in their own.
        _add(gathered, samples if is_drawing(annotation) else replace(samples, shapes=()))
    return Gathered(gathered, classes, names[1] if is_outlined else None)


def _mask_values(
    pairs: Mapping[ImageSource, Path],
    names: Sequence[str],
    open_image: Callable[[ImageSource], Image],
) -> tuple[set[int], bool]:
    """Give the classes that the masks hold, and whether they are outlines of cells instead."""
    paths = {source: path for source, path in pairs.items() if not is_drawing(path)}

    def masks() -> Iterator[tuple[NDArray[Any], Image]]:
        for source, path in paths.items():
            image = open_image(source)
            yield load_mask(path, image, source.path), image

    if are_outlines(masks(), names):
        return {BACKGROUND, CELL}, True
    values: set[int] = set()
    for path, (mask, _) in zip(paths.values(), masks(), strict=True):
        with about(path):
            values |= set(annotation_values(mask))
    return values, False


def _add_classes(known: Sequence[PixelClass], new: Iterable[PixelClass]) -> list[PixelClass]:
    """Add the classes whose names are new. Each keeps its value if that is free."""
    classes = list(known)
    for each in new:
        if each.name not in {other.name for other in classes}:
            free = sorted(set(range(1, MAX_CLASSES + 1)) - {other.value for other in classes})
            if not free:
                raise InputError(f"There are over {MAX_CLASSES} classes. Use fewer names.")
            if each.value not in free:
                has_own_color = each.color != default_class(each.value).color
                color = each.color if has_own_color else default_class(free[0]).color
                each = replace(each, value=free[0], color=color)
            classes.append(each)
    return classes


def _is_unnamed(pixel_class: PixelClass) -> bool:
    return pixel_class == default_class(pixel_class.value)


def _renumbered(
    samples: Samples, own: Sequence[PixelClass], classes: Sequence[PixelClass]
) -> Samples:
    values = {each.name: each.value for each in classes}
    new = np.zeros(256, np.uint8)
    new[[each.value for each in own]] = [values[each.name] for each in own]
    counts = {int(new[value]): count for value, count in samples.counts.items()}
    return replace(samples, classes=new[samples.classes], counts=counts)


def _add(gathered: list[Samples], new: Samples) -> None:
    """Add samples unless they are there, so that a repeated command changes nothing."""
    for old in gathered:
        if np.array_equal(old.values, new.values) and np.array_equal(old.classes, new.classes):
            return
    gathered.append(new)
