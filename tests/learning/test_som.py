import numpy as np
import pytest

import chromacell as cc
from chromacell.classifiers.hue.kernels import winning_arcs


def test_labels_are_black_grey_and_then_the_neurons():
    model = cc.hue_som((3, 5))
    assert list(model.class_names) == list(range(1, 18))
    assert (model.class_names[1], model.class_names[2]) == ("black", "white or grey")
    assert len(model.map_edges) == 3 * 4 + 2 * 5


@pytest.mark.parametrize("side", [3, 4, 5, 6])
def test_the_published_grid_covers_the_hue_circle(side):
    starts = winning_arcs(cc.hue_som((side, side)).prototypes[2:]).starts
    assert np.diff(np.r_[starts, 6]).max() < 1


@pytest.mark.parametrize("grid", [(1, 2), (1, 3), (2, 2), (4, 4), (6, 6), (11, 23)])
def test_on_a_ring_every_neuron_wins_an_even_arc(grid):
    count = grid[0] * grid[1]
    starts, winners = winning_arcs(cc.hue_som(grid, topology="ring").prototypes[2:])
    arcs = np.bincount(winners, np.diff(np.r_[starts, 6]), count)
    assert arcs == pytest.approx(6 / count, rel=0.1 if count < 50 else 0.9)


def test_the_seed_decides_the_map():
    assert cc.hue_som(seed=3).fingerprint == cc.hue_som([4, 4], seed=3).fingerprint
    assert cc.hue_som(seed=3).fingerprint != cc.hue_som(seed=4).fingerprint


@pytest.mark.parametrize("grid", [4, (4,), (0, 4), (2.5, 2), (16, 16), "44"])
def test_a_bad_grid_is_refused(grid):
    with pytest.raises(ValueError, match="Give rows and columns"):
        cc.hue_som(grid)
