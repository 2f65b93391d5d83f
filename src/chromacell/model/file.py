"""The model file: versioned plain data, described in docs/model-file.md."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

import numpy as np

from chromacell.model.archive import Archive, write_archive
from chromacell.model.classes import PixelClass
from chromacell.model.model import Model, Recipe
from chromacell.model.plain import field_values
from chromacell.model.samples import Samples
from chromacell.shapes import Shape

SUFFIX = ".chromacell"
FORMAT = "chromacell model"
VERSION = 1

_RECIPES = {recipe.__name__: recipe for recipe in get_args(Recipe)}


def save_model(model: Model, path: str | os.PathLike[str]) -> None:
    """Write a model to exactly `path`. If that fails, an older file there stays whole."""
    content = field_values(model) | {
        "recipe": {"kind": type(model.recipe).__name__, "fields": field_values(model.recipe)},
        "classes": [field_values(each) for each in model.classes],
        "samples": [
            field_values(each) | {"shapes": _packed_shapes(each.shapes)} for each in model.samples
        ],
    }
    write_archive(path, {"format": FORMAT, "version": VERSION, "model": content})


def load_model(path: str | os.PathLike[str]) -> Model:
    """Read a model that `Model.save` wrote. Nothing in the file is ever run.

    Raises
    ------
    ValueError
        If the file is damaged, is no model, or comes from a newer version.
    OSError
        If it cannot be opened.
    """
    with Path(path).open("rb") as file:
        try:
            archive = Archive(file)
            document = archive.document()
            ours = isinstance(document, dict) and document.get("format") == FORMAT
            if ours and document["version"] == VERSION:
                return _unpacked_model(archive.resolve(document["model"]))
            newer = ours and document["version"] > VERSION
        except MemoryError:
            raise
        # zipfile, zlib, json and NumPy each have their own ways to report bad bytes.
        except Exception as error:
            cause = f"{error} is missing" if type(error) is KeyError else str(error)
            raise ValueError(
                f"{path} is damaged or is not a chromacell model: {cause[:300].rstrip('.')}. "
                "Use another copy of the model, or train it again."
            ) from error
    if newer:
        raise ValueError(
            f"{path} is a model of format version {document['version']}, newer than the {VERSION} "
            "that this chromacell reads. Upgrade napari-chromacell."
        )
    raise ValueError(f"{path} is not a chromacell model. Choose a file that chromacell saved.")


def _unpacked_model(content: dict[str, Any]) -> Model:
    kind = content["recipe"]["kind"]
    if kind not in _RECIPES:
        raise ValueError(f"its recipe is of the unknown kind {kind!r}")
    recipe = _RECIPES[kind](**content["recipe"]["fields"])
    classes = tuple(PixelClass(**each) for each in content["classes"])
    samples = tuple(
        Samples(**each | {"shapes": _unpacked_shapes(**each["shapes"])})
        for each in content["samples"]
    )
    content.update(recipe=recipe, classes=classes, samples=samples)
    model = Model(**content)
    for each in samples:
        _check_samples(each, model)
    return model


def _check_samples(samples: Samples, model: Model) -> None:
    count = len(samples.classes)
    consistent = (
        all(isinstance(text, str) for text in (samples.name, *samples.channel_names))
        and samples.values.ndim == 2
        and len(samples.values) == count
        and (not count or samples.values.shape[1] == model.recipe.n_channels)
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
