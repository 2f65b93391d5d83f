import shutil
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
import tifffile

import chromacell as cc
from chromacell.batch import results as reopening
from chromacell.batch.run import make_job, segmenting
from chromacell.batch.work import publish, task
from tests import scenes
from tests.batch.drawn import film, write_film


@pytest.fixture
def path(tmp_path):
    return write_film(tmp_path / "film.ome.tif")


@pytest.fixture
def track(path, out):
    def track(inputs=path, out=out, **options):
        return cc.segment_files(inputs, film()[1], out, **{"track": True} | options)

    return track


@pytest.fixture(params=["in memory", "too long for that"])
def length(request, monkeypatch):
    if request.param != "in memory":
        for module in (task, reopening):
            monkeypatch.setattr(module, "MAX_EDITABLE_PIXELS", 1000)
        for name in ("SLIDE_PIXELS", "_HELD_IN_MEMORY"):
            monkeypatch.setattr(publish, name, 1000)


def in_python(path):
    image, model = cc.read(path), film()[1]
    return cc.track_cells(cc.find_cells(model.predict(image), image=image, model=model))


def assert_files_show(out, tracks):
    for name, expected in (("cells", tracks.cells), ("tracks", tracks.table)):
        table = cc.read_table(out / f"{name}.csv").drop(
            columns=["file", "made_by"], errors="ignore"
        )
        table = table.fillna({"mended": ""}) if len(table) else table
        pd.testing.assert_frame_equal(table, expected, check_dtype=False, rtol=1e-9)
    np.testing.assert_array_equal(cc.read(out / "film.tracks.ome.tif").data, tracks.labels)


def test_a_run_gives_the_tracks_that_python_gives(track, path, out, length):
    results, tracks = track(), in_python(path)
    assert (tracks.cells["mended"] == "filled in").groupby(tracks.cells["time"]).any()[[3, 8]].all()
    assert_files_show(out, tracks)
    assert cc.read(out / "film.tracks.ome.tif").spacing == {"T": 60, "Y": 0.5, "X": 0.5}
    areas = np.bincount(cc.read(out / "film.cells.ome.tif").data.ravel()) / 4
    assert areas[tracks.cells["label"]].tolist() == tracks.cells["area_um2"].tolist()
    summary, table = results.images[0].summary, tracks.table
    assert summary["tracks"] == len(table)
    assert summary["divisions"] == (table["parent"] > 0).sum() / 2 > 0
    assert summary["speed_um_per_s"] == pytest.approx(
        table["distance_um"].sum() / table["duration_s"].sum()
    )
    assert summary["cells"] == round(len(tracks.cells) / 14)
    pd.testing.assert_frame_equal(results.reopen("film").tracks.table, table)


def test_a_film_of_stacks_is_tracked(track, tmp_path, out):
    stacks = np.stack([film()[0][:5]] * 3, axis=1)
    path = write_film(tmp_path / "film.ome.tif", stacks, "TZYX")
    track(path, ctc=True)
    assert_files_show(out, in_python(path))
    assert tifffile.imread(out / "film.ctc/mask004.tif").shape == stacks.shape[1:]


def test_the_challenges_text_describes_its_masks(track, path, tmp_path, length):
    track(out=tmp_path, track=False, ctc=True)
    masks = np.array([tifffile.imread(tmp_path / f"film.ctc/mask{t:03}.tif") for t in range(14)])
    lineage = np.loadtxt(tmp_path / "film.ctc/res_track.txt", int)
    assert masks.dtype == np.uint16
    assert np.array_equal(masks > 0, in_python(path).labels > 0)
    assert set(np.unique(masks)) == {0, *lineage[:, 0]}
    for number, first, last, parent in lineage:
        assert np.flatnonzero((masks == number).any(axis=(1, 2))).tolist() == [
            *range(first, last + 1)
        ]
        assert not parent or lineage[parent - 1, 2] < first
    assert [each.file for each in track(tmp_path, out=tmp_path).images] == ["film.ome.tif"]
    assert not (tmp_path / "film.ctc").exists()


def test_tracks_come_and_go_without_finding_the_cells_again(track, path, out, length, monkeypatch):
    track(track=False)
    untracked = shutil.copytree(out, out.with_name("untracked"))
    monkeypatch.setattr(task.Labeller, "label", None)
    track()
    assert_files_show(out, in_python(path))
    assert track().segmented == 0
    track(track=False)
    scenes.assert_same_results(out, untracked)


@pytest.mark.parametrize("share", [0.4, 0.92, 0.97])
def test_a_stopped_run_resumes(track, path, out, share):
    with closing(segmenting(path, out, make_job(film()[1], track=True))) as steps:
        assert next(step for step in steps if step.share > share).share < 1
    assert cc.Results(out).images[0].status == "pending"
    track()
    assert_files_show(out, in_python(path))


def test_edits_of_tracks_are_kept(track, out, length):
    results = track()
    tracks = results.reopen("film").tracks
    tracks.cut((2, int(tracks.table.query("first == 0 and last > 2")["track"].iloc[0])))
    assert results.save_edits("film", tracks=tracks).status == "proofread"
    assert_files_show(out, tracks)
    track(track=False)
    results = track(split=0.9)
    assert_files_show(out, tracks)
    assert results.reopen("film").tracks.to_data() == tracks.to_data()
    track(interval=30)
    assert (
        cc.read_table(out / "tracks.csv")["duration_s"].tolist()
        == (tracks.table["duration_s"] / 2).tolist()
    )
    assert not track(split=0.9, discard_edits=True).reopen("film").links


def test_tracks_follow_proofread_cells_and_tell_of_edits_that_no_longer_fit(track, out):
    results = track()
    opened = results.reopen("film")
    rows = opened.tracks.cells.query("track == 1 and mended == ''")
    opened.tracks.cut((1, 1))
    results.save_edits("film", tracks=opened.tracks)
    cc.CellEditor(opened.cells).reject(rows["label"])
    assert "1 edits of its tracks" in results.save_edits("film", opened.cells).notes[0]
    assert_files_show(out, cc.track_cells(opened.cells))


def test_a_film_with_no_cells_has_no_tracks(track, tmp_path, out):
    path = write_film(tmp_path / "film.ome.tif", film()[0][[8, 8]])
    summary = track(path, ctc=True, qupath=True).images[0].summary
    assert (summary["cells"], summary["tracks"]) == (0, 0)
    assert (out / "tracks.csv").read_text("utf-8-sig").startswith("file,track,parent")


def test_what_is_no_film_fails_alone_and_says_why(track, tmp_path):
    write_film(tmp_path / "one frame.ome.tif", film()[0][:1])
    write_film(tmp_path / "stack.ome.tif", film()[0][:3], "ZYX")
    results = track(tmp_path.glob("*.tif"))
    assert [each.status for each in results.images] == ["done", "failed", "failed"]
    assert all("nothing to track" in each.problem for each in results.failures)
    with pytest.raises(cc.InputError, match="--nucleus"):
        make_job(scenes.model(), track=True)
