import imageio.v3 as iio
import numpy as np
import pandas as pd
import pytest

import chromacell as cc
from tests import scenes
from tests.batch.drawn import rectangle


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


def rows_of(out, file="b.png"):
    table = cc.read_table(out / "cells.csv")
    return table[table["file"] == file].reset_index(drop=True)


@pytest.mark.parametrize(
    ("change", "word"),
    [
        ({"split": 0.9}, "cell settings"),
        ({"model": "lvq1"}, "model"),
        ({"nucleus": ()}, "cell settings"),
        ({"nucleus": "positive"}, "cell settings"),
        ({"axes": "YXS"}, "axes"),
    ],
)
def test_another_run_keeps_and_marks_proofread_cells(edited, run, images, out, change, word):
    before = rows_of(out)
    change = change | ({"model": scenes.model(change["model"])} if "model" in change else {})
    for inputs in (images / "a.png", images):
        results = run(inputs, **change)
        assert results.images[1].status == "proofread"
        pd.testing.assert_frame_equal(rows_of(out)[before.columns], before, check_dtype=False)
    assert [each.status for each in results.images] == ["done", "proofread", "done"]
    summary = cc.read_table(out / "summary.csv")
    assert summary["made_by"].str.endswith(f"earlier {word}").tolist() == [False, True, False]
    assert word in summary.loc[1, "problem"]
    assert np.array_equal(results.reopen("b").cells.labels, edited.labels)
    assert run(images, **change).segmented == 0
    assert "made_by" not in run(images).summary()
    assert run(images, discard_edits=True, **change).images[1].status == "done"


def test_a_proofread_image_that_has_changed_fails_alone_and_keeps_its_edits(edited, run, images):
    original = (images / "b.png").read_bytes()
    iio.imwrite(images / "b.png", scenes.picture(7))
    results = run(images, split=0.9)
    assert [each.status for each in results.images] == ["done", "failed", "done"]
    assert "--discard-edits" in results.failures[0].problem
    (images / "b.png").write_bytes(original)
    assert run(images).images[1].cells == len(edited.table)
    iio.imwrite(images / "b.png", scenes.picture(7))
    assert run(images, discard_edits=True).images[1].status == "done"


def test_proofread_cells_take_a_new_pixel_size_and_new_grades(edited, run, images, out):
    results = run(images, per_image={"b.png": {"pixel_size": 0.5}}, grades=(5, 6, 7))
    assert "made_by" not in results.summary()
    assert rows_of(out)["area_um2"].tolist() == (edited.table["area_px"] / 4).tolist()
    assert results.images[1].summary["h_score"] == 0
    assert cc.read(out / "b.cells.ome.tif").spacing == {"Y": 0.5, "X": 0.5}
    assert results.reopen("b").cells.spacing == {"Y": 0.5, "X": 0.5}


def test_proofread_cells_are_counted_in_regions_drawn_later(edited, run, images, out):
    left = run(images, regions=[rectangle(0, 0, 95, 60)]).images[1]
    assert left.cells == len(rows_of(out)) == (edited.table["x_px"] < 60).sum()
    assert not left.notes
    assert run(images).images[1].cells == len(edited.table)


def test_cells_proofread_in_a_region_keep_that_region(run, images):
    results = run(images, regions=[rectangle(0, 0, 95, 60)])
    before = results.save_edits("b", results.reopen("b").cells).summary
    after = run(images).images[1]
    assert after.summary == before
    assert "regions" in after.notes[0]


def with_types(model, table, names):
    """Teach a type for the smaller half of the cells, and one for the larger."""
    setup, is_large = cc.CellSetup.choose(scenes.NUCLEI, model=model), table["area_px"] > 170
    examples = cc.TypeExamples()
    for name, labels in zip(
        names, (table["label"][~is_large], table["label"][is_large]), strict=True
    ):
        examples = examples.with_cells("a.png", table, labels, name)
    return setup.with_examples(examples, table.columns).into_model(model)


@pytest.mark.parametrize("method", ["auto", "lvq1"])
def test_types_named_later_reach_proofread_cells_but_not_those_named_by_hand(
    edited, run, images, out, method
):
    results = cc.Results(out)
    results.save_edits("b", edited, named={3: "odd"})
    taught = results.reopen("a").table
    for names in (("small", "large"), ("little", "big")):
        model = with_types(scenes.model(method), taught, names)
        results = run(images, model)
        expected = cc.CellSetup.from_model(model).types.predict(edited.table)
        expected[edited.table["label"] == 3] = "odd"
        assert set(expected) == {*names, "odd"}
        assert rows_of(out)["type"].tolist() == expected.tolist()
        assert results.images[1].summary["type_odd"] == 1
        assert ("made_by" in results.summary()) == (method != "auto")
    reopened = results.reopen("b")
    assert reopened.named == {3: "odd"}
    cc.CellEditor(reopened.cells).merge([7, 8])
    results.save_edits("b", reopened.cells)
    assert cc.Results(out).reopen("b").named == {3: "odd"}


def test_cells_that_were_open_during_a_run_are_saved_as_that_run_measures(edited, run, images, out):
    results = cc.Results(out)
    cells = results.reopen("b").cells
    run(images, pixel_size=0.5)
    cc.CellEditor(cells).reject([3])
    results.save_edits("b", cells)
    assert rows_of(out)["area_um2"].tolist() == (cells.table["area_px"] / 4).tolist()


def test_edits_of_a_result_that_was_replaced_meanwhile_are_refused(run, images):
    results = run(images)
    cells = results.reopen("a").cells
    run(images, split=0.9)
    with pytest.raises(ValueError, match="segmented again"):
        results.save_edits("a", cells)
