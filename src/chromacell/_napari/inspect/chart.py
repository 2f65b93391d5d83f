"""The canvas of the plot."""

from typing import Any

import numpy as np
from matplotlib.backends.backend_qtagg import FigureCanvasQTAgg
from matplotlib.figure import Figure
from matplotlib.widgets import RectangleSelector
from numpy.typing import NDArray

from chromacell._napari.inspect.sheet import Sheet

_BARS = (10, 60)
_GRID = 70  # Of the points that fall on one spot of this grid, one is drawn.
_ALL_COLOR, _SELECTED_COLOR = "#56b4e9", "#e69f00"


class Chart(FigureCanvasQTAgg):
    """Plots one column as a histogram, or two against each other."""

    def __init__(self, sheet: Sheet) -> None:
        super().__init__(Figure(facecolor="none"))
        self.setStyleSheet("background: transparent")
        self.setToolTip("Drag across the plot to select cells.")
        self.setMinimumHeight(120)
        self._sheet = sheet
        self._columns: list[NDArray[Any]] = []
        self._drawn: list[Any] = []
        self.axes = self.figure.add_axes((0.16, 0.1, 0.8, 0.85), facecolor="none")
        self.axes.spines[["top", "right"]].set_visible(False)
        self.axes.locator_params(nbins=4, steps=[1, 2, 5])
        # The invisible axes let a drag begin in the margin, to take in the outermost cells.
        self._margin = self.figure.add_axes((0, 0, 1, 1))
        self._margin.set_axis_off()
        self._margin.set_autoscale_on(False)
        style = {"facecolor": _SELECTED_COLOR, "alpha": 0.3}
        self._selector = RectangleSelector(self._margin, self._select, props=style)

    def plot(self, columns: list[NDArray[Any]]) -> None:
        self._columns = columns
        while self._drawn:
            self._drawn.pop().remove()
        ink = self.parentWidget().palette().windowText().color().name()
        self.axes.tick_params(colors=ink, labelsize=8)
        self.axes.spines[:].set_color(ink)
        usable = (
            self._sheet.shown & np.isfinite(columns).all(axis=0) if columns else np.zeros(0, bool)
        )
        if usable.any():
            values = [column[usable] for column in columns]
            self.axes.set_xlim(_limits(values[0]))
            if len(values) == 1:
                self._histogram(values[0], self._sheet.selected[usable])
            else:
                self._scatter(np.array(values), usable, ink)
        self.draw_idle()

    def _histogram(self, values: NDArray[Any], selected: NDArray[np.bool_]) -> None:
        bars = int(np.clip(2 * len(values) ** 0.5, *_BARS))
        counts, edges = np.histogram(values, bars, _limits(values))
        chosen, _ = np.histogram(values[selected], bars, _limits(values))
        for heights, color in ((counts, _ALL_COLOR), (chosen, _SELECTED_COLOR)):
            self._drawn.append(self.axes.stairs(heights, edges, fill=True, color=color))
        self.axes.set_ylim(0, 1.05 * counts.max())

    def _scatter(self, points: NDArray[Any], usable: NDArray[np.bool_], ink: str) -> None:
        self.axes.set_ylim(_limits(points[1]))
        x, y = (np.interp(each, _limits(each), (0, _GRID)).astype(int) for each in points)

        def thinned(rows: NDArray[Any]) -> NDArray[Any]:
            spots = np.full((_GRID + 1, _GRID + 1), -1)
            spots[x[rows], y[rows]] = rows
            return spots[spots >= 0]

        rows = thinned(np.arange(len(x)))
        colors = self._sheet.coloring.rgb[usable][rows] / 255
        size = 12 if len(rows) > 100 else 30
        self._drawn.append(self.axes.scatter(points[0, rows], points[1, rows], size, colors, lw=0))
        rows = thinned(np.flatnonzero(self._sheet.selected[usable]))
        self._drawn += self.axes.plot(
            *points[:, rows], "o", ms=size**0.5 + 1, mfc="none", mec=ink, mew=0.7
        )

    def _select(self, press: Any, release: Any) -> None:
        corners = self.axes.transData.inverted().transform([(e.x, e.y) for e in (press, release)])
        inside = self._sheet.shown
        for values, (low, high) in zip(self._columns, np.sort(corners.T), strict=False):
            inside = inside & (values >= low) & (values <= high)
        self._sheet.select(inside)


def _limits(values: NDArray[Any]) -> tuple[float, float]:
    margin = 0.03 * np.ptp(values) or 0.5
    return values.min() - margin, values.max() + margin
