"""Starting napari with the plugin docked."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import napari
from qtpy.QtWidgets import QApplication

from chromacell._napari.layers.files import FIRST_WIDGET, PLUGIN


def open_window(paths: Sequence[str | os.PathLike[str]] = (), demo: bool = False) -> None:
    """Open the window, and return when the user closes it.

    Parameters
    ----------
    paths
        A project, images or folders to open. One that cannot be read is named in the window.
    demo
        Start with the synthetic smear and its shapes, trained and overlaid.
    """
    viewer = napari.Viewer(title="ChromaCell")
    _make_room(viewer)
    set_up(viewer, paths, demo)
    napari.run()


def _make_room(viewer: napari.Viewer) -> None:
    """Enlarge a small window: at napari's first size, the docks leave little of the image."""
    screen = QApplication.primaryScreen().availableGeometry()
    *_, width, height = viewer.window.geometry()
    if width < 0.8 * screen.width():
        viewer.window.resize(int(0.9 * screen.width()), max(height, int(0.9 * screen.height())))
        QApplication.processEvents()


def set_up(
    viewer: napari.Viewer, paths: Sequence[str | os.PathLike[str]] = (), demo: bool = False
) -> Any:
    _, widget = viewer.window.add_plugin_dock_widget(PLUGIN, FIRST_WIDGET)
    if demo:
        viewer.open_sample(PLUGIN, "smear")
    widget.open(list(map(Path, paths)))
    return widget
