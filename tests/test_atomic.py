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
