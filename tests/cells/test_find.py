import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

import chromacell as cc
from tests.cells.drawing import (
    BACKGROUND,
    CYTOPLASM,
    NUCLEUS,
    RED_CELL,
    ball,
    crowd,
    drawn,
    stained,
)


def find(classes, **options):
    return cc.find_cells(classes, nucleus=NUCLEUS, cytoplasm=CYTOPLASM, **options)


@pytest.mark.parametrize("scale", [1, 4])
@pytest.mark.parametrize("lobes_apart", [9, 14], ids=["joined", "apart"])
def test_the_lobes_of_a_nucleus_and_its_cytoplasm_are_one_cell(lobes_apart, scale):
    turns = np.exp(2j * np.pi * np.arange(3) / 3) * lobes_apart
    lobes = [(NUCLEUS, scale * (40 + np.array([z.imag, z.real])), scale * 8) for z in turns]
    classes = drawn((80 * scale,) * 2, (CYTOPLASM, (40 * scale,) * 2, 28 * scale), *lobes)
    cells = find(classes)
    assert cells.table[["label", "lobes"]].to_numpy().tolist() == [[1, 3]]
    assert np.array_equal(cells.labels, classes > BACKGROUND)
    assert np.array_equal(cells.nuclei, classes == NUCLEUS)


@pytest.mark.parametrize("apart", [26, 38])
def test_touching_cells_come_apart_along_their_waist(apart):
    centres = [(30, 30), (30, 30 + apart)]
    parts = [(value, c, r) for value, r in [(CYTOPLASM, 20), (NUCLEUS, 8)] for c in centres]
    areas = find(drawn((60, 100), *parts)).table["area_px"]
    assert len(areas) == 2
    assert areas[0] == pytest.approx(areas[1], rel=0.05)


def test_a_sheet_of_cytoplasm_is_shared_out_among_its_nuclei():
    nuclei = [(NUCLEUS, (y, x), 7) for y in (15, 45, 75) for x in (15, 45, 75)]
    table = find(drawn((91, 91), (CYTOPLASM, (45, 45), 99), *nuclei)).table
    assert table["area_px"].tolist() == pytest.approx([91 * 91 / 9] * 9, rel=0.07)


def test_cytoplasm_with_no_nucleus_is_no_cell_even_if_it_touches_one():
    cell = (CYTOPLASM, (40, 40), 25), (NUCLEUS, (40, 40), 12)
    cells = find(drawn((80, 150), (CYTOPLASM, (40, 78), 16), (CYTOPLASM, (40, 125), 16), *cell))
    assert cells.table["area_px"].tolist() == pytest.approx([np.pi * 25**2], rel=0.02)
    assert (cells.classes[:, 70:] == BACKGROUND).all()


def test_holes_are_filled_and_specks_dropped():
    whole = drawn((60, 90), (NUCLEUS, (30, 30), 15))
    flawed = drawn((60, 90), (NUCLEUS, (30, 30), 15), (1, (28, 33), 4), (NUCLEUS, (9, 80), 2))
    assert np.array_equal(cc.find_cells(flawed, NUCLEUS).classes, whole)
    assert len(cc.find_cells(flawed, NUCLEUS, min_size=0).table) == 2


def test_the_gap_between_touching_nuclei_is_not_taken_for_a_hole():
    classes = drawn((70, 70), *[(NUCLEUS, (y, x), 11) for y in (25, 45) for x in (25, 45)])
    cells = cc.find_cells(classes, NUCLEUS)
    assert len(cells.table) == 4
    assert np.array_equal(cells.classes, classes)


@pytest.mark.parametrize("radius", [4, 10, 40])
def test_round_nuclei_of_any_size_part_and_long_ones_stay_whole(radius):
    pair = [(NUCLEUS, (2 * radius, x * radius), radius) for x in (2, 3.6)]
    long = (NUCLEUS, (5 * radius, 3 * radius), (0.7 * radius, 2.2 * radius))
    classes = drawn((7 * radius, 6 * radius), *pair, long)
    assert len(cc.find_cells(classes, NUCLEUS).table) == 3
    assert len(cc.find_cells(classes, NUCLEUS, split=0).table) == 2


def test_a_typed_diameter_drops_platelets_from_a_field_with_no_white_cell():
    classes = drawn((60, 60), (CYTOPLASM, (30, 30), 6), (NUCLEUS, (30, 30), 4))
    assert len(find(classes).table) == 1
    assert find(classes, diameter=40).table.empty


