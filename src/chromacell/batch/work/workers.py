"""Sharing the work out among this machine's threads."""

import threading
from collections.abc import Generator, Sequence
from contextlib import closing
from functools import partial
from typing import Literal, TypeAlias

from chromacell.batch.folder.records import Staged
from chromacell.batch.work.labelling import Block, Labeller
from chromacell.batch.work.task import Task, label_here, work_on_file
from chromacell.image import Box
from chromacell.threads import map_threads

Outcome: TypeAlias = Staged | Exception | Literal["waiting"] | None
"""What `work_on_file` gave for the next task, or "waiting" while there is nothing to tell."""


class Threads:
    """The default workers, which need no set-up."""

    def files(self, tasks: Sequence[Task], slides_too: bool) -> Generator[Outcome, None, None]:
        """Give each task to one worker, and yield the outcomes in order."""
        cancelled = threading.Event()
        work = partial(work_on_file, slides_too=slides_too, is_cancelled=cancelled.is_set)
        with closing(map_threads(work, tasks)) as outcomes:
            try:
                for outcome in outcomes:  # noqa: UP028 (which would close before cancelling)
                    yield outcome
            finally:
                cancelled.set()

    def blocks(
        self, task: Task, labeller: Labeller, boxes: Sequence[Box]
    ) -> Generator[Block | None, None, None]:
        """Share out the blocks of one image, and yield them in order."""
        return label_here(task, labeller, boxes)

    def takes_whole(self, n_slides: int) -> bool:
        """Tell whether this many slides keep the workers busier by file than by block."""
        return False

    def close(self) -> None:
        pass
