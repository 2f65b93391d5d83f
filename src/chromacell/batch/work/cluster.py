"""Sharing the work out on dask.distributed."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from threading import Condition
from typing import Any

from cachetools import TTLCache, cached

from chromacell.batch.work.labelling import Block, Labeller
from chromacell.batch.work.task import Task, plain_error, work_on_file
from chromacell.batch.work.workers import Outcome, Threads
from chromacell.errors import InputError
from chromacell.image import Box
from chromacell.model.file import load_model

_CONNECT_SECONDS = 10
_POLL_SECONDS = 0.5
_FILES_AHEAD, _BLOCKS_AHEAD = 4096, 256
_FEWEST_WHOLE_SLIDES = 8


class ClusterLostError(ConnectionError):
    """The scheduler went away, so no other image would fare better."""


class Cluster(Threads):
    """Workers that read the inputs and write to the output folder under the same paths as we do.

    A task needs nothing from any other, so the scheduler can give it to a new worker at any time.
    """

    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise InputError(
                "A scheduler needs an extra. In the folder that you installed from, run: "
                'pip install ".[cluster]"'
            ) from None
        self._address = address
        try:
            self._client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise ClusterLostError(
                f"Cannot reach a dask scheduler at {address} ({error}). Check that it runs there."
            ) from None

    def files(self, tasks: Sequence[Task], slides_too: bool) -> Generator[Outcome, None, None]:
        calls = (partial(_work_on_file, _light(task), slides_too) for task in tasks)
        return self._in_order(calls, lambda: _FILES_AHEAD, "waiting")

    def blocks(
        self, task: Task, labeller: Labeller, boxes: Sequence[Box]
    ) -> Generator[Block | None, None, None]:
        # Finished blocks wait in the workers' memory, so only a few are asked for ahead.
        threads = cached(TTLCache(1, ttl=5))(lambda: sum(self._client.nthreads().values()))
        light = _light(task)
        calls = (partial(_label, light, box) for box in boxes)
        for block in self._in_order(calls, lambda: min(3 * threads() + 2, _BLOCKS_AHEAD), None):
            if isinstance(block, Exception):
                raise block
            yield block

    def takes_whole(self, n_slides: int) -> bool:
        return n_slides >= max(len(self._client.nthreads()), _FEWEST_WHOLE_SLIDES)

    def close(self) -> None:
        with suppress(OSError):
            self._client.close(timeout=2)

    def _in_order(
        self, calls: Iterable[Callable[[], Any]], ahead: Callable[[], int], waiting: Any
    ) -> Generator[Any, None, None]:
        """Yield each call's result or exception, and `waiting` now and then in between."""
        remaining, pending = iter(calls), deque[Any]()
        while True:
            if self._client.status != "running":
                raise ClusterLostError(
                    f"The scheduler at {self._address} is gone. Start it, and run again to resume."
                )
            for call in islice(remaining, max(ahead() - len(pending), 0)):
                pending.append(self._client.submit(call, pure=False))
            if not pending:
                return
            try:
                result = pending[0].result(timeout=_POLL_SECONDS)
            except TimeoutError:
                yield waiting
                continue
            except (Exception, CancelledError) as error:
                if self._client.status != "running":
                    continue
                result = error
            pending.popleft()
            yield result


def _light(task: Task) -> Task:
    """Leave out the bulk of the model, which each worker reads once from the output folder."""
    model = replace(task.job.model, samples=())
    return replace(task, job=replace(task.job, model=model))


def _whole(task: Task) -> Task:
    if not task.staging.is_dir():
        raise InputError("A worker cannot see the output folder. Put it on a shared file system.")
    if not (task.receipt.is_of_this_version or task.receipt.proofread):
        raise InputError(f"A worker does not run {task.receipt.made_by}. Install that on them all.")
    return replace(task, job=replace(task.job, model=_model(task.model_copy)))


def _work_on_file(task: Task, slides_too: bool) -> Outcome:
    try:
        task = _whole(task)
    except Exception as error:
        return plain_error(task, error)
    # dask cannot stop a task that has begun, but a run that ends removes its staging folder.
    return work_on_file(task, slides_too, lambda: not task.staging.is_dir())


def _label(task: Task, box: Box) -> Block | Exception:
    try:
        return _labeller(task).label(box)
    except Exception as error:
        return plain_error(task, error)


# A copy is named after its content, and what a model knows of its cells is worked out only once.
_model = cached(TTLCache(4, ttl=3600), condition=Condition())(load_model)


# Each worker opens the slide and takes its statistics itself, which gives all of them the same.
@cached(
    TTLCache(2, ttl=3600),
    lambda task: (task.entry.key, task.receipt.version, task.staging),
    condition=Condition(),
)
def _labeller(task: Task) -> Labeller:
    return _whole(task).labeller()
