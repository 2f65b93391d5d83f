from pathlib import Path

import numpy as np
import pytest
import tifffile

import chromacell as cc
from chromacell.io.outlined import painted, read_outlines
from chromacell.io.shapes.qupath import write_qupath
from tests.batch.drawn import rectangle

LABELS = np.kron(np.arange(1, 301).reshape(15, 20), np.pad(np.ones((4, 4), int), 1))
IMAGE = cc.Image(LABELS, "YX")


def read(path, **options):
    outlined = read_outlines(path, IMAGE, Path("a.png"), **options)
    if isinstance(outlined.cells, list):
        return painted(outlined.cells, 1, IMAGE.volume())[0, 0], outlined.regions
    return outlined


@pytest.mark.parametrize("name", ["a_masks.tif", "a.geojson", "RoiSet.zip"])
def test_each_format_gives_the_same_cells_however_many_names_they_have(tmp_path, name):
    (tifffile.imwrite if name.endswith("tif") else cc.write_outlines)(tmp_path / name, LABELS)
    np.testing.assert_array_equal(read(tmp_path / name)[0], LABELS)


def test_qupaths_regions_are_no_cells_and_its_nuclei_can_be(tmp_path):
    nuclei = LABELS * np.roll(LABELS > 0, 2, axis=0) * np.roll(LABELS > 0, 1, axis=0)
    regions = [rectangle(0, 0, 20, 20, "Tumor"), rectangle(50, 50, 52, 52, "Ignore*")]
    path = tmp_path / "a.geojson"
    write_qupath(path, LABELS, cc.measure_cells(LABELS), nuclei=nuclei, regions=regions)
    cells, found = read(path)
    np.testing.assert_array_equal(cells, LABELS)
    assert [each.class_name for each in found] == ["Tumor", "Ignore*"]
    np.testing.assert_array_equal(read(path, nuclei=True)[0], nuclei)


@pytest.mark.parametrize(
    ("name", "write", "words"),
    [
        ("a.tif", lambda path: tifffile.imwrite(path, LABELS[:9]), "has shape"),
        ("a.zip", lambda path: cc.write_outlines(path, np.tile(LABELS, 2)), "lie off a.png"),
        ("a.geojson", lambda path: cc.write_outlines(path, 0 * LABELS), "outlines no cell"),
        ("a_seg.npy", lambda path: np.save(path, LABELS), "save the masks as PNG"),
    ],
)
def test_outlines_that_do_not_serve_are_refused(tmp_path, name, write, words):
    write(tmp_path / name)
    with pytest.raises(cc.InputError, match=words):
        read(tmp_path / name)
