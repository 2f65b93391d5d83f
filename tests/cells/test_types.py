import json

import numpy as np
import pandas as pd
import pytest

import chromacell as cc

NAMES = np.repeat(["lymphocyte", "monocyte", "=1+1"], 40)
EXAMPLES = np.arange(120) % 40 < 5


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    kind = np.repeat([0, 1, 2], 40)
    columns = {"label": np.arange(120) + 1, "x_px": kind * 100.0, "centroid-0": kind, "time": kind}
    columns |= {"area_px": rng.normal(500 + 400 * (kind == 1), 40), "constant": 3, "file": "a.png"}
    columns |= {"lobes": rng.normal(1 + 2 * (kind == 2), 0.2), "missing": np.nan}
    columns |= {f"noise{i}": rng.normal(size=120) * 1000 for i in range(6)}
    return pd.DataFrame(columns)


def test_a_few_examples_type_the_rest_by_their_measurements_alone(table):
    table.loc[[0, 50], "noise0"] = np.nan, np.inf
    types = cc.train_cell_types(table[EXAMPLES], NAMES[EXAMPLES])
    assert set(types.columns) == {"area_px", "lobes", *(f"noise{i}" for i in range(6))}
    assert (types.predict(table) == NAMES).mean() > 0.97
    assert types.predict(table.iloc[:0]).shape == (0,)


def test_examples_may_be_given_by_label_or_with_blanks(table):
    by_label = cc.train_cell_types(
        table, dict(zip(table["label"][EXAMPLES], NAMES[EXAMPLES], strict=True))
    )
    with_blanks = cc.train_cell_types(table, np.where(EXAMPLES, NAMES, None))
    assert by_label.to_data() == with_blanks.to_data()


def test_one_example_a_type_is_enough_to_start(table):
    table = table[["label", "area_px", "lobes"]]
    types = cc.train_cell_types(table, {1: "lymphocyte", 41: "monocyte", 81: "=1+1"})
    assert (types.predict(table) == NAMES).all()


def test_the_differential_lists_every_type(table):
    counts = cc.train_cell_types(table, NAMES).differential(table[10:50])
    assert counts.to_numpy().tolist() == [
        ["=1+1", 0, 0],
        ["lymphocyte", 30, 75],
        ["monocyte", 10, 25],
    ]


def test_a_cell_between_two_types_has_the_least_confidence(table):
    types = cc.train_cell_types(table, NAMES)
    table.loc[7, "area_px"] = 700
    assert types.confidence(table).argmin() == 7


def test_types_survive_plain_data_and_damage_is_refused(table):
    types = cc.train_cell_types(table, NAMES)
    data = json.loads(json.dumps(types.to_data()))
    assert np.array_equal(cc.CellTypes.from_data(data).confidence(table), types.confidence(table))
    with pytest.raises(ValueError, match="damaged"):
        cc.CellTypes.from_data(data | {"scale": data["scale"][1:]})


def test_mistakes_are_named(table):
    with pytest.raises(ValueError, match="at least two"):
        cc.train_cell_types(table, ["one"] * 120)
    with pytest.raises(ValueError, match="3 names for 120 rows"):
        cc.train_cell_types(table, ["a", "b", "c"])
    with pytest.raises(ValueError, match="no cell 999"):
        cc.train_cell_types(table, {1: "a", 999: "b"})
    with pytest.raises(ValueError, match="No measurement differs"):
        cc.train_cell_types(table[["label", "constant"]], NAMES)
    with pytest.raises(ValueError, match="column 'lobes'"):
        cc.train_cell_types(table, NAMES).predict(table.drop(columns="lobes"))


def test_types_apply_only_to_the_class_that_they_were_taught_on(table):
    types = cc.train_cell_types(table.assign(**{"class": "tumour"}), NAMES)
    mixed = table[:2].assign(**{"class": ["tumour", "stroma"]})
    assert types.predict(mixed).tolist() == ["lymphocyte", ""]
    assert np.isnan(types.confidence(mixed)).tolist() == [False, True]
    assert types.among(["renamed"]).predict(mixed).tolist() == ["lymphocyte"] * 2
