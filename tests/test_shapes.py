import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from skimage.measure import grid_points_in_poly

import chromacell as cc

GRID = (2, 30, 30, 30)


def on_plane(points, t=0, z=0):
    return np.array([(t, z, y, x) for y, x in points], float)


def mask_of(shape):
    mask = np.zeros(GRID, bool)
    mask[tuple(shape.pixels(GRID, 10**6)[0].T)] = True
    return mask


@settings(max_examples=50, derandomize=True, deadline=None, database=None)
@given(st.integers(0, 10**6), st.integers(3, 9))
def test_polygons_cover_what_scikit_image_says(seed, corners):
    points = np.random.default_rng(seed).uniform(-10, 40, (corners, 2))
    shape = cc.Shape("polygon", on_plane(points, 1, 4))
    mask = mask_of(shape)
    assert mask.sum() == mask[1, 4].sum()
    np.testing.assert_array_equal(mask[1, 4], grid_points_in_poly((30, 30), points))
    everywhere = np.argwhere(np.ones((2, 6, 30, 30)))
    np.testing.assert_array_equal(shape.contains(everywhere), mask[tuple(everywhere.T)])


def test_an_ellipse_fills_its_box_but_for_the_corners():
    mask = mask_of(cc.Shape("ellipse", on_plane([(5, 1), (5, 29), (25, 29), (25, 1)])))
    assert mask.sum() == pytest.approx(np.pi * 10 * 14, rel=0.03)


def test_a_path_is_as_wide_as_it_was_drawn():
    mask = mask_of(cc.Shape("path", on_plane([(10, -9), (10, 50)]), width=5))
    assert np.flatnonzero(mask[0, 0, :, 15]).tolist() == [8, 9, 10, 11, 12]


def test_a_hole_is_left_out():
    outer, hole = (on_plane([(a, a), (a, b), (b, b), (b, a)]) for a, b in [(0.5, 10.5), (2.5, 5.5)])
    assert mask_of(cc.Shape("polygon", outer, holes=(hole,))).sum() == 100 - 9


def test_a_shape_can_lie_across_planes():
    corners = np.array([(0, z, 7, x) for z, x in [(1.5, 1.5), (1.5, 6.5), (4.5, 6.5), (4.5, 1.5)]])
    mask = mask_of(cc.Shape("rectangle", corners))
    assert mask.sum() == mask[0, 2:5, 7, 2:7].sum() == 15


def test_a_missing_vertex_is_refused():
    with pytest.raises(ValueError, match="missing or far off"):
        cc.Shape("polygon", on_plane([(0, 0), (np.nan, 1), (4, 4)]))


@pytest.mark.parametrize(
    ("names", "excluded"),
    [
        (["Ignore*", "ignored", "Exclude", "left out", "Artefact*", "artifact", "Fold*"], True),
        (["Tumor: Ignore*", "Region*: Necrosis*", "Regional fold*"], True),
        (["", "Region*", "region *", "Tumor", "Tumor: Region*", "ignore me not", "a*b"], False),
    ],
)
def test_the_class_tells_whether_a_region_is_left_out(names, excluded):
    shapes = [cc.Shape("polygon", on_plane([(0, 0), (0, 4), (4, 4)]), name) for name in names]
    assert [shape.is_excluded for shape in shapes] == [excluded] * len(names)
