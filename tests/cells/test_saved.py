"""Saved cells and set-ups. The files in stored/ were written by version 0.1.0."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import chromacell as cc
from chromacell.cells.measure.given import restore_cells
from chromacell.cells.review.file import load_cells, save_cells
from tests.cells.smear import CLASSES, IMAGE

STORED = Path(__file__).parent / "stored"
OLD_TABLE = pd.read_csv(STORED / "v1-cells.csv")


def old_cells():
    return load_cells(STORED / "v1.cells.npz", IMAGE)


def test_version_1_opens_whole_and_its_types_keep_to_the_white_cells():
    saved = old_cells()
    table = saved.cells.table
    assert (saved.image_name, saved.named, saved.links) == ("smear.png", {4: "blast"}, [])
    assert np.array_equal(saved.cells.classes[:, :110], CLASSES[:, :110])
    assert not saved.cells.labels[50:, 110:].any()  # the cell that was rejected
    assert table["type"].tolist() == [*OLD_TABLE["type"][:4], "", ""]
    assert table["class"].tolist() == ["white cell"] * 4 + ["red cell"] * 2
    old = OLD_TABLE.drop(columns=["type", "class", "confidence", "unfamiliar_share"])
    assert_frame_equal(table[old.columns][:4], old[:4], atol=1e-5, check_dtype=False)


def test_version_1_types_of_red_cells_keep_to_those():
    setup = cc.CellSetup.from_data(json.loads((STORED / "v1-setup.json").read_text()))
    table = old_cells().cells.table
    assert setup.types.predict(table).tolist() == [""] * 4 + ["small", "large"]
    assert setup.examples.counts == {"small": 1, "large": 1}
    assert setup.examples.learn(table.columns).predict(table).tolist()[3:] == ["", "small", "large"]


def test_a_stored_table_gains_todays_columns_and_keeps_its_types():
    cells = old_cells().cells
    table = restore_cells(cells.labels, cells.scene, OLD_TABLE).table
    assert set(table) == {*cells.table, *OLD_TABLE}
    assert table["type"][3] == "blast"
    assert table["confidence"].equals(OLD_TABLE["confidence"])


def test_edited_cells_reopen_as_they_were(tmp_path):
    cells, path = old_cells().cells, tmp_path / "é.cells.npz"
    cc.CellEditor(cells).reclassify([3], "red cell")
    links = [{"cell": [1, 0, 2.5, 3], "from": None}]
    save_cells(path, cells, image_name="a", named={np.int64(4): "blast"}, links=links)
    saved = load_cells(path, IMAGE)
    assert_frame_equal(saved.cells.table, cells.table, check_dtype=False)
    assert (saved.links, saved.cells.setup.roles) == (links, cells.setup.roles)


def test_other_files_and_other_images_are_refused(tmp_path):
    path, whole = tmp_path / "a.cells.npz", (STORED / "v1.cells.npz").read_bytes()
    for content in (b"", whole[:900], whole[:200] + bytes(50) + whole[250:]):
        path.write_bytes(content)
        with pytest.raises(cc.InputError, match="damaged"):
            load_cells(path, IMAGE)
    np.savez(path, labels=CLASSES)
    with pytest.raises(cc.InputError, match="does not hold saved cells"):
        load_cells(path, IMAGE)
    np.savez(path, labels=CLASSES, classes=CLASSES, about='{"version": 99}')
    with pytest.raises(cc.InputError, match="newer version"):
        load_cells(path, IMAGE)
    with pytest.raises(cc.InputError, match="another size"):
        load_cells(STORED / "v1.cells.npz", IMAGE[1:])
