"""Teaching and scoring cells from the command line."""

import imageio.v3 as iio
import numpy as np
import pandas as pd
import pytest
from skimage.measure import label

import chromacell as cc
from tests import scenes

ROLES = "--nucleus positive --nucleus negative"


@pytest.fixture
def masks(chromacell, tmp_path, brief_learning):
    (tmp_path / "masks").mkdir()
    truths = [label(scenes.painted(seed)[1] > 1).astype(np.uint16) for seed in (0, 1)]
    for name, truth in zip("ab", truths, strict=True):
        iio.imwrite(f"masks/{name}_cp_masks.png", truth)
    return truths


def test_outlines_are_learned_from_and_outlive_more_strokes(chromacell, masks):
    done = chromacell(f"train images --outlines masks --add-to model.chromacell --out m {ROLES}")
    assert done.status == 0
    assert cc.load_model("m").adaptation.verdict in done.out
    iio.imwrite("a.png", scenes.painted(0)[1])
    assert chromacell("train images/a.png --annotations a.png --add-to m --out m").status == 0
    assert {patch.name for patch in cc.load_model("m").adaptation.patches} == {"a.png", "b.png"}


def test_evaluate_scores_cells(chromacell, masks):
    chromacell(f"train --add-to model.chromacell --out m {ROLES}")
    iio.imwrite("masks/b_cp_masks.png", masks[1] * (masks[1] > 3))
    done = chromacell("evaluate images --model m --outlines masks --out scores.csv")
    table, (first, second) = pd.read_csv("scores.csv"), (int(mask.max()) for mask in masks)
    assert table["true"].tolist() == table["matched"].tolist() == [first, second - 3]
    assert table["found"].tolist() == [first, second]
    assert f"count error {3 / (first + second - 3):.1%}" in done.out


def test_evaluate_scores_only_inside_a_region(chromacell, masks):
    chromacell(f"train --add-to model.chromacell --out m {ROLES}")
    model, image = cc.load_model("m"), cc.read("images/a.png")
    cells = cc.find_cells(model.predict(image), image=image, model=model).table.query("x_px < 49")
    turns = np.exp(1j * np.linspace(0, 2 * np.pi, 24))
    rings = [
        x + 1j * y + d / 2 * turns for x, y, d in cells[["x_px", "y_px", "diameter_px"]].values
    ]
    rings.append(np.array([-9 - 9j, 49 - 9j, 49 + 120j, -9 + 120j, -9 - 9j]))
    shapes = [{"type": "Polygon", "coordinates": [np.c_[z.real, z.imag].tolist()]} for z in rings]
    features = [{"type": "Feature", "geometry": shape, "properties": {}} for shape in shapes]
    pd.Series({"type": "FeatureCollection", "features": features}).to_json("a.geojson")
    chromacell("evaluate images/a.png --model m --outlines a.geojson --out scores.csv")
    assert pd.read_csv("scores.csv").loc[0, ["true", "found"]].tolist() == [len(cells)] * 2


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("train images --outlines masks --add-to model.chromacell --out m", "Give --nucleus"),
        ("train images --outlines masks --out m", "no annotation"),
        ("evaluate --model model.chromacell --outlines masks", "cells of images"),
    ],
)
def test_what_is_missing_is_named(chromacell, masks, tmp_path, line, words):
    done = chromacell(line)
    assert done.status == 1
    assert words in done.err
    assert not (tmp_path / "m").exists()
