"""An image is counted once, and named by where it is now."""

import os
import shutil

import imageio.v3 as iio
import pytest
import tifffile

import chromacell as cc
from chromacell.batch.folder import stamps
from tests import scenes
from tests.io import microscopes


def files_in(out):
    return cc.read_table(out / "cells.csv")["file"].unique().tolist()


def proofread(results, name):
    cells = results.reopen(name).cells
    cc.CellEditor(cells).reject([1, 2])
    return results.save_edits(name, cells).cells


def test_a_moved_image_is_named_by_its_new_folder(run, tmp_path, out):
    images = scenes.write_pictures(tmp_path / "in", "control/a.png", "other/a.png", "treated/b.png")
    run(images)
    (images / "control/a.png").rename(images / "treated/a.png")
    assert run(images).segmented == 0
    assert files_in(out) == ["other/a.png", "treated/a.png", "treated/b.png"]
    assert b"control" not in b"".join(scenes.visible_files(out).values())
    assert not list(out.glob("control*"))


@pytest.mark.parametrize("changed", [False, True])
def test_a_rerun_from_a_copy_of_the_inputs_counts_each_once(run, images, out, tmp_path, changed):
    run(images)
    copy = shutil.copytree(images, tmp_path / "copy")
    if changed:
        iio.imwrite(copy / "b.png", scenes.picture(9))
    assert run(copy).segmented == changed
    assert files_in(out) == ["a.png", "b.png", "c.png"]
    assert {each.source.parent for each in cc.Results(out).images} == {copy}


def test_another_spelling_of_the_folder_changes_nothing(run, images, out, tmp_path, monkeypatch):
    run(images)
    (tmp_path / "link").symlink_to(images)
    monkeypatch.chdir(images)
    for spelling in (".", "../images/", tmp_path / "link"):
        assert run(spelling).segmented == 0
        assert files_in(out) == ["a.png", "b.png", "c.png"]


def test_another_folder_with_the_same_names_adds_its_rows(run, images, out, tmp_path):
    run(images)
    assert run(scenes.write_pictures(tmp_path / "day2", "a.png", "c.png", "b.png")).segmented == 2
    assert len(files_in(out)) == 5  # a.png has the same name and content, so it is a copy


def test_edits_follow_an_image_that_is_renamed_even_if_another_takes_its_name(run, images, out):
    count = proofread(run(images), "a")
    labels = (out / "a.cells.ome.tif").read_bytes()
    (images / "a.png").rename(images / "patient 7.png")
    iio.imwrite(images / "a.png", scenes.picture(9))
    results = run(images)
    new, *_, renamed = results.images
    assert (results.segmented, new.name, new.status) == (1, "a", "done")
    assert (renamed.file, renamed.status, renamed.cells) == ("patient 7.png", "proofread", count)
    assert (out / "patient 7.cells.ome.tif").read_bytes() == labels
    assert len(results.reopen("patient 7").table) == count
    assert not (out / "replaced").exists()


@pytest.mark.parametrize("kind", ["slide", "zarr"])
def test_edits_outlive_a_copy_with_other_dates_but_not_a_change(run, tmp_path, monkeypatch, kind):
    for name, value in (("_HASHED_WHOLE", 16), ("_PIECE_BYTES", 16)):
        monkeypatch.setattr(stamps, name, value)
    (folder := tmp_path / "in").mkdir()
    if kind == "zarr":
        microscopes.zarr_plate(folder / "a.zarr", [scenes.picture()], "yxc")
    else:
        tifffile.imwrite(folder / "a.tif", scenes.picture())
    count = proofread(run(folder), "a")
    copy = shutil.copytree(folder, tmp_path / "copy")
    files = sorted(filter(os.path.isfile, copy.rglob("*")), key=os.path.getsize)
    for file in files:
        os.utime(file, (1, 1))
    assert [(each.status, each.cells) for each in run(copy).images] == [("proofread", count)]
    content = bytearray(files[-1].read_bytes())
    content[-100] ^= 1
    files[-1].write_bytes(content)
    assert "changed since it was proofread" in run(copy).failures[0].problem
