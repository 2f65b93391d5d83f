"""The work on one image, which any thread or machine can do."""

import math
import secrets
import threading
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from chromacell.batch.folder import Entry, Receipt, Staged
from chromacell.batch.job import Job
from chromacell.batch.labelling import Block, Labeller, Recorder
from chromacell.batch.publish import publishing
from chromacell.batch.stamps import size_on_disk
from chromacell.batch.store import BlockStore, corner, joined_rows, pack_rows
from chromacell.image import Box, Image
from chromacell.shapes import Shape
from chromacell.threads import map_threads

MAX_EDITABLE_PIXELS = 2**28
SLIDE_PIXELS = 2**25
"""A larger image is shared out by block. Smaller ones are shared out by file."""

BlockMapper: TypeAlias = Callable[
    ["Task", Labeller, Sequence[Box]], Generator[Block | None, None, None]
]
"""Labels boxes, and yields them in order, or None while it waits."""

_LABELLING_SHARE = 0.9


@dataclass(frozen=True, eq=False)
class Task:
    """An image to segment.

    Parameters
    ----------
    receipt
        Its receipt so far, which says what is to be made of which file.
    home
        The folder of its block stores.
    staging
        The folder in which its outputs wait until they are complete.
    """

    entry: Entry
    job: Job
    regions: tuple[Shape, ...]
    receipt: Receipt
    home: Path
    staging: Path

    def labeller(self) -> Labeller:
        image = self.job.open(Path(self.entry.source), self.entry.scene)
        return Labeller(self.job, image, self.regions)


def pixel_count(image: Image) -> int:
    return math.prod(image.label_shape)


def label_here(
    task: Task, labeller: Labeller, boxes: Sequence[Box]
) -> Generator[Block | None, None, None]:
    return map_threads(labeller.label, boxes)


def working(
    task: Task, labeller: Labeller, label: BlockMapper = label_here
) -> Generator[float, None, Staged]:
    """Label the blocks that the store lacks, and stage the outputs. Yields the share done."""
    store = BlockStore(task.home / task.receipt.store)
    store.prepare()
    boxes, stored = labeller.boxes(), set(store.corners())
    done = next((i for i, box in enumerate(boxes) if corner(box) not in stored), len(boxes))
    if done < len(boxes):
        recorder = Recorder(labeller, store, boxes[done - 1] if done else None)
        with closing(label(task, labeller, boxes[done:])) as blocks:
            for block in blocks:
                if block is not None:
                    recorder.add(block)
                    done += 1
                yield _LABELLING_SHARE * done / len(boxes)

    folder = task.staging / secrets.token_hex(6)
    folder.mkdir()
    steps = publishing(labeller, store, folder)
    while True:
        try:
            next(steps)
        except StopIteration as finished:
            findings = finished.value
            break
        yield _LABELLING_SHARE
    if pixel_count(labeller.image) > MAX_EDITABLE_PIXELS:
        store = _rows_alone(store)
    made = {
        "store": store.folder.name,
        "store_bytes": size_on_disk(store.folder),
        "outputs": {path.name: size_on_disk(path) for path in sorted(folder.iterdir())},
    }
    return Staged(task.receipt.completed(**findings, **made), folder)


def work_on_file(
    task: Task, slides_too: bool = False, cancelled: threading.Event | None = None
) -> Staged | Exception | None:
    """Do a task to its end, and return what stopped it if anything did. A slide gives None."""
    try:
        labeller = task.labeller()
        if pixel_count(labeller.image) > SLIDE_PIXELS and not slides_too:
            return None
        with closing(working(task, labeller)) as steps:
            while not (cancelled and cancelled.is_set()):
                next(steps)
    except StopIteration as finished:
        return finished.value
    except Exception as error:
        return error
    return None


def _rows_alone(store: BlockStore) -> BlockStore:
    """Copy the table, so that a slide's labels need not be kept twice."""
    rows = BlockStore(store.folder.with_name(f"{store.folder.name}-rows"))
    rows.prepare()
    for index, part in enumerate(joined_rows(store.rows(), 50_000)):
        rows.write((index,), {}, pack_rows(part))
    return rows
