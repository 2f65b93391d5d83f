"""The hue wheel: which hues each neuron of the SOM takes."""

from itertools import groupby
from typing import Any

import numpy as np
from qtpy.QtCore import QPointF, QRectF, Qt
from qtpy.QtGui import QColor, QConicalGradient, QPainter, QPen
from qtpy.QtWidgets import QWidget

from chromacell.classifiers.hue.recipe import FIRST_NEURON
from chromacell.model.model import Model

_SIDE, _RIM = 150, 9
_QT_DEGREE = 16


class HueWheel(QWidget):
    """All hues on the rim, each neuron's share of them inside, and the map of neurons on top."""

    def __init__(self) -> None:
        super().__init__()
        self._model: Model | None = None
        self.setFixedHeight(_SIDE)
        self.setToolTip(
            "The rim shows every hue, and the sectors show which neuron takes it. Dots are "
            "neurons, joined to their neighbours on the map. A black one never wins."
        )

    def show_model(self, model: Model) -> None:
        self._model = model
        self.update()

    def paintEvent(self, event: Any) -> None:  # noqa: N802
        painter = QPainter(self)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.translate(self.width() / 2, self.height() / 2)
        hues = QConicalGradient(0, 0, 0)
        for sixth in range(7):
            hues.setColorAt(sixth / 6, QColor.fromHsv(60 * sixth % 360, 255, 255))
        radius = (_SIDE - _RIM) / 2 - 1
        painter.setPen(QPen(hues, _RIM))
        painter.drawEllipse(QPointF(0, 0), radius, radius)
        if self._model:
            _paint_map(painter, self._model, radius - _RIM)
        painter.end()


def _paint_map(painter: QPainter, model: Model, radius: float) -> None:
    angles = np.radians(np.arange(360) + 0.5)
    hues = np.column_stack([np.cos(angles), np.sin(angles)])
    distances = np.linalg.norm(hues[:, None] - model.prototypes[FIRST_NEURON:], axis=2)
    winners = (distances.argmin(axis=1) + FIRST_NEURON).tolist()
    painter.setPen(Qt.PenStyle.NoPen)
    disc, start = QRectF(-radius, -radius, 2 * radius, 2 * radius), 0
    for winner, run in groupby(winners):
        span = len(list(run))
        painter.setBrush(QColor(model.classes[winner].color))
        painter.drawPie(disc, start * _QT_DEGREE, span * _QT_DEGREE)
        start += span
    places = [QPointF(x, -y) * 0.9 * radius for x, y in model.prototypes.tolist()]
    painter.setPen(QPen(QColor("white"), 1))
    for first, second in model.map_edges.tolist():
        painter.drawLine(places[first], places[second])
    for neuron in range(FIRST_NEURON, len(places)):
        painter.setBrush(QColor("white" if neuron in winners else "black"))
        painter.drawEllipse(places[neuron], 3, 3)
