import pickle

import numpy as np
import pytest
from pandas.testing import assert_frame_equal
from scipy import ndimage

import chromacell as cc
from chromacell.cells import blocks
from chromacell.cells.blocks import CellFinder
from chromacell.cells.measure.table import as_table
from chromacell.cells.scene import Scene
from chromacell.cells.stitching import Stitcher
from tests.cells.drawing import CYTOPLASM, NUCLEUS, crowd, drawn, stained


@pytest.fixture
def shrink_blocks(monkeypatch):
    def shrink(halo=None):
        monkeypatch.setattr(blocks, "BLOCK_2D", (1, 64, 50))
        monkeypatch.setattr(blocks, "BLOCK_3D", (5, 32, 40))
        monkeypatch.setattr(blocks, "MAX_WHOLE_STACK", 0)
        if halo:
            monkeypatch.setattr(blocks, "MAX_HALO_2D", halo)
            monkeypatch.setattr(blocks, "MAX_HALO_3D", halo)

    return shrink


def tangle(shape, seed):
    field = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), 3)
    return (1 + np.digitize(field / field.std(), [-0.4, 0.7])).astype(np.uint8)


def by_position(table):
    return table.drop(columns="label").sort_values(["y_px", "x_px"], ignore_index=True)


@pytest.mark.parametrize("cytoplasm", [None, CYTOPLASM])
@pytest.mark.parametrize("pitch", [45, 32], ids=["apart", "touching"])
def test_cells_on_seams_count_once_and_measure_the_same(shrink_blocks, cytoplasm, pitch):
    classes = crowd(6, pitch=pitch, radius=14, nucleus=cytoplasm and 6)
    image = stained(classes)
    whole = cc.find_cells(classes, NUCLEUS, cytoplasm, image=image)
    shrink_blocks()
    tiled = cc.find_cells(classes, NUCLEUS, cytoplasm, image=image)
    assert len(tiled.table) == 36
    assert np.array_equal(tiled.classes, whole.classes)
    # The border between two cells is the network's, which sees further than so small a halo.
    assert cc.match_cells(tiled.labels, whole.labels).overlap > 0.995 * 36
    if pitch == 45:
        assert_frame_equal(by_position(tiled.table), by_position(whole.table), check_exact=True)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("shape", [(1, 150, 140), (11, 60, 70)])
def test_rows_match_labels_even_where_blocks_disagree(shrink_blocks, shape, seed):
    shrink_blocks(halo=6)
    classes = cc.Image(tangle(shape, seed), "ZYX")
    cells = cc.find_cells(classes, NUCLEUS, CYTOPLASM)
    measured = cc.measure_cells(cc.Image(cells.labels, "ZYX"), cells.nuclei)
    assert_frame_equal(cells.table, measured, check_exact=True)
    assert cells.nuclei[classes.data == NUCLEUS].astype(bool).mean() > 0.9


def test_a_cell_far_larger_than_the_rest_is_still_whole(shrink_blocks):
    shrink_blocks()
    classes = drawn((200, 200), (NUCLEUS, (100, 100), 70))
    table = cc.find_cells(classes, NUCLEUS, diameter=8).table
    assert table["area_px"].tolist() == [(classes == NUCLEUS).sum()]


def test_a_giant_that_no_window_holds_is_cut_at_the_seams(shrink_blocks):
    shrink_blocks(halo=16)
    table = cc.find_cells(np.ones((128, 150), np.uint8), 1).table
    assert table["area_px"].tolist() == [64 * 50] * 6


def test_blocks_found_elsewhere_and_stitched_after_a_stop_give_the_same(shrink_blocks):
    shrink_blocks()
    classes = tangle((150, 140), 0)
    cells = cc.find_cells(classes, NUCLEUS, CYTOPLASM, image=stained(classes, blur=1))
    scene = Scene(classes, cells.setup, image=stained(classes, blur=1))
    finder = pickle.loads(pickle.dumps(CellFinder(scene)))
    found = [finder.find(box) for box in reversed(finder.blocks())]
    done, rows = [], []
    for block in reversed(found):
        stitcher = Stitcher(scene, finder.block_shape)
        for earlier in done:
            stitcher.replay(*earlier)
        tile = stitcher.add(block)
        done.append((tile.box, tile.overhang, stitcher.count))
        assert np.array_equal(tile.labels, cells.labels[None][tile.box.slices])
        assert np.array_equal(tile.nuclei, cells.nuclei[None][tile.box.slices])
        assert np.array_equal(tile.predicted, classes[None][tile.box.slices])
        rows.append(tile.columns)
    assert_frame_equal(as_table(scene, rows), cells.table, check_exact=True)


def test_a_block_that_is_left_out_loses_no_cell_of_the_others(shrink_blocks):
    shrink_blocks()
    classes = drawn((64, 100), (NUCLEUS, (30, 46), 12))
    scene = Scene(classes, cc.CellSetup(nucleus=(NUCLEUS,)))
    finder = CellFinder(scene)
    tile = Stitcher(scene, finder.block_shape).add(finder.find(finder.blocks()[1]))
    assert tile.table["area_px"].tolist() == [(classes == NUCLEUS).sum()]
    assert np.array_equal(tile.labels[0], classes[:, 50:] == NUCLEUS)
