"""Noticing when a dock widget goes behind another, for which Qt sends no hide event."""

from typing import Any

from qtpy.QtCore import QEvent, QObject
from qtpy.QtWidgets import QDockWidget


class TabWatcher(QObject):
    """Emits a panel frame's ``opened`` when its dock comes to the front or leaves it."""

    def __init__(self, frame: Any) -> None:
        super().__init__(frame)
        self._dock: QDockWidget | None = None
        frame.installEventFilter(self)

    def eventFilter(self, watched: Any, event: Any) -> bool:  # noqa: N802
        if event.type() == QEvent.Type.Show:
            dock = watched
            while dock is not None and not isinstance(dock, QDockWidget):
                dock = dock.parentWidget()
            if dock is not None and dock is not self._dock:
                self._dock = dock
                dock.visibilityChanged.connect(self._report)
        return False

    def _report(self, in_front: bool) -> None:
        frame: Any = self.parent()
        if not frame.window().isMinimized():
            frame.opened.emit(in_front)
