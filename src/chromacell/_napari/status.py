"""The line at the foot of a widget: a message, or progress with a way to cancel."""

from typing import Any

from qtpy.QtCore import Qt, Signal
from qtpy.QtWidgets import QGridLayout, QLabel, QProgressBar, QPushButton, QWidget

from chromacell._napari.background import Runner, after_pause

_PROBLEM_STYLE = "border-left: 3px solid #e69f00; padding-left: 5px"
_STEPS = 1000


class StatusLine(QWidget):
    """Says what happened. Work that lasts long enough to notice gets a progress bar."""

    cancelled = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.message = QLabel()
        self.message.setTextFormat(Qt.TextFormat.PlainText)
        self.message.setWordWrap(True)
        self.message.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.bar = QProgressBar()
        self.cancel_button = QPushButton("Cancel")
        self.cancel_button.setToolTip("Stop this work. Nothing that you drew is lost.")
        self.cancel_button.clicked.connect(self._cancel)
        layout = QGridLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.message, 0, 0, 1, 2)
        layout.addWidget(self.bar, 1, 0)
        layout.addWidget(self.cancel_button, 1, 1)
        self._runners: list[Runner] = []
        self._task = ""
        self._said = "", ""
        self._patience = after_pause(400, self._show_progress, self)
        self._show_progress()

    @property
    def text(self) -> str:
        return self.message.text()

    def follow(self, runner: Runner) -> None:
        """Show a runner's progress and errors, and cancel it on request."""
        self._runners.append(runner)
        runner.started.connect(self._on_started)
        runner.progressed.connect(self._on_progress)
        runner.finished.connect(self._show_progress)
        runner.failed.connect(self.fail)
        runner.end_with(self)

    def say(self, text: str) -> None:
        self._said = text, ""
        self._write(*self._said)

    def fail(self, error: Exception) -> None:
        """Explain bad input. Any other error is a fault of ours, and goes on to napari too."""
        expected = isinstance(error, ValueError | OSError | MemoryError)
        text = str(error) if expected else f"An unexpected error stopped the work: {error!r}"
        if isinstance(error, MemoryError):
            text = "The memory ran out. Work on one plane, or use the Batch widget."
        self._said = text, _PROBLEM_STYLE
        self._write(*self._said)
        if not expected:
            raise error

    def _write(self, text: str, style: str = "") -> None:
        if style != self.message.styleSheet():
            self.message.setStyleSheet(style)
        self.message.setText(text)

    def _on_started(self, text: str) -> None:
        self._task = text
        self.bar.setRange(0, 0)
        self._patience.start()

    def _on_progress(self, progress: Any) -> None:
        if isinstance(progress, str):
            self._task = progress
        else:
            self.bar.setRange(0, _STEPS)
            self.bar.setValue(round(progress * _STEPS))
        if self._task and not self.bar.isHidden():
            self._write(self._task)

    def _show_progress(self) -> None:
        busy = any(runner.busy for runner in self._runners)
        self.bar.setVisible(busy)
        self.cancel_button.setVisible(busy)
        self._write(*((self._task, "") if busy and self._task else self._said))

    def _cancel(self) -> None:
        for runner in self._runners:
            runner.cancel()
        self.say("Cancelled.")
        self.cancelled.emit()
