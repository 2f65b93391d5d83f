"""``chromacell view``, which is also the command with no arguments, or with only paths."""

import os
import subprocess
import sys
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from tyro.conf import Positional

from chromacell._cli.command import Command, OpenWindow
from chromacell.errors import InputError

_BINDINGS = ("PySide6", "PyQt6", "PyQt5")
_START_QT = "from qtpy.QtGui import QGuiApplication; QGuiApplication([])"


@dataclass(frozen=True, kw_only=True)
class View(Command):
    """Open napari with the plugin docked.

    Parameters
    ----------
    images
        Images, folders of them, or a project to open. A model or drawings may come too.
    """

    images: Positional[tuple[Path, ...]] = ()

    def run(self, open_window: OpenWindow) -> int:
        if obstacle := why_no_window():
            raise InputError(f"{obstacle} For what needs no window, see: chromacell --help")
        open_window(self.images, False)
        return 0


def why_no_window() -> str:
    """Say what keeps a window from opening, if anything does."""
    if not any(map(find_spec, _BINDINGS)):
        return (
            'The window needs Qt. In the folder that you installed from, run: pip install ".[gui]".'
        )
    if sys.platform != "linux":
        return ""
    if not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        return "There is no display to open the window on."
    # Qt ends the whole process if the display is dead or a library is missing, so another tries.
    trial = subprocess.run([sys.executable, "-c", _START_QT], capture_output=True, check=False)
    if trial.returncode:
        return (
            "Qt cannot open a window. Check DISPLAY and, on Debian or Ubuntu, run: "
            "apt install libegl1 libgl1 libxcb-cursor0 libxkbcommon-x11-0."
        )
    return ""
