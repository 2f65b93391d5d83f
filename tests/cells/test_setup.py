"""What a model adds to the cells, and what it keeps of them."""

from dataclasses import replace

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import chromacell as cc
from chromacell.model.predictor import Predictor
from tests.cells.drawing import drawn, stained

TRUTH = drawn((50, 150), (2, (25, 25), 10), (3, (25, 75), 14), (3, (25, 125), 9))
IMAGE = stained(TRUTH)
NUCLEI = ["Ki67 negative", "Ki67 positive"]


@pytest.fixture(scope="module")
def model():
    names = ["glass", *NUCLEI]
    return cc.train([IMAGE], [TRUTH], names, method="lvq1", features="color", prototypes=9)


def test_a_model_names_the_classes_and_rates_each_cell(model):
    inked = IMAGE.copy()
    inked[22:28, 72:78] = 0, 255, 0
    cells = cc.find_cells(TRUTH, NUCLEI, image=inked, model=model)
    assert cells.table["class"].tolist() == [NUCLEI[0], NUCLEI[1], NUCLEI[1]]
    assert cells.summary()["percent_positive"].tolist() == pytest.approx([200 / 3])
    inside = cells.labels == 2
    assert cells.table["confidence"][1] == pytest.approx(model.confidence(inked)[inside].mean())
    assert cells.table["unfamiliar_share"][1] == model.unfamiliar(inked)[inside].mean() > 0.05


def test_a_predictor_and_precomputed_maps_give_the_same_table(model):
    classes = model.predict(IMAGE)
    table = cc.find_cells(classes, NUCLEI, image=IMAGE, model=model).table
    maps = {"confidence": model.confidence(IMAGE), "unfamiliar": model.unfamiliar(IMAGE)}
    assert_frame_equal(
        cc.find_cells(classes, NUCLEI, image=IMAGE, model=model, **maps).table, table
    )
    assert_frame_equal(cc.find_cells(Predictor(model, IMAGE), NUCLEI).table, table)


def test_a_model_file_keeps_classes_settings_and_types(model, tmp_path):
    first = cc.find_cells(TRUTH, NUCLEI, image=IMAGE, model=model, pixel_size=np.float32(0.5))
    types = cc.train_cell_types(first.table, ["small", "large", "small"])
    replace(first.setup, types=types).into_model(model).save(tmp_path / "kept.model")
    again = cc.find_cells(TRUTH, image=IMAGE, model=cc.load_model(tmp_path / "kept.model"))
    assert_frame_equal(again.table.drop(columns="type"), first.table)
    assert again.table["type"].tolist() == ["small", "large", "small"]
    assert again.summary()["type_small"].tolist() == [2]
    cc.CellEditor(again).merge([1, 2])
    assert again.table["type"].isin(types.names).all()


def test_unknown_classes_and_damaged_data_are_refused(model):
    with pytest.raises(ValueError, match="no class named 'nucleus'"):
        cc.find_cells(TRUTH, "nucleus", model=model)
    with pytest.raises(ValueError, match="no class 9"):
        cc.find_cells(TRUTH, 9, model=model)
    with pytest.raises(ValueError, match="damaged"):
        cc.CellSetup.from_data({"nucleus": 3})
