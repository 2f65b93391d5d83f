import imageio.v3 as iio
import numpy as np
import pandas as pd
import pytest

import chromacell as cc
from chromacell.batch.results import EditsAtRiskError
from tests import scenes


@pytest.fixture
def edited(run, images):
    results = run(images)
    cells = results.reopen("b").cells
    editor = cc.CellEditor(cells)
    editor.reject([1, 2])
    editor.merge([4, 5])
    results.save_edits("b", cells)
    return cells


def test_reopened_cells_are_the_ones_that_python_finds(run, images):
    reopened, model = run(images).reopen("a.png"), scenes.model()
    cells = cc.find_cells(reopened.classes, scenes.NUCLEI, image=reopened.image, model=model)
    for name in ("labels", "nuclei", "classes"):
        assert np.array_equal(getattr(reopened.cells, name), getattr(cells, name))
    pd.testing.assert_frame_equal(reopened.table, cells.table)


def test_every_file_follows_the_edits(edited, run, images, out, tmp_path):
    run(images, out=tmp_path / "plain")
    plain, ours = scenes.visible_files(tmp_path / "plain"), scenes.visible_files(out)
    assert ours["b.overlay.jpg"] != plain["b.overlay.jpg"]
    assert np.array_equal(cc.read(out / "b.cells.ome.tif").data, edited.labels)
    table, summary = cc.read_table(out / "cells.csv"), cc.read_table(out / "summary.csv")
    assert table[table["file"] == "b.png"]["label"].tolist() == edited.table["label"].tolist()
    assert len(table) == len(cc.read_table(tmp_path / "plain" / "cells.csv")) - 3
    assert summary.loc[1, ["status", "cells"]].tolist() == ["proofread", len(edited.table)]
    assert b"b.png (proofread)" in ours["report.html"]
    pd.testing.assert_frame_equal(cc.Results(out).reopen("b").table, edited.table)


def test_edits_outlive_a_rerun_a_lost_file_and_another_format(edited, run, images, out):
    assert run(images).segmented == 0
    (out / "b.cells.ome.tif").unlink()
    assert run(images, format="zarr").images[1].status == "proofread"
    assert np.array_equal(cc.read(out / "b.cells.ome.zarr").data, edited.labels)
    assert not list(out.glob("*.tif"))


def test_a_change_that_would_lose_edits_must_be_asked_for(edited, run, images, out):
    before = scenes.visible_files(out)
    for inputs in (images, images / "a.png"):
        with pytest.raises(EditsAtRiskError, match=r"b\.png"):
            run(inputs, split=0.9)
    iio.imwrite(images / "b.png", scenes.picture(7))
    with pytest.raises(EditsAtRiskError):
        run(images)
    with pytest.raises(ValueError, match="has changed"):
        cc.Results(out).reopen("b")
    assert scenes.visible_files(out) == before
    assert run(images, discard_edits=True).images[1].status == "done"


def test_edits_of_a_result_that_was_replaced_meanwhile_are_refused(run, images):
    results = run(images)
    cells = results.reopen("a").cells
    run(images, split=0.9)
    with pytest.raises(ValueError, match="segmented again"):
        results.save_edits("a", cells)
