"""Questions that stop the window, and small windows beside it."""

from collections.abc import Sequence
from pathlib import Path

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QDialog, QFileDialog, QMessageBox, QVBoxLayout, QWidget

from chromacell.errors import InputError


def ask(parent: QWidget, question: str, answers: Sequence[str]) -> str | None:
    """Give the answer that is clicked, or None for Cancel, which a stray Enter gives too."""
    box = QMessageBox(QMessageBox.Icon.Question, "ChromaCell", question, parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    buttons = [box.addButton(text, QMessageBox.ButtonRole.AcceptRole) for text in answers]
    box.setDefaultButton(box.addButton(QMessageBox.StandardButton.Cancel))
    box.exec()
    clicked = box.clickedButton()
    return answers[buttons.index(clicked)] if clicked in buttons else None


def files_to_open(parent: QWidget, title: str, start: Path, filters: str) -> list[Path]:
    chosen, _ = QFileDialog.getOpenFileNames(parent, title, str(start), f"{filters};;All files (*)")
    return list(map(Path, chosen))


def folder_to_use(parent: QWidget, title: str, start: Path) -> Path | None:
    chosen = QFileDialog.getExistingDirectory(parent, title, str(start))
    return Path(chosen) if chosen else None


def file_to_write(parent: QWidget, title: str, start: Path, ending: str) -> Path | None:
    """Ask for a name, which gets the `ending` if it has none."""
    chosen, _ = QFileDialog.getSaveFileName(parent, title, f"{start}{ending}", f"*{ending}")
    if chosen and not Path(chosen).suffix:
        chosen += ending
        if Path(chosen).exists():  # The dialog has not asked about this name.
            raise InputError(f"{chosen} exists. To replace it, choose it by its full name.")
    return Path(chosen) if chosen else None


def show_window(parent: QWidget, title: str, *parts: QWidget) -> None:
    for earlier in parent.findChildren(QDialog, title):
        earlier.close()
    window = QDialog(parent)
    window.setObjectName(title)
    window.setWindowTitle(title)
    window.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    layout = QVBoxLayout(window)
    for part in parts:
        layout.addWidget(part)
    window.show()
