import json

import numpy as np
import pytest
import roifile
import shapely

import chromacell as cc
from chromacell.model.classes import default_class


def painted(shapes, shape):
    counts = np.zeros(shape, int)
    for each in shapes:
        t, z = each.vertices[0, :2].astype(int)
        counts[t, z] += int(each.class_name) * each.covers(*map(np.arange, shape[2:]))
    return counts


@pytest.fixture(params=[2048, 7], ids=["whole", "in blocks"])
def labels(request, monkeypatch):
    """Noise has every awkward case: holes, islands, parts and pixels that meet at a corner."""
    monkeypatch.setattr("chromacell.io.shapes.tracing._BLOCK", request.param)
    labels = np.random.default_rng(0).choice([0, 1, 70_000], (2, 2, 18, 22), p=(0.2, 0.65, 0.15))
    labels[1, 1] = 0
    labels[1, 0] = np.maximum(*abs(np.mgrid[-9:9, -11:11])) % 2
    return labels


@pytest.mark.parametrize("name", ["é.geojson", "é.zip"])
def test_outlines_enclose_exactly_the_pixels(tmp_path, labels, name):
    cc.write_outlines(tmp_path / name, labels, axes="TZYX", names={1: "1", 70_000: "70000"})
    shapes, _ = cc.read_shapes(tmp_path / name)
    np.testing.assert_array_equal(painted(shapes, labels.shape), labels)


def test_geojson_has_one_valid_geometry_per_cell_and_plane(tmp_path, labels):
    path = tmp_path / "a.geojson"
    cc.write_outlines(path, labels, axes="TZYX", names={1: "é"}, classes=[default_class(1, "é")])
    features = json.loads(path.read_bytes())["features"]
    assert len(features) == 5
    assert features[0]["properties"]["classification"] == {"name": "é", "color": [153, 153, 153]}
    for feature in features:
        plane = feature["geometry"].get("plane", {"t": 0, "z": 0})
        geometry = shapely.geometry.shape(feature["geometry"])
        assert shapely.is_valid_reason(geometry) == "Valid Geometry"
        label = int(feature["properties"]["name"])
        assert geometry.area == (labels[plane["t"], plane["z"]] == label).sum()


def test_roifile_reads_cells_across_a_whole_slide(tmp_path):
    labels = np.zeros((4, 70_000), np.uint8)
    labels[1:3, 5:8], labels[1:3, 69_000:69_003] = 1, 2
    cc.write_outlines(tmp_path / "a.zip", labels, names={1: "🩸"})
    near, far = roifile.roiread(tmp_path / "a.zip")
    assert (near.name, near.coordinates().tolist()) == ("1", [[5, 1], [8, 1], [8, 3], [5, 3]])
    assert (far.name, far.coordinates()[:2].tolist()) == ("2", [[69_000, 1], [69_003, 1]])


@pytest.mark.parametrize(
    ("axes", "positions"), [("TYX", (3, 0, 0)), ("ZYX", (3, 0, 0)), ("TCYX", (0, 1, 3))]
)
def test_a_roi_has_the_one_kind_of_position_that_imagej_uses_for_its_stack(
    tmp_path, axes, positions
):
    labels, image = np.zeros((3, 4, 4), int), cc.Image(np.zeros((3, 4, 4, 4)[: len(axes)]), axes)
    labels[2, 1, 1] = 1
    cc.write_outlines(tmp_path / "a.zip", labels, image)
    (roi,) = roifile.roiread(tmp_path / "a.zip")
    assert (roi.position, roi.z_position, roi.t_position) == positions
    for drawn_on in (image, None):
        (shape,), _ = cc.read_shapes(tmp_path / "a.zip", drawn_on)
        assert shape.vertices[0, "TZ".index(axes[0])] == 2
