"""What the widget "Inspect cells" keeps and computes, apart from any window."""

import numpy as np
import pandas as pd
import pytest

import chromacell as cc
from chromacell._napari.inspect.finding import blocks_in_view
from chromacell._napari.inspect.picture import Look, draw_cells
from chromacell._napari.inspect.proof import sample_plane
from chromacell._napari.inspect.roles import guess_roles
from chromacell._napari.inspect.sheet import Sheet
from chromacell.image import Box
from chromacell.model.classes import default_class


@pytest.mark.parametrize(
    ("names", "nucleus", "cytoplasm"),
    [
        (["background", "Cytoplasm", "Nuclei", "red cell"], (3,), (2,)),
        (["glass", "tissue", "positive", "negative"], (3, 4), ()),
        (["stroma", "Ki67+", "Ki67-", "anucleate"], (2, 3), ()),
        (["Hintergrund", "Zytoplasma", "Zellkern"], (3,), (2,)),
        (["background", "positive cytoplasm", "DAPI"], (3,), (2,)),
        (["background", "spots"], (2,), ()),
        (["background", "red", "blue"], (), ()),
    ],
)
def test_roles_follow_from_class_names(names, nucleus, cytoplasm):
    roles = guess_roles([default_class(value, name) for value, name in enumerate(names, 1)])
    assert roles == {"nucleus": nucleus, "cytoplasm": cytoplasm, "anucleate": ()}


def test_the_sheet_sorts_filters_and_keeps_its_selection_through_an_edit():
    table = pd.DataFrame({"label": [1, 5, 9, 12], "area": [3, np.nan, 1, 2], "type": list("bcab")})
    sheet = Sheet()
    sheet.load(table)
    assert sheet.order("area").tolist() == [2, 3, 0, 1]
    assert sheet.order("area", descending=True).tolist() == [0, 3, 2, 1]
    assert sheet.order("type").tolist() == [2, 0, 3, 1]
    sheet.filter(sheet.labels != 5)
    sheet.pick([5, 12])
    sheet.load(table.assign(label=[5, 9, 12, 13]), same_cells=True)
    assert (sheet.selected_labels, sheet.labels[sheet.shown].tolist()) == ([12], [9, 12, 13])
    sheet.load(table)
    assert (sheet.selected_labels, sheet.shown.all()) == ([], True)


def test_each_cell_is_drawn_in_its_own_rows_colour_unless_it_is_filtered_out():
    sheet = Sheet()
    sheet.load(
        pd.DataFrame({"label": [1, 5, 70_000], "type": list("aba")}),
        {"a": "#ff0000", "b": "#0000ff"},
    )
    labels = np.repeat([[70_000, 5, 1]], 5, axis=1).repeat(5, axis=0)
    sheet.filter(sheet.labels != 1)
    picture = draw_cells(Look.of(sheet), labels)
    assert picture[2, 4].tolist() == [255, 0, 0, 255]
    assert picture[2, 5].tolist() == [0, 0, 255, 255]
    assert 0 < picture[2, 7, 3] < 255
    assert picture[2, 12, 3] == 0


def test_sparse_points_are_read_from_a_coarse_level_and_points_off_the_image_are_zero():
    fine = np.arange(64 * 64).reshape(64, 64)
    image = cc.Image(fine, "YX", levels=(-fine[::4, ::4],))
    close, far = np.array([-1, 0, 1]), np.arange(0, 72, 8)
    assert sample_plane(image, 0, 0, close, close + 1)[..., 0].tolist() == [
        [0] * 3,
        [0, 1, 2],
        [64, 65, 66],
    ]
    np.testing.assert_array_equal(
        sample_plane(image, 0, 0, far, far)[..., 0], np.pad(-fine[::8, ::8], (0, 1))
    )


def test_a_preview_takes_the_blocks_in_view_or_those_in_its_middle():
    slide = cc.Image(np.broadcast_to(np.uint8(0), (10_000, 10_000)), "YX")
    (corner,) = blocks_in_view(slide, Box(0, (0, 9500, 10), (1, 9900, 500)))
    assert corner == Box(0, (0, 9216, 0), (1, 10_000, 1024))
    middle = blocks_in_view(slide, slide.volume())
    assert (len(middle), middle[0].start, middle[-1].stop) == (4, (0, 4096, 4096), (1, 6144, 6144))
