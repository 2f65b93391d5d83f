"""Opening what the user brings, and saving the project as it changes."""

import json
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from platformdirs import user_data_path

from chromacell._napari.state.session import Session
from chromacell.atomic import atomic_path
from chromacell.errors import InputError
from chromacell.image import Image
from chromacell.io.images.find import describe_groups, find_images
from chromacell.io.images.source import ImageSource
from chromacell.io.shapes.containers import is_drawing
from chromacell.model.file import SUFFIX as MODEL_SUFFIX
from chromacell.model.file import load_model
from chromacell.model.model import Model
from chromacell.project.classes import take_model
from chromacell.project.file import SUFFIX, load_project, save_project
from chromacell.project.project import Project, lone_folder
from chromacell.project.sources import common_folder, locate_images

_SAVING_PAUSE = 0.7  # seconds
_MOST_RECENT = 15


class Recent(NamedTuple):
    """A project that was saved lately, with the first of its images' files."""

    path: Path
    first_file: str


def drafts_folder() -> Path:
    """Give the folder of the projects that the user has not given a place yet."""
    return user_data_path("chromacell", appauthor=False) / "projects"


def recent_projects() -> list[Recent]:
    with suppress(OSError, ValueError, TypeError):  # The list is a convenience, and can be lost.
        listed = json.loads((drafts_folder() / "recent.json").read_bytes())
        return [Recent(Path(path), first) for path, first in listed if Path(path).is_file()]
    return []


