"""Pixel sizes in µm and frame intervals in seconds, and what only looks like them."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from chromacell.io.errors import DamageError

_MICROMETRES = {
    name: size
    for size, names in {
        1e-6: "pm picometer",
        1e-4: "å angstrom",
        1e-3: "nm nanometer nanometre",
        1.0: "um μm \\u00b5m \\u03bcm micron micrometer micrometre",
        1e3: "mm millimeter millimetre",
        1e4: "cm centimeter centimetre",
        25400.0: "in inch inche",
        1e6: "m meter metre",
    }.items()
    for name in names.split()
}
_SECONDS = {
    name: length
    for length, names in {
        1e-6: "us μs usec microsecond",
        1e-3: "ms msec millisecond",
        1.0: "s sec second",
        60.0: "min minute",
        3600.0: "h hr hour",
        86400.0: "d day",
    }.items()
    for name in names.split()
}
_PRINT_UNITS = (1e4, 25400.0)
_PRINT_DPI = (72, 96, 144, 150, 300, 600)
_FINEST_PRINT = 10.0  # µm; 2,400 dpi is just coarser
_PLAUSIBLE = (1e-6, 1e4)


def number(stated: Any) -> float:
    """Take a value from a file's metadata."""
    try:
        return float(stated)
    except (TypeError, ValueError):
        raise DamageError(f"it has {stated!r} in the place of a number") from None


def micrometres(size: Any, unit: Any) -> float | None:
    """Convert a length. Give None if it is absent, in no known unit, or not a microscope's."""
    factor = _MICROMETRES.get(str(unit).strip().casefold().removesuffix("s"))
    if factor is None or size is None:
        return None
    length = number(size) * factor
    if not _PLAUSIBLE[0] < length < _PLAUSIBLE[1]:
        return None
    if factor in _PRINT_UNITS and length >= _FINEST_PRINT:
        return None
    # Converters copy a print resolution into the fields that are meant for calibration.
    if any(math.isclose(25400 / length, dpi, rel_tol=5e-4) for dpi in _PRINT_DPI):
        return None
    return length


def seconds(interval: Any, unit: Any) -> float | None:
    """Convert an interval. Give None if it is absent, not positive or in no known unit."""
    name = str(unit).strip().casefold()
    factor = _SECONDS.get(name) or _SECONDS.get(name.removesuffix("s"))
    if factor is None or interval is None:
        return None
    return number(interval) * factor if 0 < number(interval) < math.inf else None


def usual_interval(times: Sequence[float], unit: str) -> float | None:
    """Give the median step between the times of frames, which one pause does not change."""
    return seconds(np.median(np.diff(times)), unit) if len(times) > 1 else None
