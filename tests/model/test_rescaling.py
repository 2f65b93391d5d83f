import cv2
import dask.array as da
import numpy as np
import pytest

import chromacell as cc
from chromacell.learning.collect import annotation_shapes, collect_samples
from chromacell.learning.train import learn
from chromacell.model.predictor import Predictor
from chromacell.model.rescaling import at_pixel_size
from tests import spoiling
from tests.fields import disc_truth, painted, scribbles


def field(size, claimed=None, seed=0):
    """Paint small and large discs of one colour, which only their size tells apart."""
    shape = round(120 / size), round(150 / size)
    small, large = (disc_truth(shape, seed, (round(radius / size),)) for radius in (5, 20))
    truth = np.vstack([small, 2 * large - 1])
    pixels = painted(truth, {1: (236, 228, 222), 2: (120, 80, 150), 3: (120, 80, 150)}, seed=seed)
    return cc.Image(pixels, "YXS", dict.fromkeys("YX", claimed or size)), truth


def agreement(model, size, claimed=None):
    image, truth = field(size, claimed, seed=1)
    return (model.predict(image) == truth).mean()


@pytest.fixture(scope="module")
def model():
    image, truth = field(0.5)
    return cc.train([image], [scribbles(truth)])


@pytest.mark.parametrize("size", [1 / 6, 0.25, 1, 1.25])
def test_an_image_is_classified_at_the_pixel_size_of_the_model(model, size):
    assert model.pixel_size == 0.5
    assert agreement(model, size) > 0.97


def test_the_same_pixels_without_their_size_are_classified_worse(model):
    assert agreement(model, 1 / 6, claimed=0.5) < 0.9


@pytest.mark.parametrize("claimed", [0.45, 0.56, 352.8, 5e-7])
def test_a_small_difference_or_an_impossible_size_changes_nothing(model, claimed):
    image = field(0.5, claimed)[0]
    np.testing.assert_array_equal(model.confidence(image), model.confidence(image.data))


def test_a_size_that_is_far_off_is_warned_of_and_not_followed(model):
    image = field(0.5, 20)[0]
    with pytest.warns(UserWarning, match="pixels of 20 µm, but the model learned from 0.5"):
        np.testing.assert_array_equal(model.predict(image), model.predict(image.data))


def test_a_rough_preview_can_do_without(model):
    image = field(1)[0]
    found = Predictor(model, image, rescale=False).whole("classes")
    np.testing.assert_array_equal(found, model.predict(image.data))


def test_images_of_several_sizes_are_learned_at_the_first_that_is_plausible():
    images, truths = zip(field(0.5, 40), field(0.5), field(0.25, seed=2), strict=True)
    model = cc.train(images, list(map(scribbles, truths)))
    assert [each.pixel_size for each in model.samples] == [40, 0.5, 0.5]
    assert model.pixel_size == 0.5
    assert agreement(model, 0.5) > 0.97


def test_samples_that_were_taken_at_another_size_are_estimated(model):
    image, truth = field(0.25, seed=2)
    shapes = annotation_shapes(image, scribbles(truth), model.classes)
    few = model.samples[0].subset(np.s_[::300])
    more = learn([few, collect_samples(image, shapes, model.classes)], model.classes)
    assert more.pixel_size == 0.5
    assert agreement(more, 0.5) > 0.95


@pytest.mark.parametrize(
    ("zoom", "how"), [(0.5, cv2.INTER_AREA), (0.3, cv2.INTER_AREA), (2.5, cv2.INTER_CUBIC)]
)
def test_the_view_equals_opencv(zoom, how):
    pixels = np.random.default_rng(0).random((60, 80, 3), np.float32)
    view = at_pixel_size(cc.Image(pixels, "YXS", {"Y": zoom, "X": zoom}), 1)
    expected = cv2.resize(pixels, None, fx=zoom, fy=zoom, interpolation=how)
    np.testing.assert_allclose(view.block(view.volume())[0], expected, atol=1e-4)


@pytest.mark.parametrize("size", [0.3, 1])
def test_fill_stays_fill(model, size):
    image, truth = field(size, seed=1)
    padded = cc.Image(spoiling.padded(image.data, 0)[0], "YXS", image.spacing)
    assert (model.predict(padded)[:, truth.shape[1] :] == 1).mean() > 0.995


def test_a_series_of_stacks_agrees_in_tiles_and_chunks(model):
    frames = np.array([[field(0.8, seed=z + t)[0].data[100:200] for z in range(3)] for t in (0, 1)])
    spacing = {"Z": 3, "Y": 0.8, "X": 0.8}
    whole = model.confidence(cc.Image(frames, "TZYXS", spacing))
    assert whole.shape == frames.shape[:-1]
    lazy = cc.Image(da.from_array(frames, (1, 2, 61, 99, 3)), "TZYXS", spacing)
    np.testing.assert_array_equal(model.confidence(lazy, tile=70).compute(), whole)
