import pickle

import numpy as np
import pytest

from chromacell.classifiers.background.empty import EmptyAreas
from chromacell.image import Box, as_image
from chromacell.model.tiles import tile_boxes
from tests import spoiling
from tests.fields import disc_truth, painted

TISSUE = np.zeros((320, 400), bool)
TISSUE[40:200, 96:328] = True
TRUTH = np.where(TISSUE, np.maximum(disc_truth(TISSUE.shape), 2), 1)
FIELDS = {
    "brightfield": painted(TRUTH),
    "vignetted": spoiling.vignetted(painted(TRUTH))[0],
    "fluorescence": painted(TRUTH, {1: 400, 2: 600, 3: 1500}, 20, np.uint16),
}


@pytest.mark.parametrize("name", FIELDS)
@pytest.mark.parametrize("value", [0, np.nan])
def test_what_is_neither_fill_nor_glass_is_the_tissue(name, value):
    image = as_image(spoiling.padded(FIELDS[name], value, ((0, 0), (0, 99)))[0])
    areas, box = EmptyAreas(image), image.volume()
    assert areas.fill(box)[0].sum(axis=0).tolist() == [0] * 400 + [320] * 99
    np.testing.assert_array_equal(~areas.empty(box)[0], np.pad(TISSUE, ((0, 0), (0, 99))))


def test_solid_tissue_has_no_glass():
    solid = as_image(painted(np.maximum(disc_truth(radii=(5, 4)), 2)))
    assert not EmptyAreas(solid).empty(solid.volume()).any()


def test_a_blank_field_is_all_glass():
    assert EmptyAreas(painted(np.ones((90, 70), int))).empty(Box(0, (0, 0, 0), (1, 90, 70))).all()


@pytest.mark.parametrize("method", ["fill", "empty"])
def test_any_box_equals_that_part_of_the_whole(method):
    image = as_image(spoiling.turned(FIELDS["vignetted"], 0)[0])
    mark = getattr(pickle.loads(pickle.dumps(EmptyAreas(image))), method)
    whole = mark(image.volume())
    assert 0.1 < whole.mean() < 0.9
    for box in tile_boxes(image.volume(), (1, 37, 53)):
        np.testing.assert_array_equal(mark(box), whole[box.slices])
