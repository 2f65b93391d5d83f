import json

import numpy as np
import pytest
import shapely

import chromacell as cc
from chromacell.cells.measure.given import restore_cells
from chromacell.cells.scene import Scene
from chromacell.io.shapes.qupath import write_qupath
from chromacell.model.classes import default_class
from tests.batch.drawn import rectangle


@pytest.fixture(params=[2048, 16], ids=["whole", "in blocks"])
def cells(request, monkeypatch):
    """A cell with two lobes, one with one, and one with no nucleus, in the second of two frames."""
    monkeypatch.setattr("chromacell.io.shapes.tracing._BLOCK", request.param)
    labels, classes = np.zeros((2, 40, 60), np.int32), np.ones((2, 40, 60), np.uint8)
    for label, x in enumerate((2, 22, 42), 1):
        labels[1, 5:30, x : x + 15], classes[1, 5:30, x : x + 15] = label, 2 + 2 * (label == 3)
    classes[1, 8:14, 5:12] = classes[1, 20:26, 5:12] = classes[1, 10:20, 25:33] = 3
    image = cc.Image(classes * 50.0, "TYX", {"Y": 0.5, "X": 0.5})
    scene = Scene(classes, cc.CellSetup(nucleus=(3,), cytoplasm=(2,), anucleate=(4,)), image=image)
    scene.class_names = {1: "background", 2: "cytoplasm", 3: "nucleus", 4: "red cell"}
    return restore_cells(labels, scene)


def features_in(path):
    """Read as strictly as JSON is defined."""
    return json.loads(path.read_bytes(), parse_constant=pytest.fail)["features"]


def test_a_cell_has_its_nucleus_its_class_and_its_measurements(cells, tmp_path):
    write_qupath(path := tmp_path / "a.geojson", cells, classes=[default_class(4, "red cell")])
    features = features_in(path)
    assert [each["properties"]["name"] for each in features] == ["1", "2", "3"]
    for feature, row in zip(features, cells.table.to_dict("records"), strict=True):
        properties, cell = feature["properties"], shapely.geometry.shape(feature["geometry"])
        assert (properties["objectType"], cell.area / 4) == ("cell", row["area_um2"])
        assert properties["classification"]["name"] == row.pop("class")
        numbers = {k: float(v) for k, v in row.items() if k != "label" and not np.isnan(v)}
        assert properties["measurements"] == pytest.approx(numbers, rel=1e-6)
        assert set(map(type, properties["measurements"].values())) == {float}
        if row["lobes"]:
            nucleus = shapely.geometry.shape(feature["nucleusGeometry"])
            assert cell.contains(nucleus)
            assert nucleus.area / 4 == row["nucleus_area_um2"]
            assert feature["nucleusGeometry"]["plane"] == {"c": -1, "z": 0, "t": 1}
    assert "nucleusGeometry" not in features[2]


def test_types_are_the_classes_and_regions_the_annotations(cells, tmp_path):
    table = cells.table.assign(type=["neutrophil", "lymphocyte", ""]).iloc[1:]
    write_qupath(path := tmp_path / "a.geojson", cells, table, regions=[rectangle(0, 0, 9, 9, "é")])
    properties = [each["properties"] for each in features_in(path)]
    assert [(each["objectType"], each["classification"]["name"]) for each in properties] == [
        ("annotation", "é"),
        ("cell", "lymphocyte"),
        ("cell", "red cell"),
    ]
    assert len({tuple(each["classification"]["color"]) for each in properties}) == 3


def test_labels_from_any_tool_go_out_with_their_table(tmp_path):
    labels = cc.Image(np.pad(np.full((2, 3, 3), 7), ((0, 0), (1, 1), (1, 1))), "TYX")
    labels.data[1, 1] = 0
    write_qupath(path := tmp_path / "a.geojson", labels, cc.measure_cells(labels), nuclei=labels)
    assert [each["properties"]["measurements"]["area_px"] for each in features_in(path)] == [9, 6]
    with pytest.raises(cc.InputError, match="need a table"):
        write_qupath(path, labels)
    with pytest.raises(cc.InputError, match=r"End the name in \.geojson"):
        write_qupath(tmp_path / "a.zip", labels)
