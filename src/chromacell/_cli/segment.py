"""``chromacell segment``."""

import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Self

from tyro.conf import Positional, arg

from chromacell._cli.command import Command, OpenWindow, complain
from chromacell._cli.options import Roles
from chromacell.batch.settings import RunSettings
from chromacell.cells.settings import CellSettings
from chromacell.steps import finish, relay

if TYPE_CHECKING:
    from chromacell.batch.job import Job
    from chromacell.batch.results import Results
    from chromacell.batch.run import Progress

_BAR = "{percentage:3.0f}% |{bar:20}| {elapsed}  {desc}"
_LOG_SECONDS = 60


@dataclass(frozen=True, kw_only=True)
class Segment(Command):
    """Apply a model to images, and write labels, overlays, tables and a report.

    Cells are found if --nucleus is given, or if the model keeps a cell set-up. The same command
    again resumes a stopped run. The exit status is 1 if any input failed.

    Parameters
    ----------
    inputs
        Images, and folders to search for them. They are only read.
    model
        A model file, from the window or from train, som or cluster.
    out
        The folder to write to.
    regions
        Segment only inside these shapes: a GeoJSON or ImageJ ROI file, or a folder that has one
        named after each image.
    """

    inputs: Annotated[Positional[tuple[Path, ...]], arg(metavar="INPUT [INPUT ...]")]
    model: Annotated[Path, arg(metavar="FILE")]
    out: Annotated[Path, arg(metavar="DIR")]
    regions: Annotated[Path | None, arg(metavar="PATH")] = None
    classes: Roles = field(default_factory=Roles)
    cells: CellSettings = field(default_factory=CellSettings)
    files: RunSettings = field(default_factory=RunSettings)

    def with_saved_settings(self) -> Self:
        from chromacell.cells.setup import CellSetup
        from chromacell.model.file import load_model

        kept = CellSetup.from_model(load_model(self.model))
        return self if kept is None else replace(self, classes=Roles(), cells=kept.settings)

    def run(self, open_window: OpenWindow) -> int:
        from chromacell._cli.first_run import compiling_ahead
        from chromacell.batch.run import make_job
        from chromacell.model.file import load_model

        model = load_model(self.model)
        options = self.classes.of(model) | asdict(self.cells) | asdict(self.files)
        job = make_job(model, regions=self.regions or (), **options)
        with compiling_ahead():
            return run_job(self.inputs, self.out, job)


def run_job(inputs: Sequence[Path], out: Path, job: "Job") -> int:
    """Run a job, showing its progress, and give the exit status."""
    from tqdm import tqdm

    from chromacell.batch.run import segmenting

    # A terminal gets a bar, and a log file a line a minute.
    bar = tqdm(total=1, bar_format=_BAR, leave=False, miniters=0, disable=None)
    logged = time.monotonic()

    def show(progress: "Progress") -> None:
        nonlocal logged
        if not bar.disable:
            bar.set_description_str(progress.text, refresh=False)
            bar.update(progress.share - bar.n)
        elif time.monotonic() - logged > _LOG_SECONDS:
            logged = time.monotonic()
            print(f"{progress.share:.0%} {progress.text}", flush=True)
        if result := progress.finished:
            notes = [f"{result.entry.title}: {note}" for note in result.notes]
            for line in filter(None, [result.problem, *notes]):
                bar.clear()
                complain(line)

    with bar:
        results = finish(relay(segmenting(inputs, out, job), show))
    _sum_up(results)
    return 1 if results.failures else 0


def _sum_up(results: "Results") -> None:
    from chromacell.batch.report.page import cell_total

    finished = [each for each in results.images if each.receipt]
    parts = [f"{len(finished):,} image{'s' * (len(finished) != 1)} done"]
    if earlier := len(finished) - results.segmented:
        parts[0] += f" ({earlier:,} of them earlier)"
    if total := cell_total(finished):
        parts.append(total)
    if results.failures:
        parts.append(f"{len(results.failures):,} failed")
    print(*results.notes, f"{', '.join(parts)}. See {results.report_path}", sep="\n")
