"""Set up all that the tests need, then run them: ``python3 tests/run.py [pytest options]``.

This needs only Python and pip. It installs the checkout into ``.venv`` and, on Debian or Ubuntu,
adds the virtual screen and the GL libraries that the viewer tests draw with.
"""

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PYTHON = ROOT / ".venv" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
DEBIAN_PACKAGES = """
    xvfb xauth libgl1 libegl1 libglx-mesa0 libgl1-mesa-dri libxkbcommon-x11-0 libdbus-1-3
    libxcb-cursor0 libxcb-icccm4 libxcb-image0 libxcb-keysyms1 libxcb-randr0 libxcb-render-util0
    libxcb-shape0 libxcb-xinerama0 libfontconfig1 libglib2.0-0 fonts-dejavu-core
"""


def run(*command):
    if code := subprocess.call(command, cwd=ROOT):
        sys.exit(code)


def install_system_packages():
    packages = DEBIAN_PACKAGES.split()
    plan = subprocess.run(
        ["apt-get", "install", "--simulate", "--no-upgrade", *packages],
        capture_output=True,
        text=True,
    )
    if plan.returncode or "\nInst " in plan.stdout:
        as_root = [] if os.geteuid() == 0 else ["sudo"]
        apt = [*as_root, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "--quiet"]
        run(*apt, "update")
        run(*apt, "install", "--yes", "--no-upgrade", *packages)


def virtual_screen():
    """Give the words that start a command on a screen of its own, where Linux offers one."""
    if sys.platform != "linux":
        return []
    if shutil.which("apt-get"):
        install_system_packages()
    if shutil.which("xvfb-run"):
        return ["xvfb-run", "--auto-servernum", "--server-args=-screen 0 1600x1000x24"]
    if not os.environ.get("DISPLAY"):
        sys.exit("The viewer tests need a screen. Install Xvfb and Mesa, then run this again.")
    return []


if __name__ == "__main__":
    screen = virtual_screen()
    if not PYTHON.exists():
        venv.create(ROOT / ".venv", with_pip=True)
    run(PYTHON, "-m", "pip", "install", "--quiet", "--editable", ".[test]")
    run(*screen, PYTHON, "-m", "pytest", "-n", "2", "--dist", "loadgroup", *sys.argv[1:])
