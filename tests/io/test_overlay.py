import numpy as np
import pytest

import chromacell as cc
from chromacell.io.lazy import LazyArray
from chromacell.model.classes import PixelClass

CLASSES = [PixelClass(1, "glass", "#0000ff", background=True), PixelClass(2, "cell", "#ff0000")]


def test_classes_are_filled_background_is_clear_and_cells_are_outlined(tmp_path):
    image, cells = np.full((7, 7, 3), 100, np.uint8), np.pad(np.full((3, 3), 300), 2)
    cc.write_overlay(tmp_path / "é.png", image, 1 + (cells > 0), CLASSES, cells)
    picture = cc.read(tmp_path / "é.png").data
    assert picture[3, 1:4].tolist() == [[100, 100, 100], [255, 255, 0], [162, 60, 60]]
    assert (image == 100).all()


@pytest.mark.parametrize("channels", [1, 2, 3, 9])
@pytest.mark.parametrize("dtype", ["u2", "f4", "f8"])
def test_a_narrow_range_on_a_large_offset_is_stretched(channels, dtype):
    pixels = np.broadcast_to(60_000 + np.arange(50), (channels, 20, 50)).astype(dtype)
    picture = cc.overlay(cc.Image(pixels, "CYX"))
    assert (picture[:, 0].max(), picture[:, -1].max()) == (0, 255)


def test_missing_and_infinite_values_are_drawn_as_black_and_white():
    pixels = np.array([[np.nan, -np.inf, 0, 1, np.inf, 1e300]])
    assert cc.overlay(pixels)[0, :, 0].tolist() == [0, 0, 0, 255, 255, 255]
    assert cc.overlay(np.full((1, 1), np.nan)).tolist() == [[[0, 0, 0]]]


def test_a_stack_shows_the_depth_with_the_cells():
    cells = np.zeros((9, 8, 8), np.uint8)
    cells[1, 2:5, 2:5] = 1
    assert cc.overlay(cc.Image(cells, "ZYX"), cells=cells)[3, 3].tolist() == [255, 255, 255]


def test_a_slide_is_drawn_from_its_pyramid_with_the_labels_in_place():
    def never(region):
        raise AssertionError("the full resolution was read")

    class_map = np.ones((900, 1200), np.uint8)
    class_map[450:, 600:] = 2
    coarse = np.where(class_map[::4, ::4, None] == 2, 200, (0, 0, 0)).astype(np.uint8)
    slide = cc.Image(LazyArray((900, 1200, 3), np.uint8, never), "YXS", levels=(coarse,))
    picture = cc.overlay(slide, class_map, CLASSES, max_side=200)
    assert picture.shape == (150, 200, 3)
    assert np.unique(picture.reshape(-1, 3), axis=0).tolist() == [[0, 0, 0], [222, 120, 120]]
