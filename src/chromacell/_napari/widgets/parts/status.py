"""The foot of a widget: a sentence with its remedy, or progress with a way to cancel."""

from qtpy.QtWidgets import QProgressBar, QTextEdit

from chromacell._napari.state.session import Notice
from chromacell._napari.widgets.parts.actions import Part
from chromacell._napari.widgets.parts.controls import WARNING_COLOR, column, row
from chromacell._napari.workspace import Workspace

_STEPS, _LINES = 1000, 3


class StatusLine(Part):
    """Keeps its size whatever it says, so that no control moves."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.shown = self._notice = Notice()
        self._message, self._bar = QTextEdit(), QProgressBar()
        self._message.setReadOnly(True)
        self._message.document().setDocumentMargin(0)
        self._message.setFixedHeight(_LINES * (self.fontMetrics().lineSpacing() + 1) + 8)
        self._bar.setTextVisible(False)
        self._bar.setFixedHeight(4)
        self._bar.setStyleSheet("QProgressBar { border: none; background: transparent }")
        self.offer = self.button("", "Do what the sentence beside this offers.", self._accept)
        self.fill(column(self._bar, row(self._message, self.offer, stretch=0)))
        self._write(Notice(" "))
        workspace.polled.connect(self._show_progress)

    def tell(self, notice: Notice) -> None:
        self._notice = notice
        self._show_progress()

    def _accept(self) -> None:
        if action := self.shown.action:
            self.session.say("")
            action()

    def _cancel(self) -> None:
        session = self.session
        if job := session.jobs.slow:
            session.jobs.stop(job)
            session.say("Cancelled. Nothing that you did is lost.", "Go on", session.jobs.forget)

    def _show_progress(self) -> None:
        job = self.session.jobs.slow
        self._bar.setRange(0, 0 if job and job.share is None else _STEPS)
        self._bar.setValue(round(_STEPS * (job.share or 0)) if job else 0)
        working = job and Notice(job.text, False, "" if job.is_needed else "Cancel", self._cancel)
        self._write(working or self._notice)

    def _write(self, notice: Notice) -> None:
        before, self.shown = self.shown, notice
        if notice[:3] != before[:3]:
            color = WARNING_COLOR if notice.is_problem else "transparent"
            style = f"background: transparent; border-left: 3px solid {color}; padding: 0 0 0 3px"
            self._message.setStyleSheet(f"QTextEdit {{ {style} }}")
            self._message.setPlainText(notice.text)
            self.offer.setText(notice.offer)
            self.offer.setVisible(bool(notice.offer))
