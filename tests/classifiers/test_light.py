"""No part of an image, and no change of its light, spoils the rest."""

from functools import cache, partial

import dask.array as da
import numpy as np
import pytest
from scipy import ndimage

import chromacell as cc
from chromacell.classifiers import pixels as sampling
from chromacell.classifiers.background import overview
from chromacell.classifiers.context import engine
from tests import spoiling
from tests.fields import STAINS, disc_truth, painted, scribbles

SHAPE = 256, 300
PALE = {1: (236, 228, 222), 2: (216, 198, 208), 3: (120, 84, 160)}


def brightfield(seed):
    truth = disc_truth(SHAPE, seed)
    return painted(truth, PALE, 3, seed=seed), truth


def fluorescence(seed):
    truth = disc_truth(SHAPE, seed, radii=(13,))
    return painted(truth, {1: 500, 2: 800}, 25, np.uint16, seed), truth


@cache
def model_of(field):
    pixels, truth = field(0)
    return cc.train([pixels], [scribbles(truth)])


def changed_share(field, spoil):
    pixels, _ = field(1)
    spoiled, back = spoil(pixels)
    found = back(model_of(field).predict(spoiled))
    return (found != model_of(field).predict(pixels))[found > 0].mean()


FILLS = {
    "beside": spoiling.padded,
    "all round": partial(spoiling.padded, sides=((201, 90), (33, 250))),
    "a thin strip": partial(spoiling.padded, sides=((0, 4), (0, 0))),
    "eyepiece": spoiling.eyepiece,
}


@pytest.mark.parametrize("shape", FILLS)
@pytest.mark.parametrize(
    ("field", "value"),
    [
        *((brightfield, value) for value in (0, 255, np.nan)),
        *((fluorescence, value) for value in (0, 65535, np.nan)),
    ],
)
def test_fill_is_sure_background_and_changes_no_other_pixel(field, value, shape):
    assert changed_share(field, partial(FILLS[shape], value=value)) < 0.004
    spoiled = FILLS[shape](field(1)[0], value)[0]
    fill = ndimage.binary_opening(
        np.atleast_3d((spoiled == value) | np.isnan(spoiled)).all(axis=2), np.ones((4, 4))
    )
    model = model_of(field)
    assert (model.predict(spoiled)[fill] == 1).mean() > 0.999
    assert model.unfamiliar(spoiled)[fill].mean() < 0.001
    assert model.confidence(spoiled)[fill].mean() > 0.999


@pytest.mark.parametrize(
    ("field", "spoil"),
    [
        (brightfield, partial(spoiling.turned, value=0)),
        (brightfield, partial(spoiling.turned, value=255)),
        (brightfield, partial(spoiling.missing_tile, value=0)),
        (brightfield, spoiling.photographed_eyepiece),
        (brightfield, partial(spoiling.blotted, value=(50, 20, 60))),
        (brightfield, spoiling.vignetted),
        (brightfield, partial(spoiling.vignetted, loss=0.5)),
        (brightfield, spoiling.with_hot_pixel),
        (fluorescence, partial(spoiling.turned, value=0)),
        (fluorescence, partial(spoiling.missing_tile, value=0)),
        (fluorescence, partial(spoiling.blotted, value=3000)),
        (fluorescence, spoiling.vignetted),
        (fluorescence, partial(spoiling.glowing, height=600)),
        (fluorescence, partial(spoiling.glowing, height=300, center=(0.2, -0.3), width=0.4)),
        (fluorescence, partial(spoiling.rescaled, offset=400)),
        (fluorescence, partial(spoiling.rescaled, gain=4)),
        (fluorescence, partial(spoiling.rescaled, gain=0.25)),
        (fluorescence, spoiling.with_hot_pixel),
        (fluorescence, partial(spoiling.with_hot_pixel, value=-1e9)),
    ],
    ids=lambda each: getattr(each, "func", each).__name__,
)
def test_a_spoiled_image_keeps_its_classes(field, spoil):
    assert changed_share(field, spoil) < 0.012


@pytest.mark.parametrize(
    "spoil",
    [
        partial(spoiling.padded, value=0),
        partial(spoiling.glowing, height=600),
        partial(spoiling.rescaled, gain=4),
        spoiling.with_hot_pixel,
    ],
    ids=lambda each: getattr(each, "func", each).__name__,
)
def test_a_spoiled_image_teaches_the_same(spoil):
    pixels, truth = fluorescence(0)
    spoiled = spoil(pixels)[0]
    drawn = np.pad(scribbles(truth), ((0, 0), (0, spoiled.shape[1] - SHAPE[1])), constant_values=1)
    other, expected = fluorescence(1)
    assert (cc.train([spoiled], [drawn]).predict(other) == expected).mean() > 0.99


def test_fill_takes_the_class_that_is_marked_as_background_or_else_the_plainest():
    pixels, truth = fluorescence(0)
    padded, drawn = spoiling.padded(pixels, 0)[0], np.array([0, 9, 4])[scribbles(truth)]
    assert cc.train([pixels], [drawn]).predict(padded)[0, -1] == 9
    assert cc.train([pixels], [drawn], ["background", "other"]).predict(padded)[0, -1] == 4


