"""What only a process of its own can show."""

import subprocess
import sys
import time

import numba
import pytest

import chromacell as cc
from chromacell._cli import first_run
from tests import scenes

HEAVY = {"numpy", "pandas", "numba", "napari", "qtpy", "dask", "skimage"}


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "chromacell", "segment", "--help"]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=True)
    imported = {line.rsplit("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "tyro" in imported
    assert not imported & HEAVY


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
def test_a_kill_and_then_a_full_disk_end_in_the_table_of_an_unbroken_run(tmp_path):
    import resource

    images = scenes.write_pictures(tmp_path / "images", *(f"{n:02}.png" for n in range(30)))
    model, out = scenes.model("lvq1"), tmp_path / "out"
    model.save(tmp_path / "model.chromacell")
    cc.segment_files(images, model, tmp_path / "unbroken", nucleus="positive")
    arguments = [
        "segment",
        "images",
        "--model",
        "model.chromacell",
        "--out",
        "out",
        "--nucleus",
        "positive",
    ]

    with subprocess.Popen([sys.executable, "-m", "chromacell", *arguments], cwd=tmp_path) as run:
        while run.poll() is None and not (out / "02.overlay.jpg").exists():
            time.sleep(0.002)
        run.kill()
    assert not (out / "cells.csv").exists()
    first = (out / "00.cells.ome.tif").stat().st_mtime_ns

    room = (tmp_path / "unbroken" / "cells.csv").stat().st_size - 100
    limit = f"import resource; resource.setrlimit({resource.RLIMIT_FSIZE}, ({room}, {room}))"
    no_qt = "import sys; sys.modules.update(qtpy=None, napari=None)"
    script = f"{limit}; {no_qt}; from chromacell.__main__ import main; main()"
    command = [sys.executable, "-B", "-c", script, *arguments]
    full = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert (full.returncode, full.stderr.count("\n")) == (1, 1)
    assert "Make room" in full.stderr
    assert not (out / "cells.csv").exists()

    assert cc.segment_files(images, model, out, nucleus="positive").segmented == 0
    assert (out / "00.cells.ome.tif").stat().st_mtime_ns == first
    scenes.assert_same_results(out, tmp_path / "unbroken")


def test_a_first_compile_starts_one_helper_process_which_ends_with_the_command(monkeypatch):
    started, start = [], subprocess.Popen
    monkeypatch.setattr(first_run, "thread_count", lambda: 2)
    monkeypatch.setattr(
        subprocess, "Popen", lambda *a, **k: started.append(start(*a, **k)) or started[-1]
    )
    with first_run.compiling_ahead():
        assert not started
        assert numba.njit(lambda x: x + 1)(1) + numba.njit(lambda x: x)(1) == 3
    assert len(started) == 1
    assert started[0].poll() is not None
    exec(started[0].args[-1], {})
