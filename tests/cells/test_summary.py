import numpy as np
import pytest

import chromacell as cc
from chromacell.cells.measure.summary import summarize
from chromacell.cells.scene import Scene
from tests.cells.drawing import drawn
from tests.shared_data import DATA, needs_data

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


def test_regions_to_be_left_out_count_nowhere_and_namesakes_are_added_up():
    cells, fold = cc.find_cells(CLASSES, [2, 3]), rectangle(49.5, 99.5, "Ignore*")
    columns = ["region", "cells", "area_px"]
    assert cells.summary([fold])[columns].to_numpy().tolist() == [["image", 3, 7500]]
    regions = [fold, rectangle(-0.5, 99.5, "tumour"), rectangle(149.5, 199.5, "tumour")]
    summary = cells.summary([*regions, rectangle(99.5, 149.5, "stroma")])
    assert summary[columns].to_numpy().tolist() == [
        ["tumour", 1, 2500],
        ["tumour", 1, 2500],
        ["stroma", 1, 2500],
        ["all tumour", 2, 5000],
        ["all regions", 3, 7500],
    ]


def test_a_film_as_a_whole_has_the_count_of_its_average_frame():
    cells = cc.find_cells(cc.Image(np.stack([CLASSES] * 5), "TYX"), [2, 3])
    (row,) = cells.summary(positive=2, per_time=False).to_dict("records")
    known = {"cells": 4, "cells_in_all_frames": 20, "count_3": 3, "percent_positive": 25}
    assert {name: row[name] for name in known} == known
    assert row["cells_per_mpx"] == 400


def bright_field(stain, fill=None):
    pixels = np.where(stain[..., None], (215, 160, 200), (242, 240, 238)).astype(np.uint8)
    pixels += np.random.default_rng(0).integers(0, 6, pixels.shape, np.uint8)
    if fill is not None:
        pixels[-len(pixels) // 5 :] = fill
    return pixels


def area(image, regions=()):
    shape = image.label_shape
    scene = Scene(np.broadcast_to(np.uint8(1), shape), cc.CellSetup(nucleus=(2,)), image=image)
    table = cc.find_cells(CLASSES, 3).table
    return summarize(table, scene, regions=regions).iloc[0]


@pytest.mark.parametrize("fill", [None, 0, 255])
@pytest.mark.parametrize("side", [600, 2400])
def test_density_is_over_the_tissue(side, fill):
    stain = np.zeros((side // 2, side), bool)
    stain[: side // 3, : side // 2] = True
    image = cc.Image(bright_field(stain, fill), "YXS")
    row = area(image)
    assert row["area_px"] == pytest.approx(stain.sum(), rel=0.03)
    assert row["cells_per_mpx"] == pytest.approx(3e6 / stain.sum(), rel=0.03)
    half = rectangle(side / 4, side * 3 / 4, bottom=side / 4)
    assert area(image, [half])["percent_tissue"] == pytest.approx(50, abs=2)


def test_where_cells_lie_apart_the_glass_counts_and_fill_does_not():
    stain = (np.indices((400, 500)) % 50 < 32).all(axis=0)
    assert area(cc.Image(bright_field(stain), "YXS"))["area_px"] == stain.size
    assert area(cc.Image(bright_field(stain, 0), "YXS"))["area_px"] == 0.8 * stain.size


def test_a_slides_tissue_comes_from_its_pyramid_or_from_samples():
    class Slide:
        dtype, shape, read = np.dtype(np.uint8), (60_000, 80_000, 3), 0

        def __getitem__(self, where):
            y, x = np.ogrid[where[:2]]
            self.read += y.size * x.size
            return bright_field((y < 30_000) & (x < 40_000))

    coarse = bright_field((np.indices((900, 1200)) < [[[450]], [[600]]]).all(axis=0))
    for levels in [(coarse,), ()]:
        slide = Slide()
        row = area(cc.Image(slide, "YXS", levels=levels))
        assert row["percent_tissue"] == pytest.approx(25, abs=1)
        assert slide.read < 10**6


@needs_data
def test_the_tissue_of_the_sample_slide_is_its_stained_pixels_and_the_gaps_between():
    image = cc.read(DATA / "formats" / "cmu-1-small-region.svs")
    stained = (np.mean(image.data, axis=2) < 230).sum() * image.spacing["X"] ** 2 / 1e6
    assert stained < area(image)["area_mm2"] < 1.2 * stained