@pytest.mark.parametrize(
    ("colors", "noise"),
    [
        ({1: -3, 2: 120}, 4),  # a background that is clipped at 0
        ({1: -50, 2: 120}, 4),
        ({1: 20, 2: 400}, 4),  # saturated nuclei
        ({1: (300, 300, 300), 2: (150, 90, 170)}, 4),  # overexposed glass
        ({1: (230, 225, 220), 2: (-40, -40, -40)}, 4),  # black nuclei
        ({1: 255, 2: 0}, 0),  # a drawing
    ],
)
def test_clipped_pixels_are_no_fill(colors, noise):
    truth = disc_truth(SHAPE, radii=(22,))
    model = cc.train([painted(truth, colors, noise)], [scribbles(truth)])
    assert (model.predict(painted(truth.T, colors, noise, seed=1)) == truth.T).mean() > 0.99


def test_a_masked_background_that_was_drawn_on_is_no_fill():
    def masked(radius):
        truth = np.uint8(1 + (np.hypot(*(np.indices(SHAPE) - 130)) < radius))
        return painted(truth, {1: 0, 2: 600}, 30, np.uint16) * (truth > 1), truth

    (pixels, truth), (other, expected) = masked(100), masked(115)
    assert (cc.train([pixels], [scribbles(truth)]).predict(other) == expected).mean() > 0.99


@pytest.mark.parametrize("colors", [{1: 100, 2: 400}, {1: 220, 2: 150}])
@pytest.mark.parametrize("place", [(128, 150), (0, 0), (128, 400)])
def test_a_cell_as_large_as_the_field_is_no_shade_or_glow(colors, place):
    truth = disc_truth(SHAPE, radii=(30,))
    model = cc.train([painted(truth, colors, 3, np.uint16)], [scribbles(truth)])
    distance = np.hypot(*(np.indices(SHAPE) - np.reshape(place, (2, 1, 1))))
    large = np.uint8(1 + (distance < np.quantile(distance, 0.35)))
    assert (model.predict(painted(large, colors, 3, np.uint16)) == large).mean() > 0.99


@pytest.mark.parametrize("factor", [1, 2, 6])
@pytest.mark.parametrize("offset", [0, 300])
def test_an_empty_field_stays_background_whatever_its_noise(factor, offset):
    empty = np.ones(SHAPE, int)
    dark = painted(empty, {1: 500 + offset}, 25 * factor, np.uint16)
    assert (model_of(fluorescence).predict(dark) == 1).all()
    assert (model_of(brightfield).predict(painted(empty, PALE, 2 * factor)) == 1).all()


def test_faint_dust_in_an_empty_field_is_not_raised_to_cells():
    truth = np.ones(SHAPE, int)
    truth[40:50, 60:70] = truth[150:160, 200:210] = 2
    dusty = painted(truth, {1: 500, 2: 550}, 25, np.uint16)
    assert (model_of(fluorescence).predict(dusty) == 1).all()


def test_a_marker_that_is_off_is_not_raised_and_dims_no_other_channel():
    colors = {1: (100, 100), 2: (900, 130), 3: (900, 700)}
    discs = disc_truth(radii=(14,))
    truth = np.hstack([discs, 2 * discs - 1])

    def field(classes, gain=1):
        return cc.Image(painted(classes, colors, 15, np.uint16) * gain, "YXC")

    model = cc.train([field(truth)], [scribbles(truth)])
    for half in np.hsplit(truth, 2):
        for gain in 1, 4, 0.25:
            assert (model.predict(field(half, gain)) == half).mean() > 0.99


def test_solid_tissue_is_seen_in_the_light_of_the_training_image():
    truth = disc_truth(SHAPE)
    model = cc.train([painted(truth)], [scribbles(truth)])
    solid = np.maximum(disc_truth(SHAPE, 1), 2)
    assert (model.predict(painted(solid)) == solid).mean() > 0.99
    dimmed = painted(truth, {value: np.multiply(rgb, 0.7) for value, rgb in STAINS.items()})
    assert (model.predict(dimmed) == truth).mean() > 0.99


def test_a_slide_with_fill_and_shading_agrees_in_tiles_and_chunks(monkeypatch):
    monkeypatch.setattr(engine, "_SAMPLED_WHOLE", 1000)
    for module in overview, sampling:
        monkeypatch.setattr(module, "READ_WHOLE", 1000)
    truth = disc_truth((800, 900), 2)
    slide, back = spoiling.eyepiece(spoiling.vignetted(painted(truth, PALE, 3))[0], 0)
    model = model_of(brightfield)
    assert (model.predict(slide) == np.maximum(back(truth), 1)).mean() > 0.99
    for apply in model.confidence, model.unfamiliar:
        whole = apply(slide)
        np.testing.assert_array_equal(apply(slide, tile=333), whole)
        np.testing.assert_array_equal(apply(da.from_array(slide, (450, 301, 3))).compute(), whole)
