import shlex
from typing import NamedTuple

import pytest

from chromacell._cli.main import run_command
from tests import scenes


class Outcome(NamedTuple):
    status: int
    out: str
    err: str
    windows: list


@pytest.fixture
def chromacell(tmp_path, monkeypatch, capsys):
    """Run a command line in this process, in a folder that holds a model and two pictures."""
    monkeypatch.chdir(tmp_path)
    scenes.write_pictures(tmp_path / "images", "a.png", "b.png")
    scenes.model().save("model.chromacell")

    def run(line):
        windows = []
        status = run_command(shlex.split(line), lambda *arguments: windows.append(arguments))
        return Outcome(status, *capsys.readouterr(), windows)

    return run
