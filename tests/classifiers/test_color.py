import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import chromacell as cc
from chromacell.classifiers.color.engine import forget_tables
from chromacell.learning.lvq import lvq1
from chromacell.model.classes import default_class
from chromacell.model.predictor import Predictor
from tests.published import (
    assert_nearest,
    color_cube,
    color_model,
    four_color_image,
    random_model,
    squared_distances,
)

# Large enough for a colour table, which small images do without.
TABLED = (260, 260)


def test_all_8_bit_colours_get_the_class_of_their_nearest_prototype():
    image, truth = four_color_image(blur=2, noise=25)
    codebook = lvq1(image.reshape(-1, 3), truth.ravel())
    model, cube = color_model(codebook.prototypes, codebook.classes), color_cube()
    found = model.predict(cube)

    red, green, blue = np.square(np.arange(256, dtype="f4") - model.prototypes.T[..., None])
    least = np.full((4, 256, 256**2), np.inf, np.float32)
    for k, value in enumerate(model.prototype_classes):
        plane = (green[k, :, None] + blue[k]).ravel()
        for own, along_red in zip(least[value - 1], red[k], strict=True):
            np.minimum(own, plane + along_red, out=own)
    least = least.reshape(4, -1)
    own = np.take_along_axis(least, found.reshape(1, -1) - 1, axis=0)[0]
    assert (own <= least.min(axis=0) * (1 + 1e-5)).all()
    assert np.array_equal(model.predict(cube), found), "the filled table"
    assert np.array_equal(model.predict(cube.astype(np.uint16)), found), "the other table"


@pytest.mark.parametrize(
    ("dtype", "low", "high"),
    [
        ("u1", 0, 255),
        ("i1", -128, 127),
        (">u2", 0, 65535),
        ("u2", 30000, 30040),
        ("i8", -(10**6), 10**6),
        ("?", 0, 1),
        ("f2", 0, 1),
        (">f4", -1e30, 1e30),
        ("f8", 0, 1e-30),
    ],
)
@pytest.mark.parametrize("channels", [1, 2, 3, 7])
def test_any_dtype_range_and_channel_count(dtype, low, high, channels):
    model = random_model(9, channels, low, high)
    values = np.random.default_rng(1).uniform(low, high, (*TABLED, channels))
    pixels = (values > 0.5 if dtype == "?" else values).astype(dtype)
    assert_nearest(model, pixels, model.predict(cc.Image(pixels, "YXC")))


@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(st.integers(1, 40), st.sampled_from([2, 16, 256]), st.sampled_from(["u1", "f4"]))
def test_tables_break_ties_as_the_search_does(count, levels, dtype):
    rng = np.random.default_rng(count)
    step = 256 // levels
    model = color_model(rng.integers(0, levels, (count, 3)) * step + 60, rng.integers(1, 5, count))
    image = rng.integers(0, 256, (*TABLED, 3)).astype(dtype)
    predictor = Predictor(model, image)
    searched = predictor.compute(predictor.image.volume(), "classes", "confidence")["classes"][0]
    assert np.array_equal(model.predict(image), searched)
    assert np.array_equal(model.prototype_classes[predictor.whole("prototypes")], searched)


@pytest.mark.parametrize("dtype", ["u1", "u2"])
def test_memory_layout_does_not_matter(dtype):
    model = random_model()
    rgba = np.random.default_rng(0).integers(0, 256, (*TABLED, 4)).astype(dtype)
    rgb = rgba[..., :3].copy()
    rgb.flags.writeable = False
    expected = model.predict(rgb)
    planar = cc.Image(np.ascontiguousarray(rgb.transpose(2, 0, 1)), "CYX")
    for same in rgba, np.asfortranarray(rgb), planar:
        assert np.array_equal(model.predict(same), expected)
    assert np.array_equal(model.predict(rgb[::-1, ::2]), expected[::-1, ::2])
    assert np.array_equal(model.predict(rgb[:1, :1]), expected[:1, :1])
    assert rgba.flags.writeable


def test_confidence_runs_from_a_tie_to_a_prototype():
    model = color_model([[0], [10], [110]], [1, 1, 2], reach=25)
    image = np.array([[10, 5, 60, 110, 130, 140]], np.uint8)
    assert model.confidence(image)[0, :4] == pytest.approx([1, 100 / 110, 0, 1])
    assert model.unfamiliar(image).tolist() == [[False, False, True, False, False, True]]


def test_unfamiliar_means_beyond_reach():
    model, image = random_model(), np.random.default_rng(0).uniform(0, 255, (40, 50, 3))
    expected = squared_distances(model, image).min(axis=-1) > model.reach**2
    assert 0.1 < expected.mean() < 0.9
    assert np.array_equal(model.unfamiliar(image), expected)


@pytest.mark.parametrize("shape", [(4, 4), TABLED])
def test_missing_values_are_unfamiliar_background(shape):
    classes = default_class(1), default_class(2, "background"), default_class(3)
    model = replace(random_model(), classes=classes)
    image = np.full((*shape, 3), model.prototypes[0], float)
    image[0, :4, 1] = np.nan, np.inf, -np.inf, 1e300
    bad = image[..., 1] != image[1, 1, 1]
    assert np.array_equal(model.predict(image), np.where(bad, 2, 1))
    assert np.array_equal(model.unfamiliar(image), bad)
    assert np.array_equal(model.confidence(image), ~bad)


@pytest.mark.parametrize("dtype", ["u1", "u2"])
def test_extra_memory_does_not_grow_with_the_image(dtype, monkeypatch):
    monkeypatch.setattr("chromacell.model.predictor.map_threads", map)
    model, image = random_model(), np.full((4000, 4000, 3), 100, dtype)
    model.predict(image[:300, :300])
    forget_tables()
    tracemalloc.start()
    classes = model.predict(image)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < classes.nbytes + 12e6


@pytest.mark.parametrize(
    ("high", "image"),
    [
        (255, np.full((8, 8, 3), 0.8)),
        (255, np.full((8, 8, 3), 40000, np.uint16)),
        (1, np.full((8, 8, 3), 200, np.uint8)),
        (65535, np.full((8, 8, 3), 200, np.uint8)),
    ],
)
def test_an_image_on_another_scale_is_warned_of(high, image):
    with pytest.warns(UserWarning, match="Rescale the image"):
        random_model(high=high).predict(image)


@pytest.mark.parametrize("level", [0, 150, 30000])
def test_blank_and_dim_fields_are_not_warned_of(level):
    assert color_model([[200], [20000]]).predict(np.full((8, 8), level, np.uint16)).all()
