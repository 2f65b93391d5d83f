"""The project in the window, and the image on show."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias

from psygnal import Signal

from chromacell._napari.state.jobs import Jobs
from chromacell.errors import InputError
from chromacell.image import UNNAMED_AXIS, Box, Image
from chromacell.model.classes import PixelClass
from chromacell.project.classes import add_classes, edit_class, remove_class
from chromacell.project.image import DrawingKind, ProjectImage
from chromacell.project.project import Project
from chromacell.shapes import Shape

if TYPE_CHECKING:
    from chromacell.model.samples import Samples
    from chromacell.project.training import Learned

Step: TypeAlias = Literal["draw", "hue", "cluster", "cells", "check", "run"]
CLASS_STEPS: tuple[Step, ...] = ("draw", "hue", "cluster")
CELL_STEPS: tuple[Step, ...] = ("cells", "check", "run")
DRAWN_IN: dict[Step, DrawingKind] = {"cells": "outlines", "check": "regions", "run": "regions"}
"""What shapes from a file are taken for. In the other steps they are samples."""

_UNDO_STEPS = 200


class Notice(NamedTuple):
    """A sentence for the user, perhaps with a button that offers the remedy."""

    text: str = ""
    is_problem: bool = False
    offer: str = ""
    action: Callable[[], object] | None = None


class Session:
    """Holds the project, and keeps its model and the image on show up to date with it.

    Only its methods write its attributes. All else that the window shows follows `changed`.

    Attributes
    ----------
    name, image
        The image on show. It follows ``project.current`` once its file is read, and is None if
        that failed.
    view
        The part of it that is on the screen.
    picked
        The class that is drawn next.
    problem
        Why the drawings give no model.
    """

    changed = Signal()
    """Comes once, soon after any number of changes."""
    began = Signal()
    """Another project takes the place of this one."""

    def __init__(self) -> None:
        self.jobs = Jobs(self.fail)
        self.project = Project()
        self.name: str | None = None
        self.image: Image | None = None
        self.view: Box | None = None
        self.step: Step = "draw"
        self.notice = Notice()
        self.problem = ""
        self._picked: int | None = None
        self._history: deque[tuple[str, DrawingKind, tuple[Shape, ...]]] = deque(maxlen=_UNDO_STEPS)

    @property
    def entry(self) -> ProjectImage:
        """What the project has of the image on show."""
        return self.project.images.get(self.name or "") or ProjectImage()

    @property
    def ready(self) -> Image | None:
        """The image on show, unless an axis of it has no name yet."""
        is_known = self.name in self.project.images
        return (
            self.image if is_known and self.image and UNNAMED_AXIS not in self.image.axes else None
        )

    @property
    def picked(self) -> PixelClass | None:
        return next((each for each in self.project.classes if each.value == self._picked), None)

    def require_image(self) -> tuple[str, Image]:
        """Give the image on show with its name, or say what the user must do first."""
        if self.image is None or self.name not in self.project.images:
            raise InputError("No image is open. Drop images or a folder here, or use Project.")
        if UNNAMED_AXIS in (axes := self.image.axes):
            count = self.image.data.shape[axes.index(UNNAMED_AXIS)]
            raise InputError(
                f"The file does not say whether its {count} planes are depth, time or channels. "
                "Choose in the marked list above."
            )
        assert self.name is not None
        return self.name, self.image

    def touch(self) -> None:
        """Have all that follows the session look again."""
        self.jobs.soon("session", self._update)

    def change(self, project: Project, relearn: bool = False) -> None:
        self.project = replace(project, learned_from="") if relearn else project
        self.touch()

    def begin(self, project: Project) -> None:
        """Go on to another project."""
        self._history.clear()
        self.name, self.image, self._picked, self.notice = None, None, None, Notice()
        for lane in ("image", "learn"):
            self.jobs.cancel(lane)
        self.began.emit()
        self.change(project)

    def show(self, name: str | None) -> None:
        self.notice = Notice()
        self.change(replace(self.project, current=name))

    def show_next(self, offset: int = 1) -> None:
        if names := list(self.project.images):
            at = names.index(self.project.current) if self.project.current in names else -1
            self.show(names[(at + offset) % len(names)])

    def go(self, step: Step) -> None:
        if step != self.step:
            self.step = step
            self.say("")

    def look_at(self, view: Box | None) -> None:
        self.view = view
        self.touch()

    def pick(self, pixel_class: PixelClass) -> None:
        self._picked = pixel_class.value
        self.touch()

    def draw(self, kind: DrawingKind, shapes: Sequence[Shape], name: str | None = None) -> None:
        """Set one of the drawings of an image: the one on show, unless another is named."""
        name = name or self.require_image()[0]
        before = getattr(self.project[name], kind)
        self._set_drawing(name, kind, shapes)
        self._history.append((name, kind, before))

    def add_shapes(
        self, shapes: Sequence[Shape], classes: Sequence[PixelClass], step: Step | None = None
    ) -> None:
        """Add a file's shapes to the drawing of a step: the present one, unless one is given."""
        if (kind := DRAWN_IN.get(step or self.step, "shapes")) == "shapes":
            self.change(add_classes(self.project, classes))
        self.draw(kind, [*getattr(self.entry, kind), *shapes])

    def undo(self, kind: DrawingKind) -> None:
        steps = [step for step in self._history if step[:2] == (self.name, kind)]
        if not steps:
            raise InputError("There is no change to the drawing to undo.")
        self._history.reverse()
        self._history.remove(steps[-1])
        self._history.reverse()
        self._set_drawing(*steps[-1])

    def edit_class(self, old: PixelClass, **changes: Any) -> None:
        self.change(edit_class(self.project, old, **changes))
        if "name" in changes:
            self._forget_shapes()

    def remove_class(self, old: PixelClass) -> None:
        self.change(remove_class(self.project, old))
        self._forget_shapes()

    def say(self, text: str, offer: str = "", action: Callable[[], object] | None = None) -> None:
        self.notice = Notice(text, False, offer, action)
        self.touch()

    def fail(self, error: Exception) -> None:
        """Explain bad input. Any other error is a fault of ours, and goes on to napari too."""
        is_expected = isinstance(error, InputError | OSError | MemoryError)
        text = str(error) if is_expected else f"An unexpected error stopped the work: {error!r}"
        if isinstance(error, MemoryError):
            text = "The memory ran out. Close other programs, or run the image under Run."
        if (notice := Notice(text, is_problem=True)) != self.notice:
            self.notice = notice
            self.touch()
        if not is_expected:
            raise error

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """Show bad input as a message, in place of a traceback."""
        try:
            yield
        except (InputError, OSError) as error:
            self.fail(error)

    def _set_drawing(self, name: str, kind: DrawingKind, shapes: Sequence[Shape]) -> None:
        self.notice = Notice()
        if kind == "shapes":
            self.change(self.project.with_shapes(name, shapes))
            self._follow_image()
            self._follow_drawings()  # It learns while napari draws the stroke.
        else:
            self.change(self.project.with_image(name, **{kind: tuple(shapes)}))

    def _forget_shapes(self) -> None:
        """Earlier shapes would bring a class back under its old name."""
        kept = [step for step in self._history if step[1] != "shapes"]
        self._history = deque(kept, _UNDO_STEPS)

    def _update(self) -> None:
        self._follow_image()
        self._follow_drawings()
        self.changed.emit()

    def _follow_image(self) -> None:
        project, name = self.project, self.project.current
        if name is None:
            self.name, self.image = None, None
            self.jobs.cancel("image")
            return
        entry = project[name]
        said = entry.axes or project.assumed_axes, project.assumed_spacing, entry.spacing
        key = name, entry.source, entry.pixels, said
        self.jobs.start(
            "image", partial(_read, project, name), self._take_image, "Opening…", key=key
        )
        if project.kept and (image := self.ready) and name == self.name:
            find = partial(_own_samples, project, name, image)
            done = partial(self._hand_back, name, image)
            self.jobs.start("recognise", find, done, key=(project.kept, image))

    def _take_image(self, read: tuple[str, Image | Exception]) -> None:
        self.name, outcome = read
        self.image, self.view = outcome if isinstance(outcome, Image) else None, None
        self.touch()
        if isinstance(outcome, Exception) and not self.entry.is_missing:
            raise outcome

    def _hand_back(self, name: str, image: Image, samples: "Samples | None") -> None:
        from chromacell.project.training import hand_back

        if samples and name in self.project.images:
            self.change(hand_back(self.project, name, image, samples))

    def _follow_drawings(self) -> None:
        project = self.project
        drawn = [(each.source, each.pixels) for each in project.images.values() if each.shapes]
        if project.learned_from == project.lesson or not (
            drawn or project.kept or project.classifier
        ):
            self.problem = ""
            self.jobs.cancel("learn")
            return
        # An image that is being read again may not be the one that the project now means.
        is_current = self.name and self.image and "image" not in self.jobs.busy
        opened = {self.name: self.image} if is_current else {}
        key = project.lesson, project.kept, project.classes, drawn
        work = partial(_training, project, opened)
        self.jobs.start("learn", work, self._take_model, "Learning…", key=key)

    def _take_model(self, learned: "Learned") -> None:
        # A change that is yet to be looked at will start its own job.
        if "session" in self.jobs.busy:
            self._follow_drawings()
            if "learn" in self.jobs.busy or self.project.learned_from == self.project.lesson:
                return
        self.problem = learned.problem
        self.change(learned.into(self.project))


def _read(project: Project, name: str) -> tuple[str, Image | Exception]:
    try:
        return name, project.read(name)
    except (InputError, OSError) as error:
        return name, error


def _training(project: Project, opened: Any) -> Any:
    from chromacell.project.training import training

    return training(project, opened)


def _own_samples(project: Project, name: str, image: Image) -> "Samples | None":
    from chromacell.project.training import find_own_samples

    return find_own_samples(project, name, image)
