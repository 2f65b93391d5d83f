"""Reading the entries of a document by type, so that no bad value gets further."""

import reprlib
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chromacell.errors import InputError


class Entry:
    """A part of a document, which knows its place for the `InputError` that it may raise."""

    def __init__(self, value: Any, place: str) -> None:
        self.value, self._place = value, place

    def __getitem__(self, key: str) -> "Entry":
        if key not in self.mapping():
            raise InputError(f"{self._place}.{key} is missing")
        return Entry(self.value[key], f"{self._place}.{key}")

    def optional(self, key: str) -> "Entry | None":
        """Give an entry, unless it is missing or null."""
        return None if self.mapping().get(key) is None else self[key]

    def with_defaults(self, **defaults: Any) -> "Entry":
        """Fill in the keys that an object lacks."""
        return Entry(defaults | self.mapping(), self._place)

    def items(self, count: int | None = None) -> list["Entry"]:
        """Give the entries of a list."""
        fits = isinstance(self.value, list | tuple) and count in (None, len(self.value))
        self._require(fits, "a list" if count is None else f"a list of {count}")
        return [Entry(item, f"{self._place}[{index}]") for index, item in enumerate(self.value)]

    def mapping(self) -> dict[Any, Any]:
        return self._require(isinstance(self.value, dict), "an object")

    def text(self) -> str:
        return self._require(isinstance(self.value, str), "text")

    def texts(self) -> tuple[str, ...]:
        return tuple(each.text() for each in self.items())

    def flag(self) -> bool:
        return self._require(isinstance(self.value, bool), "true or false")

    def whole(self) -> int:
        return self._require(type(self.value) is int and abs(self.value) < 2**63, "a whole number")

    def number(self) -> float:
        kind = type(self.value)
        fits = kind is float or (kind is int and abs(self.value) <= sys.float_info.max)
        return float(self._require(fits, "a number"))

    def number_or_none(self) -> float | None:
        return None if self.value is None else self.number()

    def array(self, dtype: Any = None, *shape: int | None) -> NDArray[Any]:
        """Give an array. Where they are named, it has this dtype's kind and this shape.

        None in the shape stands for any length.
        """
        array = self._require(isinstance(self.value, np.ndarray), "an array")
        if shape:
            sides = zip(shape, array.shape, strict=False)
            fits = array.ndim == len(shape) and all(a in (None, b) for a, b in sides)
            self._require(fits, f"an array of shape {shape}".replace("None", "any"))
        if dtype is None:
            return array
        with np.errstate(over="ignore", invalid="ignore"):
            converted = array.astype(dtype, order="C")
        is_kept = converted.dtype.kind == "f" or (converted == array).all()
        self._require(is_kept, f"an array of {converted.dtype}")
        return converted

    def _require(self, fits: Any, wanted: str) -> Any:
        if not fits:
            value = self.value
            found = (
                f"of shape {value.shape}" if isinstance(value, np.ndarray) else reprlib.repr(value)
            )
            raise InputError(f"{self._place} is {found}, where {wanted} is needed")
        return self.value
