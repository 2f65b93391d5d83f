"""The cells of a small image are pinned, so that no change moves them unnoticed.

Run this module to store them again, after a change that is meant to.
"""

from pathlib import Path

import numpy as np

import chromacell as cc

PINNED = Path(__file__).parent / "stored" / "pinned.npz"
TAUGHT = Path(__file__).parents[1] / "model" / "stored" / "v2-taught.chromacell"


def smear_cells(image, strokes):
    model = cc.train([image], [strokes])
    return cc.find_cells(model.predict(image), 3, 2, anucleate=4, image=image, model=model)


def assert_alike(labels, expected):
    """BLAS rounds differently on another processor, which may move a pixel here and there."""
    score = cc.match_cells(labels, expected)
    assert score.hits == score.found == score.true > 10
    assert score.overlap / score.true > 0.99


def test_the_cells_of_a_smear_stay_as_they_are():
    with np.load(PINNED) as pinned:
        cells = smear_cells(pinned["image"], pinned["strokes"])
        assert_alike(cells.labels, pinned["labels"])
        assert np.mean(cells.classes != pinned["classes"]) < 0.002


def test_a_stored_model_with_adapted_weights_gives_its_cells():
    model = cc.load_model(TAUGHT)
    with np.load(TAUGHT.with_suffix(".npz")) as kept:
        cells = cc.find_cells(kept["classes"], image=kept["image"], model=model)
        assert model.adaptation.weights
        assert_alike(cells.labels, kept["labels"])


if __name__ == "__main__":
    from tests.benchmarks.protocol import simulated_strokes

    smear = cc.blood_smear(shape=(300, 400))
    strokes = simulated_strokes(smear.truth, {1: 8, 2: 4, 3: 4, 4: 8}, np.random.default_rng(0))
    found = smear_cells(smear.image.data, strokes)
    arrays = {"labels": found.labels, "classes": found.classes}
    np.savez_compressed(PINNED, image=smear.image.data, strokes=strokes, **arrays)
