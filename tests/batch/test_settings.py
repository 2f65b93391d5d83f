"""Settings of single images, and the figures that a run's settings ask for."""

import cv2
import imageio.v3 as iio
import numpy as np
import pytest
import tifffile

import chromacell as cc
from chromacell.batch.settings import ImageSettings
from tests import scenes
from tests.batch.drawn import rectangle


def test_each_image_has_its_own_pixel_size_and_is_redone_when_that_changes(run, images):
    own = {"a.png": {"pixel_size": 0.25}, images / "b.png": ImageSettings(pixel_size=2)}
    results = run(images, pixel_size=1, per_image=own)
    assert results.summary()["pixel_size_um"].tolist() == [0.25, 2, 1]
    assert results.reopen("a").cells.spacing == {"Y": 0.25, "X": 0.25}
    assert run(images, pixel_size=1, per_image=own).segmented == 0
    assert run(images, pixel_size=1, per_image=own | {"a.png": {"pixel_size": 0.5}}).segmented == 1


def test_each_image_has_its_own_axes_and_steps(run, tmp_path, out):
    planes = np.stack([scenes.picture()] * 3)
    for name in ("film", "stack"):
        tifffile.imwrite(tmp_path / f"{name}.tif", planes, photometric="rgb")
    own = {"film.tif": {"interval": 30}, "stack.tif": {"axes": "Z", "z_step": 2}}
    run(tmp_path.glob("*.tif"), axes="T", pixel_size=1, per_image=own)
    assert cc.read(out / "film.cells.ome.tif").spacing == {"T": 30, "Y": 1, "X": 1}
    assert cc.read(out / "stack.cells.ome.tif").spacing == {"Z": 2, "Y": 1, "X": 1}


def test_each_image_has_its_own_regions(run, images, tmp_path):
    cc.write_shapes(saved := tmp_path / "top.geojson", [rectangle(-0.5, -0.5, 29.5, 127.5)])
    own = {"a.png": {"regions": saved}, "b.png": {"regions": []}}
    results = run(images, regions=[rectangle(-0.5, -0.5, 95.5, 49.5)], per_image=own)
    assert results.summary()["area_px"].tolist() == [30 * 128, 96 * 128, 96 * 50]


def test_the_key_that_says_the_most_counts(run, tmp_path):
    images = scenes.write_pictures(tmp_path / "in", "x/a.png", "y/a.png")
    with tifffile.TiffWriter(images / "z.ome.tif") as tiff:
        for seed in range(2):
            tiff.write(scenes.picture(seed), metadata={"axes": "YXS", "Name": f"well {seed}"})
    keys = ["y/a.png", "a.png", cc.find_images(images / "z.ome.tif")[1], "z.ome.tif"]
    own = {key: {"pixel_size": size} for size, key in enumerate(keys, 1)}
    assert run(images, per_image=own).summary()["pixel_size_um"].tolist() == [2, 1, 4, 3]


def test_a_mistake_in_the_settings_of_an_image_is_named(run, images):
    with pytest.raises(cc.InputError, match=r"d\.png, which is not an input"):
        run(images, per_image={"d.png": {"pixel_size": 1}})
    (failure,) = run(images, per_image={"b.png": {"z_step": 3000}}).failures
    assert failure.file == "b.png"
    assert "not in nm" in failure.problem


def test_the_summary_has_the_scores_and_densities_that_python_gives(run, tmp_path, out):
    picture, truth = scenes.painted(0, (300, 400))
    picture, truth[:, 200:] = np.minimum(picture, np.uint8([210, 200, 205])), 1
    picture[:, 200:] = 245
    model = cc.train([picture], [truth], scenes.NAMES, method="lvq1")
    iio.imwrite(tmp_path / "section.png", picture)
    regions = [rectangle(0, 0, 140, 399, "tumour"), rectangle(150, 0, 299, 399, "stroma")]
    results = run(tmp_path / "section.png", model, pixel_size=0.5, regions=regions)
    expected = results.reopen("section").cells.summary(regions)
    assert expected["percent_tissue"].between(45, 55).all()
    assert expected["h_score"].between(1, 299).all()
    breakdown = cc.read_table(out / "breakdown.csv")
    assert breakdown["region"].tolist() == ["tumour", "stroma", "all regions"]
    for name in ("h_score", "percent_grade_3", "cells_per_mm2"):
        assert breakdown[name].tolist() == pytest.approx(expected[name].tolist())
        assert results.summary()[name].tolist() == pytest.approx([expected[name].iloc[-1]])
    assert "H-score" in (out / "report.html").read_text("utf-8")


def test_spots_are_counted_in_their_cells(tmp_path, out):
    truth = np.ones((64, 150), np.uint8)
    for count, x in enumerate((25, 75, 125)):
        cv2.circle(truth, (x, 32), 18, 2, -1)
        for y in (24, 40)[:count]:
            cv2.circle(truth, (x, y), 2, 3, -1)
    picture = np.uint8([0, 10, 100, 240])[truth] + np.uint8(
        np.random.default_rng(0).integers(0, 5, truth.shape)
    )
    iio.imwrite(tmp_path / "foci.png", picture)
    model = cc.train([picture], [truth], ["background", "nucleus", "focus"], method="lvq1")
    results = cc.segment_files(tmp_path / "foci.png", model, out, nucleus=2, spots="focus")
    assert cc.read_table(out / "cells.csv").sort_values("x_px")["spot_count"].tolist() == [0, 1, 2]
    assert results.images[0].summary["spots_per_cell"] == 1
