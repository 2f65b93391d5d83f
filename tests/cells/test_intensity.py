import numpy as np
import pytest
from pandas.testing import assert_frame_equal
from scipy import ndimage
from skimage.color import hdx_from_rgb, rgb_from_hdx, separate_stains
from skimage.segmentation import expand_labels

import chromacell as cc
from chromacell.cells import blocks
from chromacell.cells.completion import expanded
from tests.cells.drawing import CYTOPLASM, NUCLEUS, RED_CELL, ball, crowd, drawn

RNG = np.random.default_rng


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, shape: rng.integers(0, 4, shape, np.uint8),
        lambda rng, shape: rng.integers(0, 65536, shape, np.uint16),
        lambda rng, shape: (rng.standard_cauchy(shape) ** 5).astype(np.float32),
        lambda rng, shape: np.where(rng.random(shape) < 0.2, np.nan, rng.random(shape, np.float32)),
    ],
    ids=["ties", "16-bit", "wild", "missing"],
)
def test_sum_median_and_max_equal_numpys(draw):
    labels = RNG(0).zipf(1.5, (3, 40, 50)) % 60
    pixels = draw(RNG(1), (2, *labels.shape))
    table = cc.measure_cells(labels, image=cc.Image(pixels, "CZYX"))
    for name, function in {"sum": np.nansum, "median": np.nanmedian, "max": np.nanmax}.items():
        expected = [function(pixels[1][labels == one].astype(float)) for one in table["label"]]
        assert table[f"{name}_channel2"].tolist() == pytest.approx(expected, rel=1e-9), name


