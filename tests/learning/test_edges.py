import numpy as np
import pytest
from scipy import ndimage

import chromacell as cc

RADIUS = np.hypot(*np.ogrid[-24:24, -24:24])
TRUTH = (1 + (RADIUS < 14)).astype(np.uint8)
# Both colours are equally bright, so the edge is in the colour alone.
COLORS = np.array([(0, 0, 0), (200, 100, 100), (100, 200, 100)], float)
IMAGE = ndimage.gaussian_filter(COLORS[TRUTH], (1, 1, 0))

both_methods = pytest.mark.parametrize("method", ["sobel", "canny"])


@both_methods
@pytest.mark.parametrize("radius", [12, 16])
def test_an_outline_moves_onto_the_edge(method, radius):
    classes = (1 + (radius > RADIUS)).astype(np.uint8)
    finished = cc.finish_outlines(classes, IMAGE, method=method, reach=3)
    assert finished.dtype == np.uint8
    assert (finished != TRUTH).sum() < (classes != TRUTH).sum() / 4


@both_methods
def test_a_fringe_vanishes_and_a_speck_stays(method):
    classes = np.where(abs(RADIUS - 14) < 0.6, 3, TRUTH)
    classes[2, 2] = 3
    finished = cc.finish_outlines(classes, IMAGE, method=method)
    assert np.argwhere(finished == 3).tolist() == [[2, 2]]


@both_methods
def test_nothing_moves_on_a_flat_plane_of_a_stack(method):
    stack = cc.Image(np.stack([IMAGE, np.full_like(IMAGE, np.nan)]), "ZYXC")
    classes = np.stack([1 + (RADIUS < 13)] * 2)
    finished = cc.finish_outlines(classes, stack, method=method)
    assert not np.array_equal(finished[0], classes[0])
    assert np.array_equal(finished[1], classes[1])
