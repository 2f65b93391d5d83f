"""Recipes and settings as JSON data with the arrays set aside, and back."""

import math
from collections.abc import Callable, Hashable, Mapping
from dataclasses import fields, is_dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chromacell.errors import InputError

_DEEPEST = 50


def to_plain(value: Any, store: Callable[[NDArray[Any]], Any]) -> Any:
    """Turn a value into strict JSON data. What JSON lacks becomes an object with one ``$`` key.

    An array is handed to `store`, and stands as the reference that it returns.
    """
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"$float": str(value)}
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, np.ndarray):
        return {"$array": store(value)}
    if isinstance(value, list | tuple):
        items = [to_plain(item, store) for item in value]
        return items if isinstance(value, list) else {"$tuple": items}
    if isinstance(value, Mapping):
        if all(isinstance(key, str) and not key.startswith("$") for key in value):
            return {key: to_plain(item, store) for key, item in value.items()}
        return {"$pairs": [to_plain(list(pair), store) for pair in value.items()]}
    raise InputError(f"A model cannot keep {value!r}. Use numbers, text, lists, dicts or arrays.")


def from_plain(data: Any, fetch: Callable[[str], NDArray[Any]], depth: int = 0) -> Any:
    """Undo `to_plain`, getting each array from `fetch`."""
    if depth > _DEEPEST:
        raise InputError(f"its data is nested more than {_DEEPEST} deep")
    inner = partial(from_plain, fetch=fetch, depth=depth + 1)
    match data:
        case {"$float": "inf" | "-inf" | "nan" as text}:
            return float(text)
        case {"$array": str(reference)}:
            return fetch(reference)
        case {"$tuple": list(items)}:
            return tuple(map(inner, items))
        case {"$pairs": list(pairs)}:
            return dict(map(_pair, inner(pairs)))
        case dict():
            return {key: inner(item) for key, item in data.items()}
        case list():
            return list(map(inner, data))
    return data


def _pair(pair: Any) -> tuple[Any, Any]:
    if not (isinstance(pair, list) and len(pair) == 2 and _is_key(pair[0])):
        raise InputError("a mapping holds something other than a key and its value")
    return pair[0], pair[1]


def _is_key(key: Any) -> bool:
    return all(map(_is_key, key)) if isinstance(key, tuple) else isinstance(key, Hashable)


def field_values(instance: Any) -> dict[str, Any]:
    """List what a dataclass is built from, without the deep copy that ``asdict`` makes."""
    assert is_dataclass(instance)
    return {each.name: getattr(instance, each.name) for each in fields(instance) if each.init}
