"""Crops of the cells, the doubtful ones first."""

from typing import Any

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray
from qtpy.QtGui import QColor, QImage, QPixmap
from qtpy.QtWidgets import QStyledItemDelegate

from chromacell._napari.background import Runner, after_pause
from chromacell._napari.inspect.desk import Desk
from chromacell._napari.inspect.grids import TOP, Role, SheetModel, SheetView
from chromacell._napari.inspect.picture import Channel, draw_crop
from chromacell._napari.inspect.proof import DOUBT
from chromacell._napari.panel import Panel
from chromacell._napari.source import Source

_SIDE, _FRAME = 70, 3
_SELECTED_COLOR = "#e69f00"
_CROPS_KEPT = 1000
_CROPS_AT_ONCE = 64


class _GalleryModel(SheetModel):
    """Crops are made in the background when they are first painted."""

    across = 4

    def __init__(self, panel: Panel) -> None:
        self._session = panel.session
        self._desk: Desk = panel.session.part(Desk)
        super().__init__(self._desk.sheet)
        self.sorting = (DOUBT, True)
        self.runner = Runner()
        self.runner.end_with(self)
        self.runner.failed.connect(panel.status.fail)
        self.crops: LRUCache[int, QPixmap] = LRUCache(_CROPS_KEPT)
        self.wanted: dict[int, None] = {}
        self._soon = after_pause(10, self._fetch, self)

    def reload(self) -> None:
        self.runner.cancel()
        self.crops.clear()
        self.wanted.clear()
        super().reload()

    def columnCount(self, parent: Any = TOP) -> int:  # noqa: N802
        return self.across

    def data(self, index: Any, role: int = Role.DisplayRole) -> Any:
        if (
            role not in (Role.DecorationRole, Role.ToolTipRole)
            or (place := self.place(index)) is None
        ):
            return None
        row = int(self.order[place])
        if role == Role.ToolTipRole:
            return f"Cell {self.sheet.labels[row]}, doubt {self.sheet.table[DOUBT].iloc[row]:.2f}"
        if row not in self.crops:
            self.wanted[row] = None
            self._soon.start()
        return self.crops.get(row)

    def _fetch(self) -> None:
        source, proof, table = self._session.source, self._desk.proof, self.sheet.table
        if source and proof and self.wanted:
            rows, channels = list(self.wanted)[-_CROPS_AT_ONCE:], _channels(source)
            self.runner.start(
                lambda: {row: draw_crop(proof, table.iloc[row], channels, _SIDE) for row in rows},
                self._show,
            )

    def _show(self, crops: dict[int, NDArray[np.uint8]]) -> None:
        self.wanted.clear()
        for row, crop in crops.items():
            picture = QImage(crop.data, _SIDE, _SIDE, 3 * _SIDE, QImage.Format.Format_RGB888)
            self.crops[row] = QPixmap.fromImage(picture)
        self.dataChanged.emit(self.index(0, 0), self.index(self.rowCount() - 1, self.across - 1))


class _CropDelegate(QStyledItemDelegate):
    """Frames the selected crops, since Qt's tint would change the look of a stain."""

    def paint(self, painter: Any, option: Any, index: Any) -> None:
        if index.model().is_selected(index):
            painter.fillRect(option.rect, QColor(_SELECTED_COLOR))
        if (crop := index.data(Role.DecorationRole)) is not None:
            painter.drawPixmap(option.rect.x() + _FRAME, option.rect.y() + _FRAME, crop)


class Gallery(SheetView):
    """As many crops to a line as the width allows."""

    def __init__(self, panel: Panel) -> None:
        self.crops = _GalleryModel(panel)
        super().__init__(self.crops)
        self.setShowGrid(False)
        self.setItemDelegate(_CropDelegate(self))
        self.setVerticalScrollMode(SheetView.ScrollMode.ScrollPerItem)
        self.horizontalHeader().hide()
        for header in (self.horizontalHeader(), self.verticalHeader()):
            header.setDefaultSectionSize(_SIDE + 2 * _FRAME)

    @property
    def busy(self) -> bool:
        return self.isVisible() and bool(self.crops.wanted)

    def resizeEvent(self, event: Any) -> None:  # noqa: N802
        super().resizeEvent(event)
        room = self.width() - self.verticalScrollBar().sizeHint().width() - 2 * self.frameWidth()
        if (across := max(room // (_SIDE + 2 * _FRAME), 1)) != self.crops.across:
            self.crops.across = across
            self.crops.reload()


def _channels(source: Source) -> list[Channel]:
    """Describe the channels as the viewer shows them, so that a crop looks like the picture."""
    channels = []
    for layer in source.layers:
        tints = np.eye(3) if layer.rgb else layer.colormap.map(np.ones(1))[:, :3]
        low, high = layer.contrast_limits
        channels += [Channel(float(low), float(high), tint) for tint in tints]
    return channels
