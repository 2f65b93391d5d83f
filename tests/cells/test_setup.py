"""What a model adds to the cells, and what it keeps of them."""

from dataclasses import replace

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import chromacell as cc
from chromacell.model.predictor import Predictor
from tests.cells import smear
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


def test_cells_named_as_positive_are_graded(model):
    cells = cc.find_cells(TRUTH, NUCLEI, image=IMAGE, model=model)
    assert cells.summary()["h_score"][0] == pytest.approx(100 * cells.table["grade"].mean())


@pytest.fixture(scope="module")
def blood():
    model = smear.smear_model()
    model = cc.CellSetup.guess(model).into_model(model)
    return model, cc.find_cells(smear.CLASSES, image=smear.IMAGE, model=model)


def test_a_white_cell_is_called_so_and_a_red_cell_has_no_ratio(blood):
    table = blood[1].table
    assert table["class"].tolist() == ["white cell"] * 4 + ["red cell"] * 3
    of_nuclei = table.filter(regex="nucle|cytoplasm|nc_ratio")
    assert of_nuclei[:4].notna().all(axis=None)
    assert of_nuclei[4:].isna().all(axis=None)
    assert blood[1].summary().loc[0, ["count_white cell", "count_red cell"]].tolist() == [4, 3]


def test_examples_stay_with_the_model_and_type_only_their_own_class(blood, tmp_path):
    model, cells = blood
    examples = cells.setup.examples.with_cells("a", cells.table, [1, 2], "lymphocyte")
    examples = examples.with_cells("a", cells.table, [2, 4], "neutrophil")
    cells.setup.with_examples(examples, cells.table.columns).into_model(model).save(tmp_path / "m")
    model = cc.load_model(tmp_path / "m")
    model = cc.CellSetup.choose(model=model, pixel_size=0).into_model(model)
    again = cc.find_cells(smear.CLASSES, image=smear.IMAGE, model=model)
    assert again.table["type"].tolist() == ["lymphocyte", "neutrophil"] * 2 + [""] * 3
    assert again.setup.types.differential(again.table)["percent"].tolist() == [50, 50]
    assert again.setup.examples == examples
    other = cc.CellSetup.choose("nucleus", model=model)
    assert (other.types, other.examples) == (None, examples)


def test_examples_follow_their_cells_when_these_are_found_anew(blood):
    table = blood[1].table
    examples = blood[1].setup.examples.with_cells("a", table, [1, 2, 3], "blast")
    anew = table[1:].assign(label=table["label"] + 10, x_px=table["x_px"] + 2, area_px=7.0)
    assert examples.named("a", anew) == {12: "blast", 13: "blast"}
    assert examples.named("b", anew) == {}
    assert (examples.remeasured("a", anew).table()["area_px"] == 7).tolist() == [False, True, True]
    assert examples.with_cells("a", anew, [12], None).counts == {"blast": 2}
    assert examples.without_type("blast").learn(table.columns) is None
