"""Questions that stop the window until they are answered."""

from collections.abc import Iterable

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QMessageBox, QWidget


def confirm(parent: QWidget, question: str) -> bool:
    """Ask before something is lost. A stray Enter cancels."""
    yes, cancel = QMessageBox.StandardButton.Yes, QMessageBox.StandardButton.Cancel
    box = QMessageBox(QMessageBox.Icon.Question, "ChromaCell", question, yes | cancel, parent)
    box.setDefaultButton(cancel)
    box.setTextFormat(Qt.TextFormat.PlainText)
    return box.exec() == yes


def listed(names: Iterable[str]) -> str:
    """Name the first of some images, and count the rest."""
    first, *others = dict.fromkeys(names)
    return f"{first} and {len(others)} more" if others else first
