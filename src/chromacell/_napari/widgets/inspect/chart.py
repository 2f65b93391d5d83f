"""The canvas of the plots."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.backends.backend_qtagg import FigureCanvasQTAgg
from matplotlib.figure import Figure
from numpy.typing import NDArray


class Chart(FigureCanvasQTAgg):
    """Axes in the window's colours. A drag calls ``dragged(corners, is_finished)``."""

    def __init__(self, dragged: Callable[[NDArray[Any], bool], object]) -> None:
        super().__init__(Figure(facecolor="none"))
        self.setStyleSheet("background: transparent")
        self.setMinimumHeight(90)
        self._dragged, self._start = dragged, (0.0, 0.0)
        self.axes = self.figure.add_axes((0.14, 0.14, 0.83, 0.83), facecolor="none")
        self.axes.spines[["top", "right"]].set_visible(False)
        self.axes.locator_params(nbins=4, steps=[1, 2, 5])

    def sizeHint(self) -> Any:  # noqa: N802
        return self.minimumSize()  # matplotlib's wish would push the buttons off the screen.

    def blank(self) -> str:
        """Take away what is plotted, and give the colour of the text."""
        for artist in (*self.axes.lines, *self.axes.collections, *self.axes.patches):
            artist.remove()
        ink = self.parentWidget().palette().windowText().color().name()
        self.axes.tick_params(colors=ink, labelsize=8)
        self.axes.spines[:].set_color(ink)
        self.draw_idle()
        return ink

    def mousePressEvent(self, event: Any) -> None:  # noqa: N802
        self._start = self.mouseEventCoords(event)

    def mouseMoveEvent(self, event: Any) -> None:  # noqa: N802
        if event.buttons():
            self._dragged(self._corners(event), False)

    def mouseReleaseEvent(self, event: Any) -> None:  # noqa: N802
        self._dragged(self._corners(event), True)

    def _corners(self, event: Any) -> NDArray[Any]:
        return np.array(
            self.axes.transData.inverted().transform([self._start, self.mouseEventCoords(event)])
        )
