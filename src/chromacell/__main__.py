"""The ``chromacell`` command. It joins the window and the subcommands, which know nothing of it."""

import sys
from collections.abc import Sequence
from pathlib import Path

from chromacell._cli.main import run_command


def main() -> None:
    sys.exit(run_command(sys.argv[1:], _open_window))


def _open_window(paths: Sequence[Path], demo: bool) -> None:
    from chromacell._napari.launch import open_window

    open_window(paths, demo)


if __name__ == "__main__":
    main()
