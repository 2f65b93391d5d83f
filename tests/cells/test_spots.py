import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import chromacell as cc
from chromacell.cells.measure.given import restore_cells
from chromacell.cells.scene import Scene
from tests.cells.drawing import CYTOPLASM, NUCLEUS, ball, drawn

SPOT, SHAPE = 4, (90, 270)
CELLS = [(v, (45, x), r) for v, r in [(CYTOPLASM, 40), (NUCLEUS, 24)] for x in (45, 135, 225)]
# Three in the first nucleus, of which two touch; one in the second and one beside it; one astray.
FOCI = [(35, 40), (52, 42), (52, 48), (45, 130), (45, 167), (4, 90)]


def scene(noise, shape=SHAPE, foci=FOCI, cells=CELLS):
    classes, rng = drawn(shape, *cells), np.random.default_rng(0)
    grid = np.indices(shape)
    glow = sum(900 * np.exp(-((grid.T - at).T ** 2).sum(axis=0) / 6.5) for at in foci)
    stain = np.choose(classes, [0, 100, 200, 600])
    pixels = np.stack([stain, 100 + glow]) + rng.normal(0, noise, (2, *shape))
    classes[glow > 130] = SPOT
    return classes, cc.Image(
        pixels, "CZYX".replace("Z", "Z" * (len(shape) == 3)), channel_names=("dna", "foci")
    )


def find(classes, image, **settings):
    return cc.find_cells(classes, NUCLEUS, CYTOPLASM, spots=SPOT, image=image, **settings)


@pytest.mark.parametrize("noise", [0, 10, 60])
def test_spots_are_counted_in_their_cell_and_touching_ones_come_apart(noise):
    cells = find(*scene(noise))
    assert cells.table["spot_count"].tolist() == [3, 2, 0]
    assert cells.table["nucleus_spot_count"].tolist() == [3, 1, 0]
    assert np.unique(cells.spots()).tolist() == [0, 1, 2, 3, 4, 5]
    assert cells.summary()["spots_per_cell"][0] == pytest.approx(5 / 3)


def test_a_cell_and_its_nucleus_include_their_spots():
    classes, image = scene(10)
    cells = find(classes, image, refine=False)
    assert np.array_equal(cells.labels > 0, drawn(SHAPE, *CELLS) > 1)
    assert np.array_equal(cells.nuclei > 0, drawn(SHAPE, *CELLS) == NUCLEUS)
    marked = (cells.labels == 1) & (classes == SPOT)
    known = {"spot_area_px": marked.sum(), "spot_sum_foci": image.data[1][marked].sum()}
    assert cells.table.loc[0, list(known)].to_dict() == pytest.approx(known, rel=1e-6)
    assert np.isnan(cells.table["spot_mean_foci"][2])


def test_noise_that_was_classed_as_spots_is_not_counted():
    classes, image = scene(60)
    third = (classes > 1) & (np.arange(SHAPE[1]) > 180)
    classes[third & (image.data[1] > 160)] = SPOT
    assert (classes[third] == SPOT).sum() > 500
    assert find(classes, image).table["spot_count"].tolist() == [3, 2, 0]


def test_without_an_image_spots_come_apart_where_they_narrow():
    pair = [(SPOT, (45, x), 4) for x in (41, 48)]
    classes = drawn(SHAPE, *CELLS, *pair, (SPOT, (45, 135), (3, 8)), (SPOT, (45, 225), 0.5))
    assert find(classes, None).table["spot_count"].tolist() == [2, 1, 0]


def test_spots_above_each_other_in_a_stack_are_two():
    foci = [(11, 20, 20), (18, 20, 20), (15, 12, 20)]
    classes, image = scene(10, (30, 40, 40), foci, [(NUCLEUS, (15, 20, 20), 14)])
    cells = cc.find_cells(classes, NUCLEUS, spots=SPOT, image=image, refine=False)
    assert cells.table["spot_count"].tolist() == [3]
    assert np.array_equal(cells.nuclei > 0, ball(classes.shape, (15, 20, 20), 14))


def test_spots_follow_edits_and_survive_saving():
    classes, image = scene(10)
    cells = find(classes, image)
    nuclei, editor = cells.nuclei.copy(), cc.CellEditor(cells)
    editor.merge([1, 2])
    assert cells.table["spot_count"].tolist() == [5, 0]
    editor.undo()
    assert np.array_equal(cells.nuclei, nuclei)
    again = restore_cells(cells.labels, Scene(cells.classes, cells.setup, image=image))
    assert_frame_equal(again.table, cells.table)
