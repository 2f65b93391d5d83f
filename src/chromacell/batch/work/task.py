"""The work on one image, which any thread or machine can do."""

import logging
import math
import secrets
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

from chromacell.batch.folder.output import OutputFolder
from chromacell.batch.folder.records import Entry, Receipt, Staged
from chromacell.batch.folder.stamps import size_on_disk
from chromacell.batch.folder.store import BlockStore, corner, joined_rows
from chromacell.batch.job import Job
from chromacell.batch.settings import RunSettings
from chromacell.batch.work.labelling import Block, Labeller, Recorder
from chromacell.batch.work.publish import SLIDE_PIXELS, publishing
from chromacell.batch.work.regions import shapes_from_data
from chromacell.batch.work.tracked import require_film
from chromacell.errors import InputError
from chromacell.image import Box, Image
from chromacell.io.errors import is_disk_full
from chromacell.io.images.channel_files import APART
from chromacell.io.images.source import ImageSource
from chromacell.shapes import Shape
from chromacell.steps import relay
from chromacell.threads import map_threads

MAX_EDITABLE_PIXELS = 2**28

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
    model_copy
        The file in the output folder that holds the job's model.
    """

    entry: Entry
    image: ImageSource
    job: Job
    regions: tuple[Shape, ...]
    receipt: Receipt
    home: Path
    staging: Path
    model_copy: Path

    @classmethod
    def of(
        cls,
        folder: OutputFolder,
        entry: Entry,
        image: ImageSource,
        method: Job,
        receipt: Receipt,
        tile: int | None = None,
    ) -> "Task":
        """Make the task that a receipt asks for, with the model and the set-up of `method`."""
        options = receipt.options
        settings = RunSettings(axes=options["axes"], tile=tile, **receipt.presentation)
        sizes = {name: options[name] for name in ("spacing", "assumed_spacing")}
        job = Job(method.model, method.setup, settings, **sizes)
        regions = shapes_from_data(options["regions"])
        places = folder.home(entry), folder.staging, folder.model_path(receipt.method)
        return cls(entry, image, job, regions, receipt, *places)

    def labeller(self) -> Labeller:
        return Labeller(self.job, self.job.open(self.image), self.regions)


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
    if task.job.settings.track:
        require_film(labeller.image)
    store = BlockStore(task.home / task.receipt.store)
    store.prepare()
    # Proofread cells are complete, and may lie on the grid of another version.
    boxes, stored = [] if task.receipt.proofread else labeller.boxes(), set(store.corners())
    done = next((i for i, box in enumerate(boxes) if corner(box) not in stored), len(boxes))
    if done < len(boxes):
        recorder = Recorder(labeller, store, boxes[:done])
        with closing(label(task, labeller, boxes[done:])) as blocks:
            for block in blocks:
                if block is not None:
                    recorder.add(block)
                    done += 1
                yield _LABELLING_SHARE * done / len(boxes)

    folder = task.staging / secrets.token_hex(6)
    folder.mkdir()
    findings = yield from relay(
        publishing(labeller, store, task.receipt, folder),
        lambda share: _LABELLING_SHARE + (1 - _LABELLING_SHARE) * share,
    )
    # A long film keeps its cells, to be tracked later.
    if pixel_count(labeller.image) > MAX_EDITABLE_PIXELS and labeller.image.n_times == 1:
        store = _rows_alone(store)
    made: dict[str, Any] = {
        "store": store.folder.name,
        "store_bytes": size_on_disk(store.folder),
        "outputs": {path.name: size_on_disk(path) for path in sorted(folder.iterdir())},
    }
    return Staged(replace(task.receipt, **findings, **made), folder)


def work_on_file(
    task: Task, slides_too: bool = False, is_cancelled: Callable[[], bool] = bool
) -> Staged | Exception | None:
    """Do a task to its end, and return what stopped it if anything did. A slide gives None."""
    try:
        labeller = task.labeller()
        if pixel_count(labeller.image) > SLIDE_PIXELS and not slides_too:
            return None
        with closing(working(task, labeller)) as steps:
            while not is_cancelled():
                next(steps)
    except StopIteration as finished:
        return finished.value
    except Exception as error:
        return plain_error(task, error)
    return None


def problem_with(image: ImageSource, error: BaseException | str) -> str:
    """Put an error in one line that names the file."""
    text = " ".join(str(error).splitlines())
    if not isinstance(error, InputError | OSError | str):
        text = f"{type(error).__name__}: {text}"
    if not any(f"{file}:" in text for file in (image.path, *image.files)):
        scene = "" if image.scene is None else f"scene {image.scene!r} of "
        text = f"Cannot segment {scene}{image.path}: {text}"
    if image.is_file_per_channel and APART not in text:
        names = ", ".join(file.name for file in image.files)
        text += f" By their names, {names} were taken for its channels. {APART}"
    return text


def plain_error(task: Task, error: Exception) -> Exception:
    """Strip an error of its causes, which hold on to the image and may not survive a pickle.

    A fault of ours stops no other image either, but its traceback is logged.
    """
    if isinstance(error, OSError) and is_disk_full(error):
        return OSError(error.errno, error.strerror)
    if not isinstance(error, InputError | OSError | MemoryError):
        logging.getLogger("chromacell").error("Failed on %s", task.image.path, exc_info=error)
    return InputError(problem_with(task.image, error))


def _rows_alone(store: BlockStore) -> BlockStore:
    """Copy the table, so that a slide's labels need not be kept twice."""
    rows = BlockStore(store.folder.with_name(f"{store.folder.name}-rows"))
    rows.write_rows(joined_rows(store.rows(), 50_000))
    return rows
