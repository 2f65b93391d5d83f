"""The cells of the image on show: finding them, and changing them."""

import math
from collections.abc import Callable, Generator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from chromacell._napari.state.preview import Preview
from chromacell._napari.state.run import RunState
from chromacell._napari.state.session import CELL_STEPS, Session
from chromacell._napari.state.table import TableState, name_colors, with_doubt
from chromacell.cells.setup import CellSetup
from chromacell.errors import InputError
from chromacell.image import Image
from chromacell.project.image import Edits
from chromacell.project.results import result_of

if TYPE_CHECKING:
    from chromacell.cells.result import CellSizes
    from chromacell.project.finding import BlockPreview
    from chromacell.project.review import ReviewedCells

Outcome = TypeVar("Outcome")

_LARGE_PLANE, _LARGE_IMAGE = 2**24, 2**28  # pixels, past which cells are found only in view
_MOST_EXAMPLES_AT_ONCE = 500


class CellStore:
    """Keeps the cells up to date with the image and the model, unless they are proofread.

    Attributes
    ----------
    reviewed
        The cells. Only work that `change` has queued may alter them.
    table, tabled
        Their rows, with types, grades and doubt, and the cells that those are of so far.
    sizes
        What the finder takes to hold for them, where the user has not said.
    revision
        Rises with each change to them.
    """

    def __init__(self, session: Session, preview: Preview, run: RunState) -> None:
        self._session, self._preview, self._run = session, preview, run
        self.reviewed: ReviewedCells | None = None
        self.table = TableState()
        self.sizes: CellSizes | None = None
        self.revision = 0
        self._answers: object = None
        self._image: Image | None = None
        self._wants_all: Image | None = None
        self._blocks: tuple[object, BlockPreview] | None = None
        self.tabled: ReviewedCells | None = None
        self._when_tabled: Callable[[], object] | None = None
        session.changed.connect(self._follow)
        self.table.changed.connect(session.touch)

    @property
    def is_outdated(self) -> bool:
        """Whether the cells are proofread ones, or a run's, of another model or other settings."""
        method, busy = self._session.project.method, self._session.jobs.busy
        is_settled = not {"cells", "learn", "edit"} & set(busy)
        return bool(self.reviewed and method and is_settled and self.reviewed.method != method)

    @property
    def can_find_all(self) -> bool:
        """Whether the cells are a preview of an image whose cells would all fit in memory."""
        is_preview = bool(self.reviewed and self.reviewed.corner and self._image)
        return is_preview and math.prod(self._image.label_shape) <= _LARGE_IMAGE  # type: ignore[union-attr]

    @property
    def _can_find(self) -> bool:
        return bool(self._session.project.method and not self._preview.misfit)

    def require(self) -> "ReviewedCells":
        if self.reviewed is None:
            self._session.require_image()
            raise InputError("There are no cells yet. Draw samples, and say which class is a cell.")
        return self.reviewed

    def configure(self, **settings: Any) -> None:
        """Change fields of `CellSettings`."""
        setup = self._session.project.require_setup()
        self._set_up(setup.with_roles(setup.roles, replace(setup.settings, **settings)))

    def find_all(self) -> None:
        """Go from a preview to all the cells of a large image."""
        self._wants_all = self._session.image
        self._session.touch()

    def forget_edits(self) -> None:
        """Find the cells anew. A run that has the edits gets the new cells in their place."""
        session, (name, image) = self._session, self._session.require_image()
        session.jobs.finish("edit")
        session.change(session.project.with_image(name, edits=None))
        self._drop()
        if (result := result_of(self._run.results, session.entry)) and result.status == "proofread":
            work = partial(_found_and_frozen, session.project, name, image)
            session.jobs.queue("edit", work, self._adopt, "Finding cells…")

    def renew(self) -> None:
        """Find the cells of a proofread image anew. Those that are edited or accepted stay."""
        session, (name, image) = self._session, self._session.require_image()
        predictor = self._preview.predictor()

        def work() -> Any:
            from chromacell.project.teaching import renewing

            return renewing(session.project, name, image, predictor)  # with the edits until now

        session.jobs.queue("edit", work, self._adopt, "Finding cells…")

    def open(self, path: Path) -> None:
        """Take the cells of a file as this image's proofread ones."""
        from chromacell.project.finding import from_file

        work = partial(from_file, self._session.project, *self._session.require_image(), path)
        self._session.jobs.queue("edit", work, self._adopt, f"Opening {path.name}…")

    def change(self, action: Callable[["ReviewedCells"], Any], said: str) -> None:
        """Alter the cells, after all earlier changes. Those that an edit adds are selected."""
        reviewed = self.require()

        def done(outcome: tuple[Any, Edits | None]) -> None:
            change, edits = outcome
            self._keep(reviewed.name, edits)
            if reviewed is self.reviewed:
                self.revision += 1
                self._session.say(said)
                if change is not None:
                    self._when_tabled = partial(self.table.pick, change.added)

        self._session.jobs.queue(
            "edit", lambda: (action(reviewed), reviewed.edits()), done, "Editing…"
        )

    def read(
        self,
        work: Callable[["ReviewedCells"], Outcome],
        done: Callable[[Outcome], object],
        text: str,
    ) -> None:
        """Read the cells in the background, where no edit is half done."""
        self._session.jobs.queue("edit", partial(work, self.require()), done, text)

    def name_type(self, name: str | None) -> None:
        """Make the selected cells examples of a type, or with None, take their names back."""
        setup, reviewed, labels = (
            self._session.project.require_setup(),
            self.require(),
            self.table.selected_labels,
        )
        if not 0 < len(labels) <= _MOST_EXAMPLES_AT_ONCE:
            raise InputError(
                f"{len(labels):,} cells are selected. Click one cell, or up to "
                f"{_MOST_EXAMPLES_AT_ONCE}, and then its type."
            )
        table, labels = reviewed.cells.table, reviewed.found_under(labels)
        examples = setup.examples.with_cells(reviewed.name, table, labels, name)
        self._set_up(replace(setup, examples=examples, types=None))
        self._run.keep_edits(reviewed.name)

    def remove_type(self, name: str) -> None:
        setup = self._session.project.require_setup()
        self._set_up(replace(setup, examples=setup.examples.without_type(name), types=None))

    def visit(self, point: ArrayLike) -> None:
        """Go to the cell nearest to a (t, z, y, x) point, once the next table is there."""

        def go() -> None:
            table = self.table.table.reindex(columns=["time", "z_px", "y_px", "x_px"], fill_value=0)
            if len(table):
                offsets = (table.to_numpy(float) - np.asarray(point)) * (1e6, 1, 1, 1)
                self.table.visit(int(np.square(offsets).sum(axis=1).argmin()))

        self._when_tabled = go
        self.revision += 1
        self._session.touch()

    def _set_up(self, setup: CellSetup) -> None:
        self._session.change(replace(self._session.project, cells=setup))

    def _keep(self, name: str, edits: Edits | None) -> None:
        if name in self._session.project.images:
            self._session.change(self._session.project.with_image(name, edits=edits))
            self._run.keep_edits(name)

    def _adopt(self, reviewed: "ReviewedCells") -> None:
        self._keep(reviewed.name, reviewed.edits())
        self._session.change(reviewed.examples_into(self._session.project))
        self._drop()

    def _drop(self) -> None:
        self.reviewed = self._answers = self.tabled = self.sizes = None
        for lane in ("cells", "table", "sizes"):
            self._session.jobs.cancel(lane)
        self.table.load(None)

    def _follow(self) -> None:
        session, image = self._session, self._session.ready
        can_find = self._can_find or bool(session.entry.edits)
        if self.reviewed and (image is not self._image or not can_find):
            self._drop()
        self._image = image
        if not (image and can_find and session.step in CELL_STEPS):
            session.jobs.cancel("cells")
        elif not {"learn", "edit", "results", "image"} & set(session.jobs.busy):
            self._find(image)
        if self.reviewed and session.step in CELL_STEPS and "edit" not in session.jobs.busy:
            self._tabulate(self.reviewed)
            self._size(self.reviewed)

    def _size(self, reviewed: "ReviewedCells") -> None:
        """Cells that come from a file, or from an earlier model, do not tell the sizes."""
        session, project = self._session, self._session.project
        if reviewed.cells.sizes.diameters and reviewed.method == project.method:
            self.sizes = reviewed.cells.sizes
        elif reviewed.is_proofread and session.step == "cells" and self._can_find:
            work = partial(_sizes, project, self._image, self._preview.predictor())
            session.jobs.start("sizes", work, self._take_sizes, key=project.method)

    def _take_sizes(self, sizes: "CellSizes") -> None:
        self.sizes = sizes
        self._session.touch()

    def _find(self, image: Image) -> None:
        session, project, results = self._session, self._session.project, self._run.results
        name, entry = session.name or "", session.entry
        work: Callable[[], Any] | None = None
        key: Any = image, project.classifier and project.classifier.class_names, project.run.track
        is_large = (
            math.prod(image.volume_shape[1:]) > _LARGE_PLANE
            or math.prod(image.label_shape) > _LARGE_IMAGE
        )
        if entry.edits or not is_large or self._wants_all is image:
            is_kept = entry.edits and self.reviewed and self.reviewed.is_proofread
            key = key, self.reviewed.method if is_kept and self.reviewed else project.method
            predictor = None if entry.edits else self._preview.predictor()
            work = partial(_reviewing, project, name, image, predictor, results)
        elif session.step != "cells" and (result := result_of(results, entry)):
            key, work = (key, result.receipt), partial(_as_run, project, name, results)
        elif session.view:
            from chromacell.project.finding import BlockPreview, scene_of

            if self._blocks is None or self._blocks[0] != (key, project.method):
                scene = scene_of(project, image, self._preview.predictor())
                self._blocks = (key, project.method), BlockPreview(name, scene, project.method)
            blocks = self._blocks[1].blocks_in(session.view)
            key, work = (key, project.method, blocks), partial(self._blocks[1].finding, blocks)
        if work is None or key == self._answers:
            session.jobs.cancel("cells")
        else:
            session.jobs.start(
                "cells", work, partial(self._take, key, entry.edits), "Finding cells…", key=key
            )

    def _take(self, key: Any, edits: object, reviewed: "ReviewedCells") -> None:
        session = self._session
        session.jobs.cancel("cells")
        session.touch()
        # The user may have edited the earlier cells meanwhile.
        if (
            "edit" not in session.jobs.busy
            and session.entry.edits is edits
            and reviewed.name == session.name
        ):
            self.reviewed = reviewed
            self._answers = (key[0], reviewed.method) if reviewed.is_proofread else key
            self.revision += 1
            if reviewed.is_proofread and edits is None:
                session.change(reviewed.examples_into(reviewed.into(session.project)))

    def _tabulate(self, reviewed: "ReviewedCells") -> None:
        project, jobs = self._session.project, self._session.jobs
        setup, table = project.setup, reviewed.cells.table
        if (
            setup
            and setup.examples.all
            and not (setup.types and {*setup.types.columns} <= {*table})
        ):
            learn = partial(_with_types, setup, reviewed.name, table)
            jobs.start("types", learn, self._take_types, key=(setup.examples, list(table)))
        shown = setup and (setup.types, setup.examples, setup.settings.grades)
        key = reviewed, self.revision, project.classes, shown
        if "types" not in jobs.busy:
            done = partial(self._take_table, reviewed)
            jobs.start("table", lambda: with_doubt(reviewed.table(project)), done, key=key)

    def _take_types(self, learned: tuple[CellSetup, CellSetup]) -> None:
        (before, after), setup = learned, self._session.project.setup
        if setup and setup.examples is before.examples and after.types:
            self._set_up(replace(setup, types=after.types, examples=after.examples))
            self._session.jobs.cancel("types")
        self._session.touch()

    def _take_table(self, reviewed: "ReviewedCells", table: pd.DataFrame) -> None:
        same_cells, self.tabled = self.tabled is reviewed, reviewed
        self.table.load(table, name_colors(self._session.project), same_cells)
        if self._when_tabled and reviewed.name == self._session.project.current:
            then, self._when_tabled = self._when_tabled, None
            then()
        self._session.touch()


def _reviewing(*arguments: Any) -> Generator[float, None, "ReviewedCells"]:
    from chromacell.project.finding import reviewing

    return reviewing(*arguments)


def _sizes(*arguments: Any) -> "CellSizes":
    from chromacell.project.finding import scene_of, sizes_in

    return sizes_in(scene_of(*arguments))


def _as_run(*arguments: Any) -> "ReviewedCells":
    from chromacell.project.finding import as_run

    return as_run(*arguments)


def _found_and_frozen(*arguments: Any) -> Generator[float, None, "ReviewedCells"]:
    reviewed = yield from _reviewing(*arguments)
    reviewed.freeze()
    return reviewed


def _with_types(setup: CellSetup, name: str, table: pd.DataFrame) -> tuple[CellSetup, CellSetup]:
    return setup, setup.with_examples(setup.examples.remeasured(name, table), table.columns)
