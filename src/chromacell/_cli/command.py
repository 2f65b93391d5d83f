"""What the subcommands have in common."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Self, TypeAlias

OpenWindow: TypeAlias = Callable[[Sequence[Path], bool], None]
"""Opens napari on some files, or on the demo, and returns when the user closes it."""


class Command(ABC):
    """A subcommand: a dataclass whose fields are its flags, and whose docstring is its help."""

    @abstractmethod
    def run(self, open_window: OpenWindow) -> int:
        """Give the exit status. An InputError or an OSError is shown as one line."""

    def with_saved_settings(self) -> Self:
        """Put in the settings that a model file keeps, as defaults for the flags."""
        return self


def complain(text: str) -> None:
    print("chromacell:", *text.splitlines(), file=sys.stderr)
