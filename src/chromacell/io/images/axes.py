"""From the axes that a file stores, and those that a user types, to the axes of an image."""

import re
from collections.abc import Sequence

from chromacell.image import UNNAMED_AXIS
from chromacell.io.errors import RefusedError

_WORDS = {"TIME": "T", "DEPTH": "Z", "CHANNEL": "C", "CHANNELS": "C"}


def arrange(stored: str, shape: Sequence[int], typed: str | None) -> tuple[str, list[int]]:
    """Give an image's axes, and the stored axis that each one is.

    Axes of length 1 go, and colour samples come last.
    """
    kept = [index for index, axis in enumerate(stored) if shape[index] > 1 or axis in "YX"]
    names = dict(enumerate(stored))
    if typed:
        names |= _renamed(stored, kept, typed)
    order = sorted(kept, key=lambda index: names[index] == "S")
    return "".join(names[index] for index in order), order


def without_channels(typed: str) -> str:
    """Give the axes of each file, from those of an image with a file per channel."""
    return _letters(typed).replace("C", "")


def _letters(typed: str) -> str:
    return "".join(_WORDS.get(word, word) for word in re.findall(r"\w+", typed.upper()))


def _renamed(stored: str, kept: list[int], typed: str) -> dict[int, str]:
    letters = _letters(typed)
    if not letters or not set(letters) <= set("TZCSYX"):
        raise RefusedError(
            f"{typed!r} does not name axes. Use T (time), Z (depth), C (channel), "
            "S (colour sample), Y and X."
        )
    if not set(letters) & set("YX"):
        unnamed = [index for index in kept if stored[index] == UNNAMED_AXIS]
        if len(unnamed) in (0, len(letters)):
            return dict(zip(unnamed, letters, strict=False))
    shown = sorted(kept, key=lambda index: stored[index] == "S")
    colorless = [index for index in kept if stored[index] != "S"]
    for indices in (shown, kept, colorless, range(len(stored))):
        if _plane_position(letters) == _plane_position("".join(stored[i] for i in indices)):
            return dict(zip(indices, letters, strict=True))
    if len(letters) == len(kept) and any(stored[index] == UNNAMED_AXIS for index in kept):
        # A bare array was saved, so Y and X are only where TIFF assumes them.
        return dict(zip(kept, letters, strict=True))
    raise RefusedError(
        f"its axes are {''.join(stored[index] for index in shown)}, which {typed!r} does not fit. "
        "Give a letter for every axis, with Y and X in their places, or only for each Q."
    )


def _plane_position(axes: str) -> str:
    return re.sub("[^YX]", ".", axes)
