import os

import pytest

from chromacell.atomic import atomic_path


def test_a_failed_write_leaves_the_old_file_and_no_scraps(tmp_path):
    def write_half(path):
        with atomic_path(path) as scratch:
            scratch.write_text("half")
            raise OSError("disk full")

    (tmp_path / "cells.csv").write_text("whole")
    with pytest.raises(OSError, match="disk full"):
        write_half(tmp_path / "cells.csv")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["whole"]


def test_a_rename_that_is_refused_for_a_moment_is_tried_again(tmp_path, monkeypatch):
    refusals, replace = [PermissionError(13, "Access is denied")] * 2, os.replace

    def refusing(*paths):
        if refusals:
            raise refusals.pop()
        replace(*paths)

    monkeypatch.setattr(os, "replace", refusing)
    with atomic_path(tmp_path / "cells.csv") as scratch:
        scratch.write_text("whole")
    assert ((tmp_path / "cells.csv").read_text(), refusals) == ("whole", [])
