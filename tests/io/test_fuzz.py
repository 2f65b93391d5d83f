"""Damaged files give a result, or a ValueError of one line that names them."""

import numpy as np
import pytest
import tifffile
from roifile import ImagejRoi

import chromacell as cc

RING = np.pad(np.zeros((2, 2), int), 2, constant_values=1)
TRIANGLE = cc.Shape("polygon", np.array([[0, 0, 0, 0], [0, 0, 0, 9], [0, 0, 9, 9.5]]), "cell")
FILES = {
    "ours.geojson": (lambda path: cc.write_shapes(path, [TRIANGLE]), cc.read_shapes),
    "qupath.geojson": (lambda path: cc.write_outlines(path, RING, names={1: "a"}), cc.read_shapes),
    "set.zip": (lambda path: cc.write_outlines(path, RING), cc.read_shapes),
    "one.roi": (ImagejRoi.frompoints([[0, 0], [9, 0], [9, 9.5]], name="a").tofile, cc.read_shapes),
    "samples.csv": (
        lambda path: path.write_text("R,G,B,label\n1,2,3,a\n4,5,6,b\n"),
        cc.read_samples,
    ),
    "cells.csv": (lambda path: path.write_text('file,area\n"a",1.5\n\'=b,2\n'), cc.read_table),
    "stack.tif": (
        lambda path: tifffile.imwrite(path, np.uint8([RING, RING]), imagej=True),
        cc.read,
    ),
}
ROUNDS = 100


def damaged(content, rng):
    at, length = rng.integers(len(content)), rng.integers(0, 3)
    inserts = [b"", rng.bytes(length), b"\xff" * length, *b'0 - , ; " \n null [] 1e99'.split(b" ")]
    rest = content[at + length :] if rng.random() < 0.9 else b""
    return content[:at] + inserts[rng.integers(len(inserts))] + rest


@pytest.mark.parametrize("name", FILES)
def test_damage_never_escapes_as_another_error(tmp_path, name):
    write, read = FILES[name]
    path, rng, refusals = tmp_path / name, np.random.default_rng(0), []
    write(path)
    content = path.read_bytes()
    read(path)
    for _ in range(ROUNDS):
        path.write_bytes(damaged(content, rng))
        try:
            read(path)
        except ValueError as error:
            refusals.append(str(error))
    assert refusals
    assert [message for message in refusals if name not in message or "\n" in message] == []
