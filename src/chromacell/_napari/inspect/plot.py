"""A histogram or a scatter plot of the table, in which a drag selects cells."""

from importlib import import_module
from typing import Any

from qtpy.QtWidgets import QLabel, QVBoxLayout, QWidget

from chromacell._napari.background import Runner, after_pause
from chromacell._napari.image_picker import narrow_combo
from chromacell._napari.inspect.sheet import Sheet
from chromacell._napari.panel import Panel, row

_HISTOGRAM = "count"


class Plot(QWidget):
    """Chooses the columns. matplotlib is loaded in the background when the plot is first shown."""

    def __init__(self, panel: Panel, sheet: Sheet) -> None:
        super().__init__()
        self._sheet = sheet
        self._names: list[str] = []
        self.chart: Any = None
        self.x_column = narrow_combo("The measurement along the bottom.")
        self.y_column = narrow_combo("A second measurement, for a scatter plot.")
        for combo in (self.x_column, self.y_column):
            combo.setMinimumWidth(100)
        self._layout = QVBoxLayout(self)
        self._layout.setContentsMargins(2, 2, 2, 0)
        self._layout.addWidget(row(QLabel("X"), self.x_column, QLabel("Y"), self.y_column))
        self._layout.addStretch()
        self._loader = Runner()
        panel.status.follow(self._loader)
        self._soon = after_pause(0, self._draw, self)
        for signal in (sheet.rows_changed, sheet.selection_changed, sheet.recolored):
            signal.connect(self._on_change)
        self.x_column.activated.connect(self._on_change)
        self.y_column.activated.connect(self._on_change)

    @property
    def busy(self) -> bool:
        return self._loader.busy or self._soon.isActive()

    def showEvent(self, event: Any) -> None:  # noqa: N802
        if self.chart is None:
            self._loader.start(lambda: import_module(f"{__package__}.chart"), self._add_chart)
        self._on_change()

    def _add_chart(self, module: Any) -> None:
        self.chart = module.Chart(self._sheet)
        self._layout.addWidget(self.chart, 1)
        self._on_change()

    def _on_change(self) -> None:
        self._soon.start()

    def _draw(self) -> None:
        if not self.isVisible():
            return
        table = self._sheet.table
        names = [name for name, kind in table.dtypes.items() if kind.kind in "biuf"]
        names = [name for name in names if name not in ("label", "time")] + ["time"] * (
            "time" in names
        )
        if names and names != self._names:
            self._names = names
            for combo, choices in ((self.x_column, names), (self.y_column, [_HISTOGRAM, *names])):
                chosen = combo.currentText()
                combo.clear()
                combo.addItems(choices)
                combo.setCurrentIndex(max(combo.findText(chosen), 0))
        if self.chart is not None:
            plotted = self.x_column.currentText(), self.y_column.currentText()
            self.chart.plot([table[name].to_numpy(float) for name in plotted if name in table])
