"""The training table: a row per pixel, with its channels and its label."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from chromacell.errors import InputError
from chromacell.io.errors import PathLike, RefusedError, naming
from chromacell.io.tables.read import NO_HEADER, read_table
from chromacell.io.tables.write import write_table
from chromacell.model.classes import MAX_CLASSES, PixelClass, default_class
from chromacell.model.samples import Samples

_LABEL_HEADERS = ("label", "labels", "class")
_COLOR_HEADERS = (("r", "g", "b"), ("red", "green", "blue"))
_PREFIX = "channel "


def write_samples(
    path: PathLike,
    samples: Samples | Sequence[Samples],
    classes: Sequence[PixelClass],
    channel_names: Sequence[str] = (),
) -> None:
    """Write samples as CSV. Three channels without names are headed R, G and B."""
    samples = [samples] if isinstance(samples, Samples) else samples
    if not any(len(each.values) for each in samples):
        raise InputError(f"Cannot write {path}: there are no samples. Draw some shapes first.")
    values = np.concatenate([each.values for each in samples])
    headers = _headers(channel_names or samples[0].channel_names, values.shape[1])
    table = pd.DataFrame(values.astype(np.uint8) if values.dtype == bool else values, None, headers)
    names = {each.value: each.name for each in classes}
    labels = np.concatenate([each.classes for each in samples])
    if unnamed := set(np.unique(labels).tolist()) - names.keys():
        raise InputError(f"The samples hold class {min(unnamed)}, which is not among the classes.")
    table["label"] = pd.Series(labels).map(names)
    # Names are numbered as they first appear, so this order keeps the classes' values.
    write_table(path, table.iloc[np.argsort(labels, kind="stable")])


def read_samples(path: PathLike) -> tuple[Samples, list[PixelClass]]:
    """Read a training table, whose header names the channels.

    Labels are class numbers, or names, numbered as they first appear.
    """
    path = Path(path)
    table = read_table(path, _LABEL_HEADERS)
    with naming(path):
        label, channels = _columns(table)
        if table.empty:
            raise RefusedError("it has a header, but no samples.")
        values = np.column_stack([_channel(table[name]) for name in channels])
        numbers, classes = _classes(table[label])
    present, counts = np.unique(numbers, return_counts=True)
    samples = Samples(
        name=path.name,
        channel_names=_channel_names(channels),
        values=_narrowed(values),
        classes=numbers,
        groups=np.arange(len(numbers), dtype=np.int32),
        counts=dict(zip(present.tolist(), counts.tolist(), strict=True)),
    )
    return samples, classes


def _headers(names: Sequence[str], count: int) -> list[str]:
    keys = {name.strip().casefold() for name in names}
    if not len(names) == len(keys - {"", *_LABEL_HEADERS}) == count:
        return (
            list("RGB") if count == 3 and not names else [f"{_PREFIX}{at}" for at in range(count)]
        )
    # Reading takes these for the colours of a photograph, which have no names and one order.
    are_colors = any(keys == set(colors) for colors in _COLOR_HEADERS)
    return [_PREFIX * are_colors + name for name in names]


def _channel_names(headers: list[str]) -> tuple[str, ...]:
    keys = tuple(header.casefold() for header in headers)
    if keys in _COLOR_HEADERS or keys == tuple(f"{_PREFIX}{at}" for at in range(len(keys))):
        return ()
    return tuple(re.sub(rf"^{_PREFIX}(?=\D)", "", header) for header in headers)


def _columns(table: pd.DataFrame) -> tuple[str, list[str]]:
    """Find the label and the channels. Notes and row numbers without a header are neither."""
    by_key = {name.casefold(): name for name in table.columns}
    label = next((by_key[key] for key in _LABEL_HEADERS if key in by_key), None)
    colors = next((keys for keys in _COLOR_HEADERS if set(keys) <= by_key.keys()), ())
    channels = [
        name
        for key, name in by_key.items()
        if name != label
        and not name.startswith(NO_HEADER)
        and (key in colors or table.empty or pd.to_numeric(table[name], "coerce").notna().any())
    ]
    if label is None or not channels:
        raise RefusedError(
            f"its columns are {list(table.columns[:8])}. Head one per channel, such as R, G and B, "
            "and one 'label'."
        )
    if all(re.fullmatch(rf"{_PREFIX}\d+", name.casefold()) for name in channels):
        channels.sort(key=lambda name: int(name[len(_PREFIX) :]))
    return label, [by_key[key] for key in colors] if len(colors) == len(channels) else channels


def _channel(column: pd.Series) -> NDArray[np.float64]:
    numbers = pd.to_numeric(column, errors="coerce").to_numpy(float)
    if not (finite := np.isfinite(numbers)).all():
        row = int(finite.argmin())
        found = "nothing" if pd.isna(column.iloc[row]) else repr(str(column.iloc[row]))
        raise RefusedError(
            f"sample {row + 1} has {found} under {column.name!r}. Give a number, or delete the row."
        )
    return numbers


def _classes(labels: pd.Series) -> tuple[NDArray[np.uint8], list[PixelClass]]:
    labels = (
        labels.astype("string")
        .fillna("")
        .astype(str)
        .str.replace(r"[\s\x00]+", " ", regex=True)
        .str.strip()
    )
    if (unlabelled := (labels == "").to_numpy()).any():
        raise RefusedError(f"sample {unlabelled.argmax() + 1} has no label. Give it one.")
    numbered = labels.str.fullmatch(r"\d{1,9}([.,]0*)?").all()
    if numbered:
        labels = labels.str.replace(r"[.,].*", "", regex=True).astype(int).astype(str)
    codes, keys = pd.factorize(labels.str.normalize("NFKC").str.casefold().str.removesuffix("."))
    if len(keys) > MAX_CLASSES:
        raise RefusedError(f"it has {len(keys)} different labels, and the limit is {MAX_CLASSES}.")
    names = labels.groupby(codes).first().tolist()
    if numbered and all(1 <= int(name) <= MAX_CLASSES for name in names):
        classes = [default_class(int(name)) for name in names]
    else:
        order = sorted(names, key=int) if numbered else names
        classes = [default_class(order.index(name) + 1, name) for name in names]
    values = np.array([each.value for each in classes], np.uint8)
    return values[codes], sorted(classes, key=lambda each: each.value)


def _narrowed(values: NDArray[np.float64]) -> NDArray[Any]:
    """Give whole numbers the dtype that their image most likely had."""
    if (values == np.rint(values)).all() and 0 <= values.min() <= values.max() < 2**16:
        return values.astype(np.min_scalar_type(int(values.max())))
    return values
