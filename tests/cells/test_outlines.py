"""Outlines are placed again on the image's colours, and good ones are left alone."""

import numpy as np
import pytest
from scipy import ndimage

import chromacell as cc
from tests.benchmarks.protocol import aggregated_jaccard, class_ious, load_set
from tests.cells.drawing import CYTOPLASM, NUCLEUS, RED_CELL, ball, crowd, drawn, stained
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


def section(*ellipses):
    """Stain (centre, radii, density) nuclei above a row of plain ones. The mask is too wide."""
    plain = [((110, x), 13, 1.0) for x in range(25, 200, 40)]
    truth, density = np.zeros((140, 210), int), np.zeros((140, 210))
    for label, (centre, radii, stain) in enumerate([*ellipses, *plain], 1):
        inside = ball(truth.shape, centre, radii)
        truth[inside], density[inside] = label, stain
    image = 220 * np.exp(-ndimage.gaussian_filter(density, 0.8))
    image = np.random.default_rng(0).normal(image, 2)
    return image, ndimage.binary_dilation(truth, iterations=2), truth


def test_nuclei_with_no_waist_part_at_the_pale_seam_between_them():
    image, mask, truth = section(*[((45, x), (18, 9), 1.0) for x in (60, 76, 92)])
    image[:70, [68, 84]] += 0.35 * (220 - image[:70, [68, 84]])
    labels = cc.find_cells(mask, 1, image=image).labels
    assert len(set(labels[45, [60, 76, 92]]) - {0}) == 3
    assert aggregated_jaccard(labels, truth) > 0.85
    assert len(set(cc.find_cells(mask, 1, image=image, split=0).labels[45, [60, 76, 92]])) == 1


def test_a_pale_nucleus_with_dark_clumps_comes_out_whole():
    image, mask, truth = section(((45, 60), 15, 0.35))
    clumps = ball(truth.shape, (45, 52), 6) | ball(truth.shape, (45, 68), 6)
    image[clumps] *= 0.7
    mask[:70] = clumps[:70]
    labels = cc.find_cells(mask, 1, image=image).labels
    assert len(set(labels[45, 48:73])) == 1
    assert aggregated_jaccard(labels[:70], truth[:70]) > 0.7


def test_clear_nuclei_of_odd_size_and_shape_keep_their_outlines():
    bent = ((25, 150), (7, 30), 1.0), ((45, 174), (25, 7), 1.0)
    image, mask, truth = section(((45, 50), 36, 1.0), ((45, 105), 6, 1.0), *bent)
    labels = cc.find_cells(mask, 1, image=image).labels
    assert np.mean((labels > 0) != (truth > 0)) < 0.02
    assert (labels == labels[45, 50]).sum() == pytest.approx((truth == 1).sum(), rel=0.05)
    assert labels[45, 105] > 0


@needs_data
def test_shifted_masks_of_real_white_cells_come_back():
    images, truths = zip(*load_set("blood_cellavision")[:8], strict=True)
    shifted = [np.roll(truth, (5, -4), axis=(0, 1)) for truth in truths]
    found = [cc.find_cells(c, 3, 2, image=i).classes for c, i in zip(shifted, images, strict=True)]
    assert class_ious(shifted, truths).mean() < 0.87
    assert class_ious(found, truths).mean() > 0.92
