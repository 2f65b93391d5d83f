"""A colour per cell, from any column of the table."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from napari.utils.colormaps import ensure_colormap
from numpy.typing import NDArray

from chromacell.model.classes import default_class

_MISSING = "#999999"
_DISTINCT = 15
_BRIGHT = 5  # The first colours stand out on a stain and on black alike.


class Coloring(NamedTuple):
    """RGB per row. The legend holds categories with their colours, or the two ends of a scale."""

    rgb: NDArray[np.uint8]
    legend: dict[str, str]
    limits: tuple[float, float] | None = None


def color_rows(values: pd.Series, known: Mapping[str, str]) -> Coloring:
    """Give numbers a scale that outliers cannot flatten, and names their `known` or own colours."""
    if values.name == "label":
        cycle = _rgb([distinct_color(index) for index in range(_BRIGHT)])
        return Coloring(cycle[values.to_numpy(int) % _BRIGHT], {})
    if values.dtype.kind in "iuf":
        numbers = values.to_numpy(float)
        finite = np.isfinite(numbers)
        low, high = np.percentile(numbers[finite], [1, 99]) if finite.any() else (0, 0)
        shares = np.clip((np.where(finite, numbers, low) - low) / (high - low or 1), 0, 1)
        rgb = scale_colors()[np.rint(255 * shares).astype(int)]
        rgb[~finite] = _rgb([_MISSING])
        return Coloring(rgb, {}, (low, high))
    codes, found = pd.factorize(values, sort=True)
    colors = [known.get(str(name)) or distinct_color(index) for index, name in enumerate(found)]
    legend = {str(name): color for name, color in zip(found, colors, strict=True) if name != ""}
    return Coloring(
        _rgb([*(legend.get(str(name), _MISSING) for name in found), _MISSING])[codes], legend
    )


def distinct_color(index: int) -> str:
    return default_class(index % _DISTINCT + 2).color  # The first is the background's grey.


def scale_colors() -> NDArray[np.uint8]:
    """Give 256 steps of viridis, without the darkest, which would vanish on black."""
    return np.rint(255 * ensure_colormap("viridis").map(np.linspace(0.2, 1, 256))[:, :3]).astype(
        np.uint8
    )


def _rgb(colors: list[str]) -> NDArray[np.uint8]:
    return np.array([list(bytes.fromhex(color[1:])) for color in colors], np.uint8)
