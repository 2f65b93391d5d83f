"""Learning where cells end, from a few outlines."""

import subprocess
import sys
from functools import cache

import numpy as np
import pytest
from scipy import ndimage

import chromacell as cc
from tests import scenes
from tests.benchmarks.protocol import nuclei_draw
from tests.cells.drawing import ball
from tests.cells.jobs import cells_of, f1, field, model_for, photographed


@pytest.fixture
def hurried(monkeypatch):
    monkeypatch.setattr("chromacell.cells.teach.learn._STEPS", 4)


def dumbbells(seed):
    """Give cells with so narrow a waist that nobody who was not told would take each for one."""
    rng, labels = np.random.default_rng(seed), np.zeros((264, 264), np.int32)
    for label, place in enumerate(np.ndindex(6, 6), 1):
        angle, centre = rng.uniform(0, np.pi), 44 * np.add(place, 0.5) + rng.uniform(-3, 3, 2)
        for side in (-7.3, 7.3):
            labels[ball(labels.shape, centre + side * np.r_[np.sin(angle), np.cos(angle)], 8)] = (
                label
            )
    return photographed(
        "fluorescence", ndimage.gaussian_filter(1.0 * (labels > 0), 1), seed
    ), labels


@cache
def before():
    image, truth = dumbbells(0)
    return cc.train([image], [nuclei_draw(truth, 0)], ["background", "cell"])


@cache
def after():
    image, truth = dumbbells(0)
    return cc.learn_cells(before(), [image], [truth * (truth % 3 == 0)], nucleus="cell")


def test_a_few_outlines_teach_the_cells_of_another_image():
    assert f1(before(), *dumbbells(1)) < 0.3
    assert f1(after(), *dumbbells(1)) > 0.9
    adaptation = after().adaptation
    assert adaptation.n_kept_out == 3
    assert adaptation.verdict.startswith("Learning helped")
    assert before().adaptation is None


def test_a_saved_model_gives_the_same_cells_in_a_run_of_a_new_process(tmp_path):
    image = dumbbells(1)[0]
    after().save(tmp_path / "m")
    cc.write_labels(tmp_path / "a.tif", image)
    line = ["segment", "a.tif", "--model", "m", "--out", "out"]
    subprocess.run([sys.executable, "-m", "chromacell", *line], cwd=tmp_path, check=True)
    found = cc.read_mask(tmp_path / "out" / "a.cells.ome.tif").data
    assert np.array_equal(found, cells_of(after(), image).labels)


def test_a_run_is_redone_after_learning(tmp_path):
    cc.write_labels(tmp_path / "a.tif", dumbbells(1)[0])
    counts = [
        cc.segment_files(tmp_path / "a.tif", model, tmp_path / "out", nucleus="cell")
        .images[0]
        .cells
        for model in (before(), after())
    ]
    assert counts[0] > 60
    assert counts[1] == pytest.approx(36, abs=2)


@pytest.mark.usefixtures("hurried")
def test_a_saved_model_learns_the_same_again_without_its_first_images(tmp_path):
    image, truth = dumbbells(0)
    first = cc.learn_cells(before(), [image], [truth * (truth < 4)], nucleus=2)
    first.save(tmp_path / "m")
    again = cc.learn_cells(cc.load_model(tmp_path / "m"), [], [])
    assert again.cell_fingerprint == first.cell_fingerprint != before().cell_fingerprint


@pytest.mark.usefixtures("hurried")
def test_outlines_add_up_by_image_and_the_seed_decides_the_rest():
    image, truth = dumbbells(2)
    first, few = cc.learn_cells(before(), [image], [truth * (truth == 1)], 2), truth * (truth < 3)
    one, other = (cc.learn_cells(first, [image], [few], names=["b"], seed=s) for s in (0, 1))
    assert {patch.name for patch in one.adaptation.patches} == {"image 1", "b"}
    assert one.cell_fingerprint != other.cell_fingerprint
    fewer = cc.learn_cells(one, [image], [truth * (truth == 1)], names=["b"]).adaptation
    assert [len(np.unique(p.outlines)) - 1 for p in fewer.patches if p.name == "b"] == [1]


