"""Somebody at a laptop, in a folder of their own."""

import shutil
import sys
import tempfile
from contextlib import chdir, contextmanager
from pathlib import Path
from unittest.mock import patch

import napari
import numpy as np
from PIL import Image
from qtpy.QtWidgets import QLineEdit

from chromacell._napari import launch
from chromacell._napari.state.files import recent_projects
from tests.napari_plugin import user
from tests.shared_data import DATA

IMAGES = Path(__file__).resolve().parents[2] / "docs" / "images"
PLACE = 1366, 740  # what a title bar leaves of 1366 × 768


@contextmanager
def sitting():
    """Give a `Sitting`, and fail if anything is raised in the window meanwhile."""
    raised = []
    with (
        tempfile.TemporaryDirectory(prefix="") as folder,
        chdir(folder),
        patch("chromacell._napari.state.files.user_data_path", lambda *_, **__: Path(folder)),
        patch.object(sys, "excepthook", lambda _, error, __: raised.append(error)),
    ):
        yield (own := Sitting())
        own.viewer.close()
    if raised:
        raise raised[0]


class Sitting:
    viewer = None

    @property
    def widget(self):
        return user.front(self.viewer)

    @property
    def frame(self):
        return self.widget.workspace.canvas.frame

    @property
    def rows(self):
        return self.widget.workspace.cells.table.table

    def copy(self, pattern, folder="."):
        Path(folder).mkdir(exist_ok=True)
        return [Path(shutil.copy(path, folder)) for path in sorted(DATA.glob(pattern))]

    def start(self, *paths, demo=False):
        if self.viewer:
            self.viewer.close()
        self.viewer = napari.Viewer(title="ChromaCell")
        self.viewer.window.resize(*PLACE)
        user.pause(0.3)
        user.settle(launch.set_up(self.viewer, paths, demo))

    def restart(self):
        """Close the window, open an empty one, and take its offer."""
        before = self.widget.session.project
        self.start()
        self.click("Carry on")
        after = self.widget.session.project
        assert recent_projects()
        assert (after.method, after.current) == (before.method, before.current)

    def click(self, *texts):
        for text in texts:
            user.click(self.widget, text)

    def size(self, axis, value):
        (box := self.widget.image_bar.sizes[axis]).setFocus()
        user.type_in(self.widget, box, str(value))

    def look(self, y, x, span):
        view = self.widget.session.view
        self.frame.go_to((view.t, view.start[0], y, x), span)
        user.settle(self.widget)

    def go_to_plane(self, index):
        self.viewer.dims.set_current_step(0, index)
        user.settle(self.widget)

    def add_class(self, name):
        self.click("Add class")
        user.type_in(self.widget, self.widget.classes.findChild(QLineEdit), name)

    def draw(self, name, *strokes):
        """Draw each stroke, given as y, x, y, x and so on. A single point is a click."""
        if name:
            user.pick_class(self.widget, name)
        for stroke in strokes:
            points = np.reshape(stroke, (-1, 2))
            if len(points) == 1:
                user.click_at(self.viewer, points[0])
            else:
                steps = np.linspace(0, len(points) - 1, 2 * len(points) - 1)
                along = (np.interp(steps, range(len(points)), each) for each in points.T)
                user.drag(self.viewer, list(zip(*along, strict=True)))

    def shoot(self, name, only_panel=False):
        """Save a picture of the window, and tell what it says."""
        for layer in self.viewer.layers:
            if isinstance(layer, napari.layers.Shapes):
                layer.selected_data = set()
        self.viewer.status = ""
        user.pause(0.3)
        user.settle(self.widget)
        picture = Image.fromarray(self.viewer.screenshot(canvas_only=False, flash=False))
        if only_panel:
            picture = picture.crop(
                (PLACE[0] - self.widget.width() - 6, 26, PLACE[0], PLACE[1] - 26)
            )
        picture.convert("RGB").save(IMAGES / f"{name}.jpg", quality=82, subsampling=0)
        print(f"{name}: {user.said(self.widget)}", flush=True)
