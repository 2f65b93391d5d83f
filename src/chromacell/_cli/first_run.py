"""Compiling on a second core, since numba compiles one kernel at a time in each process."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from numba.core import event

from chromacell.threads import thread_count

_MEASURE = (
    "import chromacell as cc, numpy as np; a = np.eye(9, dtype=int); cc.measure_cells(a, image=a)"
)


class _AtFirstCompile(event.Listener):
    def __init__(self, stack: ExitStack) -> None:
        self._stack, self._is_due = stack, thread_count() > 1

    def on_start(self, _: event.Event) -> None:
        if self._is_due:
            self._is_due, quiet = False, subprocess.DEVNULL
            # -P keeps it from importing anything from the user's folder.
            command = [sys.executable, "-P", "-c", _MEASURE]
            child = subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet)
            self._stack.callback(self._stack.enter_context(child).kill)

    def on_end(self, _: event.Event) -> None:
        pass


@contextmanager
def compiling_ahead() -> Iterator[None]:
    """If the cache proves empty, have another process put the last steps' kernels in it."""
    with ExitStack() as stack, event.install_listener("numba:compile", _AtFirstCompile(stack)):
        yield
