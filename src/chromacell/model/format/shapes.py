"""A drawing in a few arrays."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from chromacell.errors import InputError
from chromacell.model.format.entry import Entry
from chromacell.shapes import Shape


def packed_shapes(shapes: Sequence[Shape]) -> dict[str, Any]:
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


def unpacked_shapes(entry: Entry) -> tuple[Shape, ...]:
    """Undo `packed_shapes`."""
    styles: list[Any] = [
        [part.text() for part in each.items(2)] for each in entry["styles"].items()
    ]
    style = entry["style"].array(np.int32, None)
    widths = entry["widths"].array(float, len(style))
    if ((style < 0) | (style >= len(styles))).any():
        raise InputError("a shape has no class name")
    rings = _runs(
        entry["vertices"].array(None, None, 4), entry["ring_lengths"].array(np.int32, None)
    )
    outlines = _runs(rings, entry["ring_counts"].array(np.int32, len(style)))
    try:
        return tuple(
            Shape(styles[index][0], own[0], styles[index][1], width, tuple(own[1:]))
            for index, width, own in zip(style.tolist(), widths.tolist(), outlines, strict=True)
        )
    except ValueError as refusal:
        raise InputError(str(refusal)) from refusal


def _runs(items: Any, lengths: Any) -> list[Any]:
    if (lengths < 1).any() or lengths.sum() != len(items):
        raise InputError("the shapes and their vertices do not fit together")
    stops = lengths.cumsum().tolist()
    return [items[start:stop] for start, stop in zip([0, *stops], stops, strict=False)]
