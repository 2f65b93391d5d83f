"""All work that happens later, or off the GUI thread."""

import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable, Generator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from psygnal import Signal

_PATIENCE = 0.4  # seconds, before work is worth a progress bar
_ANEW = object()


@dataclass(eq=False)
class Job:
    """Work for a thread, if any, and what the GUI thread then does with its result."""

    work: Callable[[], Any] | None
    done: Callable[[Any], object]
    due: float
    text: str = ""
    is_needed: bool = False
    share: float | None = None
    future: "Future[Any] | None" = None
    cancelled: threading.Event = field(default_factory=threading.Event)

    def run(self) -> Any:
        steps = None if self.work is None or self.cancelled.is_set() else self.work()
        if not isinstance(steps, Generator):
            return steps
        with closing(steps):
            while not self.cancelled.is_set():
                try:
                    step = next(steps)
                except StopIteration as stop:
                    return stop.value
                self.share = getattr(step, "share", step)
                self.text = getattr(step, "text", self.text)
        return None


class Jobs:
    """Runs jobs in named lanes, each of which has one thread.

    The GUI thread calls `poll` while there are jobs, so no worker touches what may be gone.
    napari's own workers deliver stale results and swallow a ``RuntimeError``.
    """

    woke = Signal()

    def __init__(self, fail: Callable[[Exception], object]) -> None:
        self._fail = fail
        self._lanes: defaultdict[str, deque[Job]] = defaultdict(deque)
        self._keys: dict[str, object] = {}
        self._stalled: set[str] = set()
        self._threads = defaultdict[str, ThreadPoolExecutor](partial(ThreadPoolExecutor, 1))

    @property
    def busy(self) -> list[str]:
        """The lanes that have work."""
        return [lane for lane, jobs in self._lanes.items() if jobs]

    @property
    def slow(self) -> Job | None:
        """The newest job that has a text, and has lasted long enough to be noticed."""
        since = time.monotonic() - _PATIENCE
        slow = [jobs[0] for jobs in self._lanes.values() if jobs and jobs[0].due < since]
        return max((job for job in slow if job.text), key=lambda job: job.due, default=None)

    def start(
        self,
        lane: str,
        work: Callable[[], Any] | None,
        done: Callable[[Any], object] = lambda _: None,
        text: str = "",
        *,
        key: object = _ANEW,
        pause: float = 0,
    ) -> None:
        """Call `work` in the background, then ``done(result)``, in place of the lane's other work.

        If `work` gives a generator, it can be cancelled at each ``yield``. It may yield the share
        done, or a `Progress`. Nothing happens if the lane's last job had the same `key`.
        """
        if key is _ANEW or self._keys.get(lane, _ANEW) != key:
            self.cancel(lane)
            self._keys[lane] = key
            self._stalled.discard(lane)
            self._add(lane, Job(work, done, time.monotonic() + pause, text))

    def queue(
        self, lane: str, work: Callable[[], Any], done: Callable[[Any], object], text: str = ""
    ) -> None:
        """Act as `start`, but after the lane's other work, none of which is ever dropped."""
        self._add(lane, Job(work, done, time.monotonic(), text, is_needed=True))

    def soon(self, lane: str, call: Callable[[], object], pause: float = 0) -> None:
        """Call on the GUI thread, once for any number of requests until then."""
        if not self._lanes[lane]:
            self._add(lane, Job(None, lambda _: call(), time.monotonic() + pause))

    def cancel(self, lane: str) -> None:
        self._keys.pop(lane, None)
        self._drop(lane)

    def stop(self, job: Job) -> None:
        """Cancel for the user. The same work does not start again until `forget` is called."""
        for lane in self.busy:
            if job in self._lanes[lane] and not job.is_needed:
                self._stalled.add(lane)
                self._drop(lane)

    def forget(self) -> None:
        """Let work that was stopped, or that failed, start again."""
        for lane in self._stalled:
            self._keys.pop(lane, None)
        self._stalled.clear()

    def finish(self, lane: str) -> None:
        """Wait for a lane's work, and deliver it."""
        while self._lanes[lane]:
            self._lanes[lane][0].due = 0
            if not self._advance(lane):
                time.sleep(0.005)

    def close(self) -> None:
        for lane in self.busy:
            self._drop(lane)

    def poll(self) -> None:
        # What a delivery asks for at once is done at once, but never in an endless circle.
        for _ in range(4):
            if not sum(self._advance(lane) for lane in self.busy):
                break

    def _add(self, lane: str, job: Job) -> None:
        self._lanes[lane].append(job)
        if job.work:
            self._submit(lane)
        self.woke.emit()

    def _drop(self, lane: str) -> None:
        while self._lanes[lane]:
            self._lanes[lane].pop().cancelled.set()

    def _submit(self, lane: str) -> None:
        job = self._lanes[lane][0]
        if job.work and job.future is None and job.due <= time.monotonic():
            job.future = self._threads[lane].submit(job.run)

    def _advance(self, lane: str) -> bool:
        """Deliver the lane's first job, if it is finished."""
        if not self._lanes[lane]:
            return False
        self._submit(lane)
        job = self._lanes[lane][0]
        if not (job.future.done() if job.future else job.due <= time.monotonic() and not job.work):
            return False
        self._lanes[lane].popleft()
        try:
            job.done(job.future and job.future.result())
        except Exception as error:
            self._stalled.add(lane)
            self._fail(error)
        return True
