import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from scipy import ndimage
from skimage.measure import regionprops_table

import chromacell as cc
from chromacell.cells.segment.distance import edge_distance
from tests.cells.drawing import CYTOPLASM, NUCLEUS, ball, crowd, drawn, stained


def blobs(shape, seed=0):
    field = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), 2)
    return ndimage.label(field > field.std() / 2)[0]


def assert_agree(ours, theirs, names):
    for our_name, their_name in names.items():
        assert ours[our_name].tolist() == pytest.approx(theirs[their_name], abs=1e-6), our_name


def test_a_picture_is_measured_as_regionprops_does():
    labels = blobs((120, 150))
    labels[labels == 9] = 2  # a cell in two parts, and a gap in the numbers
    image = np.random.default_rng(1).integers(0, 65536, (*labels.shape, 3), np.uint16)
    names = {
        "label": "label",
        "area_px": "area",
        "y_px": "centroid-0",
        "x_px": "centroid-1",
        "major_axis_px": "axis_major_length",
        "minor_axis_px": "axis_minor_length",
        "eccentricity": "eccentricity",
        "diameter_px": "equivalent_diameter_area",
        "perimeter_px": "perimeter_crofton",
        "solidity": "solidity",
        "mean_green": "intensity_mean-1",
        "std_blue": "intensity_std-2",
    }
    wanted = {name.partition("-")[0] for name in names.values()}
    assert_agree(
        cc.measure_cells(labels, image=image), regionprops_table(labels, image, wanted), names
    )


def test_a_stack_is_measured_as_regionprops_does():
    labels = blobs((14, 40, 40))
    labels[np.bincount(labels.ravel())[labels] < 30] = 0
    table = cc.measure_cells(cc.Image(labels, "ZYX", {"Z": 1.5, "Y": 0.4, "X": 0.5}))
    wanted = ("area", "centroid", "axis_major_length")
    names = {"volume_um3": "area", "z_um": "centroid-0", "major_axis_um": "axis_major_length"}
    assert_agree(table, regionprops_table(labels, None, wanted, spacing=(1.5, 0.4, 0.5)), names)


def test_a_cell_of_known_size_is_measured_in_micrometres():
    classes = drawn((100, 100), (CYTOPLASM, (50, 48), 40), (NUCLEUS, (50, 48), 20))
    row = cc.find_cells(classes, NUCLEUS, CYTOPLASM, pixel_size=0.25).table.iloc[0]
    known = {"area_um2": 100 * np.pi, "nucleus_area_um2": 25 * np.pi, "nc_ratio": 1 / 3}
    known |= {"cytoplasm_area_um2": 75 * np.pi, "nuclear_share": 1 / 4, "perimeter_um": 20 * np.pi}
    known |= {"nucleus_diameter_um": 10, "circularity": 1, "x_um": 12, "x_px": 48, "lobes": 1}
    assert row[list(known)].to_dict() == pytest.approx(known, rel=0.02)


def test_a_ball_in_long_voxels_has_its_true_volume_and_surface():
    mask = ball((21, 60, 60), (10, 30, 30), 12, (1.5, 0.5, 0.5))
    row = cc.measure_cells(cc.Image(mask, "ZYX"), pixel_size=0.5, z_step=1.5).iloc[0]
    known = {"volume_um3": 4 / 3 * np.pi * 12**3, "surface_um2": 4 * np.pi * 12**2, "sphericity": 1}
    assert row[list(known)].to_dict() == pytest.approx(known, rel=0.02)


def test_intensities_are_raw_by_compartment_and_pass_over_missing_values():
    labels = np.ones((4, 6), int)
    nuclei = labels * (np.arange(6) < 2)
    pixels = np.stack([np.where(nuclei, -7.5, 60_000.0), np.indices((4, 6)).sum(axis=0) % 2 * 3.0])
    pixels[0, 0, 0] = np.nan
    image = cc.Image(pixels, "CYX", channel_names=("DAPI", "α tubulin"))
    row = cc.measure_cells(labels, nuclei, image=image).iloc[0]
    assert row[["nucleus_mean_DAPI", "cytoplasm_mean_DAPI"]].tolist() == [-7.5, 60_000]
    assert row[["std_α_tubulin", "texture_α_tubulin", "nucleus_texture_DAPI"]].tolist() == [
        1.5,
        3,
        0,
    ]


def test_only_cells_at_the_image_border_are_flagged():
    classes = drawn((40, 90), *[(NUCLEUS, centre, 8) for centre in [(3, 20), (20, 45), (30, 85)]])
    assert cc.find_cells(classes, NUCLEUS).table["on_border"].tolist() == [True, False, True]


def test_found_cells_measure_the_same_when_given():
    classes = crowd(4, pitch=34, radius=15, nucleus=7)
    image = stained(classes)
    cells = cc.find_cells(classes, NUCLEUS, CYTOPLASM, image=image)
    given = cc.measure_cells(cells.labels, cells.nuclei, image=image)
    assert_frame_equal(given, cells.table, check_exact=True)


def test_given_labels_may_be_huge_and_may_recur_over_time():
    labels = np.zeros((2, 9, 9), np.uint32)
    labels[:, :2, :3], labels[1, 5:, 5:] = 2_000_000_000, 7
    table = cc.measure_cells(cc.Image(labels, "TYX"))[["label", "time", "area_px"]]
    assert table.to_numpy().tolist() == [[7, 1, 16], [2e9, 0, 6], [2e9, 1, 6]]


def test_doubt_puts_odd_sizes_and_unsure_cells_first():
    table = pd.DataFrame({"area_px": np.linspace(90, 110, 20), "confidence": 0.95})
    table["unfamiliar_share"] = 0.0
    table.loc[3, "area_px"], table.loc[7, "confidence"], table.loc[11, "unfamiliar_share"] = (
        400,
        0.2,
        0.6,
    )
    assert set(np.argsort(-cc.cell_doubt(table))[:3]) == {3, 7, 11}
    assert cc.cell_doubt(table.iloc[:0]).shape == (0,)


@pytest.mark.parametrize("shape", [(1, 60, 50), (12, 30, 25)])
def test_distances_equal_scipys(shape):
    mask, steps = blobs(shape) > 0, np.array([2.5, 1.2, 1.0])
    rim = [(int(shape[0] > 1),) * 2, (1, 1), (1, 1)]
    expected = ndimage.distance_transform_edt(np.pad(mask, rim), sampling=steps)
    found = np.pad(edge_distance(mask, steps), rim)
    np.testing.assert_allclose(found, expected, rtol=1e-6)
