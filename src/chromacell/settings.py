"""The base of every settings class: one definition serves Python, the window and the command."""

from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Literal, get_args, get_origin

from chromacell.errors import InputError


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Checks each field against its ``Literal`` choices, or its metadata's ``min`` and ``max``.

    A subclass describes its fields under "Parameters" in its docstring, which gives the tooltips
    and ``--help``.
    """

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if get_origin(field.type) is Literal and value not in get_args(field.type):
                choices = ", ".join(map(repr, get_args(field.type)))
                raise InputError(f"{field.name} is {value!r}. Use one of {choices}.")
            if "min" in field.metadata and value is not None:
                low, high = field.metadata["min"], field.metadata["max"]
                whole = int in (field.type, *get_args(field.type))
                if not (isinstance(value, Integral if whole else Real) and low <= value <= high):
                    kind = "a whole number" if whole else "a number"
                    raise InputError(f"{field.name} is {value!r}. Use {kind} from {low} to {high}.")
