import numpy as np
import pytest

from chromacell.classifiers.nearest import nearest_prototypes
from chromacell.learning.kohonen import adapt, grid_distances, presentation_order
from chromacell.learning.lvq import lvq1
from tests.published import four_color_image

IMAGE, TRUTH = four_color_image()
PIXELS, CLASSES = IMAGE.reshape(-1, 3), TRUTH.ravel()


def classify(codebook, features):
    return codebook.classes[nearest_prototypes(features, codebook.prototypes)[0]]


def test_the_winner_and_its_neighbours_move_by_the_published_rule():
    weights = np.array([[0.0], [10], [20], [30]])
    classes = np.array([1, 1, 2, 1]), np.array([1])
    moved = adapt(weights, np.array([[12]]), np.array([0.5]), grid_distances(4, 4), 1, 1, classes)
    assert moved.ravel().tolist() == [6, 11, 24, 30]


@pytest.mark.parametrize("cyclic", [False, True])
def test_each_round_presents_every_sample_once(cyclic):
    first, second = presentation_order(50, 100, 0, cyclic).reshape(2, 50)
    assert sorted(first) == sorted(second) == list(range(50))
    assert np.array_equal(first, second) == cyclic


@pytest.mark.parametrize("order", ["random", "cyclic"])
def test_the_four_colours_are_recognised_as_well_as_in_the_paper(order):
    codebook = lvq1(PIXELS[::2], CLASSES[::2], order=order)
    assert codebook.prototypes.shape == (200, 3)
    assert (classify(codebook, PIXELS[1::2]) == CLASSES[1::2]).mean() >= 0.9979


def test_the_seed_decides_the_codebook():
    first, again, other = (lvq1(PIXELS, CLASSES, 12, seed=seed).prototypes for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_neighbours_on_the_map_are_near_in_colour():
    features = np.random.default_rng(0).uniform(0, 100, (3000, 2))
    prototypes, _, edges = lvq1(features, 1 + (features[:, 0] > 50))
    assert len(edges) == 10 * 19 + 9 * 20
    assert np.linalg.norm(np.subtract(*prototypes[edges.T]), axis=1).mean() < 12


@pytest.mark.parametrize("count", [5, 7, 200])
def test_a_class_of_one_pixel_gets_a_prototype(count):
    yellow = np.array([[250, 250, 0]])
    codebook = lvq1(np.vstack([PIXELS, yellow]), np.r_[CLASSES, 9], count)
    assert set(codebook.classes) == {1, 2, 3, 4, 9}
    assert classify(codebook, yellow) == 9


@pytest.mark.parametrize(("features", "count"), [(1, 2), (3, 200), (40, 10)])
def test_classes_that_overlap_wholly_do_not_blow_the_map_up(features, count):
    rng = np.random.default_rng(0)
    codebook = lvq1(rng.normal(size=(900, features)), rng.integers(1, 3, 900), count)
    assert set(codebook.classes) == {1, 2}
    assert np.abs(codebook.prototypes).max() < 10


def test_samples_with_missing_values_are_left_out():
    codebook = lvq1(np.array([[0.0], [np.nan], [9]]), np.array([1, 1, 2]), 4)
    assert classify(codebook, np.array([[1], [8]])).tolist() == [1, 2]


def test_fewer_prototypes_than_classes_are_refused():
    with pytest.raises(ValueError, match="Use 4 or more"):
        lvq1(PIXELS, CLASSES, 3)
