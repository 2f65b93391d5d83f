"""Damaged files give a result or a refusal that names them. Faults of ours are neither."""

import numpy as np
import pytest

import chromacell as cc
from tests.io import fuzzing

ROUNDS = 60


# Decoders warn of some damage, and carry on.
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", fuzzing.WRITERS)
def test_damage_never_escapes_as_another_error(tmp_path, name):
    path, rng, refusals = fuzzing.written(tmp_path, name), np.random.default_rng(0), []
    content = path.read_bytes()
    fuzzing.read(path)
    for _ in range(ROUNDS):
        path.write_bytes(fuzzing.damaged(content, rng))
        try:
            fuzzing.read(path)
        except (cc.InputError, FileNotFoundError) as error:
            refusals.append(str(error))
    assert refusals
    assert [each for each in refusals if str(tmp_path) not in each or "\n" in each] == []


@pytest.mark.parametrize("fault", [None, lambda *_: {}["key"], lambda *_: int("word")])
@pytest.mark.parametrize(
    ("name", "function"),
    [
        ("qupath.geojson", "shapes.geojson.on_plane"),
        ("one.roi", "shapes.imagej._class_names"),
        ("cells.csv", "tables.header._count_words"),
        ("a.jpg", "formats.picture.upright"),
        ("stack.tif", "formats.tiff.metadata._pixel_length"),
        ("tiled.tif", "formats.tiff.tiles._Segments._fill"),
        ("a.zarr/.zattrs", "formats.ome_zarr._placement"),
    ],
)
def test_a_fault_of_ours_keeps_its_traceback(tmp_path, monkeypatch, name, function, fault):
    path = fuzzing.written(tmp_path, name)
    monkeypatch.setattr(f"chromacell.io.{function}", fault)
    with pytest.raises((TypeError, KeyError, ValueError)) as raised:
        fuzzing.read(path)
    assert not isinstance(raised.value, cc.InputError)
