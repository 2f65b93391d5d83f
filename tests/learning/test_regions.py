import numpy as np
import pytest

import chromacell as cc


def test_each_patch_of_a_class_is_a_region():
    assert cc.connected_regions(np.array([[1, 2, 1], [3, 3, 1]])).tolist() == [[1, 2, 3], [4, 4, 3]]


@pytest.mark.parametrize(("axes", "second"), [("ZYX", [1, 0, 2]), ("TYX", [3, 0, 4])])
def test_regions_join_across_depth_but_not_time(axes, second):
    classes = np.array([[[5, 0, 5]]] * 2)
    assert cc.connected_regions(classes, cc.Image(classes, axes))[:, 0].tolist() == [
        [1, 0, 2],
        second,
    ]