class ProjectFiles:
    """Keeps the session's project in a file: the user's, or until there is one, a draft.

    Attributes
    ----------
    path
        None until there is work to keep.
    problem
        Why the last save failed.
    is_example
        Whether the project is a bundled example, which is saved only on request.
    """

    def __init__(self, session: Session) -> None:
        self._session = session
        self.path: Path | None = None
        self.problem = ""
        self.is_example = False
        self._saved = session.project
        self._written: tuple[Path, tuple[int, int]] | None = None
        self._set_aside: tuple[Project, Path | None] = session.project, None
        session.changed.connect(self._follow)

    @property
    def is_draft(self) -> bool:
        return self.path is None or self.path.parent == drafts_folder()

    @property
    def title(self) -> str:
        project = self._session.project
        if self.path and not self.is_draft:
            return self.path.stem
        folder = common_folder(project) if len(project.images) > 1 else None
        return folder.name if folder else Path(next(iter(project.images), "project")).stem

    @property
    def is_saved(self) -> bool:
        """Whether closing the window now would lose nothing."""
        project = self._session.project
        has_work = any((self.path, project.kept, project.cells, project.results)) or any(
            each.has_work or each.spacing for each in project.images.values()
        )
        return project is self._saved or not has_work or (self.is_example and not self.path)

    def earlier_work(self) -> Path | None:
        """Find a recent project that begins with one of the images of this one, if that is new."""
        project = self._session.project
        if any(each.has_work for each in project.images.values()) or not self.is_draft:
            return None
        files = {str(each.source.path) for each in project.images.values() if each.source}
        known = (each.path for each in recent_projects() if each.first_file in files)
        return next((path for path in known if path != self.path), None)

    def open(self, paths: Sequence[Path]) -> None:
        """Open any mix of a project, images, folders, a model and drawings."""
        by_suffix = {suffix: [p for p in paths if p.suffix.lower() == suffix] for suffix in _OURS}
        for path in by_suffix[SUFFIX][:1]:
            self._enqueue(partial(load_project, path), partial(self._take_project, path), path)
        drawings = [path for path in paths if is_drawing(path)]
        if images := [p for p in paths if p.suffix.lower() not in _OURS and p not in drawings]:
            find = partial(find_images, images)
            self._enqueue(find, partial(self._take_images, lone_folder(images)), images[0])
        for path in by_suffix[MODEL_SUFFIX]:
            self._enqueue(partial(load_model, path), partial(self._take_model, path), path)
        for path in drawings:
            self._enqueue(lambda: None, lambda _, path=path: self.import_shapes(path), path)

    def add_pixels(
        self, name: str, image: Image, source: ImageSource | None, is_example: bool
    ) -> str:
        """Add an image that is in the viewer already, and give its name in the project."""
        session = self._session
        is_lost = name in session.project.images and session.project[name].is_missing
        if is_example and not is_lost:
            if not self.is_example:
                self.flush()
                self._set_aside = session.project, self.path
            self._begin(Project(), None, is_example=True)
        elif not is_example:
            self._leave_example()
        session.change(session.project.with_pixels(name, image, source))
        return session.project.current or name

    def import_shapes(self, path: Path) -> None:
        from chromacell.io.shapes.drawings import read_shapes

        session = self._session
        session.jobs.finish("session")
        session.jobs.finish("image")
        shapes, classes = read_shapes(path, session.require_image()[1])
        if not shapes:
            raise InputError(f"{path.name} holds no shapes. Choose another file.")
        session.add_shapes(shapes, classes)

    def new(self, keep: str | None = None) -> None:
        """Begin a project: an empty one, or one of the image that is named."""
        images = {keep: self._session.project[keep]} if keep else {}
        if keep and images[keep].has_work:
            images = {keep: replace(images[keep], sampled=None, edits=None)}
        project = Project(images=images, current=keep)
        self._require_saved()
        self._begin(project.with_shapes(keep, images[keep].shapes) if keep else project, None)

    def locate(self, folder: Path) -> None:
        self._session.jobs.cancel("image")  # It may be back in its old place.
        self._session.change(locate_images(self._session.project, folder))

    def save_as(self, path: Path) -> None:
        """Keep the project in this file from now on."""
        self._session.jobs.finish("save")
        draft = self.path if self.is_draft else None
        self._written = None
        self._take_saved(self._write(path := path.absolute(), self._session.project))
        if self.problem:
            raise InputError(self.problem)
        if draft and draft != path:
            draft.unlink(missing_ok=True)
        self._session.say(f"Saved as {path.name}. From now on, it saves itself there.")

    def flush(self) -> bool:
        """Save at once, in a draft if need be, and tell whether all is saved."""
        for lane in ("edit", "save"):
            self._session.jobs.finish(lane)
        for path in (self.path, None):
            if not self.is_saved:
                self._take_saved(self._write(path or self._new_draft(), self._session.project))
        return self.is_saved

    def _require_saved(self) -> None:
        if not self.flush():
            raise InputError(f"This project is not saved, so it stays open. {self.problem}")

    def _enqueue(self, work: Callable[[], Any], done: Callable[..., object], path: Path) -> None:
        self._session.jobs.queue("open", work, done, f"Opening {path.name}…")

    def _begin(self, project: Project, path: Path | None, is_example: bool = False) -> None:
        self.path, self._saved, self.is_example, self.problem = path, project, is_example, ""
        self._written = (path, _state(path)) if path and path.exists() else None
        self._session.begin(project)

    def _leave_example(self) -> None:
        """An example's shapes must not end up in the user's own model."""
        if self.is_example:
            self.flush()
            self._begin(*self._set_aside)

    def _take_project(self, path: Path, project: Project) -> None:
        path = path.absolute()
        if path != self.path:
            self._require_saved()
            self._begin(project, path)
            if project.current is None:
                self._session.show_next()
            _remember(path, project)

    def _take_images(self, folder: Path | None, sources: list[ImageSource]) -> None:
        session = self._session
        if readable := [each for each in sources if not each.problem]:
            self._leave_example()
            project = session.project.with_images(readable)
            is_first = folder and not session.project.images
            session.change(
                replace(project, folder=folder.absolute()) if folder and is_first else project
            )
            session.say(" ".join(describe_groups(readable)))
        if problems := [each.problem for each in sources if each.problem]:
            more = f" {len(problems) - 1:,} more files cannot be read." * (len(problems) > 1)
            raise InputError(problems[0] + more)

    def _take_model(self, path: Path, model: Model) -> None:
        self._leave_example()
        self._session.change(take_model(self._session.project, model))
        self._session.say(f"Opened {path.name}. Draw more to teach it more.")

    def _follow(self) -> None:
        if not self.is_saved and "save" not in self._session.jobs.busy:
            session, path = self._session, self.path or self._new_draft()
            # It takes the project as it is after the pause. Any other one waits for `flush`.
            work = lambda: self._write(path, session.project)  # noqa: E731
            session.jobs.start(
                "save", work, self._take_saved, key=session.project, pause=_SAVING_PAUSE
            )

    def _new_draft(self) -> Path:
        name = f"{self.title[:60]} {time.strftime('%Y-%m-%d %H.%M.%S')}"
        paths = (drafts_folder() / f"{name}{'+' * count}{SUFFIX}" for count in range(100))
        return next(path for path in paths if not path.exists())

    def _write(self, path: Path, project: Project) -> tuple[Path, Project | str]:
        """Give the file, with the project that it now holds or else with the problem."""
        try:
            is_known = self._written and self._written[0] == path and path.exists()
            if is_known and self._written != (path, _state(path)):  # Another window has it open.
                path = self._new_draft()
            if path.parent == drafts_folder():
                path.parent.mkdir(parents=True, exist_ok=True)
            save_project(path, project)
        except (InputError, OSError) as error:
            return path, str(error)
        return path, project

    def _take_saved(self, written: tuple[Path, Project | str]) -> None:
        path, outcome = written
        self.problem = outcome if isinstance(outcome, str) else ""
        if isinstance(outcome, Project):
            if self._written and path != self.path:
                self._session.say(
                    f"{self._written[0].name} was changed elsewhere, or cannot be written. "
                    "Your work goes on in a draft, under Recent projects."
                )
            if path != self.path:
                _remember(path, outcome)
            self.path, self._saved, self._written = path, outcome, (path, _state(path))
        self._session.touch()


_OURS = (SUFFIX, MODEL_SUFFIX)


def _state(path: Path) -> tuple[int, int]:
    return (stat := path.stat()).st_mtime_ns, stat.st_size


def _remember(path: Path, project: Project) -> None:
    files = (str(each.source.path) for each in project.images.values() if each.source)
    others = [(str(each.path), each.first_file) for each in recent_projects() if each.path != path]
    with suppress(OSError):
        drafts_folder().mkdir(parents=True, exist_ok=True)
        with atomic_path(drafts_folder() / "recent.json") as scratch:
            scratch.write_text(json.dumps([(str(path), next(files, "")), *others][:_MOST_RECENT]))
