"""Outlines are placed again on the image's colours, and good ones are left alone."""

import numpy as np
import pytest
from scipy import ndimage

import chromacell as cc
from tests.benchmarks.protocol import class_ious, load_set
from tests.cells.drawing import CYTOPLASM, NUCLEUS, RED_CELL, crowd, drawn, stained
from tests.shared_data import needs_data

CELL = (CYTOPLASM, (70, 70), 32), (NUCLEUS, (66, 74), 15)


def spiky_cell():
    classes = drawn((140, 140), *CELL)
    classes[68:73, 5:45] = classes[95:135, 66:72] = CYTOPLASM
    classes[55:75, 70:92] = NUCLEUS
    return classes


@pytest.mark.parametrize(("blur", "noise"), [(0, 0), (0, 8), (1.2, 3)])
def test_a_perfect_map_of_a_spiky_cell_is_kept(blur, noise):
    classes = spiky_cell()
    cells = cc.find_cells(classes, NUCLEUS, CYTOPLASM, image=stained(classes, blur, noise))
    assert class_ious([cells.classes], [classes]).min() >= (0.96 if blur else 1)


@pytest.mark.parametrize(("blur", "noise"), [(0, 0), (1.2, 3), (0, 40)])
def test_a_perfect_map_of_nuclei_is_kept(blur, noise):
    classes = crowd(6, pitch=30)
    cells = cc.find_cells(classes, NUCLEUS, image=stained(classes, blur, noise))
    assert np.array_equal(cells.classes, classes)


@pytest.mark.parametrize("spread", [0, 255], ids=["flat", "noise"])
def test_an_image_that_shows_nothing_moves_nothing(spread):
    classes = spiky_cell()
    image = np.random.default_rng(0).integers(0, spread + 1, (140, 140, 3), np.uint8)
    assert np.array_equal(cc.find_cells(classes, NUCLEUS, CYTOPLASM, image=image).classes, classes)


@pytest.mark.parametrize("error", [-4, 4])
@pytest.mark.parametrize("zoom", [1, 3])
def test_outlines_that_are_off_move_to_the_edges(error, zoom):
    def cell(error):
        parts = [(value, np.multiply(c, zoom), (r + error) * zoom) for value, c, r in CELL]
        return drawn((140 * zoom,) * 2, *parts)

    image = stained(cell(0), blur=0.7)
    cells = cc.find_cells(cell(error), NUCLEUS, CYTOPLASM, image=image)
    assert class_ious([cells.classes], [cell(0)]).min() > 0.94
    unrefined = cc.find_cells(cell(error), NUCLEUS, CYTOPLASM, image=image, refine=False)
    assert np.array_equal(unrefined.classes, cell(error))


def test_a_red_cell_taken_for_cytoplasm_is_cut_off_by_its_colour():
    others = [(RED_CELL, centre, 17) for centre in [(20, 25), (120, 30), (118, 115)]]
    truth = drawn((140, 140), (RED_CELL, (70, 98), 20), *others, *CELL)
    classes = drawn((140, 140), (CYTOPLASM, (70, 98), 20), *CELL)
    cells = cc.find_cells(classes, NUCLEUS, CYTOPLASM, image=stained(truth, blur=0.7))
    assert cells.table["area_px"].tolist() == pytest.approx([np.pi * 32**2], rel=0.04)


def test_lobes_whose_cytoplasm_was_mostly_missed_are_joined():
    lobes = [(NUCLEUS, (70, x), 11) for x in (56, 84)]
    truth = drawn((140, 140), CELL[0], *lobes)
    classes = drawn((140, 140), (CYTOPLASM, (70, 58), 19), (CYTOPLASM, (70, 86), 13), *lobes)
    assert len(cc.find_cells(classes, NUCLEUS, CYTOPLASM).table) == 2
    cells = cc.find_cells(classes, NUCLEUS, CYTOPLASM, image=stained(truth, blur=0.7))
    assert cells.table["lobes"].tolist() == [2]


def test_dim_and_bright_nuclei_both_get_their_true_size():
    truth = crowd(4, pitch=50, radius=10) == NUCLEUS
    brightness = np.geomspace(300, 6000, truth.shape[1])
    image = np.random.default_rng(0).normal(ndimage.gaussian_filter(truth * brightness, 1), 10)
    too_wide = ndimage.binary_dilation(truth, iterations=3)
    areas = cc.find_cells(too_wide, 1, image=image + 20_000).table["area_px"]
    assert areas.tolist() == pytest.approx([truth.sum() / 16] * 16, rel=0.15)


@needs_data
def test_shifted_masks_of_real_white_cells_come_back():
    images, truths = zip(*load_set("blood_cellavision")[:8], strict=True)
    shifted = [np.roll(truth, (5, -4), axis=(0, 1)) for truth in truths]
    found = [cc.find_cells(c, 3, 2, image=i).classes for c, i in zip(shifted, images, strict=True)]
    assert class_ious(shifted, truths).mean() < 0.87
    assert class_ious(found, truths).mean() > 0.92
