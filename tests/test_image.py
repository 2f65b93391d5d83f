import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import chromacell as cc
from chromacell.image import Box, as_image

PIXELS = np.arange(2 * 3 * 4 * 5 * 6).reshape(2, 3, 4, 5, 6)


@settings(max_examples=30, derandomize=True, deadline=None, database=None)
@given(st.permutations(range(5)))
def test_blocks_and_results_follow_the_axes_in_any_order(order):
    image = cc.Image(PIXELS.transpose(order), "".join("TZYXC"[axis] for axis in order))
    np.testing.assert_array_equal(image.block(Box(1, (1, 0, 2), (3, 2, 5))), PIXELS[1, 1:3, :2, 2:])
    labels = image.from_grid(PIXELS[..., 0])
    np.testing.assert_array_equal(labels, image.data.take(0, image.axes.index("C")))
    np.testing.assert_array_equal(image.to_grid(labels), PIXELS[..., 0])


def test_alpha_is_no_channel():
    image = as_image(np.ones((5, 6, 4)))
    assert image.block(image.volume()).shape == (1, 5, 6, 3)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: as_image(np.ones((5, 6, 7))), "Name its axes"),
        (lambda: as_image(cc.Image(np.ones((5, 6, 7)), "QYX")), "axes='TYX'"),
        (lambda: cc.Image(np.ones((5, 6, 7)), "YYX"), "a letter of its own"),
        (lambda: cc.Image(np.ones((5, 6, 7)), "YXS"), "Name the axis C"),
        (lambda: cc.Image(np.ones((0, 6)), "YX"), "no pixels"),
        (lambda: cc.Image(np.ones((5, 6), complex), "YX"), "real numbers"),
        (lambda: cc.Image(np.ones((5, 6)), "YX", {"X": 0}), "positive size"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()