@pytest.mark.parametrize(("noise", "pitch"), [(0, 40), (10, 40), (10, 22), (60, 30)])
def test_a_cell_is_measured_above_an_uneven_background(noise, pitch):
    mask = crowd(8, pitch=pitch) == NUCLEUS
    y, x = np.indices(mask.shape)
    glow = 400 + 0.8 * x + 200 * np.cos(y / 200)
    pixels = glow + 300 * mask + RNG(0).normal(0, noise, mask.shape)
    labels = np.where(mask, (y + pitch // 2) // pitch * 10 + (x + pitch // 2) // pitch, 0)
    table = cc.measure_cells(labels, image=pixels)
    errors = table["net_mean_intensity"] - 300
    assert abs(errors.mean()) < 3 + noise / 20
    assert errors.abs().quantile(0.9) < 6 + noise / 5
    assert np.allclose(table["net_sum_intensity"], table["net_mean_intensity"] * table["area_px"])


def test_fill_is_no_background_but_a_background_of_zero_is():
    mask = ball((80, 80), (40, 45), 10)
    pixels = np.where(mask, 700, 400) + RNG(0).normal(0, 5, mask.shape)
    pixels[:, :26] = 0
    assert cc.measure_cells(mask, image=pixels)["background_intensity"][0] == pytest.approx(
        400, abs=2
    )
    assert cc.measure_cells(mask, image=mask * 9)["net_mean_intensity"][0] == 9


def test_a_ring_serves_as_the_cytoplasm():
    classes = drawn((70, 130), (NUCLEUS, (35, 35), 10), (RED_CELL, (35, 100), 10))
    pixels = np.select([classes == NUCLEUS, ball(classes.shape, (35, 35), 19)], [700.0, 300], 100)
    cells = cc.find_cells(classes, NUCLEUS, anucleate=RED_CELL, image=pixels, ring=6, refine=False)
    assert np.array_equal(cells.labels == 1, expand_labels(cells.nuclei, 6) == 1)
    assert np.array_equal(cells.labels == 2, cells.classes == RED_CELL)
    known = {"cytoplasm_mean_intensity": 300, "nucleus_over_cytoplasm_intensity": 7 / 3}
    known |= {"background_intensity": 100, "net_nucleus_over_cytoplasm_intensity": 3}
    assert cells.table.loc[0, list(known)].to_dict() == pytest.approx(known, rel=0.03)
    assert "nc_ratio" not in cells.table
    with pytest.raises(cc.InputError, match="no cytoplasm class"):
        cc.find_cells(classes, NUCLEUS, CYTOPLASM, ring=6)


@pytest.mark.parametrize(
    ("shape", "steps"), [((1, 60, 70), (1, 1, 1)), ((9, 30, 40), (2.5, 1.2, 1))]
)
def test_each_pixel_of_a_rim_goes_to_a_nearest_cell(shape, steps):
    labels = (RNG(0).random(shape) < 0.004) * RNG(1).integers(1, 5, shape, np.int32)
    away = np.array([ndimage.distance_transform_edt(labels != n, steps) for n in (1, 2, 3, 4)])
    grown = expanded(labels, 5, np.array(steps, float))
    assert np.array_equal(grown > 0, away.min(axis=0) <= 5)
    chosen = np.take_along_axis(away, np.maximum(grown - 1, 0)[None], 0)[0]
    assert np.allclose(chosen[grown > 0], away.min(axis=0)[grown > 0])


def test_limits_of_size_are_in_micrometres():
    classes = drawn(
        (50, 150), *[(NUCLEUS, (25, 25 + 50 * i), r) for i, r in enumerate((8, 10, 14))]
    )
    cells = cc.find_cells(classes, NUCLEUS, pixel_size=0.5, min_diameter=9, max_diameter=12)
    assert cells.table[["label", "x_px"]].to_numpy().tolist() == [[1, 75]]
    assert np.array_equal(cells.classes == NUCLEUS, cells.labels == 1)
    with pytest.raises(cc.InputError, match="no pixel size"):
        cc.find_cells(classes, NUCLEUS, min_diameter=9)
    with pytest.raises(cc.InputError, match="Raise max_diameter"):
        cc.CellSettings(min_diameter=9, max_diameter=3)


DAB = [0.05, 0.3, 0.5, 0.9]
NUCLEI = drawn((120, 240), *[(NUCLEUS, (60, 30 + 60 * i), 12) for i in range(4)])


def immunostain(white, noise=2.0):
    inside = NUCLEI == NUCLEUS
    amounts = np.dstack([0.4 * inside, np.repeat(DAB, 60) * inside])
    stains = rgb_from_hdx[:2] / np.linalg.norm(rgb_from_hdx[:2], axis=1, keepdims=True)
    pixels = white * 10 ** -(amounts @ stains) + RNG(0).normal(0, noise, (*inside.shape, 3))
    return np.rint(pixels).clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize("fill", [None, 0, 255])
@pytest.mark.parametrize("white", [(240, 240, 240), (205, 195, 185), (255, 255, 255)])
def test_stains_are_measured_against_the_images_own_white(white, fill):
    pixels, labels = immunostain(np.array(white)), ndimage.label(NUCLEI == NUCLEUS)[0]
    if fill is not None:
        pixels = np.pad(pixels, ((0, 300), (0, 0), (0, 0)), constant_values=fill)
        labels = np.pad(labels, ((0, 300), (0, 0)))
    table = cc.measure_cells(labels, image=pixels)
    assert table["mean_dab"].tolist() == pytest.approx(DAB, abs=0.015)
    assert table["mean_haematoxylin"].tolist() == pytest.approx([0.4] * 4, abs=0.015)
    assert not table.filter(regex="background|net_|grade").size


def test_stains_agree_with_scikit_image_at_any_depth():
    pixels, labels = immunostain(np.full(3, 255), noise=0), ndimage.label(NUCLEI == NUCLEUS)[0]
    # scikit-image counts in units of the density of a millionth of white.
    theirs = ndimage.mean(6 * separate_stains(pixels, hdx_from_rgb)[..., 1], labels, [1, 2, 3, 4])
    for image in (pixels, pixels.astype(np.uint16) * 16, pixels / 255):
        assert cc.measure_cells(labels, image=image)["mean_dab"].tolist() == pytest.approx(
            theirs, rel=0.002
        )


@pytest.mark.parametrize("dyes", [(1, 1, 1), (0, 0.2, 1), (1, 0.8, 0.9)])
def test_fluorescence_saved_as_rgb_has_a_background_and_no_stains(dyes):
    glow = 12 + 200 * (NUCLEI == NUCLEUS) * RNG(0).uniform(0.5, 1, NUCLEI.shape)
    table = cc.measure_cells(NUCLEI == NUCLEUS, image=np.uint8(glow[..., None] * dyes))
    assert "background_blue" in table
    assert "mean_dab" not in table


def test_grades_give_the_h_score_and_can_be_changed_without_finding_again():
    image = immunostain(np.full(3, 240))
    cells = cc.find_cells(NUCLEI, NUCLEUS, image=image, grades=(0.2, 0.4, 0.6))
    assert cells.table["grade"].tolist() == [0, 1, 2, 3]
    assert cells.summary().loc[0, ["h_score", "percent_grade_2"]].tolist() == [150, 25]
    stricter = cells.graded([0.4, 1, 2])
    assert (stricter.summary()["h_score"][0], cells.summary()["h_score"][0]) == (50, 150)
    cc.CellEditor(stricter).merge([3, 4])
    assert stricter.table["grade"].tolist() == [0, 0, 1]
    with pytest.raises(cc.InputError, match="ascending"):
        cells.graded([0.6, 0.4, 0.2])
    with pytest.raises(cc.InputError, match="no DAB density"):
        cc.find_cells(NUCLEI, NUCLEUS).graded([0.2, 0.4, 0.6])


@pytest.mark.parametrize("colour", [False, True], ids=["fluorescence", "stain"])
def test_a_row_is_the_same_whichever_block_holds_its_cell(colour, monkeypatch):
    classes = crowd(6, pitch=34)
    classes[(classes == NUCLEUS) & (np.indices(classes.shape) % 9 < 3).all(axis=0)] = 5
    pixels = np.choose(classes // 2, [100, 500, 900]) + RNG(0).normal(0, 9, classes.shape)
    pixels = np.uint8(245 - pixels[..., None] * (0.2, 0.18, 0.1)) if colour else pixels

    def table():
        cells = cc.find_cells(classes, NUCLEUS, spots=5, ring=8, image=pixels, refine=False)
        return cells.table.drop(columns="label").sort_values(["y_px", "x_px"], ignore_index=True)

    whole = table()
    monkeypatch.setattr(blocks, "BLOCK_2D", (1, 64, 80))
    assert whole["spot_count"].min() > 0
    assert_frame_equal(table(), whole, check_exact=True)
