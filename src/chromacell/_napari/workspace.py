"""What all the widgets of one viewer share. It lasts as long as the viewer does."""

import weakref
from collections.abc import Generator

import numpy as np
from napari import layers
from napari.components import ViewerModel
from qtpy.QtCore import QCoreApplication, QObject, QTimer, Signal

from chromacell._napari.layers.canvas import Canvas
from chromacell._napari.layers.found.cells import CellLayers
from chromacell._napari.layers.found.classes import ClassLayers
from chromacell._napari.layers.internals import unwrapped
from chromacell._napari.layers.tools import Tools
from chromacell._napari.state.cells import CellStore
from chromacell._napari.state.files import ProjectFiles
from chromacell._napari.state.preview import Preview
from chromacell._napari.state.run import RunState
from chromacell._napari.state.session import Session
from chromacell._napari.state.teacher import Teacher

_POLL_MILLISECONDS = 3
_workspaces: dict[int, "Workspace"] = {}
_is_warm = False


def workspace_of(viewer: ViewerModel) -> "Workspace":
    viewer = unwrapped(viewer)
    if id(viewer) not in _workspaces:
        _workspaces[id(viewer)] = Workspace(viewer)
        weakref.finalize(viewer, _forget, id(viewer))
    return _workspaces[id(viewer)]


class Workspace(QObject):
    """The state, and the layers that show it. Each part follows the session in this order.

    Widgets listen to its Qt signals, which unlike the state's end when a widget is deleted.
    """

    changed, polled, key_pressed, class_clicked = Signal(), Signal(), Signal(str), Signal(int)

    def __init__(self, viewer: ViewerModel) -> None:
        global _is_warm
        super().__init__()
        self.session = session = Session()
        self.files = ProjectFiles(session)
        self.canvas = Canvas(viewer, session, self.files)
        self.preview, self.run = Preview(session), RunState(session)
        self.cells = CellStore(session, self.preview, self.run)
        self.teacher = Teacher(session, self.cells)
        self.class_layers = ClassLayers(self.canvas, self.preview)
        self.cell_layers = CellLayers(self.canvas, self.cells)
        self.tools = Tools(self.canvas, self.cells, self.class_layers, self.cell_layers)
        session.changed.connect(self._show)
        self.tools.key_pressed.connect(lambda key: self.key_pressed.emit(key))
        self.tools.mouse.class_clicked.connect(lambda value: self.class_clicked.emit(value))
        self._timer = QTimer(self)
        self._timer.setInterval(_POLL_MILLISECONDS)
        self._timer.timeout.connect(self._poll)
        session.jobs.woke.connect(self._wake)
        if application := QCoreApplication.instance():
            application.aboutToQuit.connect(self.close)
        if not _is_warm:
            _is_warm = True
            session.jobs.start("warm", _warming)

    def close(self) -> None:
        """Save what is not saved yet, and end all work."""
        self.canvas.attendants.clear()
        self.files.flush()
        self.session.jobs.close()

    def _wake(self) -> None:
        if not self._timer.isActive():
            self._timer.start()

    def _poll(self) -> None:
        self.session.jobs.poll()
        self.polled.emit()
        if not self.session.jobs.busy:
            self._timer.stop()

    def _show(self) -> None:
        # A new layer would end the stroke that is being drawn.
        if self.canvas.viewer and self.canvas.attendants and not self.tools.is_drawing:
            self.class_layers.follow()
            self.cell_layers.follow()
            self.tools.follow()
        self.changed.emit()


def _forget(viewer_id: int) -> None:
    _workspaces.pop(viewer_id).session.jobs.close()


def _warming() -> Generator[None, None, None]:
    """Load or compile the kernels, in the order in which a new user comes to need them."""
    # napari compiles its own for the first Shapes layer, which would stall the window.
    layers.Shapes([[(0, 0), (0, 9), (9, 9)]] * 2, shape_type=["path", "polygon"])
    yield
    from chromacell.learning.warm_up import warm_up

    warm_up()
    yield
    from chromacell.project.finding import review_cells
    from chromacell.project.project import Project
    from chromacell.project.training import train_project
    from chromacell.shapes import Shape

    distance = np.hypot(*np.indices((48, 48)) - 24)
    pixels = 220 - 60 * (distance < 16) - 80 * (distance < 8)
    pixels = pixels[..., None] + np.random.default_rng(0).integers(9, size=(48, 48, 3))
    strokes = [
        Shape("line", np.array([[0, 0, row, 20], [0, 0, row, 28]]), name, 2)
        for row, name in ((2, "background"), (12, "cytoplasm"), (24, "nucleus"))
    ]
    project = train_project(
        Project().with_pixels("", pixels.astype(np.uint8)).with_shapes("", strokes)
    )
    yield
    review_cells(project, "")
