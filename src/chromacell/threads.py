"""The one thread pool that ``nogil`` kernels share."""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache, partial
from itertools import chain, islice
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_POOL_NAME = "chromacell-pool"
_BLAS_LOCK = threading.Lock()
_blas_limits: list[Any] = []  # one for each caller, since a limit holds for the whole process


def thread_count() -> int:
    """Count the cores that this process may use, which a job scheduler may have limited."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def map_threads(
    function: Callable[[Item], Result], items: Iterable[Item]
) -> Generator[Result, None, None]:
    """Yield ``function(item)`` in order, working only a few items ahead.

    Closing the generator cancels the rest. Called from inside the pool, it works in the calling
    thread, since the cores are taken and waiting on the pool could deadlock.
    """
    remaining = iter(items)
    first = list(islice(remaining, 2))
    if len(first) < 2 or threading.current_thread().name.startswith(_POOL_NAME):
        yield from map(function, chain(first, remaining))
        return
    pending: deque[Future[Result]] = deque()
    try:
        for item in chain(first, remaining):
            pending.append(_pool(os.getpid()).submit(function, item))
            if len(pending) > 2 * thread_count():
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        wait([future for future in pending if not future.cancel()])


@contextmanager
def serial_blas() -> Iterator[None]:
    """Keep BLAS to one thread for small matrices.

    Its threads wait for each other by spinning, which is fifty times slower on a busy machine,
    and their number changes the rounding.
    """
    with _BLAS_LOCK:
        limit = partial(_blas_controller().limit, limits=1, user_api="blas")
        _blas_limits.append(None if _blas_limits else _in_new_thread(limit))
    try:
        yield
    finally:
        with _BLAS_LOCK:
            if first := _blas_limits.pop():
                _in_new_thread(first.restore_original_limits)


def _in_new_thread(call: Callable[[], Result]) -> Result:
    """threadpoolctl ignores all other threads for as long as one that has set a limit lives."""
    results: list[Result] = []
    (thread := threading.Thread(target=lambda: results.append(call()))).start()
    thread.join()
    return results[0]


@cache
def _blas_controller() -> Any:
    # SciPy has a BLAS of its own, which must be loaded to be found.
    import scipy.linalg  # noqa: F401
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@cache
def _pool(process_id: int) -> ThreadPoolExecutor:
    # Keyed by process, because a forked child inherits the pool but not its threads.
    return ThreadPoolExecutor(thread_count(), thread_name_prefix=_POOL_NAME)
