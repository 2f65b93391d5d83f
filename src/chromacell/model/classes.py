"""The named, coloured classes that a model tells apart."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral

from chromacell.errors import InputError

MAX_CLASSES = 255

# Okabe and Ito's colours, then Paul Tol's: both sets stay distinct for colour-blind readers.
_PALETTE = (
    *("#999999", "#56b4e9", "#e69f00", "#009e73", "#f0e442", "#cc79a7", "#0072b2", "#d55e00"),
    *("#332288", "#44aa99", "#882255", "#999933", "#aa4499", "#117733", "#ddcc77", "#cc6677"),
)


@dataclass(frozen=True)
class PixelClass:
    """A class: its `value` in class maps, its `name`, and its `color` as ``#rrggbb``.

    A `background` class is see-through in overlays.
    """

    value: int
    name: str
    color: str
    background: bool = False

    def __post_init__(self) -> None:
        if not (isinstance(self.value, Integral) and 1 <= self.value <= MAX_CLASSES):
            raise InputError(f"A class has value {self.value}. Number classes 1 to {MAX_CLASSES}.")
        if not isinstance(self.name, str):
            raise InputError(f"Class {self.value} has the name {self.name!r}. Give it as text.")
        if not re.fullmatch("#[0-9a-fA-F]{6}", self.color):
            raise InputError(f"Class {self.name!r} has colour {self.color!r}. Write it as #rrggbb.")


def hex_color(rgb: Iterable[float]) -> str:
    """Write red, green and blue, from 0 to 255, as ``#rrggbb``."""
    return "#" + bytes(map(round, rgb)).hex()


def default_class(value: int, name: str | None = None) -> PixelClass:
    """Make a class in the palette's colour for its value."""
    name = f"class {value}" if name is None else name
    background = name.casefold() in ("background", "glass")
    return PixelClass(value, name, _PALETTE[(value - 1) % len(_PALETTE)], background)
