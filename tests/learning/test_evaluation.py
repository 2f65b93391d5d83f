import numpy as np
import pytest
from skimage.metrics import variation_of_information
from sklearn.metrics import rand_score

import chromacell as cc
from chromacell.model.classes import default_class
from chromacell.model.samples import Samples
from tests.published import four_color_image

CLASSES = [default_class(value) for value in range(1, 6)]


def table_for(values, classes):
    groups = np.zeros(len(classes), np.int32)
    samples = Samples(values=values, classes=classes, groups=groups, counts={})
    return cc.recognition_table([samples], CLASSES).set_index("class")


def test_both_methods_are_scored_on_half_of_each_class():
    image, truth = four_color_image()
    table = table_for(image.reshape(-1, 3), truth.ravel())
    assert table["test pixels"].tolist() == [357, 4072, 224, 346, 0, 4999]
    assert table.loc["all", "LVQ1 (%)"] >= 99.79
    assert table.loc["all", "k-means (%)"] >= 99
    assert np.isnan(table.loc["class 5", "LVQ1 (%)"])


def test_memorised_pixels_earn_nothing():
    rng = np.random.default_rng(0)
    table = table_for(rng.uniform(0, 255, (300, 3)), rng.integers(1, 3, 300, np.uint8))
    assert table.loc["all", "LVQ1 (%)"] < 65


def test_the_scores_agree_with_scikit():
    labels, *truths = np.random.default_rng(0).integers(0, 5, (4, 20, 30)).cumsum(axis=2) // 9
    rand = np.mean([rand_score(truth.ravel(), labels.ravel()) for truth in truths])
    bits = np.mean([variation_of_information(truth, labels).sum() for truth in truths])
    assert cc.probabilistic_rand_index(labels, truths) == pytest.approx(rand)
    assert cc.variation_of_information(labels, truths) == pytest.approx(bits)


def test_a_truth_of_another_shape_is_refused():
    with pytest.raises(ValueError, match=r"each of shape \(2, 3\)"):
        cc.probabilistic_rand_index(np.zeros((2, 3)), np.zeros((2, 3)))
