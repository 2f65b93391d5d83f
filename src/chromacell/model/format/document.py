"""A model as the sections of its file's document, in the current version.

To add a section, write its two functions and list them in `_SECTIONS`. If it is `optional`, files
without it stay valid, and the model's fields keep their defaults.
"""

import os
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from chromacell.classifiers.color.recipe import ColorRecipe
from chromacell.classifiers.context.recipe import ContextRecipe
from chromacell.classifiers.hue.recipe import HueRecipe
from chromacell.errors import InputError
from chromacell.model.classes import PixelClass
from chromacell.model.data import ModelData
from chromacell.model.format.archive import write_archive
from chromacell.model.format.entry import Entry
from chromacell.model.format.patches import (
    packed_adaptation,
    packed_patches,
    unpacked_adaptation,
    unpacked_patches,
)
from chromacell.model.format.shapes import packed_shapes, unpacked_shapes
from chromacell.model.samples import Samples

FORMAT = "chromacell model"
VERSION = 2

Fields = dict[str, Any]


def _array(dtype: Any, ndim: int) -> Callable[[Entry], Any]:
    return lambda entry: entry.array(dtype, *[None] * ndim)


def _numbers(entry: Entry, count: int) -> tuple[float, ...]:
    return tuple(each.number() for each in entry.items(count))


# Per method: its recipe, and the keys of its parameters with their readers.
_METHODS: dict[str, tuple[Any, dict[str, Callable[[Entry], Any]]]] = {
    "color": (ColorRecipe, {"n_channels": Entry.whole}),
    "hue": (
        HueRecipe,
        dict.fromkeys(("delta_v", "delta_s", "fuzziness"), Entry.number)
        | {"full_range": Entry.number_or_none, "balance": partial(_numbers, count=3)},
    ),
    "context": (
        ContextRecipe,
        dict.fromkeys(("sign", "contrast", "color_weight"), Entry.number)
        | dict.fromkeys(("by_intensity", "evens_light"), Entry.flag)
        | dict.fromkeys(("backgrounds", "usual_levels"), _array(np.float64, 2))
        | dict.fromkeys(
            ("ceilings", "projection", "palette", "color_metric"), _array(np.float32, 2)
        )
        | {"span": _array(np.float64, 1), "center": _array(np.float32, 1)}
        | {"palette_classes": _array(np.uint8, 1)},
    ),
}


def write_model(model: ModelData, path: str | os.PathLike[str]) -> None:
    """Write a model to exactly `path`. If that fails, an older file there stays whole."""
    content = {name: section.write(model) for name, section in _SECTIONS.items()}
    write_archive(path, {"format": FORMAT, "version": VERSION, "model": content})


def model_fields(content: Entry) -> Fields:
    """Turn the sections of a document into the fields of a model."""
    fields: Fields = {}
    for name, section in _SECTIONS.items():
        if entry := content.optional(name) if section.optional else content[name]:
            fields |= section.read(entry)
    for each in fields.get("samples", ()):
        if len(each.values) and each.values.shape[1] != fields["recipe"].n_channels:
            raise InputError(f"the samples of {each.name!r} have other channels than the model")
    holders = *fields.get("samples", ()), *filter(None, [fields.get("adaptation")])
    if any(p.pixels.shape[2] != fields["recipe"].n_channels for h in holders for p in h.patches):
        raise InputError("a patch has other channels than the model")
    return fields


def _write_classifier(model: ModelData) -> Any:
    keys = _METHODS[model.recipe.kind][1]
    parameters = {key: getattr(model.recipe, key) for key in keys}
    return {
        "method": model.recipe.kind,
        "parameters": {k: list(v) if isinstance(v, tuple) else v for k, v in parameters.items()},
        "prototypes": model.prototypes,
        "prototype_classes": model.prototype_classes,
        "prototype_colors": model.prototype_colors,
        "reach": model.reach,
        "map_edges": model.map_edges,
    }


def _read_classifier(entry: Entry) -> Fields:
    if (method := entry["method"].text()) not in _METHODS:
        raise InputError(f"its method is of the unknown kind {method!r}")
    recipe, readers = _METHODS[method]
    return {
        "recipe": recipe(**{key: read(entry["parameters"][key]) for key, read in readers.items()}),
        "prototypes": entry["prototypes"].array(),
        "prototype_classes": entry["prototype_classes"].array(),
        "prototype_colors": entry["prototype_colors"].array(),
        "reach": entry["reach"].number(),
        "map_edges": entry["map_edges"].array(),
    }


def _write_images(model: ModelData) -> Any:
    return {"pixel_size": model.pixel_size, "channel_names": list(model.channel_names)}


def _read_images(entry: Entry) -> Fields:
    size, names = entry["pixel_size"].number_or_none(), entry["channel_names"].texts()
    return {"pixel_size": size, "channel_names": names}


def _write_classes(model: ModelData) -> Any:
    return [
        {"value": c.value, "name": c.name, "color": c.color, "background": c.background}
        for c in model.classes
    ]


def _read_classes(entry: Entry) -> Fields:
    classes = (
        PixelClass(c["value"].whole(), c["name"].text(), c["color"].text(), c["background"].flag())
        for c in entry.items()
    )
    return {"classes": tuple(classes)}


def _write_samples(model: ModelData) -> Any:
    return [
        {
            "name": each.name,
            "channel_names": list(each.channel_names),
            "pixel_size": each.pixel_size,
            "values": each.values,
            "classes": each.classes,
            "groups": each.groups,
            "counts": [list(pair) for pair in each.counts.items()],
            "context": each.context,
            "shapes": packed_shapes(each.shapes),
            "places": each.places if len(each.places) else None,
            "patches": packed_patches(each.patches),
        }
        for each in model.samples
    ]


def _read_samples(entry: Entry) -> Fields:
    return {"samples": tuple(map(_samples_of_image, entry.items()))}


def _samples_of_image(entry: Entry) -> Samples:
    values, context = entry["values"].array(None, None, None), entry["context"]
    counts = (pair.items(2) for pair in entry["counts"].items())
    places = entry.optional("places")
    return Samples(
        name=entry["name"].text(),
        channel_names=entry["channel_names"].texts(),
        pixel_size=entry["pixel_size"].number_or_none(),
        values=values,
        classes=entry["classes"].array(np.uint8, len(values)),
        groups=entry["groups"].array(np.int32, len(values)),
        counts={value.whole(): count.whole() for value, count in counts},
        context={key: context[key].array() for key in context.mapping()},
        shapes=unpacked_shapes(entry["shapes"]),
        places=places.array(np.int32, len(values), 4).clip(0)
        if places
        else np.empty((0, 4), np.int32),
        patches=unpacked_patches(entry.optional("patches")),
    )


class _Section(NamedTuple):
    write: Callable[[ModelData], Any]
    read: Callable[[Entry], Fields]
    optional: bool = False


_SECTIONS = {
    "classifier": _Section(_write_classifier, _read_classifier),
    "images": _Section(_write_images, _read_images),
    "classes": _Section(_write_classes, _read_classes),
    "settings": _Section(lambda model: model.settings, lambda e: {"settings": e.mapping()}, True),
    "samples": _Section(_write_samples, _read_samples, True),
    "adaptation": _Section(
        lambda model: model.adaptation and packed_adaptation(model.adaptation),
        lambda entry: {"adaptation": unpacked_adaptation(entry)},
        True,
    ),
    "cells": _Section(lambda model: model.cells, lambda e: {"cells": e.mapping()}, True),
}