@pytest.mark.parametrize("refine", [True, False])
@pytest.mark.parametrize("white_cells", [0, 1])
def test_platelets_are_no_cells_to_a_model_that_knows_white_ones(white_cells, refine):
    red = [(RED_CELL, (y, x), 18) for y in (25, 125) for x in (25, 70, 115, 160)]
    platelets = [(NUCLEUS, (75, x), 6) for x in (20, 50, 80)]
    white = [(CYTOPLASM, (75, 140), 21), (NUCLEUS, (75, 140), 15)] * white_cells
    truth = drawn((150, 190), *red, *platelets, *white)
    classes = np.where(truth == RED_CELL, BACKGROUND, truth)
    taught = drawn((60, 120), *[(v, (30, x), r) for v, r in [(2, 22), (3, 14)] for x in (30, 90)])
    model = cc.train([stained(taught, blur=0.7)], [taught])
    options = {"image": stained(truth, blur=0.7), "refine": refine, "model": model}
    assert len(find(classes, **options).table) == white_cells
    assert len(find(classes, **options, diameter=12).table) == white_cells + 3


@pytest.mark.parametrize(
    "others",
    [
        [((y, 170), (12, 150)) for y in range(70, 400, 36)],
        [((y, x), 45) for y in (130, 280) for x in (80, 240)],
    ],
    ids=["streaks", "a few large discs"],
)
def test_small_cells_are_kept_beside_stained_objects_that_are_no_red_cells(others):
    parts = [(CYTOPLASM, 14), (NUCLEUS, 8)]
    cells = [(value, (25, x), radius) for value, radius in parts for x in (50, 130, 210, 290)]
    truth = drawn((420, 340), *[(RED_CELL, *other) for other in others], *cells)
    assert len(find(truth, image=stained(truth, blur=0.7)).table) == 4


def test_a_nucleus_of_two_classes_takes_the_commoner():
    classes = drawn((40, 80), (3, (20, 20), 10), (4, (20, 22), 4), (4, (20, 60), 10))
    cells = cc.find_cells(classes, nucleus=[3, 4])
    assert cells.table["class"].tolist() == [3, 4]
    assert set(cells.classes[cells.labels == 1]) == {3}


def test_red_cells_are_objects_without_a_nucleus_and_keep_their_pale_centre():
    red = [(RED_CELL, (30, x), 14) for x in (62, 87)] + [(1, (30, x), 7) for x in (62, 87)]
    classes = drawn((60, 110), *red, (CYTOPLASM, (30, 30), 20), (NUCLEUS, (30, 30), 9))
    cells = find(classes, anucleate=RED_CELL, image=stained(classes))
    assert cells.table["class"].tolist() == [NUCLEUS, RED_CELL, RED_CELL]
    assert cells.table["lobes"].tolist() == [1, 0, 0]
    assert cells.labels[30, [30, 62, 87]].tolist() == [1, 2, 3]
    assert np.array_equal(cells.nuclei, classes == NUCLEUS)
    assert len(cc.find_cells(classes, anucleate=RED_CELL).table) == 2


@pytest.mark.parametrize("offset", [(3.6, 0, 0), (0, 0, 17)], ids=["in depth", "sideways"])
def test_touching_balls_part_in_a_stack_with_a_coarse_z_step(offset):
    shape, spacing = (14, 40, 60), (2.5, 0.5, 0.5)
    centres = np.array([5, 20, 20]), np.add([5, 20, 20], offset)
    mask = ball(shape, centres[0], 5.2, spacing) | ball(shape, centres[1], 5.2, spacing)
    table = cc.find_cells(cc.Image(mask, "ZYX", dict(zip("ZYX", spacing, strict=True))), 1).table
    assert table["volume_um3"].tolist() == pytest.approx([4 / 3 * np.pi * 5.2**3] * 2, rel=0.15)


def test_time_points_are_separate_whatever_the_order_of_the_axes():
    movie = np.stack([drawn((30, 40), (NUCLEUS, (15, 15 + t), 8)) for t in range(3)], axis=-1)
    cells = cc.find_cells(movie, NUCLEUS, image=cc.Image(movie * 50, "YXT"))
    assert cells.labels[15, 15].tolist() == [1, 2, 3]
    assert cells.table[["time", "x_px"]].to_numpy().tolist() == [[0, 15], [1, 16], [2, 17]]


def test_an_empty_table_has_the_same_columns():
    classes = drawn((50, 50), (CYTOPLASM, (25, 25), 18), (NUCLEUS, (25, 25), 8))
    options = {"image": stained(classes), "anucleate": RED_CELL, "pixel_size": 0.5}
    empty = find(np.ones_like(classes), **options).table
    assert_frame_equal(empty, find(classes, **options).table.iloc[:0])


