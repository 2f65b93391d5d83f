"""Work off the GUI thread of which none may be dropped, such as edits."""

from collections import deque
from collections.abc import Callable
from typing import Any

from psygnal import Signal

from chromacell._napari.background import Runner


class Queue:
    """Runs jobs one after another, where a `Runner` alone would keep only the newest."""

    failed = Signal(Exception)

    def __init__(self) -> None:
        self._waiting: deque[tuple[Callable[[], Any], Callable[[Any], object]]] = deque()
        self._runner = Runner()
        self._runner.failed.connect(self._fail)

    @property
    def busy(self) -> bool:
        return self._runner.busy or bool(self._waiting)

    def add(self, work: Callable[[], Any], done: Callable[[Any], object]) -> None:
        self._waiting.append((work, done))
        self._next()

    def _next(self) -> None:
        if self._waiting and not self._runner.busy:
            work, done = self._waiting.popleft()

            def finish(result: Any) -> None:
                done(result)
                self._next()

            self._runner.start(work, finish)

    def _fail(self, error: Exception) -> None:
        self._next()
        self.failed.emit(error)
