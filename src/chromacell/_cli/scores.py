"""Scoring a model's predictions against annotation files."""

from collections.abc import Callable, Iterator, Mapping, Sequence, Sized
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from chromacell.errors import InputError
from chromacell.image import Box, Image
from chromacell.io.errors import about
from chromacell.io.images.source import ImageSource
from chromacell.io.labels.masks import load_mask
from chromacell.io.shapes.containers import is_drawing
from chromacell.io.shapes.drawings import read_shapes
from chromacell.learning.collect import annotation_values
from chromacell.learning.evaluation import probabilistic_rand_index, variation_of_information
from chromacell.learning.masks import numbers_cells, outlines_as_classes
from chromacell.learning.regions import connected_regions
from chromacell.learning.scoring import Score
from chromacell.model.model import Model
from chromacell.model.predictor import Predictor
from chromacell.shapes import Shape

_PIXELS_PER_SHAPE = 2**22
_BLOCK = (1, 16, 1024, 1024)


def class_scores(
    model: Model, pairs: Mapping[ImageSource, Path], open_image: Callable[[ImageSource], Image]
) -> tuple[pd.DataFrame, str]:
    """Give each class's recognition and IoU, over the annotated pixels of all the images."""
    counts = np.zeros(256 * 256, np.int64)
    for source, annotation in pairs.items():
        image, path = open_image(source), source.path
        with about(path):
            predictor = Predictor(model, image)
        for truth, predicted in _compared(predictor, path, annotation):
            codes = truth.astype(np.intp) * 256 + predicted
            counts += np.bincount(codes.ravel(), minlength=len(counts))
    values, names = list(model.class_names), pd.Index(model.class_names.values(), name="class")
    confusion = counts.reshape(256, 256)[np.ix_(values, values)]
    if not confusion.any():
        raise InputError(f"{annotation} marks no pixel of its image. Use annotations made for it.")
    table = Score(pd.DataFrame(confusion, names, names), "images").table
    return table.reset_index(), f"Mean IoU {table['iou'].mean():.3f} on {_counted(pairs)}."


def region_scores(
    model: Model, pairs: Mapping[ImageSource, Path], open_image: Callable[[ImageSource], Image]
) -> tuple[pd.DataFrame, str]:
    """Compare the connected regions of each prediction with those of its mask."""
    rows = []
    for source, annotation in pairs.items():
        image, path = open_image(source), source.path
        truth = [connected_regions(load_mask(annotation, image, path), image)]
        with about(path):
            regions = connected_regions(model.predict(image), image)
        scores = probabilistic_rand_index(regions, truth), variation_of_information(regions, truth)
        rows.append((source.title, *scores))
    table = pd.DataFrame(rows, columns=["file", "rand_index", "variation_of_information"])
    return table, f"Mean Rand index {table['rand_index'].mean():.3f} on {_counted(pairs)}."


def _counted(pairs: Sized) -> str:
    return f"{len(pairs)} image{'s' * (len(pairs) != 1)}"


def _compared(
    predictor: Predictor, path: Path, annotation: Path
) -> Iterator[tuple[NDArray[Any], NDArray[Any]]]:
    model, image = predictor.model, predictor.image
    if is_drawing(annotation):
        shapes = read_shapes(annotation, image).shapes
        with about(annotation):
            values = [model.class_value(shape.class_name) for shape in shapes]
        yield from _under_shapes(predictor, shapes, values) if shapes else ()
        return
    mask = load_mask(annotation, image, path)
    if len(model.classes) == 2 and numbers_cells(mask, image):
        mask = np.array([0, *model.class_names], np.uint8)[outlines_as_classes(mask, image)]
    with about(annotation):
        if unknown := set(annotation_values(mask)) - model.class_names.keys():
            raise InputError(f"It holds {min(unknown)}. Use the values {model.class_names}.")
    yield mask, predictor.whole("classes")


def _under_shapes(
    predictor: Predictor, shapes: Sequence[Shape], values: Sequence[int]
) -> Iterator[tuple[NDArray[Any], NDArray[Any]]]:
    """Predict only around the shapes, so that a slide costs no more than a picture."""
    grid = (predictor.image.n_times, *predictor.image.volume_shape)
    listed = [shape.pixels(grid, _PIXELS_PER_SHAPE)[0] for shape in shapes]
    pixels = pd.DataFrame(np.concatenate(listed))
    truth = np.repeat(values, list(map(len, listed)))
    topmost = pixels.drop_duplicates(keep="last")
    for _, group in topmost.groupby([topmost[axis] // side for axis, side in enumerate(_BLOCK)]):
        (t, *start), (_, *last) = group.min().tolist(), group.max().tolist()
        box = Box(t, (start[0], start[1], start[2]), (last[0] + 1, last[1] + 1, last[2] + 1))
        where = tuple((group.to_numpy()[:, 1:] - start).T)
        yield truth[group.index], predictor.compute(box, "classes")["classes"][where]
