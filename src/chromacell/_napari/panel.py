"""The frame and the small parts that all dock widgets share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from magicgui import widgets
from napari.components import ViewerModel
from qtpy.QtCore import Qt, Signal
from qtpy.QtWidgets import (
    QApplication,
    QDockWidget,
    QFileDialog,
    QFrame,
    QHBoxLayout,
    QLabel,
    QMainWindow,
    QScrollArea,
    QVBoxLayout,
    QWidget,
)
from superqt import QCollapsible

from chromacell._napari.background import Runner
from chromacell._napari.dialogs import confirm
from chromacell._napari.session import Session, session_of
from chromacell._napari.status import StatusLine
from chromacell._napari.unsaved import CloseGuard

if TYPE_CHECKING:
    from chromacell.model.model import Model

PLUGIN = "napari-chromacell"
MODEL_FILES = "ChromaCell models (*.chromacell);;All files (*)"


class _Frame(QScrollArea):
    opened = Signal(bool)
    docked = Signal(object)
    _dock: QWidget | None = None

    def showEvent(self, event: Any) -> None:  # noqa: N802
        self._follow_dock()
        if not event.spontaneous():  # Restoring a minimised window opens nothing.
            self.opened.emit(True)

    def hideEvent(self, event: Any) -> None:  # noqa: N802
        if not event.spontaneous():
            self.opened.emit(False)

    def _follow_dock(self) -> None:
        """A dock that is tabbed behind another gets no hide event: Qt moves it off the screen."""
        dock = self.parentWidget()
        while dock is not None and not isinstance(dock, QDockWidget):
            dock = dock.parentWidget()
        if dock is not None and dock is not self._dock:
            self._dock = dock
            dock.visibilityChanged.connect(self._on_tab)
            self.docked.emit(dock.parentWidget())

    def _on_tab(self, in_front: bool) -> None:
        if not self.window().isMinimized():
            self.opened.emit(in_front)


class Panel(widgets.Container):
    """A dock widget: controls that scroll on a small screen, above a line for messages.

    Attributes
    ----------
    session
        What all the widgets of the viewer share. Reach the viewer through it.
    runner
        Runs work in the background. The status line shows its progress and errors, and cancels it.
    frame
        Its signal ``opened`` tells when the widget comes to the front, and when it leaves it.
    """

    def __init__(self, viewer: ViewerModel) -> None:
        super().__init__(labels=False)
        self.session = session_of(viewer)
        self._viewer = viewer  # The session does not keep it alive.
        self.status = StatusLine()
        self.runner = Runner()
        self.status.follow(self.runner)
        body = QWidget()
        self._column = QVBoxLayout(body)
        self._column.setContentsMargins(0, 0, 2, 0)
        self._column.setSpacing(4)
        self._column.addStretch()
        self.frame = scroll = _Frame()
        scroll.setWidgetResizable(True)
        scroll.setFrameShape(QFrame.Shape.NoFrame)
        scroll.setWidget(body)
        scroll.setMinimumWidth(330)
        self.margins = (6, 2, 4, 2)
        self.native.layout().addWidget(scroll)
        self.native.layout().addWidget(self.status)
        scroll.opened.connect(partial(_note_open, self.session, id(self)))
        scroll.docked.connect(partial(_guard, self.session))
        _note_open(self.session, id(self), True)
        self.session.select(self.session.source)
        self.session.viewer.layers.events.removing.connect(_make_gl_current)

    @property
    def folder(self) -> Path:
        """Where file dialogs start."""
        source = self.session.source
        return source.path.parent if source and source.path else Path()

    @property
    def is_open(self) -> bool:
        """Whether the widget is on show, and not tabbed behind another."""
        return id(self) in self.session.open_panels

    def add(self, *parts: Any, stretch: int = 0) -> None:
        """Add magicgui or Qt widgets, one under the other."""
        for part in parts:
            self._column.insertWidget(self._column.count() - 1, native(part), stretch)

    def button(self, text: str, tooltip: str, action: Callable[[], object]) -> widgets.PushButton:
        """Make a button whose mistakes are explained in the status line."""
        button = widgets.PushButton(text=text, tooltip=tooltip)
        button.clicked.connect(self.guarded(action))
        return button

    def guarded(self, action: Callable[[], object]) -> Callable[[], None]:
        def call() -> None:
            with self.explaining():
                action()

        return call

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """Show bad input as a message, in place of a traceback."""
        try:
            yield
        except (ValueError, OSError) as error:
            self.status.fail(error)

    def confirm(self, question: str) -> bool:
        return confirm(self.native, question)

    def open_model(self, path: Path, then: Callable[["Model"], object]) -> None:
        def load() -> "Model":
            from chromacell.model.file import load_model

            return load_model(path)

        self.runner.start(load, then, "Opening the model…")

    def save_model(self, path: Path) -> None:
        if (model := self.session.model) is None:
            raise ValueError("There is no model to save. Draw samples first.")
        model.save(path)
        self.session.saved.note(model)
        self.status.say(f"Saved {path.name}.")

    def ask_path(self, title: str, filters: str, save_as: str | None = None) -> Path | None:
        """Ask for a file beside the image: one to open, or one to write if `save_as` is given."""
        folder = self.folder
        if save_as is None:
            chosen, _ = QFileDialog.getOpenFileName(self.native, title, str(folder), filters)
        else:
            start = str(folder / save_as)
            chosen, _ = QFileDialog.getSaveFileName(self.native, title, start, filters)
            if chosen and not Path(chosen).suffix:
                chosen += "".join(Path(save_as).suffixes[-1:])
                if Path(chosen).exists():  # The dialog has not asked about this name.
                    raise ValueError(f"{chosen} exists. To replace it, choose it by its full name.")
        return Path(chosen) if chosen else None


def native(part: Any) -> QWidget:
    return part.native if isinstance(part, widgets.Widget) else part


def row(*parts: Any, stretch: int | None = None) -> QWidget:
    """Put widgets side by side. The one at index `stretch` takes the spare width."""
    holder = QWidget()
    layout = QHBoxLayout(holder)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(4)
    for index, part in enumerate(parts):
        layout.addWidget(native(part), int(index == stretch))
    return holder


def heading(text: str) -> widgets.Label:
    label = widgets.Label(value=text)
    label.native.setTextFormat(Qt.TextFormat.PlainText)
    label.native.setStyleSheet("font-weight: bold; padding-top: 7px")
    return label


def plain_text(text: str) -> QLabel:
    """Make a label that wraps, and that never reads a name as markup."""
    label = QLabel(text)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setWordWrap(True)
    return label


def folded(title: str, *parts: Any) -> QCollapsible:
    """Fold widgets away under a title."""
    section = QCollapsible(title)
    section.setDuration(0)
    for layout in (section.layout(), section.content().layout()):
        if layout is not None:
            layout.setContentsMargins(0, 0, 0, 0)
    for part in parts:
        section.addWidget(native(part))
    section.collapse(animate=False)
    return section


def open_widget(viewer: Any, name: str) -> Any:
    """Bring one of our widgets to the front, as a tab beside the others."""
    dock, widget = viewer.window.add_plugin_dock_widget(PLUGIN, name, tabify=True)
    dock.show()
    dock.raise_()
    return widget


def _note_open(session: Session, panel_id: int, opened: bool) -> None:
    (session.open_panels.add if opened else session.open_panels.discard)(panel_id)


def _guard(session: Session, window: QWidget | None) -> None:
    if isinstance(window, QMainWindow) and window.findChild(CloseGuard) is None:
        CloseGuard(window, session)


def _make_gl_current() -> None:
    """Without this, removing a mouse-drawn Shapes layer crashes software OpenGL."""
    for widget in QApplication.allWidgets():
        if widget.inherits("QOpenGLWidget") and hasattr(widget, "makeCurrent"):
            widget.makeCurrent()
