"""Turning the content of a version 1 file into that of version 2."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from chromacell.errors import InputError
from chromacell.model.format.entry import Entry

_METHODS = {"ColorRecipe": "color", "HueRecipe": "hue", "ContextRecipe": "context"}
_KEPT = "prototypes", "prototype_classes", "prototype_colors", "reach", "map_edges"
_NO_CEILING = 1e9
_NEAR_MEAN, _NEAR_PEAK, _N_LEVELS, _N_MEASURES = 0, 2, 7, 10


def migrated(old: Entry) -> dict[str, Any]:
    """Keep everything, and add what version 2 has so that it changes no class."""
    old = old.with_defaults(map_edges=np.empty((0, 2), np.int32), settings={}, samples=[], cells={})
    kind, fields = old["recipe"]["kind"].text(), old["recipe"]["fields"]
    if kind not in _METHODS:
        raise InputError(f"its recipe is of the unknown kind {kind!r}")
    parameters = {"fuzziness": 0, "full_range": None} | fields.mapping() | {"balance": [1, 1, 1]}
    if _METHODS[kind] == "context":
        parameters |= _context_parameters(fields)
    samples = [_samples(each) for each in old["samples"].items()]
    channels = old["prototype_colors"].array(None, None, None).shape[1]
    names = [each["channel_names"] for each in samples if len(each["channel_names"]) == channels]
    return {
        "classifier": {"method": _METHODS[kind], "parameters": parameters}
        | {key: old[key].value for key in _KEPT},
        "images": {"pixel_size": None, "channel_names": names[0] if names else []},
        "classes": [each.with_defaults(background=False).value for each in old["classes"].items()],
        "settings": old["settings"].value,
        "samples": samples,
        "cells": old["cells"].value,
    }


def _context_parameters(fields: Entry) -> dict[str, Any]:
    channels = len(fields["span"].array(None, None))
    count = 4 * channels + 12
    # The closing, the share of mottle and the smoothed root are new, and get no weight.
    new = 3 * channels + 5, 3 * channels + 8, count
    return {
        "backgrounds": fields["grounds"].value,
        "usual_levels": np.zeros((2, channels)),
        "by_intensity": True,
        "evens_light": False,
        "ceilings": np.full((3, channels), _NO_CEILING),
        "center": np.insert(fields["center"].array(None, count), new, 0),
        "projection": np.insert(fields["projection"].array(None, count, None), new, 0, axis=0),
        "color_weight": 1,
    }


def _samples(old: Entry) -> dict[str, Any]:
    old = old.with_defaults(name="", channel_names=[], context={})
    count, channels = old["values"].array(None, None, None).shape
    names = old["channel_names"].texts()
    return old.mapping() | {
        "channel_names": names if len(names) == channels else [],
        "pixel_size": None,
        "counts": [list(pair) for pair in old["counts"].mapping().items()],
        "context": _context(old["context"], count, channels),
    }


def _context(old: Entry, count: int, channels: int) -> dict[str, NDArray[Any]]:
    if set(old.mapping()) != {"halves", "bright", "dark", "light", "is_picture"}:
        return old.value  # none, or none that version 1 could learn from
    own = old["halves"].array(np.float32, count, channels)
    light = old["light"].array(np.float64, count, 3, channels)
    measures = [
        _measures(sign * own, old[key].array(np.float32, count, _N_MEASURES, channels))
        for sign, key in ((1, "bright"), (-1, "dark"))
    ]
    levels = np.zeros((count, 2, 4, channels))
    levels[:, :, 0] = light[:, [0, 2]]
    return {
        "measures": np.stack(measures, axis=1),
        "elsewhere": own,
        "levels": levels,
        "light": light,
        "is_picture": old["is_picture"].array(bool, count),
        "is_solid": np.zeros(count, bool),
    }


def _measures(own: NDArray[Any], old: NDArray[Any]) -> NDArray[Any]:
    """Estimate the smoothed value and the closing, which were not kept, from their neighbours.

    The estimates scatter at random, so that a model does not come to rely on them.
    """
    near, peak = old[:, _NEAR_MEAN], old[:, _NEAR_PEAK]
    shares = np.random.default_rng(0).random((2, len(own), 1), np.float32)
    with np.errstate(over="ignore", invalid="ignore"):
        smooth = near + (own - near) * shares[0]
        closing = smooth + (peak - smooth) * shares[1]
    rows = own[:, None], smooth[:, None], old[:, :_N_LEVELS], closing[:, None], old[:, _N_LEVELS:]
    return np.concatenate(rows, axis=1)
