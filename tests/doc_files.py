"""Small files of the names that the docs use."""

import shutil
from pathlib import Path

import imageio.v3 as iio
import numpy as np
import tifffile

import chromacell as cc
from tests.six_cells import NAMES, picture, shapes, true_classes

DISCS = np.hypot(*(np.indices((72, 96)) % 24 - 12)) <= 7


def film():
    """Twelve nuclei that drift, over 14 frames."""
    frames = np.stack([np.roll(DISCS, t // 4, 1) for t in range(14)])
    return (100 + 2000 * frames + np.random.default_rng(0).normal(0, 20, frames.shape)).astype("u2")


def write_files():
    """Write them into the current folder."""
    for name in [
        "smears",
        "images",
        "masks",
        "cellpose",
        "test",
        "truth",
        "cells",
        "films",
        "positions",
    ]:
        Path(name).mkdir()
    _smears()
    _annotated_images()
    _slide()
    pixels = film()
    for name in ("film.tif", "movie.tif", "films/film.tif"):
        tifffile.imwrite(name, pixels, metadata=None)
    tifffile.imwrite("positions/first.tif", pixels[:4], imagej=True, metadata={"axes": "ZYX"})
    for name in ("A01_w1.tif", "A01_w2.tif"):
        tifffile.imwrite(name, pixels[0])
    model = cc.train([pixels[0]], [1 + DISCS.astype(np.uint8)], ["background", "nucleus"])
    for name in ("film", "nuclei"):
        cc.CellSetup(nucleus=(2,)).into_model(model).save(f"{name}.chromacell")


def _smears():
    smear = cc.blood_smear()
    for name in ("smear.tif", "smear.jpg", "smears/smear01.tif"):
        iio.imwrite(name, smear.image.data)
    model = smear.train()
    cc.CellSetup(nucleus=(3,), cytoplasm=(2,)).into_model(model).save("smear.chromacell")
    cc.write_shapes("smear.geojson", smear.shapes, smear.classes)
    cc.write_samples("samples.csv", model.samples, model.classes)


def _annotated_images():
    from skimage.measure import label

    classes = true_classes()
    for name in ("images/a.png", "test/a.png", "new.png"):
        iio.imwrite(name, picture())
    for name in ("masks/a.png", "truth/a.png"):
        iio.imwrite(name, classes)
    for name in ("cellpose/a_masks.png", "cells/a.png"):
        iio.imwrite(name, label(classes > 1).astype(np.uint16))
    nuclei = label(classes == 3)
    cc.write_outlines("RoiSet.zip", nuclei, names=dict.fromkeys(range(1, 7), "nucleus"))
    model = cc.train([picture()], [classes], NAMES)
    cc.CellSetup(nucleus=(3,), cytoplasm=(2,)).into_model(model).save("blood.chromacell")


def _slide():
    classes = np.where(true_classes() == 3, 2 + (np.arange(120)[:, None] > 60), 1).astype(np.uint8)
    colors = np.array([(235, 230, 228), (90, 100, 170), (130, 80, 40)])
    noise = np.random.default_rng(0).normal(0, 3, (*classes.shape, 3))
    pixels = (colors[classes - 1] + noise).astype(np.uint8)
    description = "Aperio Image Library|MPP = 0.5"
    tifffile.imwrite("slide.svs", pixels, tile=(64, 64), description=description, metadata=None)
    names = ["background", "negative", "positive"]
    cc.train([pixels], [classes], names).save("ki67.chromacell")
    glass, _, brown = (each.vertices for each in shapes())
    drawn = zip((glass, brown - (0, 0, 55, 0), brown), names, strict=True)
    cc.write_shapes("slide.geojson", [cc.Shape("rectangle", *each) for each in drawn])
    cc.write_shapes(
        "tumour.geojson", [cc.Shape("rectangle", (brown - (0, 0, 80, 75)) * 9, "tumour")]
    )


def copy_files(source):
    shutil.copytree(source, ".", dirs_exist_ok=True)
