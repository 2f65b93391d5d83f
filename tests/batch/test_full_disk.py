import errno
import os
from itertools import count
from pathlib import Path

import pytest

import chromacell as cc
from tests import scenes


def fill_the_disk_at(turn, monkeypatch):
    """Let `turn` files be flushed or renamed, and refuse all later ones."""
    calls = count()

    def failing(real):
        def call(*arguments, **options):
            if next(calls) >= turn:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            return real(*arguments, **options)

        return call

    for name in ("replace", "rename"):
        monkeypatch.setattr(os, name, failing(getattr(os, name)))


@pytest.mark.parametrize("has_older_results", [False, True])
def test_a_full_disk_at_any_write_is_mended_by_a_rerun(run, images, tmp_path, has_older_results):
    image, model = images / "a.png", scenes.model("lvq1")
    run(image, model, out=tmp_path / "unbroken")
    for turn in count():
        out = tmp_path / f"{turn}"
        if has_older_results:
            run(image, model, out=out, pixel_size=3.0)
        with pytest.MonkeyPatch.context() as patch:
            fill_the_disk_at(turn, patch)
            try:
                run(image, model, out=out)
                break
            except OSError as error:
                message = str(error)
        assert f"{out}: No space left on device. Make room" in message
        for path in out.glob("*.tif"):
            assert cc.read(path).data.shape == (96, 128)
        assert not run(image, model, out=out).failures
        scenes.assert_same_results(out, tmp_path / "unbroken")
        assert not (out / "replaced").exists()
    assert turn > 20


def test_a_full_disk_while_saving_edits_keeps_the_old_or_the_new_cells(run, images, tmp_path):
    image, model = images / "a.png", scenes.model("lvq1")
    for turn in count(0, 2):
        results = run(image, model, out=tmp_path / f"{turn}")
        cells = results.reopen("a").cells
        cc.CellEditor(cells).reject([1])
        with pytest.MonkeyPatch.context() as patch:
            fill_the_disk_at(turn, patch)
            try:
                results.save_edits("a", cells)
                break
            except OSError:
                pass
        (result,) = run(image, model, out=results.folder).images
        labels = cc.read(results.folder / "a.cells.ome.tif").data
        assert (1 in labels) == (result.status == "done")
        assert len(cc.read_table(results.table_path)) == len(cells.table) + (1 in labels)
    assert turn > 10


def hold_open(held, monkeypatch):
    """Refuse to rename or replace a file, as Windows does while another program has it open."""
    replace = os.replace

    def refusing(*paths):
        if held in map(Path, paths):
            raise PermissionError(errno.EACCES, "Access is denied")
        replace(*paths)

    monkeypatch.setattr(os, "replace", refusing)
    monkeypatch.setattr("chromacell.atomic._PAUSES", ())


def test_an_output_that_is_held_open_fails_only_its_image(run, images, out, tmp_path):
    run(images, pixel_size=3.0)
    with pytest.MonkeyPatch.context() as patch:
        hold_open(out / "a.overlay.jpg", patch)
        results = run(images)
    assert [each.status for each in results.images] == ["failed", "done", "done"]
    assert "a.overlay.jpg: Access is denied. Close any program" in results.failures[0].problem
    assert run(images).segmented == 1
    run(images, out=tmp_path / "unbroken")
    scenes.assert_same_results(out, tmp_path / "unbroken")


def test_a_table_that_is_held_open_is_named_once_all_else_is_written(run, images, out):
    run(images / "a.png")
    with pytest.MonkeyPatch.context() as patch:
        hold_open(out / "cells.csv", patch)
        with pytest.raises(PermissionError, match=r"cells\.csv: Access is denied"):
            run(images)
    assert len(cc.read_table(out / "summary.csv")) == 3
    assert run(images).segmented == 0
    assert cc.read_table(out / "cells.csv")["file"].nunique() == 3
    assert not (out / "replaced").exists()


def test_a_full_disk_while_two_images_swap_their_names_mixes_nothing_up(run, images, tmp_path):
    model = scenes.model("lvq1")
    for turn in count(0, 3):
        run(images, model, out=(out := tmp_path / f"{turn}"))
        for old, new in ("ax", "ba", "xb"):
            (images / f"{old}.png").rename(images / f"{new}.png")
        with pytest.MonkeyPatch.context() as patch:
            fill_the_disk_at(turn, patch)
            try:
                run(images, model, out=out)
                break
            except OSError:
                pass
        assert run(images, model, out=out).segmented == 0
        run(images, model, out=tmp_path / f"fresh {turn}")
        scenes.assert_same_results(out, tmp_path / f"fresh {turn}")
    assert turn > 14
