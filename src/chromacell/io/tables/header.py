"""Finding the header of a CSV file, and its separator, below any title."""

import csv
import re
from collections.abc import Collection
from itertools import islice
from pathlib import Path

from chromacell.io.errors import RefusedError

_SEPARATORS = ",;\t|"
_ROWS_EXAMINED = 200


def find_header(path: Path, known_headers: Collection[str]) -> tuple[str, int, list[str]]:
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
