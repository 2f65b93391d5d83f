"""Tables from CSV, however a person or a spreadsheet has saved them."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from chromacell.io.errors import PathLike, RefusedError, naming, reading, require_content
from chromacell.io.tables.header import find_header
from chromacell.io.tables.numbers import parse_numbers, whole_if_possible
from chromacell.io.tables.write import FORMULA

MAX_TABLE_BYTES = 4 << 30
TEXT_COLUMNS = ("file", "scene", "name", "class", "type", "region")
NO_HEADER = "unnamed column"

_CATEGORIES = ("class", "type", "region")
_FOOTERS = ("total", "sum", "mean", "average")


def read_table(path: PathLike, text_columns: Iterable[str] = TEXT_COLUMNS) -> pd.DataFrame:
    """Read a table that `write_table` wrote, also after a spreadsheet has saved it again.

    Parameters
    ----------
    text_columns
        Columns that stay text even if they look like numbers, as a file named 007 does.
    """
    path = Path(path)
    require_content(path, MAX_TABLE_BYTES)
    text = {name.casefold() for name in text_columns}
    with reading(path):
        try:
            separator, above, header = find_header(path, text)
            table = _rows(path, separator, above, [name.strip() for name in header], text)
        except UnicodeDecodeError:
            raise RefusedError('it is not UTF-8 text. Save it as "CSV UTF-8".') from None
    if "label" in table and len(table) and str(table.iat[-1, 0]).casefold() in _FOOTERS:
        table = table.iloc[:-1].copy()  # a spreadsheet's sum is not one more cell
    with naming(path):
        table = table.assign(
            **parse_numbers(table.drop(columns=list(text), errors="ignore"), separator)
        )
    for name, column in table.items():
        if isinstance(column.dtype, pd.StringDtype | np.dtypes.ObjectDType):
            table[name] = column.map({each: _plain_text(each) for each in column.dropna().unique()})
    for name in {*_CATEGORIES} & text & {*table.select_dtypes(exclude="number")}:
        table[name] = table[name].str.rstrip()  # or else a stray space would make one more
    if "label" in table:
        table["label"] = whole_if_possible(table["label"])
    return _without_empty_rows(table).rename(columns=_plain_text).reset_index(drop=True)


def _rows(
    path: Path, separator: str, above: int, names: list[str], text: Collection[str]
) -> pd.DataFrame:
    """Read the rows under the header, indexed by their row number in a spreadsheet."""
    names = [name.lower() if name.lower() in (*text, "label") else name for name in names]
    table = pd.read_csv(
        path,
        sep=separator,
        # With another separator a point may group thousands, so those numbers stay text for now.
        decimal="." if separator == "," else "\1",
        encoding="utf-8-sig",
        header=None,
        skiprows=above + 1,
        names=range(len(names) + 1),  # one more than the header has, to catch longer rows
        dtype={at: str for at, name in enumerate(names) if name in text},
        keep_default_na=False,
        na_values=[""],
        skipinitialspace=True,
        skip_blank_lines=False,
        low_memory=False,
    )
    overflowed = not isinstance(table.index, pd.RangeIndex)
    table.index = pd.RangeIndex(above + 2, above + 2 + len(table))
    if overflowed or table[len(names)].notna().any():
        raise RefusedError(
            f"row {table[len(names)].first_valid_index() or above + 2} has more cells than the "
            "header. Put quotes around cells that hold the separator."
        )
    kept = [at for at, name in enumerate(names) if name or table[at].notna().any()]
    names = [names[at] or f"{NO_HEADER} {at + 1}" for at in kept]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise RefusedError(f"two columns are headed {repeated[0]!r}. Give each a name of its own.")
    return _without_empty_rows(table[kept].set_axis(names, axis=1))


def _without_empty_rows(table: pd.DataFrame) -> pd.DataFrame:
    filled = table.dropna(how="all")
    return filled if len(filled) == len(table) else filled.apply(whole_if_possible)


def _plain_text(text: Any) -> Any:
    return text[1:] if isinstance(text, str) and re.match("'" + FORMULA, text) else text
