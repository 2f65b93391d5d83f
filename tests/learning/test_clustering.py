import numpy as np
import pytest
from sklearn.cluster import KMeans

import chromacell as cc
from chromacell.learning.clustering import kmeans, quantisation_error, split_and_compete
from tests.published import four_color_image, squared_distances

IMAGE, TRUTH = four_color_image()

both_methods = pytest.mark.parametrize("method", ["kmeans", "competitive"])


@both_methods
def test_four_colours_are_found_and_numbered_from_dark_to_light(method):
    model = cc.cluster(IMAGE, method=method)
    assert (model.predict(IMAGE) == TRUTH).mean() > 0.99
    error = np.sqrt(squared_distances(model, IMAGE).min(axis=-1)).mean()
    assert model.settings["quantisation_error"] == pytest.approx(error)
    assert cc.cluster(IMAGE, method=method).fingerprint == model.fingerprint


def test_kmeans_fits_as_well_as_scikit_learn():
    pixels = four_color_image(blur=4, noise=20)[0].reshape(-1, 3).astype(float)
    theirs = KMeans(8, n_init=4, random_state=0).fit(pixels).cluster_centers_
    assert quantisation_error(pixels, kmeans(pixels, 8)) < 1.02 * quantisation_error(pixels, theirs)


def test_a_centre_that_wins_nothing_starts_again():
    pixels = np.r_[np.zeros(500), 5, 100, 101, 200][:, None]
    assert sorted(kmeans(pixels, 3, plain=True).round(-1).ravel()) == [0, 100, 200]


def test_splitting_barely_depends_on_the_seed():
    pixels = IMAGE.reshape(-1, 3)
    errors = [quantisation_error(pixels, split_and_compete(pixels, 4, seed)) for seed in range(5)]
    assert max(errors) < 1.03 * min(errors)


@both_methods
def test_an_image_with_few_colours_gets_a_class_for_each(method):
    image = np.array([[7, np.nan, 7, 9, np.inf]])
    assert cc.cluster(image, 5, method=method).prototypes.tolist() == [[7], [9]]


def test_a_series_is_sampled_from_first_to_last():
    frames = np.zeros((30, 8, 8), np.uint16)
    frames[-1] = 900
    assert cc.cluster(cc.Image(frames, "TYX"), 2).prototypes.tolist() == [[0], [900]]


def test_ink_is_unfamiliar_and_the_image_is_not():
    model, inked = cc.cluster(IMAGE), IMAGE.copy()
    inked[:10] = (250, 250, 0)
    flagged = model.unfamiliar(inked)
    assert flagged[:10].all()
    assert flagged[10:].mean() < 0.01


def test_an_image_of_missing_values_is_refused():
    with pytest.raises(ValueError, match="all missing"):
        cc.cluster(np.full((4, 4), np.nan))
