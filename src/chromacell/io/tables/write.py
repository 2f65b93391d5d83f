"""Tables as CSV that a spreadsheet opens correctly."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

import numpy as np
import orjson
import pandas as pd

from chromacell.atomic import atomic_path
from chromacell.errors import InputError
from chromacell.io.errors import PathLike

# A spreadsheet runs text that starts like a formula, unless an apostrophe comes first. Text that
# has such an apostrophe already gets one more, so that reading can always take one off.
FORMULA = r"'*(?:\s*[=+\-@]|[\t\r])"
_ROWS_AT_ONCE = 20_000


def write_table(path: PathLike, table: pd.DataFrame | Iterable[pd.DataFrame]) -> None:
    """Write a table as CSV, with every digit, and without its index.

    Parameters
    ----------
    table
        A table, or its parts one after another. Parts are written as they come, so they need not
        fit in memory together. They have the first part's columns, or some of them.
    """
    columns = None
    with atomic_path(path) as scratch, scratch.open("wb") as file:
        file.write("".encode("utf-8-sig"))  # without this mark, Excel garbles µ and é
        for part in [table] if isinstance(table, pd.DataFrame) else table:
            if columns is None:
                columns = part.columns
                file.write(b",".join(map(_text_cell, columns)) + b"\r\n")
            if not part.columns.equals(columns):
                if strangers := [name for name in part.columns if name not in columns]:
                    raise InputError(
                        f"Cannot write {path}: a part of the table has the columns {strangers}, "
                        "which the first part lacks. Give all parts the same columns."
                    )
                part = part.reindex(columns=columns)
            for start in range(0, len(part), _ROWS_AT_ONCE):
                rows = zip(*_column_runs(part.iloc[start : start + _ROWS_AT_ONCE]), strict=True)
                file.write(b"\r\n".join(map(b",".join, rows)) + b"\r\n")


def _column_runs(table: pd.DataFrame) -> Iterator[list[bytes]]:
    """Format neighbouring columns of one numeric dtype together, and the others one by one."""
    columns = (column for _, column in table.items())
    for dtype, run in groupby(columns, _fast_dtype):
        if dtype is None:
            yield from map(_text_cells, run)
        else:
            # JSON spells numbers as CSV does, and orjson does so many times faster than pandas.
            numbers = np.stack([column.to_numpy() for column in run], axis=1)
            text = orjson.dumps(np.ascontiguousarray(numbers), option=orjson.OPT_SERIALIZE_NUMPY)
            yield text[2:-2].replace(b"null", b"").split(b"],[")


def _fast_dtype(column: pd.Series) -> str | None:
    dtype = column.dtype
    if not isinstance(dtype, np.dtype) or not dtype.isnative or dtype.char not in "bBhHiIlLqQfd":
        return None
    return None if np.isinf(column.to_numpy()).any() else dtype.name


def _text_cells(column: pd.Series) -> list[bytes]:
    codes, values = pd.factorize(column)
    return np.array([*map(_text_cell, values), b""], object)[codes].tolist()  # missing is -1


def _text_cell(value: Any) -> bytes:
    text = str(value)
    if not isinstance(value, int | float | np.number) and re.match(FORMULA, text):
        text = "'" + text
    if re.search(r'[",;\t\r\n]|^\s|\s$', text):
        text = '"' + text.replace('"', '""') + '"'
    return text.encode(errors="replace")