@pytest.mark.parametrize(
    ("classes", "options", "message"),
    [
        (np.ones((3, 8, 8), int), {"nucleus": 1}, "axes have no names"),
        (np.ones((8, 8), int), {"nucleus": 1, "image": np.ones((8, 9))}, r"image has \(8, 9\)"),
        (np.full((8, 8), 0.5), {"nucleus": 1}, "value 0.5"),
        (np.full((8, 8), 259), {"nucleus": 3}, "value 259"),
        (np.ones((8, 8), int), {}, "No nucleus class"),
        (np.ones((8, 8), int), {"nucleus": 2, "cytoplasm": 2}, "chosen twice"),
        (np.ones((8, 8), int), {"nucleus": "nucleus"}, "Pass model="),
        (np.ones((8, 8), int), {"nucleus": 1, "pixel_size": -1}, "pixel_size is -1"),
        (cc.Image(np.ones((3, 8, 8), int), "ZYX"), {"nucleus": 1, "pixel_size": 1}, "z_step"),
    ],
)
def test_a_mistake_is_named(classes, options, message):
    with pytest.raises(ValueError, match=message):
        cc.find_cells(classes, **options)


@settings(derandomize=True, deadline=None, max_examples=80)
@given(
    shape=st.tuples(st.integers(1, 3), st.integers(1, 12), st.integers(1, 12)),
    zoom=st.sampled_from([1, 3, 14]),
    channels=st.sampled_from([1, 2, 3, 5]),
    dtype=st.sampled_from(["uint8", "int16", "float64", "bool"]),
    cytoplasm=st.sampled_from([None, CYTOPLASM]),
    seed=st.integers(0, 99),
)
def test_labels_classes_and_rows_agree_on_any_input(shape, zoom, channels, dtype, cytoplasm, seed):
    rng = np.random.default_rng(seed)
    classes = rng.integers(1, 5, shape).repeat(zoom, axis=1).repeat(zoom, axis=2)
    pixels = rng.integers(0, 60, (5, channels))[np.roll(classes, seed % 3, axis=2)]
    pixels = (pixels + rng.integers(0, 9, pixels.shape)).astype(dtype)
    if dtype == "float64":
        pixels[rng.random(pixels.shape) < 0.02] = rng.choice([np.nan, np.inf, -1e300])
    image, given_classes = cc.Image(pixels, "ZYXC"), classes.copy()
    cells = cc.find_cells(classes, NUCLEUS, cytoplasm, anucleate=RED_CELL, image=image)
    sizes = cells.table.filter(regex="^(area|volume)_px").iloc[:, 0]
    assert cells.table["label"].tolist() == list(range(1, len(sizes) + 1))
    assert np.bincount(cells.labels.ravel())[1:].tolist() == sizes.tolist()
    assert np.array_equal(cells.labels > 0, np.isin(cells.classes, cells.setup.values))
    assert np.array_equal(cells.nuclei, cells.labels * (cells.classes == NUCLEUS))
    nucleated = cells.table["label"][cells.table["class"] == NUCLEUS]
    assert set(nucleated) == set(cells.nuclei.ravel()) - {0}
    assert np.array_equal(classes, given_classes)


def test_small_clean_nuclei_beside_large_ones_are_no_specks():
    discs = [(NUCLEUS, (40, x), r) for x, r in [(15, 6), (45, 10), (90, 20), (160, 30)]]
    assert len(cc.find_cells(drawn((80, 200), *discs), NUCLEUS).table) == 4


def test_a_large_object_with_no_waist_stays_whole_among_small_ones():
    classes = crowd(12, pitch=30)
    classes[:130] = BACKGROUND
    large = ball(classes.shape, (60, 100), (25, 80))
    classes[large] = NUCLEUS
    assert cc.find_cells(classes, NUCLEUS).table["area_px"].max() == large.sum()


@pytest.mark.parametrize("spikes", [0, 9], ids=["smooth", "ragged"])
def test_two_distant_lobes_in_one_round_cytoplasm_are_one_cell(spikes):
    y, x = np.ogrid[-60:60, -60:60]
    classes = 1 + (np.hypot(y, x) < 42 + spikes * np.cos(11 * np.arctan2(y, x)))
    classes[np.hypot(np.abs(y) - 20, x) < 10] = NUCLEUS
    assert find(classes).table["lobes"].tolist() == [2]
