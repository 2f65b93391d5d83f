"""The buttons for the drawing tools."""

from functools import partial

from qtpy.QtWidgets import QHBoxLayout, QPushButton, QWidget

from chromacell._napari.classify.pen import TOOLS, Pen
from chromacell._napari.panel import Panel


class ToolRow(QWidget):
    """Shows which tool is in hand, also when it was chosen with napari's own controls."""

    def __init__(self, panel: Panel) -> None:
        super().__init__()
        self._panel = panel
        self._pen: Pen = panel.session.part(Pen)
        self.buttons = {name: QPushButton(name) for name in TOOLS}
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(4)
        for name, button in self.buttons.items():
            button.setCheckable(True)
            button.setToolTip(f"{TOOLS[name][1]} Hold Space to move the view.")
            button.clicked.connect(partial(self._take, name))
            layout.addWidget(button)
        self._pen.changed.connect(self._mark)
        self._mark()

    def _take(self, name: str, _checked: bool = False) -> None:
        with self._panel.explaining():
            self._pen.take(name)
        self._mark()

    def _mark(self) -> None:
        for name, button in self.buttons.items():
            button.setChecked(name == self._pen.tool)
