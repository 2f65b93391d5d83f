import numpy as np
import pytest

import chromacell as cc
from chromacell.cells.measure.summary import summarize
from chromacell.cells.scene import Scene
from tests.cells.drawing import drawn

CLASSES = drawn((50, 200), *[(v, (25, 25 + 50 * i), 10) for i, v in enumerate([2, 3, 3, 3])])


def rectangle(left, right, name="", bottom=49.5):
    corners = [(-0.5, left), (-0.5, right), (bottom, right), (bottom, left)]
    return cc.Shape("rectangle", np.array([(0, 0, y, x) for y, x in corners]), name)


def test_an_image_gets_counts_percent_positive_and_density():
    row = cc.find_cells(CLASSES, [2, 3, 4], pixel_size=2).summary(positive=2).iloc[0]
    assert row[["cells", "count_2", "count_3", "count_4"]].tolist() == [4, 1, 3, 0]
    assert row[["percent_positive", "area_mm2", "cells_per_mm2"]].tolist() == pytest.approx(
        [25, 0.04, 100]
    )


def test_overlapping_regions_count_each_cell_and_pixel_once():
    regions = [rectangle(-40, 99.5, "tumour"), rectangle(49.5, 149.5)]
    summary = cc.find_cells(CLASSES, [2, 3]).summary(regions)
    assert summary[["region", "cells", "area_px"]].to_numpy().tolist() == [
        ["tumour", 2, 5000],
        ["region 2", 2, 5000],
        ["all regions", 3, 7500],
    ]


def test_a_time_point_with_no_cells_has_its_row():
    movie = cc.Image(np.stack([CLASSES, np.ones_like(CLASSES)]), "TYX")
    summary = cc.find_cells(movie, 3).summary()
    assert summary[["time", "cells"]].to_numpy().tolist() == [[0, 3], [1, 0]]


def test_a_slide_is_summarised_from_its_table_without_its_pixels():
    cells = cc.find_cells(CLASSES, 3)
    slide = Scene(np.broadcast_to(np.uint8(1), (100_000, 100_000)), cells.setup)
    row = summarize(cells.table, slide, regions=[rectangle(99.5, 80_099.5, bottom=49_999.5)]).iloc[
        0
    ]
    assert row[["cells", "area_px"]].tolist() == pytest.approx([2, 4e9], rel=1e-3)


def test_an_unknown_positive_class_is_refused():
    with pytest.raises(ValueError, match="positive is 'brown'"):
        cc.find_cells(CLASSES, [2, 3]).summary(positive="brown")
