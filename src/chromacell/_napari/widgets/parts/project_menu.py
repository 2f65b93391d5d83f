"""The Project menu, and what closing the window asks."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from qtpy.QtCore import QEvent, QObject, Qt
from qtpy.QtWidgets import QWidget

from chromacell._napari.state.files import recent_projects
from chromacell._napari.state.session import DRAWN_IN
from chromacell._napari.widgets.parts import dialogs
from chromacell._napari.widgets.parts.actions import Item, Part
from chromacell._napari.workspace import Workspace
from chromacell.io.formats.detect import IMAGE_SUFFIXES, is_image
from chromacell.model.file import SUFFIX as MODEL_SUFFIX
from chromacell.project.file import SUFFIX
from chromacell.project.project import Project
from chromacell.project.sources import common_folder, join_channels, part_channels

_MOST_LISTED = 30
_SHAPE_FILES = "Shapes, QuPath GeoJSON and ImageJ ROIs (*.geojson *.json *.gz *.roi *.zip)"


def project_items(part: Part) -> Iterator[Item | None]:
    session, files = part.session, part.workspace.files
    project, name = (
        session.project,
        session.name if session.name in session.project.images else None,
    )
    if files.path:
        yield Item(f"Saved as {'a draft' if files.is_draft else files.path.name}", None)
    patterns = " ".join(f"*{suffix}" for suffix in IMAGE_SUFFIXES)
    yield Item("Add images…", partial(_open, part, "Add images", f"Images ({patterns})"))
    yield Item("Add a folder…", partial(_add_folder, part))
    yield Item(f"Import {DRAWN_IN.get(session.step, 'shapes')}…", partial(import_shapes, part))
    yield None
    yield Item("Save project as…", partial(save_as, part, part.workspace))
    yield Item("Open project…", partial(_open, part, "Open a project", f"Projects (*{SUFFIX})"))
    recent = [each.path for each in recent_projects() if each.path != files.path]
    yield Item("Recent projects", [Item(path.stem, partial(files.open, [path])) for path in recent])
    yield Item("New project", files.new)
    yield None
    yield Item("Open model…", partial(_open, part, "Open a model", f"Models (*{MODEL_SUFFIX})"))
    yield Item("Save model…", partial(_save_model, part))
    yield None
    if name and (image := session.image):
        others = [each for each in project.images if each != name and image.n_channels == 1]
        near = sorted(others, key=lambda each: abs(_place(project, each) - _place(project, name)))
        joins = [
            Item(each, partial(_join, part, [name, each])) for each in sorted(near[:_MOST_LISTED])
        ]
        if session.entry.source and session.entry.source.is_file_per_channel:
            more = [each for each in project.images if each != name][:_MOST_LISTED]
            joins = [Item(each, partial(_join, part, [name, each])) for each in more]
            yield Item(
                "Part its channel files", lambda: session.change(part_channels(project, name))
            )
        yield Item("Join as a channel", list(joins))
        has_size = "X" in image.spacing and len(project.images) > 1
        yield Item(
            "Use its pixel size for all images", partial(_size_all, part) if has_size else None
        )
    yield Item("Locate missing images…", partial(locate, part))
    yield Item("Remove this image", partial(_remove, part, name) if name else None)


def save_as(parent: QWidget, workspace: Workspace) -> bool:
    """Ask where the project is to be: by default, beside its folder of images."""
    files, folder = workspace.files, common_folder(workspace.session.project)
    home = (
        files.path.parent
        if files.path and not files.is_draft
        else folder.parent
        if folder
        else Path()
    )
    if path := dialogs.file_to_write(parent, "Save the project", home / files.title, SUFFIX):
        files.save_as(path)
    return path is not None


def import_shapes(part: Part) -> None:
    for path in dialogs.files_to_open(part, "Import shapes", part.folder, _SHAPE_FILES):
        part.workspace.files.import_shapes(path)


def locate(part: Part) -> None:
    if folder := dialogs.folder_to_use(part, "Where are the images now?", Path()):
        part.workspace.files.locate(folder)


def _place(project: Project, name: str) -> int:
    return list(project.images).index(name)


def _open(part: Part, title: str, filters: str) -> None:
    part.workspace.files.open(dialogs.files_to_open(part, title, part.folder, filters))


def _add_folder(part: Part) -> None:
    if folder := dialogs.folder_to_use(part, "Add a folder of images", part.folder):
        part.workspace.files.open([folder])


def _join(part: Part, names: list[str]) -> None:
    project = part.session.project
    part.session.change(join_channels(project, sorted(names, key=partial(_place, project))))


def _size_all(part: Part) -> None:
    project, spacing = part.session.project, part.session.require_image()[1].spacing
    for name in project.images:
        project = project.with_image(name, spacing=spacing)
    part.session.change(project)
    part.session.say(f"A pixel is {spacing['X']:g} µm in all {len(project.images):,} images.")


def _remove(part: Part, name: str) -> None:
    question = f"Remove {name} from the project, with all that was drawn and corrected on it?"
    if not part.session.entry.has_work or part.confirm(question, "Remove"):
        part.session.change(part.session.project.without_image(name))


def _save_model(part: Part) -> None:
    session, project = part.session, part.session.project

    def save(path: Path) -> None:
        from chromacell.project.training import train_project

        model = train_project(project).model
        assert model is not None
        model.save(path)

    if path := part.ask_to_write("Save the model", part.workspace.files.title, MODEL_SUFFIX):
        session.jobs.queue(
            "edit", partial(save, path), lambda _: session.say(f"Saved {path.name}.")
        )


class WindowWatcher(QObject):
    """Takes the files that are dropped on the window, and saves the project when that closes."""

    def __init__(self, window: QWidget, workspace: Workspace, targets: list[QWidget]) -> None:
        super().__init__(window)
        self._workspace = workspace
        for each in (window, *targets):
            each.installEventFilter(self)

    def eventFilter(self, watched: Any, event: Any) -> bool:  # noqa: N802
        if event.type() == QEvent.Type.Drop and self._workspace.canvas.attendants:
            return self._take_drop(event)
        if event.type() == QEvent.Type.Close and watched is self.parent():
            return self._close(watched, event)
        return False

    def _take_drop(self, event: Any) -> bool:
        """napari would ask which reader to use, and pile up a layer for each file."""
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls()]
        ours = (
            p.is_dir() or is_image(p) or p.suffix.lower() in (SUFFIX, MODEL_SUFFIX) for p in paths
        )
        local = all(url.isLocalFile() for url in event.mimeData().urls())
        if (
            not (paths and local and all(ours))
            or event.modifiers() != Qt.KeyboardModifier.NoModifier
        ):
            return False
        self._workspace.files.open(paths)
        event.accept()
        return True

    def _close(self, window: Any, event: QEvent) -> bool:
        """Only the title bar's button is asked about, and then in place of napari's question."""
        files, session = self._workspace.files, self._workspace.session
        is_saved = files.flush()
        if not event.spontaneous():
            self._workspace.close()
            return False
        if is_saved and not (files.path and files.is_draft):
            return False
        question = f"The project could not be saved. {files.problem}"
        if is_saved:
            question = (
                "Give the project a place of its own? If not, it waits under Recent projects."
            )
        answer = dialogs.ask(window, question, ["Save…", "Close"])
        with session.explaining():
            if answer == "Close" or (answer and save_as(window, self._workspace)):
                session.jobs.soon("close", window.close)
        event.ignore()
        return True
