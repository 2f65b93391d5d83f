import dask.array as da
import numpy as np
import pytest
import zarr

import chromacell as cc
from chromacell.model.channels import matched_image
from tests.fields import disc_truth, painted, scribbles

TRUTH = disc_truth()
DRAWN = scribbles(TRUTH)
NAMES = "DAPI", "GFP", "RFP", "Cy5"
PIXELS = painted(TRUTH, {1: (9, 9, 9, 9), 2: (20, 90, 9, 150), 3: (200, 30, 70, 9)})
GREY = painted(TRUTH, {1: 20, 2: 90, 3: 200})
GREY_AS_RGB = np.dstack([GREY] * 3)
STORES = {
    "numpy": np.asarray,
    "dask": da.from_array,
    "zarr": lambda a: zarr.create_array({}, data=a),
}


def named(order, names=NAMES, store=np.asarray):
    planes = store(np.moveaxis(PIXELS[..., order], -1, 0))
    return cc.Image(planes, "CYX", channel_names=tuple(names[index] for index in order))


@pytest.fixture(scope="module", params=["context", "color"])
def model(request):
    return cc.train([named([0, 1, 2])], [DRAWN], features=request.param)


@pytest.mark.parametrize("store", STORES)
@pytest.mark.parametrize("order", [[2, 1, 0], [1, 2, 0], [3, 0, 1, 2], [2, 3, 0, 1]])
def test_channels_are_found_by_name_in_any_order_and_letter_case(model, order, store):
    image = named(order, [f" {name.lower()}" for name in NAMES], STORES[store])
    np.testing.assert_array_equal(model.predict(image), model.predict(named([0, 1, 2])))
    matched = matched_image(model, image)
    np.testing.assert_array_equal(matched.data, named([0, 1, 2]).data)
    np.testing.assert_array_equal(matched.data[1, 5:9], PIXELS[5:9, :, 1])


def test_names_that_find_no_match_pair_up_in_their_order(model):
    expected = model.predict(named([0, 1, 2]))
    renamed = named([1, 0, 2], ("Hoechst", "GFP", "mCherry"))
    for image in renamed, cc.Image(PIXELS[..., :3], "YXC"):
        np.testing.assert_array_equal(model.predict(image), expected)


@pytest.mark.parametrize("image", [named([0, 1]), named([0, 1, 2, 3], ("DAPI", "GFP", "a", "b"))])
def test_a_missing_channel_is_named(model, image):
    with pytest.raises(cc.InputError, match=r"learned from \['DAPI', 'GFP', 'RFP'\]"):
        model.predict(image)


def test_samples_are_aligned_by_name(tmp_path):
    model = cc.train([named([3, 1, 0]), named([0, 1]), named([1, 0])], [DRAWN] * 3)
    assert model.channel_names == ("DAPI", "GFP")
    for samples in model.samples:
        np.testing.assert_array_equal(samples.values, model.samples[1].values)
    model.save(tmp_path / "model")
    assert (cc.load_model(tmp_path / "model").predict(named([1, 0])) == TRUTH).mean() > 0.99


@pytest.mark.parametrize("store", STORES)
def test_grey_saved_as_rgb_is_grey_either_way_round(store):
    from_grey, from_rgb = (cc.train([image], [DRAWN]) for image in (GREY, GREY_AS_RGB))
    assert from_grey.fingerprint == from_rgb.fingerprint
    found = from_grey.predict(STORES[store](GREY_AS_RGB))
    np.testing.assert_array_equal(found, from_rgb.predict(GREY))


@pytest.mark.parametrize("store", STORES)
def test_a_model_of_three_equal_channels_takes_grey(store):
    model = cc.train([cc.Image(GREY_AS_RGB, "YXC")], [DRAWN])
    np.testing.assert_array_equal(model.predict(STORES[store](GREY)), model.predict(GREY_AS_RGB))


def test_a_coloured_scale_bar_leaves_a_picture_grey_and_a_few_coloured_cells_do_not():
    model, marked = cc.train([GREY], [DRAWN]), GREY_AS_RGB.copy()
    marked[-6:-3, :40] = 255, 255, 0
    assert (model.predict(marked) == TRUTH).mean() > 0.98
    sparse = np.zeros_like(marked)
    sparse[50:60, 50:60, 2] = 200
    with pytest.raises(cc.InputError, match="has 3 channels, but the model learned from 1"):
        model.predict(sparse)


def test_grey_among_colour_pictures_is_a_colour():
    grey = np.dstack([painted(TRUTH)[..., 1]] * 3)
    model = cc.train([grey, painted(TRUTH)], [DRAWN] * 2)
    assert (model.predict(grey) == TRUTH).mean() > 0.99
