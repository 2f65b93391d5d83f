"""The frame of all dock widgets: the image, the steps, the controls and the status line."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from napari.components import ViewerModel
from qtpy.QtWidgets import QDockWidget, QFrame, QMainWindow, QScrollArea, QWidget

from chromacell._napari.layers.files import FIRST_WIDGET, PLUGIN
from chromacell._napari.layers.internals import drop_target, unwrapped
from chromacell._napari.state.files import recent_projects
from chromacell._napari.state.session import Notice, Step
from chromacell._napari.widgets.parts.actions import Part
from chromacell._napari.widgets.parts.controls import column, row
from chromacell._napari.widgets.parts.image_bar import ImageBar
from chromacell._napari.widgets.parts.project_menu import WindowWatcher, locate, save_as
from chromacell._napari.widgets.parts.status import StatusLine
from chromacell._napari.workspace import workspace_of
from chromacell.errors import InputError
from chromacell.project.sources import channel_partners, join_channels

WIDGETS: dict[Step, str] = {
    "draw": FIRST_WIDGET,
    "cells": "Inspect cells",
    "check": "Inspect cells",
    "run": "Batch",
    "hue": "Segment by hue",
    "cluster": "Cluster colours",
}
_FLOW: dict[Step, tuple[str, str]] = {
    "draw": ("1 Draw", "Teach the classes with a few strokes."),
    "cells": ("2 Cells", "Say what a cell is, and teach where one ends."),
    "check": ("3 Check", "Look at the cells and their numbers, and correct them."),
    "run": ("4 Run", "Do all the images, and write the tables."),
}
WIDTH = 390


class Panel(Part):
    """A dock widget for one step or two. All that it shows is the workspace's, and outlasts it.

    Attributes
    ----------
    keys
        What each key does during its steps.
    """

    def __init__(self, viewer: ViewerModel, *steps: Step) -> None:
        super().__init__(workspace_of(viewer))
        self._viewer: Any = unwrapped(viewer)  # The workspace does not keep it alive.
        self._steps = steps
        self._dock: QDockWidget | None = None
        self._offers: tuple[object, Notice] = None, Notice()
        self.image_bar, self.status = ImageBar(self.workspace), StatusLine(self.workspace)
        self.keys: dict[str, Callable[[], object]] = {
            ",": partial(self.session.show_next, -1),
            ".": self.session.show_next,
            "Control-Z": self.workspace.tools.undo,
        }
        for step, (text, tooltip) in _FLOW.items():
            self.button(text, tooltip, partial(self.go, step)).setCheckable(True)
        self.body = QScrollArea()
        self.body.setWidgetResizable(True)
        self.body.setFrameShape(QFrame.Shape.NoFrame)
        self.fill(
            column(self.image_bar, row(*self.buttons.values()), self.body, self.status, stretch=2)
        )
        self.setContentsMargins(6, 2, 4, 2)
        self.setMinimumWidth(WIDTH)
        self.setAcceptDrops(True)
        self.workspace.changed.connect(self._follow)
        self.workspace.key_pressed.connect(self.press)
        self._attend(True)

    def lay_out(self, *parts: Any, stretch: int | None = None) -> None:
        """Set the controls. The one at index `stretch` takes the spare height."""
        spare = [QWidget()] * (stretch is None)
        self.body.setWidget(column(*parts, *spare, stretch=len(parts) if spare else stretch))

    def hint(self) -> Notice:
        """Say what to do next in this step."""
        return Notice()

    def open(self, paths: Sequence[Path]) -> None:
        self.workspace.files.open(paths)

    def onward(self, text: str, step: Step) -> QWidget:
        button = self.button(f"{text} →", _FLOW[step][1], partial(self.go, step))
        button.setStyleSheet("font-weight: bold")
        return button

    def go(self, step: Step) -> None:
        """Go to a step, whose widget takes the place of this one."""
        self.session.go(step)
        if step not in self._steps and self._dock:
            window = self._viewer.window
            dock, _ = window.add_plugin_dock_widget(PLUGIN, WIDGETS[step], tabify=True)
            dock.show()
            dock.raise_()
            for other in dock.parentWidget().tabifiedDockWidgets(dock):
                if other.findChild(Panel):
                    other.hide()
            self.session.go(step)

    def press(self, key: str) -> None:
        if key in self.keys and self.session.step in self._steps and self._is_attended:
            self.guarded(self.keys[key])()

    def showEvent(self, event: Any) -> None:  # noqa: N802
        dock = self.parentWidget()
        while dock is not None and not isinstance(dock, QDockWidget):
            dock = dock.parentWidget()
        if dock is not None and dock is not self._dock:
            self._dock, window = dock, dock.parentWidget()
            # A dock that is tabbed behind another gets no hide event: Qt moves it off the screen.
            dock.visibilityChanged.connect(self._attend)
            if isinstance(window, QMainWindow) and window.findChild(WindowWatcher) is None:
                WindowWatcher(
                    window, self.workspace, list(filter(None, [drop_target(self._viewer)]))
                )

    def hideEvent(self, event: Any) -> None:  # noqa: N802
        if not event.spontaneous():  # Minimising the window closes nothing.
            self._attend(False)

    def enterEvent(self, event: Any) -> None:  # noqa: N802
        """Of widgets that lie side by side, the one under the mouse has its step."""
        if len(self.workspace.canvas.attendants) > 1:
            self._attend(True)

    def dragEnterEvent(self, event: Any) -> None:  # noqa: N802
        event.setAccepted(event.mimeData().hasUrls())

    def dropEvent(self, event: Any) -> None:  # noqa: N802
        self.open([Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()])

    @property
    def _is_attended(self) -> bool:
        return id(self) in self.workspace.canvas.attendants

    def _attend(self, in_front: bool) -> None:
        attendants = self.workspace.canvas.attendants
        if in_front:
            attendants.add(id(self))
            self.session.go(
                self.session.step if self.session.step in self._steps else self._steps[0]
            )
            self.session.touch()
        elif not self.window().isMinimized():
            attendants.discard(id(self))

    def _follow(self) -> None:
        if self._is_attended and self.workspace.canvas.viewer:
            for step, (text, _) in _FLOW.items():
                self.buttons[text].setChecked(step == self.session.step)
            self.refresh()
            for part in self.findChildren(Part):
                if part.isVisibleTo(self):
                    part.refresh()
            notice = self.session.notice
            self.status.tell(notice if notice.text else self._obstacle() or self.hint())

    def _obstacle(self) -> Notice | None:
        """Say what stands in the way in any step, or what is worth offering."""
        session, files = self.session, self.workspace.files
        project, name = session.project, session.name
        if files.problem:
            action = partial(save_as, self, self.workspace)
            return Notice(f"The project is not saved. {files.problem}", True, "Save as…", action)
        if name in project.images and session.image is None and session.entry.is_missing:
            count = sum(each.is_missing for each in project.images.values())
            which = f"{name} and {count - 1:,} more are" if count > 1 else f"{name} is"
            if session.entry.source is None:
                return Notice(
                    f"{name} was in no file. Add it again, and its work comes back.", True
                )
            return Notice(
                f"{which} missing. The work is kept.", True, "Locate…", partial(locate, self)
            )
        key = (
            name,
            session.entry.source,
            len(project.images),
            bool(session.entry.has_work),
            files.path,
        )
        if self._offers[0] != key:
            self._offers = key, self._offer()
        if self._offers[1].text:
            return self._offers[1]
        try:
            session.require_image()
        except InputError as error:
            return Notice(str(error), is_problem=session.image is not None)
        if (misfit := self.workspace.preview.misfit) and session.step in _FLOW:
            return Notice(misfit, True, "New project", partial(files.new, name))
        return None

    def _offer(self) -> Notice:
        session, files = self.session, self.workspace.files
        project, name = session.project, session.name
        if not project.images and (recent := recent_projects()):
            text = f"Drop images or a folder here, or carry on with “{recent[0].path.stem}”."
            return Notice(text, False, "Carry on", partial(files.open, [recent[0].path]))
        if earlier := files.earlier_work():
            text = f"“{earlier.stem}” holds earlier work on these images."
            return Notice(text, False, "Carry on", partial(files.open, [earlier]))
        is_fresh = name in project.images and not session.entry.has_work
        if name and is_fresh and (names := channel_partners(project, name)):
            text = f"{', '.join(names)} seem to be the channels of one image."
            return Notice(
                text, False, "Join", lambda: session.change(join_channels(session.project, names))
            )
        return Notice()
