"""A small file of each kind that is read, and ways to damage it."""

import json
import re
from contextlib import suppress

import imageio.v3 as iio
import numpy as np
import tifffile
import zarr
from roifile import ImagejRoi

import chromacell as cc
from tests import scenes
from tests.io import microscopes, slides

RING = np.pad(np.zeros((2, 2), np.uint8), 2, constant_values=1)
PLANES = np.uint8([[RING, RING], [RING, 3 * RING]])
TRIANGLE = cc.Shape("polygon", np.array([[0, 0, 0, 0], [0, 0, 0, 9], [0, 0, 9, 9.5]]), "cell")
_ODD_VALUES = (None, True, -1, 0, 2.5, 1e99, "", "x", [], [[]], [1], ["x"], {}, {"type": 1})
_ODD_TEXT = (b"", b"x", b"0", b"-1", b"nan", b"1e99", b"1,5")


def _tiff(pixels, **options):
    return lambda path: tifffile.imwrite(path, pixels, **options)


def _picture(pixels):
    return lambda path: iio.imwrite(path, pixels)


def _beside(write, *arguments):
    """Take a writer that chooses its own names in a folder."""
    return lambda path: write(path.parent, *arguments)


def _zarr(path):
    channels, steps = [("DAPI", "0000FF"), ("GFP", "00FF00")], [{"type": "scale", "scale": [1] * 3}]
    group = zarr.create_group(path.parent, zarr_format=2)
    microscopes.zarr_image(group, PLANES[0], "cyx", "a", channels, steps)


def _composite(path):
    cc.write_outlines(path.with_suffix(".zip"), RING)
    ImagejRoi.fromfile(path.with_suffix(".zip"))[0].tofile(path)


_IMAGEJ = {"axes": "TCYX", "unit": "um", "spacing": 2, "finterval": 5, "Labels": ["a", "b"] * 2}
_OME = {"axes": "TCYX", "PhysicalSizeX": 0.5, "Plane": {"DeltaT": [0, 0, 5, 5]}}
_SPECIMEN = slides.specimen()
WRITERS = {
    "ours.geojson": lambda path: cc.write_shapes(path, [TRIANGLE]),
    "qupath.geojson": lambda path: cc.write_outlines(path, PLANES, axes="TZYX", names={1: "a"}),
    "set.zip": lambda path: cc.write_outlines(path, RING),
    "one.roi": ImagejRoi.frompoints([[0, 0], [9, 0], [9, 9.5]], name="a").tofile,
    "composite.roi": _composite,
    "samples.csv": lambda path: path.write_text("R,G,B,label\n1,2,3,a\n4,5,6,b\n"),
    "cells.csv": lambda path: path.write_text('file,area\n"a",1.5\n\'=b,2\n'),
    **{f"a.{end}": _picture(scenes.picture()[:9, :9]) for end in ("png", "jpg", "gif", "bmp")},
    "stack.tif": _tiff(PLANES, imagej=True, resolution=(2, 2), metadata=_IMAGEJ),
    "tiled.tif": _tiff(scenes.picture()[:20, :20], tile=(16, 16), compression="zlib"),
    "palette.tif": _tiff(RING, colormap=np.arange(768, dtype="u2").reshape(3, -1)),
    "a.ome.tif": _tiff(PLANES, metadata=_OME),
    "a.companion.ome": _beside(microscopes.ome_set, {"a": PLANES[0]}, "a.companion.ome"),
    "a.stk": lambda path: microscopes.stk(path, PLANES[0]),
    "a.lif": lambda path: microscopes.lif(path, {"a": PLANES[0]}),
    "a.zarr/.zattrs": _zarr,
    "plate.zarr/.zattrs": _beside(microscopes.zarr_plate, PLANES[0]),
    "planes/metadata.txt": _beside(microscopes.micro_manager_planes, PLANES[None], ["a", "b"]),
    "*.ome.tif": _beside(microscopes.micro_manager_stacks, {"p": PLANES}, ["a", "b"]),
    "*.svs": _beside(slides.aperio_jpeg, _SPECIMEN),
    "*.scn": _beside(slides.leica, _SPECIMEN),
}


def written(folder, name):
    """Write one of the `WRITERS` into an empty folder, and give the file to damage."""
    WRITERS[name](folder / name)
    return next(folder.glob(name))


def read(path):
    if path.suffix in (".geojson", ".zip", ".roi"):
        return cc.read_shapes(path)
    if path.suffix == ".csv":
        return (cc.read_samples if path.stem == "samples" else cc.read_table)(path)
    path = {".zattrs": path.parent, "metadata.txt": min(path.parent.glob("*.tif"), default=0)}.get(
        path.name, path
    )
    return [cc.read(path, scene=scene) for scene in cc.list_scenes(path)]


def damaged(content, rng):
    """Spoil a value that a file states, so that its parser still takes it, or else any bytes."""
    if rng.random() < 0.5 and content.startswith(b"{"):
        with suppress(json.JSONDecodeError):  # a stopped recording leaves its file open
            return json.dumps(_with_odd_value(json.loads(content), rng)).encode()
    stated = list(re.finditer(rb'(?<=[=:" >])[\w.]{1,20}', content))
    if rng.random() < 0.3 and stated:
        start, stop = stated[rng.integers(len(stated))].span()
        odd = _ODD_TEXT[rng.integers(len(_ODD_TEXT))].ljust(stop - start)[: stop - start]
        return content[:start] + odd + content[stop:]
    at, length = rng.integers(min(len(content), rng.choice([300, 10**9]))), rng.integers(0, 3)
    inserts = [b"", rng.bytes(length), b"\xff" * length, *b'0 - , ; " \n null [] 1e99'.split(b" ")]
    insert = rng.bytes(length) if rng.random() < 0.5 else inserts[rng.integers(len(inserts))]
    return content[:at] + insert + (content[at + length :] if rng.random() < 0.9 else b"")


def _with_odd_value(value, rng):
    if not (isinstance(value, dict | list) and value) or rng.random() < 0.15:
        return _ODD_VALUES[rng.integers(len(_ODD_VALUES))]
    key = (list(value) if isinstance(value, dict) else range(len(value)))[rng.integers(len(value))]
    value[key] = _with_odd_value(value[key], rng)
    if rng.random() < 0.05:
        del value[key]
    return value
