"""The numbers that pandas leaves as text: decimal commas, and what could be read in two ways."""

import pandas as pd

from chromacell.io.errors import RefusedError

_MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-")
_NUMBER = r"[+-]?(inf|[.,]?\d[\d.,'’\s]*(e[+-]?\d+)?)"
_THOUSANDS = r"[+-]?[1-9]\d{0,2}[.,]\d{3}"


def parse_numbers(table: pd.DataFrame, separator: str) -> dict[str, pd.Series]:
    """Convert the columns of text that hold mostly numbers, or booleans."""
    parsed, texts = {}, {}
    for name, column in table.select_dtypes(exclude=["number", "bool"]).items():
        text = column.astype("string").str.normalize("NFKC").str.strip().str.lower()
        text = text.mask(text.isin(_MISSING)).str.replace("−", "-")
        if len(text) and text.isin(["true", "false"]).all():
            parsed[name] = (text == "true").astype(bool)
        elif 2 * text.str.fullmatch(_NUMBER).sum() > text.count():
            texts[name] = text
    # The decimal mark is the one that the file uses where it cannot be grouping thousands.
    plain = "".join(
        text[~text.str.fullmatch(_THOUSANDS, na=True)].str.cat() for text in texts.values()
    )
    marks = {mark for mark in ".," if mark in plain} or ({"."} if separator == "," else set())
    for name, text in texts.items():
        dotted = text.str.replace(",", ".").fillna("").astype(object)
        parsed[name] = pd.to_numeric(dotted, errors="coerce")
        if (wrong := text.notna() & parsed[name].isna()).any():
            raise RefusedError(
                f"row {wrong.idxmax()} has {table[name][wrong.idxmax()]!r} among the numbers under "
                f"{name!r}. Give a plain number with no thousands separator, or nothing."
            )
        _refuse_doubt(name, text.dropna(), marks, separator)
    return parsed


def whole_if_possible(column: pd.Series) -> pd.Series:
    """Undo the change from integers to floats that an empty row causes."""
    if column.dtype.kind == "f" and ((column.abs() < 2**53) & (column.round() == column)).all():
        return column.astype("int64")
    return column.infer_objects()


def _refuse_doubt(name: str, text: pd.Series, marks: set[str], separator: str) -> None:
    doubtful = text[text.str.fullmatch(_THOUSANDS)]
    if not marks and separator != ";" and len(doubtful) == len(text):
        marks = {"."}  # a program that prints three decimals throughout
    if len(marks) == 1:
        doubtful = doubtful[~doubtful.str.contains(min(marks), regex=False)]
    if len(doubtful):
        raise RefusedError(
            f"row {doubtful.index[0]} has {doubtful.iloc[0]!r} under {name!r}, which is ambiguous: "
            "it may hold a thousands separator. Save the table with commas between its cells, "
            "decimal points and no other mark."
        )
