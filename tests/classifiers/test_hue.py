import colorsys

import numpy as np
import pytest

import chromacell as cc
from tests import spoiling
from tests.fields import disc_truth, painted
from tests.published import assert_hue_labels, color_cube
from tests.shared_data import DATA, needs_data

PICTURE = np.random.default_rng(0).integers(0, 256, (60, 70, 3), np.uint8)


def test_all_8_bit_colours_get_the_published_label():
    model, cube = cc.hue_som(), color_cube()
    labels = model.predict(cube)
    for rows in np.split(np.arange(4096), 512):
        assert_hue_labels(model, cube[rows], labels[rows])
    assert np.array_equal(model.predict(cube.astype(np.uint16)), labels)


@pytest.mark.parametrize("grid", [(1, 1), (3, 3), (2, 7), (6, 6), (11, 23)])
@pytest.mark.parametrize(("delta_v", "delta_s"), [(0, 0), (0.37, 0.05), (0.1, 0.5), (0.5, 1)])
def test_any_grid_and_thresholds(grid, delta_v, delta_s):
    model = cc.hue_som(grid, delta_v=delta_v, delta_s=delta_s)
    for image in PICTURE, PICTURE.astype(np.float32):
        assert_hue_labels(model, image, model.predict(image))


@pytest.mark.parametrize(
    ("dtype", "white"),
    [
        ("u2", 255),
        ("u2", 4095),
        (">u2", 65535),
        ("i8", 255),
        ("i1", 127),
        ("f2", 1),
        ("f8", 255),
        ("?", 1),
    ],
)
def test_the_full_range_is_found_from_the_pixels(dtype, white):
    image = (PICTURE > 127 if dtype == "?" else PICTURE / 255 * white).astype(dtype)
    # Off the round numbers, where a float image would tie with the thresholds.
    model = cc.hue_som(delta_v=0.2013, delta_s=0.2013)
    assert_hue_labels(model, image, model.predict(image), white)


def test_colours_on_a_threshold_keep_their_label_as_floats():
    high = np.arange(55, 256, 5)
    image = np.array([np.column_stack([high, high * 4 // 5, high * 9 // 10])], np.uint8)
    for same in image, image / 255, image.astype(np.float32) / 255:
        assert (cc.hue_som().predict(same) == 2).all()


def test_a_hot_pixel_does_not_darken_a_12_bit_image():
    image = PICTURE.astype(np.uint16) * 16
    expected = cc.hue_som().predict(image)
    image[0, 0] = 65535
    assert np.array_equal(cc.hue_som().predict(image)[1:], expected[1:])


def test_a_given_full_range_holds():
    assert (cc.hue_som(full_range=4095).predict(PICTURE) == 1).all()


def test_brightness_changes_no_label_above_the_black_threshold():
    model, bright = cc.hue_som(), PICTURE // 3 * 3
    dim = bright // 3
    lit = dim.max(axis=-1) > 51
    assert lit.mean() > 0.5
    assert np.array_equal(model.predict(dim)[lit], model.predict(bright)[lit])


def test_recolouring_follows_the_paper():
    model = cc.hue_som()
    turns = np.arctan2(*model.prototypes[2:].T[::-1].astype(float)) / (2 * np.pi) % 1
    colors = [(0, 0, 0), (191, 191, 191), *(colorsys.hsv_to_rgb(turn, 1, 191) for turn in turns)]
    expected = np.rint(colors)[model.predict(PICTURE) - 1]
    for image in PICTURE, PICTURE.astype(np.float32):
        assert model.recolor(image).dtype == np.uint8
        assert np.array_equal(model.recolor(image), expected)


def test_the_fuzzy_rule_gives_no_hue_to_what_is_both_dark_and_pale():
    image = np.array(
        [(58, 44, 44), (58, 0, 0), (250, 192, 192), (20, 0, 0), (250, 245, 245)], np.uint8
    )
    red = cc.hue_som().predict(image[None, 1:2]).item()
    assert cc.hue_som().predict(image[None]).tolist() == [[red, red, red, 1, 2]]
    assert cc.hue_som(fuzziness=0.5).predict(image[None]).tolist() == [[1, red, red, 1, 2]]


def test_confidence_falls_to_nothing_at_each_threshold():
    model = cc.hue_som((1, 6), topology="ring")
    sure = [(255, 0, 0), (0, 0, 0), (200, 200, 200)]
    tied = [(255, 128, 0), (51, 0, 0), (250, 200, 200)]
    confidence = model.confidence(np.array([sure, tied], np.uint8))
    assert confidence == pytest.approx(np.array([[1] * 3, [0] * 3]), abs=0.03)


def test_missing_values_are_black_and_unfamiliar():
    image = np.array([[(np.nan, 1, 0), (1, np.inf, 0), (1, 0, -np.inf), (1, 1, 1)]])
    model = cc.hue_som()
    assert model.predict(image).tolist() == [[1, 1, 1, 2]]
    assert model.unfamiliar(image).tolist() == [[True, True, True, False]]
    assert model.confidence(image).tolist() == [[0, 0, 0, 1]]


def test_grey_input_is_pointed_to_other_methods():
    with pytest.raises(ValueError, match=r"grey.*cluster.*train"):
        cc.hue_som().predict(PICTURE[..., 0])


@pytest.mark.parametrize("lamp", [(1, 1, 1), (0.5, 0.6, 0.7), (1, 0.9, 0.6)])
@pytest.mark.parametrize("dtype", ["u1", "f4"])
def test_a_model_fitted_to_an_image_tells_pale_cells_from_tinted_glass(lamp, dtype):
    truth, stains = disc_truth(), {1: (230, 230, 230), 2: (220, 195, 200), 3: (110, 90, 200)}
    pixels = painted(truth, {v: np.multiply(rgb, lamp) for v, rgb in stains.items()}, 1, dtype)
    pixels = spoiling.padded(pixels, 0)[0]
    labels = cc.hue_som(image=pixels).predict(pixels)[:, : truth.shape[1]]
    assert ((labels == 2) == (truth == 1)).mean() > 0.999
    assert not set(labels[truth == 2]) & set(labels[truth == 3])


def test_given_settings_outrank_fitted_ones_and_a_dark_field_keeps_the_published():
    smear, dark = (
        painted(disc_truth()),
        painted(disc_truth(radii=(14,)), {1: (5, 5, 5), 2: (0, 200, 40)}),
    )
    assert cc.hue_som(image=smear, delta_s=0.3).settings["delta_s"] == 0.3
    assert cc.hue_som(image=dark).fingerprint == cc.hue_som().fingerprint
    with pytest.raises(cc.InputError, match="is grey"):
        cc.hue_som(image=smear[..., 0])


@needs_data
def test_real_smears_come_out_as_cells_on_glass():
    for path in sorted((DATA / "smears").glob("*.jpg")):
        image = cc.read(path)
        assert 0.3 < (cc.hue_som(image=image).predict(image) == 2).mean() < 0.85, path.name