def test_sloppy_outlines_make_nothing_worse():
    (image, truth), model = field("stain", 100), model_for("stain")
    sloppy = np.zeros_like(truth)
    for label, shift in zip(
        (10, 21, 30, 44, 53), [(2, 0), (-2, 1), (0, 2), (1, -2), (2, 2)], strict=True
    ):
        sloppy[np.roll(truth == label, shift, (0, 1))] = label
    taught = cc.learn_cells(model, [image], [sloppy], nucleus=2)
    assert f1(taught, *field("stain", 1)) >= f1(model, *field("stain", 1)) - 0.01


@pytest.mark.usefixtures("hurried")
def test_single_planes_of_a_stack_and_drawn_shapes_serve_as_outlines():
    plane, truth = dumbbells(0)
    stack, outlines = cc.Image(np.stack([plane] * 3), "ZYX"), np.zeros((3, *truth.shape), int)
    outlines[1] = truth * (truth < 4)
    corners = np.array([[0, 2, 10, 10], [0, 2, 10, 30], [0, 2, 30, 30], [0, 2, 30, 10]], float)
    given = [outlines, [cc.Shape("ellipse", corners, "")]]
    patches = cc.learn_cells(before(), [stack, stack], given, nucleus=2).adaptation.patches
    assert [(each.corner[1], each.outlines.max()) for each in patches] == [(1, 3), (2, 1)]


def test_progress_rises_and_an_exception_in_it_cancels():
    (image, truth), shares = dumbbells(0), []

    def progress(share):
        shares.append(share)
        if len(shares) == 4:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cc.learn_cells(before(), [image], [truth], nucleus=2, progress=progress)
    assert shares[0] < shares[1] < shares[2] < shares[3] < 1


@pytest.mark.parametrize(
    ("outlines", "words"),
    [
        ([np.ones((9, 9), int)], r"shape \(9, 9\)"),
        ([np.zeros((264, 264), int)], "No cell is outlined"),
        ([np.full((264, 264), 0.5)], "whole number"),
        ([], "0 sets of outlines"),
        (np.ones((264, 264), int), "are lists"),
    ],
)
def test_outlines_that_do_not_serve_are_refused(outlines, words):
    with pytest.raises(cc.InputError, match=words):
        cc.learn_cells(before(), [dumbbells(0)[0]], outlines, nucleus=2)


def test_proofreading_teaches_and_edited_cells_stay_as_edited():
    image, truth = dumbbells(1)
    editor = cc.CellEditor(cells_of(before(), image))
    editor.merge(set(editor.cells.labels[truth == 8]) - {0})
    editor.reject(set(editor.cells.labels[truth == 9]) - {0})
    accepted = editor.cells.labels[truth == 30].max()
    outlines = cc.outlines_from_edits(editor, [accepted])
    assert cc.match_cells(outlines, truth * (truth == 8)).hits == 1
    assert (outlines[truth == 9] == -1).mean() > 0.8
    assert len(np.unique(outlines[outlines > 0])) == 2
    renewed = cc.keep_edited(editor, cells_of(after(), image))
    kept, again = renewed.cells.labels, cc.outlines_from_edits(renewed)
    assert np.array_equal(again == -1, outlines == -1)
    assert len(np.unique(again[again > 0])) == 1
    merged = outlines == outlines[truth == 8].max()
    assert np.array_equal(kept == kept[merged].max(), merged)
    assert not kept[truth == 9].any()
    assert cc.match_cells(kept, truth).f1 > 0.9


def test_the_cells_to_correct_are_whole_and_not_yet_done():
    cells = cells_of(scenes.model(), scenes.picture(0), (2, 3))
    first = cc.cells_to_correct(cells, 3)
    assert len(set(first)) == 3
    assert not cells.table.set_index("label").loc[first, "on_border"].any()
    assert not set(first) & set(cc.cells_to_correct(cells, done=first))


def test_cells_match_if_they_share_more_than_half_of_their_union():
    truth = np.array([[1, 1, 1, 1, 2, 2, 0, 0, 0, 0]])
    labels = np.array([[7, 7, 7, 0, 5, 0, 0, 9, 9, 0]])
    score = cc.match_cells(labels, truth)
    assert (score.hits, score.f1, score.count_error) == (1, 0.4, 0.5)
    assert cc.match_cells(labels, truth, partial=True).found == 2
    assert (score + score).count_error == 0.5
