"""Asking before the user closes the window on work that is saved nowhere."""

import traceback
from typing import Any

from qtpy.QtCore import QEvent, QObject
from qtpy.QtWidgets import QMainWindow

from chromacell._napari.dialogs import confirm
from chromacell._napari.session import Session


class CloseGuard(QObject):
    """Lives as long as the window does, since the work outlasts the widget that it was done in."""

    def __init__(self, window: QMainWindow, session: Session) -> None:
        super().__init__(window)
        self._session = session
        window.installEventFilter(self)

    def eventFilter(self, window: Any, event: Any) -> bool:  # noqa: N802
        if event.type() != QEvent.Type.Close or not _is_from_user(event):
            return False
        at_risk = self._session.unsaved()
        if not at_risk or confirm(window, "\n\n".join([*at_risk, "Close, and lose this work?"])):
            return False
        event.ignore()
        return True


def _is_from_user(event: QEvent) -> bool:
    """Tell the title bar and the File menu from a script, which no question may hold up."""
    # Only the call stack sets napari's menu commands apart from ``viewer.close()``.
    callers = (frame.f_code.co_name for frame, _ in traceback.walk_stack(None))
    return event.spontaneous() or "execute_command" in callers
