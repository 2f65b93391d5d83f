"""Gathering samples from the files on a command line."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from chromacell._cli.annotations import add_classes, is_drawing, load_mask, mask_values, pair_up
from chromacell.image import Image
from chromacell.io.errors import about
from chromacell.io.shapes.drawings import read_shapes
from chromacell.io.tables.samples import read_samples
from chromacell.learning.collect import annotation_shapes, collect_samples
from chromacell.learning.train import named_classes
from chromacell.model.classes import PixelClass, default_class
from chromacell.model.model import Model
from chromacell.model.samples import Samples

_TABLE_SUFFIXES = (".csv", ".tsv", ".txt")


def gather_samples(
    inputs: Sequence[Path],
    annotations: Sequence[Path],
    names: Sequence[str],
    start: Model | None,
    open_image: Callable[[Path], Image],
) -> tuple[list[Samples], list[PixelClass]]:
    """Read samples, after those of `start`. Files that use the same name mean the same class."""
    is_table = {path: path.suffix.lower() in _TABLE_SUFFIXES for path in inputs}
    tables = [read_samples(path) for path in inputs if is_table[path]]
    pairs = pair_up([path for path in inputs if not is_table[path]], annotations)

    values = {value for _, path in pairs if not is_drawing(path) for value in mask_values(path)}
    values |= {each.value for _, found in tables for each in found if _is_unnamed(each)}
    if names and not values:
        raise ValueError("--class-names names the values of masks, and there are none. Drop it.")
    classes = list(start.classes) if start else []
    numbered = named_classes(values, names or None)
    if not names:
        known = {each.value: each for each in classes}
        numbered = [known.get(each.value, each) for each in numbered]
    classes = add_classes(classes, numbered)

    gathered = list(start.samples) if start else []
    for samples, found in tables:
        by_value = {each.value: each for each in numbered}
        found = [by_value[each.value] if _is_unnamed(each) else each for each in found]
        classes = add_classes(classes, found)
        _add(gathered, _renumbered(samples, found, classes), Path(samples.name))
    for path, annotation in pairs:
        image = open_image(path)
        if is_drawing(annotation):
            shapes, drawn = read_shapes(annotation, image)
            classes = add_classes(classes, drawn)
        else:
            shapes = annotation_shapes(image, load_mask(annotation, image, path), numbered)
        with about(path):
            samples = collect_samples(image, shapes, classes, path.name)
        if shapes and not len(samples.classes):
            raise ValueError(f"{annotation} covers no pixel of {path}. Use shapes drawn on it.")
        # Full masks would swell the model file, and they stay in their own.
        _add(gathered, samples if is_drawing(annotation) else replace(samples, shapes=()), path)
    return gathered, classes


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


def _add(gathered: list[Samples], new: Samples, path: Path) -> None:
    """Add samples unless they are there, so that a repeated command changes nothing."""
    for old in gathered:
        if old.values.shape[1] != new.values.shape[1]:
            raise ValueError(
                f"{path} has {new.values.shape[1]} channels, but {old.name} has "
                f"{old.values.shape[1]}. Use one kind of image per model."
            )
        if np.array_equal(old.values, new.values) and np.array_equal(old.classes, new.classes):
            return
    gathered.append(new)
