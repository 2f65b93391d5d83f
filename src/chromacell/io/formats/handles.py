"""Open files for the libraries that parse the whole file each time they open it."""

import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any

_MANY_SCENES = 16
_IDLE_SECONDS = 3


class Handles:
    """Lends each thread a handle of its own.

    Windows cannot move an open file, so a handle is closed after use. Only in a file of many
    scenes does it wait a moment for the next read, or else a plate would take quadratic time.
    """

    def __init__(self, open_file: Callable[[], AbstractContextManager[Any]]) -> None:
        self.n_scenes = 1
        self._open = open_file
        self._idle: list[tuple[Any, ExitStack]] = []
        self._lock = threading.Lock()
        self._timer: threading.Timer | None = None
        weakref.finalize(self, _close, self._idle, self._lock)

    @contextmanager
    def borrowed(self) -> Iterator[Any]:
        with self._lock:
            handle, closer = self._idle.pop() if self._idle else (None, ExitStack())
        with closer:
            handle = closer.enter_context(self._open()) if handle is None else handle
            yield handle
            if self.n_scenes >= _MANY_SCENES:
                self._keep(handle, closer.pop_all())

    def _keep(self, handle: Any, closer: ExitStack) -> None:
        with self._lock:
            self._idle.append((handle, closer))
            if self._timer:
                self._timer.cancel()
            self._timer = threading.Timer(_IDLE_SECONDS, _close, (self._idle, self._lock))
            self._timer.daemon = True
            self._timer.start()


def _close(idle: list[tuple[Any, ExitStack]], lock: threading.Lock) -> None:
    with lock:
        while idle:
            idle.pop()[1].close()
