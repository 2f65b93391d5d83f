"""Crops of the cells, the doubtful ones first."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray
from qtpy.QtGui import QColor, QImage, QPixmap
from qtpy.QtWidgets import QStyledItemDelegate

from chromacell._napari.layers.found.picture import Channel, draw_crop
from chromacell._napari.state.table import DOUBT
from chromacell._napari.widgets.parts.controls import WARNING_COLOR
from chromacell._napari.widgets.parts.tables import TOP, Role, RowsModel, RowsView
from chromacell._napari.workspace import Workspace

_SIDE, _FRAME = 64, 3
_CROPS_KEPT = 1000
_CROPS_AT_ONCE = 64


class _GalleryModel(RowsModel):
    """Crops are made in the background when they are first painted."""

    across = 4

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace.cells.table)
        self._workspace, self._jobs = workspace, workspace.session.jobs
        self.sorting = (DOUBT, True)
        self.crops: LRUCache[int, QPixmap] = LRUCache(_CROPS_KEPT)
        self._wanted: dict[int, None] = {}

    def reload(self) -> None:
        self._jobs.cancel("crops")
        self.crops.clear()
        self._wanted.clear()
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
            return f"Cell {self.look.labels[row]}"
        if row not in self.crops:
            self._wanted[row] = None
            self._jobs.soon("crops", self._fetch)
        return self.crops.get(row)

    def _fetch(self) -> None:
        cells, table = self._workspace.cells.tabled, self.state.table
        if cells and self._wanted and self.look.labels is self.state.labels:
            rows, channels = (
                list(self._wanted)[-_CROPS_AT_ONCE:],
                _channels(self._workspace.canvas.channels),
            )
            self._jobs.start(
                "crops",
                lambda: {row: draw_crop(cells, table.iloc[row], channels, _SIDE) for row in rows},
                self._show,
            )

    def _show(self, crops: dict[int, NDArray[np.uint8]]) -> None:
        self._wanted.clear()
        for row, crop in crops.items():
            picture = QImage(crop.data, _SIDE, _SIDE, 3 * _SIDE, QImage.Format.Format_RGB888)
            self.crops[row] = QPixmap.fromImage(picture)
        self.dataChanged.emit(self.index(0, 0), self.index(self.rowCount() - 1, self.across - 1))


class _CropDelegate(QStyledItemDelegate):
    """Frames the selected crops, since Qt's tint would change the look of a stain."""

    def paint(self, painter: Any, option: Any, index: Any) -> None:
        if index.model().is_selected(index):
            painter.fillRect(option.rect, QColor(WARNING_COLOR))
        if (crop := index.data(Role.DecorationRole)) is not None:
            painter.drawPixmap(option.rect.x() + _FRAME, option.rect.y() + _FRAME, crop)


class Gallery(RowsView):
    """As many crops to a line as the width allows."""

    def __init__(self, workspace: Workspace) -> None:
        self.crops = _GalleryModel(workspace)
        super().__init__(self.crops)
        self.setShowGrid(False)
        self.setItemDelegate(_CropDelegate(self))
        self.setVerticalScrollMode(RowsView.ScrollMode.ScrollPerItem)
        self.horizontalHeader().hide()
        for header in (self.horizontalHeader(), self.verticalHeader()):
            header.setDefaultSectionSize(_SIDE + 2 * _FRAME)

    def resizeEvent(self, event: Any) -> None:  # noqa: N802
        super().resizeEvent(event)
        room = self.width() - self.verticalScrollBar().sizeHint().width() - 2 * self.frameWidth()
        if (across := max(room // (_SIDE + 2 * _FRAME), 1)) != self.crops.across:
            self.crops.across = across
            self.crops.reload()


def _channels(layers: Sequence[Any]) -> list[Channel]:
    """Describe the channels as the viewer shows them, so that a crop looks like the picture."""
    channels = []
    for layer in layers:
        tints = np.eye(3) if layer.rgb else layer.colormap.map(np.ones(1))[:, :3]
        low, high = layer.contrast_limits
        channels += [Channel(float(low), float(high), tint) for tint in tints]
    return channels
