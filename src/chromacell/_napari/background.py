"""Work that runs off the GUI thread, where only the newest job counts."""

import threading
from collections.abc import Callable, Generator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

import psygnal
from qtpy.QtCore import QCoreApplication, QObject, QTimer

_POLL_MILLISECONDS = 5


@dataclass
class _Job:
    work: Callable[[], Any]
    done: Callable[[Any], object]
    cancelled: threading.Event = field(default_factory=threading.Event)
    progress: Any = None

    def run(self) -> Any:
        if self.cancelled.is_set():
            return None
        steps = self.work()
        if not isinstance(steps, Generator):
            return steps
        with closing(steps):
            while not self.cancelled.is_set():
                try:
                    self.progress = next(steps)
                except StopIteration as stop:
                    return stop.value
        return None


class Runner:
    """Runs one job at a time. Starting a job cancels the one before and drops its result.

    The GUI thread polls the job, so the worker never touches a Qt object that may be gone.
    napari's own workers deliver stale results and swallow a ``RuntimeError``.
    """

    started = psygnal.Signal(str)
    progressed = psygnal.Signal(object)
    failed = psygnal.Signal(Exception)
    finished = psygnal.Signal()

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="chromacell-window")
        self._current: tuple[_Job, Future[Any]] | None = None
        self._timer = QTimer()
        self._timer.setInterval(_POLL_MILLISECONDS)
        self._timer.timeout.connect(self._poll)
        if application := QCoreApplication.instance():
            application.aboutToQuit.connect(self.close)

    @property
    def busy(self) -> bool:
        return self._current is not None

    def start(self, work: Callable[[], Any], done: Callable[[Any], object], text: str = "") -> None:
        """Call `work` in the background, then ``done(result)`` on the GUI thread.

        If `work` gives a generator, it can be cancelled at each ``yield``. What it yields goes to
        `progressed`: the share done, a text, or None. Hand it arrays, never layers.
        """
        self.close()
        job = _Job(work, done)
        self._current = job, self._thread.submit(job.run)
        self._timer.start()
        self.started.emit(text)

    def cancel(self) -> None:
        if self._current:
            self._current[0].cancelled.set()
            self._finish()

    def end_with(self, owner: QObject) -> None:
        """Deliver nothing once `owner` is gone. A slot on ``destroyed`` would crash PyQt6."""
        self._timer.setParent(owner)

    def close(self) -> None:
        """Stop the job without touching Qt or any listener, which may be gone."""
        if self._current:
            self._current[0].cancelled.set()

    __del__ = close

    def _finish(self) -> None:
        self._current = None
        self._timer.stop()
        self.finished.emit()

    def _poll(self) -> None:
        if self._current is None or self._current[0].cancelled.is_set():
            self._finish()
            return
        job, future = self._current
        if not future.done():
            if job.progress is not None:
                self.progressed.emit(job.progress)
            return
        self._finish()
        try:
            job.done(future.result())
        except Exception as error:
            self.failed.emit(error)


def after_pause(
    milliseconds: int, call: Callable[[], object], owner: QObject | None = None
) -> QTimer:
    """Make a timer that calls once, a pause after the last ``start()``, while `owner` lasts."""
    timer = QTimer(owner)
    timer.setSingleShot(True)
    timer.setInterval(milliseconds)
    timer.timeout.connect(call)
    return timer
