"""Parsing the command line, and putting what goes wrong in one line.

Nothing heavy is imported before a command runs, so that ``--help`` answers at once.
"""

import io
import logging
import sys
import warnings
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import tyro

from chromacell._cli.cluster import Cluster
from chromacell._cli.command import Command, OpenWindow, complain
from chromacell._cli.demo import Demo
from chromacell._cli.evaluate import Evaluate
from chromacell._cli.segment import Segment
from chromacell._cli.som import Som
from chromacell._cli.train import Train
from chromacell._cli.view import View
from chromacell.errors import InputError

COMMANDS: dict[str, type[Command]] = {
    "view": View,
    "demo": Demo,
    "train": Train,
    "evaluate": Evaluate,
    "som": Som,
    "cluster": Cluster,
    "segment": Segment,
}

_DESCRIPTION = (
    "Turn a few shapes drawn on a cell image into labelled, measured cells. With no command, it "
    "opens napari with the plugin docked, and any images or project given. "
    "--version shows the version."
)
_CONFIG = (tyro.conf.OmitArgPrefixes,)
_INTERRUPTED = 130


def run_command(arguments: Sequence[str], open_window: OpenWindow) -> int:
    """Run a command line, and give its exit status."""
    if list(arguments) == ["--version"]:
        from importlib.metadata import version

        print(f"chromacell {version('napari-chromacell')}")
        return 0
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a terminal may lack a name's letters
    # tifffile logs its own account of a damaged file, which the error then names.
    logging.getLogger("tifffile").setLevel(logging.CRITICAL)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            return _parse(_with_command(arguments)).run(open_window)
    except (InputError, OSError) as error:
        complain(str(error))
    except MemoryError:
        complain("There is not enough memory. Close other programs, or use a tiled image file.")
    except KeyboardInterrupt:
        complain("Stopped. The same command again resumes a run.")
        return _INTERRUPTED
    return 1


def _with_command(arguments: Sequence[str]) -> list[str]:
    """Take no arguments, or a path in the place of a command, for ``view``."""
    first = arguments[0] if arguments else "."
    is_path = first not in COMMANDS and (Path(first).exists() or bool(Path(first).suffix))
    return ["view", *arguments] if is_path and not first.startswith("-") else list(arguments)


def _parse(arguments: list[str]) -> Command:
    name, *flags = arguments
    if name not in COMMANDS:
        return tyro.extras.subcommand_cli_from_dict(
            dict(COMMANDS), prog="chromacell", description=_DESCRIPTION, args=arguments
        )
    parse = partial(tyro.cli, COMMANDS[name], prog=f"chromacell {name}", args=flags, config=_CONFIG)
    command = parse()
    # Parsing again lets a typed flag overrule a saved setting, even with the usual default.
    saved = command.with_saved_settings()
    return command if saved is command else parse(default=saved)


def _show_warning(message: Any, *_: Any, **__: Any) -> None:
    complain(str(message))
