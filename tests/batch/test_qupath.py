import json

import pytest
import shapely
import tifffile

import chromacell as cc
from chromacell.batch.work import publish
from chromacell.io.shapes.qupath import write_qupath
from tests import scenes
from tests.batch.drawn import film, rectangle, write_film


def features_in(path):
    return json.loads(path.read_bytes())["features"]


@pytest.mark.parametrize("ring", [0, 3])
def test_a_slide_goes_out_as_from_python(run, tmp_path, out, monkeypatch, ring):
    monkeypatch.setattr(publish, "SLIDE_PIXELS", 1000)
    tifffile.imwrite(tmp_path / "slide.tif", scenes.picture(1, (64, 4500)), tile=(64, 256))
    regions = [rectangle(0, 900, 63, 4200, "Tumor")]
    opened = run(tmp_path / "slide.tif", qupath=True, ring=ring, regions=regions).reopen("slide")
    write_qupath(
        tmp_path / "a.geojson", opened.cells, regions=regions, classes=opened.model.classes
    )
    features = features_in(out / "slide.cells.geojson")
    assert len(features) == len(opened.table) + 1 > 150
    assert features == features_in(tmp_path / "a.geojson")


def test_the_file_follows_edits_and_shows_what_was_left_out(run, images, out):
    results = run(images, qupath=True, regions=[rectangle(9.5, 9.5, 39.5, 49.5, "Ignore*")])
    cells = results.reopen("a").cells
    cc.CellEditor(cells).reject(cells.table["label"][:2])
    results.save_edits("a", cells)
    region, *found = features_in(out / "a.cells.geojson")
    assert shapely.geometry.shape(region["geometry"]).area == 96 * 128 - 30 * 40
    assert [int(each["properties"]["name"]) for each in found] == cells.table["label"].tolist()


def test_tracked_cells_carry_their_track(tmp_path, out):
    cc.segment_files(write_film(tmp_path / "a.ome.tif"), film()[1], out, track=True, qupath=True)
    cells = {int(f["properties"]["name"]): f for f in features_in(out / "a.cells.geojson")}
    tracks = {label: each["properties"]["measurements"]["track"] for label, each in cells.items()}
    assert tracks == cc.read_table(out / "cells.csv").set_index("label")["track"].to_dict()
    assert all(each["nucleusGeometry"] == each["geometry"] for each in cells.values())
