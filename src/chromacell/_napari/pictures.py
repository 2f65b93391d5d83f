"""Small windows that show a plot or a table beside the viewer."""

from functools import partial
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

from qtpy.QtCore import Qt
from qtpy.QtWidgets import (
    QDialog,
    QHeaderView,
    QTableWidget,
    QTableWidgetItem,
    QVBoxLayout,
    QWidget,
)

from chromacell._napari.panel import Panel, plain_text
from chromacell.model.model import Model

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

_ROW_HEIGHT = 24


def plot_color_space(panel: Panel, model: Model | None) -> None:
    """Show a model in 3-D colour space. matplotlib is loaded in the background."""
    if model is None:
        raise ValueError("There is no model to show yet. Run the widget first.")
    image = panel.session.require_source().image

    def plot() -> "Figure":
        from chromacell._napari.color_space import color_space_figure

        return color_space_figure(model, image)

    panel.runner.start(plot, partial(_show_figure, panel), "Plotting…")


def show_table(panel: Panel, title: str, frame: "pd.DataFrame", *notes: str) -> None:
    table = QTableWidget(*frame.shape)
    table.setHorizontalHeaderLabels([str(name) for name in frame.columns])
    table.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
    table.verticalHeader().hide()
    table.verticalHeader().setDefaultSectionSize(_ROW_HEIGHT)
    table.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
    table.setMinimumWidth(max(420, 115 * frame.shape[1]))
    table.setFixedHeight(_ROW_HEIGHT * min(len(frame), 12) + 40)
    for row, values in enumerate(frame.itertuples(index=False)):
        for column, value in enumerate(values):
            table.setItem(row, column, _cell(value))
    _show_window(panel, title, table, *map(plain_text, notes))


def _show_figure(panel: Panel, figure: "Figure") -> None:
    from matplotlib.backends.backend_qtagg import FigureCanvasQTAgg

    _show_window(panel, "Colour space", FigureCanvasQTAgg(figure))


def _show_window(panel: Panel, title: str, *parts: QWidget) -> None:
    for earlier in panel.native.findChildren(QDialog, title):
        earlier.close()
    window = QDialog(panel.native)
    window.setObjectName(title)
    window.setWindowTitle(title)
    window.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    layout = QVBoxLayout(window)
    for part in parts:
        layout.addWidget(part)
    window.show()


def _cell(value: Any) -> QTableWidgetItem:
    if not isinstance(value, Real):
        return QTableWidgetItem(str(value))
    text = f"{value:,}" if isinstance(value, Integral) else f"{value:.2f}".replace("nan", "–")
    item = QTableWidgetItem(text)
    item.setTextAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
    return item
