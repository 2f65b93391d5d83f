from dataclasses import replace

import numpy as np
import pytest

import chromacell as cc
from tests.published import random_model

MODEL = random_model(4)


@pytest.mark.parametrize(
    "change",
    [
        {"prototypes": np.zeros((4, 2))},
        {"prototypes": np.full((4, 3), np.nan)},
        {"prototypes": np.zeros((0, 3))},
        {"prototype_classes": np.array([1, 2, 3])},
        {"prototype_classes": np.array([1, 2, 3, 9])},
        {"prototype_classes": np.array([1, 2, 3, 257])},
        {"prototype_colors": np.zeros((3, 3))},
        {"map_edges": np.array([[0, 4]])},
        {"classes": MODEL.classes * 2},
        {"reach": np.nan},
        {"pixel_size": 0},
        {"channel_names": ("one",)},
    ],
    ids=lambda change: next(iter(change)),
)
def test_an_inconsistent_model_cannot_be_made(change):
    with pytest.raises(ValueError, match=r"(?i)prototype|edges|classes|reach|pixel|channel"):
        replace(MODEL, **change)


def test_the_fingerprint_follows_what_decides_predictions():
    renamed = tuple(replace(each, name=f"{each.name}!") for each in MODEL.classes)
    assert replace(MODEL, classes=renamed, settings={"a": 1}).fingerprint == MODEL.fingerprint
    others = [
        MODEL,
        replace(MODEL, prototypes=np.nextafter(MODEL.prototypes, np.float32(0))),
        replace(MODEL, prototype_classes=MODEL.prototype_classes[::-1]),
        replace(MODEL, reach=1.0),
        replace(MODEL, pixel_size=1.0),
        replace(MODEL, channel_names=tuple("abc")),
        cc.hue_som(),
        cc.hue_som(delta_s=0.21),
    ]
    assert len({model.fingerprint for model in others}) == len(others)
