"""Patches of images, and the adaptation of the cell finder, as parts of the document."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from chromacell.errors import InputError
from chromacell.model.format.entry import Entry
from chromacell.model.patches import NO_CELL, Adaptation, Patch, Taught


def packed_patches(patches: Sequence[Patch]) -> list[dict[str, Any]]:
    return [
        {
            "name": each.name,
            "corner": list(each.corner),
            "pixel_size": each.pixel_size,
            "pixels": each.pixels,
            "outlines": each.outlines,
        }
        for each in patches
    ]


def unpacked_patches(entry: Entry | None) -> tuple[Patch, ...]:
    return tuple(
        Patch(
            name=each["name"].text(),
            corner=_wholes(each["corner"]),
            pixel_size=each["pixel_size"].number_or_none(),
            pixels=each["pixels"].array(),
            outlines=each["outlines"].array(np.int32) if each.optional("outlines") else None,
        )
        for each in (entry.items() if entry else ())
    )


def packed_adaptation(adaptation: Adaptation) -> dict[str, Any]:
    return {
        "patches": packed_patches(adaptation.patches),
        "weights": adaptation.weights,
        "taught": [
            {"kinds": list(each.kinds), "cytoplasm": list(each.cytoplasm), "radius": each.radius}
            for each in adaptation.taught
        ],
        "f1_before": adaptation.f1_before,
        "f1_after": adaptation.f1_after,
        "n_kept_out": adaptation.n_kept_out,
    }


def unpacked_adaptation(entry: Entry) -> Adaptation:
    patches, layers = unpacked_patches(entry["patches"]), entry["weights"]
    weights = {name: layers[name].array(np.float16) for name in layers.mapping()}
    taught = tuple(
        Taught(_wholes(each["kinds"]), _wholes(each["cytoplasm"]), each["radius"].number())
        for each in entry["taught"].items()
    )
    if not all(np.isfinite(each).all() for each in weights.values()):
        raise InputError("its adapted weights are not finite")
    if not all(each.kinds and 1 <= each.radius <= 1000 for each in taught):
        raise InputError("the cells that it was taught have no class, or no size")
    for each in patches:
        if (
            each.outlines is None
            or not NO_CELL <= each.outlines.min() <= each.outlines.max() <= each.outlines.size
        ):
            raise InputError("an example's outlines are missing, or have impossible numbers")
    return Adaptation(
        patches=patches,
        weights=weights,
        taught=taught,
        f1_before=entry["f1_before"].number(),
        f1_after=entry["f1_after"].number(),
        n_kept_out=entry["n_kept_out"].whole(),
    )


def _wholes(entry: Entry) -> tuple[int, ...]:
    return tuple(each.whole() for each in entry.items())
