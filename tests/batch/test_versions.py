"""The results of earlier versions reopen, and are never mixed with this one's unmarked."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile
import zarr

import chromacell as cc
from chromacell.batch import job
from chromacell.batch.folder.stamps import stamp
from tests import scenes
from tests.batch.test_moves import proofread
from tests.batch.test_sets import planes
from tests.io import microscopes

STORED = Path(__file__).parent / "stored" / "v1-results.zip"
"""A model, three images and their results in format 1. "b" and "wide" are proofread."""


@pytest.fixture
def old(tmp_path):
    with zipfile.ZipFile(STORED) as archive:
        archive.extractall(tmp_path)
    return tmp_path / "results"


@pytest.fixture
def rerun(old, tmp_path):
    def rerun(inputs="images", model=None, **options):
        model = model or cc.load_model(tmp_path / "model.chromacell")
        return cc.segment_files(tmp_path / inputs, model, old, nucleus=scenes.NUCLEI, **options)

    return rerun


def rows_of(folder, file):
    table = cc.read_table(folder / "cells.csv")
    return table[table["file"] == file].reset_index(drop=True)


@pytest.mark.parametrize("file", ["b.png", "wide.tif"])
def test_format_1_reopens_with_its_edits_and_takes_more(old, file):
    results, rows = cc.Results(old), rows_of(old, file)
    assert [each.status for each in results.images] == ["done", "proofread", "proofread"]
    reopened = results.reopen(file)
    labels = tifffile.imread(old / f"{reopened.result.name}.cells.ome.tif")
    assert 1 not in labels
    np.testing.assert_array_equal(reopened.cells.labels, labels)
    pd.testing.assert_frame_equal(reopened.table, rows.drop(columns="file"), check_dtype=False)
    cc.CellEditor(reopened.cells).reject([4])
    assert results.save_edits(file, reopened.cells).cells == len(rows) - 1
    assert cc.Results(old).reopen(file).table["label"].tolist() == [
        n for n in rows["label"] if n != 4
    ]


def test_a_rerun_redoes_the_others_and_marks_the_proofread_ones(old, rerun, tmp_path):
    before, labels = rows_of(old, "wide.tif"), tifffile.imread(old / "wide.cells.ome.tif")
    (old / "wide.cells.ome.tif").unlink()
    (tmp_path / "images/b.png").rename(tmp_path / "images/b2.png")
    results = rerun()
    assert [(each.name, each.status) for each in results.images] == [
        ("a", "done"),
        ("b2", "proofread"),
        ("wide", "proofread"),
    ]
    pd.testing.assert_frame_equal(
        rows_of(old, "wide.tif")[before.columns], before, check_dtype=False
    )
    np.testing.assert_array_equal(tifffile.imread(old / "wide.cells.ome.tif"), labels)
    for name in ("cells.csv", "summary.csv"):
        made_by = cc.read_table(old / name).groupby("file")["made_by"].first()
        assert made_by.str.extract(r"algorithm (\d+)")[0].tolist() == [str(job.ALGORITHM), "1", "1"]
    assert "2 of 3 images" in results.notes[0]
    assert (old / "report.html").read_text("utf-8").count("changed since: version") == 2
    record = json.loads((old / "run.json").read_text("utf-8"))
    assert [each["algorithm"] for each in record["images"]] == [job.ALGORITHM, 1, 1]
    assert rerun().segmented == 0
    np.testing.assert_array_equal(cc.Results(old).reopen("wide").labels.data, labels)
    assert rerun(discard_edits=True).segmented == 2
    assert "made_by" not in cc.read_table(old / "cells.csv")


def test_unedited_cells_of_another_version_leave_the_tables_if_they_are_not_redone(rerun):
    results = rerun("images/b.png")
    assert [each.file for each in results.images] == ["b.png", "wide.tif"]
    assert "such as a.png" in results.notes[-1]


def test_edits_of_format_1_outlive_another_model_and_take_a_pixel_size(old, rerun):
    before = rows_of(old, "b.png")
    results = rerun(model=scenes.model(), pixel_size=0.5)
    assert [each.status for each in results.images] == ["done", "proofread", "proofread"]
    assert rows_of(old, "b.png")["area_um2"].tolist() == (before["area_px"] / 4).tolist()


@pytest.mark.parametrize("change", [("ALGORITHM", job.ALGORITHM + 1), ("software", lambda: "next")])
def test_a_later_algorithm_or_release_redoes_this_ones_cells(run, images, monkeypatch, change):
    run(images)
    for module in ("plan.tasks", "folder.records"):
        monkeypatch.setattr(f"chromacell.batch.{module}.{change[0]}", change[1])
    assert run(images).segmented == 3


def as_format_1(out, source, scene):
    """Rewrite the record of a folder's one image as format 1 had it, which knew one file."""
    index = json.loads((path := out / ".chromacell/index.json").read_text())
    (entry,) = index["entries"]
    entry |= {"source": str(source), "scene": scene, "files": [], "content": ""}
    path.write_text(json.dumps(index))
    path = out / ".chromacell/images" / entry["key"] / "receipt.json"
    old = {"algorithm": 1, "stamp": stamp(source), "checksum": ""}
    path.write_text(json.dumps(json.loads(path.read_text()) | old))


@pytest.mark.parametrize("kind", ["a file of a set", "a slide beside its label"])
def test_edits_stay_with_an_image_that_format_1_counted_otherwise(run, tmp_path, out, kind):
    folder = tmp_path / "in"
    if kind == "a file of a set":
        source, scene = microscopes.ome_set(folder, {"a": planes(0)}) / "a_1.ome.tif", None
    else:
        source, scene = folder / "a.zarr", "scene 0"
        root = zarr.create_group(source, zarr_format=2, attributes={"bioformats2raw.layout": 3})
        for index, name in enumerate(["", "label image"]):
            microscopes.zarr_image(root.create_group(str(index)), planes(0), "cyx", name)
    results = run(folder)
    count = proofread(results, results.images[0].name)
    as_format_1(out, source, scene)
    assert [(each.status, each.cells) for each in run(folder).images] == [("proofread", count)]
