"""A model as the plain data of its file, which is described in docs/model-file.md."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from chromacell.classifiers.color.recipe import ColorRecipe
from chromacell.classifiers.context.recipe import ContextRecipe
from chromacell.classifiers.hue.recipe import HueRecipe
from chromacell.model.archive import write_archive
from chromacell.model.classes import PixelClass
from chromacell.model.data import ModelData
from chromacell.model.plain import field_values
from chromacell.model.samples import Samples
from chromacell.shapes import Shape

FORMAT = "chromacell model"
VERSION = 1

_RECIPES: dict[str, Any] = {
    recipe.__name__: recipe for recipe in (ColorRecipe, ContextRecipe, HueRecipe)
}


def write_model(model: ModelData, path: str | os.PathLike[str]) -> None:
    """Write a model to exactly `path`. If that fails, an older file there stays whole."""
    content = field_values(model) | {
        "recipe": {"kind": type(model.recipe).__name__, "fields": field_values(model.recipe)},
        "classes": [field_values(each) for each in model.classes],
        "samples": [
            field_values(each) | {"shapes": _packed_shapes(each.shapes)} for each in model.samples
        ],
    }
    write_archive(path, {"format": FORMAT, "version": VERSION, "model": content})


def model_fields(content: dict[str, Any]) -> dict[str, Any]:
    """Turn what a file holds into the fields of a model."""
    kind = content["recipe"]["kind"]
    if kind not in _RECIPES:
        raise ValueError(f"its recipe is of the unknown kind {kind!r}")
    recipe = _RECIPES[kind](**content["recipe"]["fields"])
    classes = tuple(PixelClass(**each) for each in content["classes"])
    samples = tuple(
        Samples(**each | {"shapes": _unpacked_shapes(**each["shapes"])})
        for each in content["samples"]
    )
    for each in samples:
        _check_samples(each, recipe.n_channels)
    return content | {"recipe": recipe, "classes": classes, "samples": samples}


def _check_samples(samples: Samples, n_channels: int) -> None:
    count = len(samples.classes)
    consistent = (
        all(isinstance(text, str) for text in (samples.name, *samples.channel_names))
        and samples.values.ndim == 2
        and len(samples.values) == count
        and (not count or samples.values.shape[1] == n_channels)
        and all(
            a.shape == (count,) and a.dtype.kind in "ui" for a in (samples.classes, samples.groups)
        )
        and all(type(number) is int for pair in samples.counts.items() for number in pair)
        and all(isinstance(array, np.ndarray) for array in samples.context.values())
    )
    if not consistent:
        raise ValueError(f"the samples of {samples.name!r} do not fit together")


def _packed_shapes(shapes: Sequence[Shape]) -> dict[str, Any]:
    """Put all shapes into a few arrays, since a member for each would be slow."""
    styles: dict[tuple[str, str], int] = {}
    style = [styles.setdefault((each.kind, each.class_name), len(styles)) for each in shapes]
    rings = [ring for each in shapes for ring in (each.vertices, *each.holes)]
    return {
        "styles": [list(pair) for pair in styles],
        "style": np.array(style, np.int32),
        "widths": np.array([each.width for each in shapes], float),
        "ring_counts": np.array([1 + len(each.holes) for each in shapes], np.int32),
        "ring_lengths": np.array([len(ring) for ring in rings], np.int32),
        "vertices": np.concatenate(rings) if rings else np.empty((0, 4)),
    }


def _unpacked_shapes(
    styles: Any, style: Any, widths: Any, ring_counts: Any, ring_lengths: Any, vertices: Any
) -> tuple[Shape, ...]:
    if not all(isinstance(name, str) for _, name in styles) or (style < 0).any():
        raise ValueError("a shape has no class name")
    rings = _runs(_runs(vertices, ring_lengths), ring_counts)
    return tuple(
        Shape(styles[index][0], own[0], styles[index][1], width, tuple(own[1:]))
        for index, width, own in zip(style.tolist(), widths.tolist(), rings, strict=True)
    )


def _runs(items: Any, lengths: Any) -> list[Any]:
    if (lengths < 1).any() or lengths.sum() != len(items):
        raise ValueError("the shapes and their vertices do not fit together")
    stops = lengths.cumsum().tolist()
    return [items[start:stop] for start, stop in zip([0, *stops], stops, strict=False)]
