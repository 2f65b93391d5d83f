"""One page that shows every image, and needs no other file."""

import math
import os
from collections.abc import Sequence
from importlib.resources import files
from typing import Any
from urllib.parse import quote

import jinja2

from chromacell.batch.folder.output import OutputFolder
from chromacell.batch.folder.result import Result
from chromacell.batch.job import software
from chromacell.batch.work.publish import OVERLAY

_FIGURES = {
    "cells": "cells",
    "percent_positive": "positive (%)",
    "h_score": "H-score",
    "spots_per_cell": "spots per cell",
    "percent_tissue": "tissue (%)",
    "cells_per_mm2": "cells per mm²",
    "cells_per_mm3": "cells per mm³",
    "time_points": "time points",
    "tracks": "tracks",
    "divisions": "divisions",
}


def render_report(folder: OutputFolder, results: Sequence[Result], notes: Sequence[str]) -> str:
    """Show the images that most need a look first."""
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    template = files(__package__).joinpath("page.html").read_text("utf-8")
    finished = [each for each in results if each.receipt]
    finished.sort(key=lambda each: -each.doubt)
    return environment.from_string(template).render(
        title=folder.path.name,
        software=software(),
        method=folder.method,
        notes=notes,
        failures=[each for each in results if each.problem],
        pending=sum(each.status == "pending" for each in results),
        finished=finished,
        total=cell_total(finished),
        figures=_figures,
        link=lambda result: quote(os.fsencode(f"{result.name}.{OVERLAY}")),
    )


def cell_total(results: Sequence[Result]) -> str:
    """Say how many cells there are in all, or nothing if none were looked for."""
    counts = [each.cells for each in results if each.cells is not None]
    if not counts:
        return ""
    has_films = any("time_points" in each.summary for each in results)
    text = f"{sum(counts):,} cell{'s' * (sum(counts) != 1)}{' per frame' * has_films}"
    if tracks := sum(each.summary.get("tracks", 0) for each in results):
        text += f" in {tracks:,} track{'s' * (tracks != 1)}"
    return text


def _figures(result: Result) -> list[tuple[str, str]]:
    summary = result.summary
    texts = _FIGURES | ({"cells": "cells per frame"} if "time_points" in summary else {})
    figures = [(text, summary[name]) for name, text in texts.items() if name in summary]
    for prefix in ("count_", "type_") if "cells" in summary else ("percent_pixels_",):
        unit = " (% of pixels)" if prefix.startswith("percent") else ""
        figures += [
            (name.removeprefix(prefix) + unit, value)
            for name, value in summary.items()
            if name.startswith(prefix)
        ]
    return [(text, _number(value)) for text, value in figures]


def _number(value: Any) -> str:
    if value is None or math.isnan(value):
        return "–"
    return f"{value:,.0f}" if isinstance(value, int) or value >= 1000 else f"{value:.1f}"
