"""Recipes and settings as JSON data with the arrays set aside, and back."""

import math
from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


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
    raise ValueError(f"A model cannot keep {value!r}. Use numbers, text, lists, dicts or arrays.")


def from_plain(data: Any, fetch: Callable[[Any], NDArray[Any]]) -> Any:
    """Undo `to_plain`, getting each array from `fetch`."""
    match data:
        case {"$float": text}:
            return float(text)
        case {"$array": reference}:
            return fetch(reference)
        case {"$tuple": items}:
            return tuple(from_plain(items, fetch))
        case {"$pairs": pairs}:
            return dict(from_plain(pairs, fetch))
        case dict():
            return {key: from_plain(item, fetch) for key, item in data.items()}
        case list():
            return [from_plain(item, fetch) for item in data]
    return data


def field_values(instance: Any) -> dict[str, Any]:
    """List what a dataclass is built from, without the deep copy that ``asdict`` makes."""
    assert is_dataclass(instance)
    return {each.name: getattr(instance, each.name) for each in fields(instance) if each.init}
