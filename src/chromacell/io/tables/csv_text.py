"""The cells of a CSV file, however a person or a spreadsheet has laid it out."""

import csv
import re
from collections import Counter
from collections.abc import Collection
from itertools import islice
from pathlib import Path

import pandas as pd

from chromacell.io.errors import RefusedError

NO_HEADER = "unnamed column"

_SEPARATORS = ",;\t|"
_ROWS_EXAMINED = 200
_BOOLEANS = {"true": True, "false": False}
_MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-")


def read_cells(path: Path, text_columns: Collection[str]) -> pd.DataFrame:
    """Read the rows under the header, indexed by their row number in a spreadsheet.

    Titles above the header, empty rows and empty columns without a name are left out.
    """
    try:
        separator, above, header = _layout(path, text_columns)
        names = [name.strip() for name in header]
        table = pd.read_csv(
            path,
            sep=separator,
            encoding="utf-8-sig",
            header=None,
            skiprows=above + 1,
            # One more than the header has, to catch rows that are too long.
            names=range(len(names) + 1),
            dtype={at: str for at, name in enumerate(names) if name.casefold() in text_columns},
            keep_default_na=False,
            na_values=[""],
            skipinitialspace=True,
            skip_blank_lines=False,
            low_memory=False,
        )
    except UnicodeDecodeError:
        raise RefusedError('it is not UTF-8 text. Save it as "CSV UTF-8".') from None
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
    return without_empty_rows(table[kept].set_axis(names, axis=1))


def without_empty_rows(table: pd.DataFrame) -> pd.DataFrame:
    filled = table.dropna(how="all")
    return filled if len(filled) == len(table) else filled.apply(whole_if_possible)


def parse_numbers(column: pd.Series) -> pd.Series:
    """Convert a column of numbers, with decimal points or commas, or of booleans. Text stays."""
    if pd.api.types.is_numeric_dtype(column):
        return column
    text = (
        column.astype("string").str.normalize("NFKC").str.strip().str.lower().str.replace("−", "-")
    )
    text = text.mask(text.isin(_MISSING))
    known = text.dropna()
    if len(known) == 0:
        return column
    if len(known) == len(text) and known.isin(_BOOLEANS).all():
        return text.map(_BOOLEANS).astype(bool)
    is_number = known.str.fullmatch(r"[+-]?(inf|[.,]?\d[\d.,'’\s]*(e[+-]?\d+)?)")
    if is_number.mean() <= 0.5:
        return column
    if not is_number.all():
        row = is_number.idxmin()
        raise RefusedError(
            f"row {row} has {column[row]!r} among the numbers under {column.name!r}. Give a plain "
            "number, or leave the cell empty."
        )
    with_comma = known[known.str.contains(",")]
    grouped = known[known.str.contains(r"['’\s]|[.,].*[.,]")]
    if len(with_comma) and (
        with_comma.str.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}").all()
        or known.str.contains(r"\.").any()
    ):
        grouped = with_comma
    if len(grouped):
        raise RefusedError(
            f"row {grouped.index[0]} has {grouped.iloc[0]!r} under {column.name!r}, which may hold "
            "a thousands separator. Save numbers with a decimal point and no other mark."
        )
    numbers = text.str.replace(",", ".").astype(object).fillna("nan").astype(float)
    return numbers if known.str.contains(r"[.,e]").any() else whole_if_possible(numbers)


def whole_if_possible(column: pd.Series) -> pd.Series:
    """Undo the change from integers to floats that an empty row causes."""
    if column.dtype.kind == "f" and ((column.abs() < 2**53) & (column.round() == column)).all():
        return column.astype("int64")
    return column.infer_objects()


def _layout(path: Path, known_headers: Collection[str]) -> tuple[str, int, list[str]]:
    """Find the separator, how many rows lie above the header, and the header."""
    found = []
    for separator in _SEPARATORS:
        with path.open(encoding="utf-8-sig", newline="") as file:
            reader = csv.reader(file, delimiter=separator, skipinitialspace=True)
            try:
                rows = list(islice(reader, _ROWS_EXAMINED))
            except csv.Error:  # the wrong separator can leave a quote open to the end of the file
                continue
        words = [_count_words(row, known_headers) for row in rows]
        if any(words):
            # The header has the most words; the right separator gives the most rows its length.
            above = words.index(max(words))
            alike = sum(len(row) == len(rows[above]) for row in rows[above:])
            found.append(((len(rows[above]) > 1, alike, max(words)), separator, above, rows[above]))
    if not found:
        raise RefusedError("it has no header. Name the columns in the first row.")
    return max(found, key=lambda layout: layout[0])[1:]


def _count_words(row: list[str], known_headers: Collection[str]) -> int:
    """Count the cells that could head a column, or give 0 for a row that is mostly numbers."""
    cells = [cell.strip().casefold() for cell in row if cell.strip()]
    if any(cell in known_headers for cell in cells):
        return len(cells)
    words = sum(not re.match(r"[\d\s.e+-]*\d([,;|\t]|$)", cell) for cell in cells)
    return words if 2 * words > len(cells) else 0
