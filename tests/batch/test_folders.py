import json
import re
import shutil

import imageio.v3 as iio
import numpy as np
import pandas as pd
import pytest
import tifffile

import chromacell as cc
from chromacell.batch.run import make_job, segmenting
from tests import scenes
from tests.shared_data import DATA, needs_data


def test_files_hold_what_python_gives(run, images, out):
    run(images, pixel_size=0.5)
    model, table = scenes.model(), cc.read_table(out / "cells.csv")
    for name in "abc":
        image = cc.read(images / f"{name}.png", spacing=0.5)
        classes = model.predict(image)
        cells = cc.find_cells(classes, scenes.NUCLEI, image=image, model=model)
        labels = cc.read(out / f"{name}.cells.ome.tif")
        assert np.array_equal(tifffile.imread(out / f"{name}.classes.ome.tif"), classes)
        assert np.array_equal(labels.data, cells.labels)
        assert labels.spacing == {"Y": 0.5, "X": 0.5}
        assert np.array_equal(iio.imread(out / f"{name}.overlay.jpg").shape, image.data.shape)
        rows = table[table["file"] == f"{name}.png"].drop(columns="file").reset_index(drop=True)
        assert len(rows) > 10
        pd.testing.assert_frame_equal(rows, cells.table, check_dtype=False, rtol=1e-12)
    record = json.loads((out / "run.json").read_text("utf-8"))
    assert cc.load_model(out / record["model"]["copy"]).fingerprint == model.fingerprint
    assert record["images"][0]["settings"]["spacing"] == {"Y": 0.5, "X": 0.5}


def test_summary_has_a_row_for_every_image_even_an_empty_or_bad_one(run, images, out):
    iio.imwrite(images / "blank.png", np.full((40, 50, 3), scenes.COLORS[1], np.uint8))
    iio.imwrite(images / "dot.png", scenes.picture()[:1, :1])
    iio.imwrite(images / "grey.png", scenes.picture()[..., 0])
    (images / "cut.png").write_bytes((images / "a.png").read_bytes()[:2000])
    (images / "empty.tif").touch()
    (images / "notes.txt").write_text("not an image")
    results = run([images, images / "missing.png"], pixel_size=0.5)
    bad = ["cut.png", "empty.tif", "grey.png", "missing.png"]
    assert [each.file for each in results.failures] == bad
    assert all(str(images / each.file) in each.problem for each in results.failures)
    summary = cc.read_table(out / "summary.csv").set_index("file")
    table = cc.read_table(out / "cells.csv")
    assert len(summary) == 9
    assert summary.loc[["blank.png", "dot.png"], "cells"].tolist() == [0, 0]
    a = table[table["file"] == "a.png"]
    assert summary.loc["a.png", "count_positive"] == (a["class"] == "positive").sum()
    assert summary.loc["a.png", "percent_positive"] == pytest.approx(
        100 * (a["class"] == "positive").mean()
    )
    assert summary.loc["a.png", "cells_per_mm2"] == pytest.approx(len(a) / (96 * 128 * 0.25e-6))


def test_a_colour_model_writes_classes_alone_and_warns_of_another_range(images, out):
    tifffile.imwrite(images / "deep.tif", scenes.picture().astype(np.uint16) * 257)
    results = cc.segment_files(images, scenes.model("lvq1"), out)
    assert not list(out.glob("*cells*"))
    expected = scenes.model("lvq1").predict(scenes.picture(0))
    assert np.array_equal(cc.read(out / "a.classes.ome.tif").data, expected)
    assert results.images[0].summary["percent_pixels_positive"] == pytest.approx(
        100 * (expected == 2).mean()
    )
    assert [each.file for each in results.images if each.notes] == ["deep.tif"]


def test_equal_names_never_collide_now_or_later(run, tmp_path, out):
    names = ["x/a.png", "y/a.png", "x/b.png", "x/b.bmp", "x/C.png", "z/c.png", "x/d.png"]
    images = scenes.write_pictures(tmp_path / "images", *names)
    first = {each.file: each.name for each in run(images).images}
    assert first["x/a.png"] == "x_a"
    assert first["x/b.bmp"] == "b_bmp"
    assert first["x/d.png"] == "d"
    later = run([images, scenes.write_pictures(tmp_path / "more", "x/d.png", "x/a.png")])
    assert later.segmented == 2
    assert first.items() < {each.file: each.name for each in later.images}.items()
    assert len({each.name.casefold() for each in later.images}) == 9
    assert cc.read_table(out / "cells.csv")["file"].nunique() == 9


def test_a_file_given_twice_counts_once(run, images, tmp_path):
    (tmp_path / "link").symlink_to(images)
    (images / "loop").symlink_to(images)
    assert len(run([images, images / "a.png", tmp_path / "link"]).images) == 3


def test_outputs_beside_the_inputs_are_not_inputs_and_replace_nothing(run, images):
    scenes.write_pictures(images, "a.overlay.jpg")
    before = scenes.visible_files(images)
    assert len(run(images, out=images).images) == 4
    again = run([images, *images.glob("*.tif")], out=images)
    assert (len(again.images), again.segmented) == (4, 0)
    assert before.items() <= scenes.visible_files(images).items()


def test_foreign_and_changed_tables_are_kept(run, images, out):
    out.mkdir()
    (out / "cells.csv").write_text("mine")
    with pytest.raises(ValueError, match=r"cells\.csv would be overwritten"):
        run(images)
    (out / "cells.csv").unlink()
    run(images)
    written = (out / "cells.csv").read_bytes()
    (out / "cells.csv").write_text("my notes")
    assert "cells.csv was changed" in run(images).notes[0]
    assert (out / "replaced" / "1-cells.csv").read_text() == "my notes"
    assert (out / "cells.csv").read_bytes() == written


def test_a_rerun_does_only_what_changed(run, images, out, tmp_path):
    run(images)
    times = {path: path.stat().st_mtime_ns for path in out.glob("*.*") if path.is_file()}
    assert run(images, tile=32).segmented == 0
    assert times == {path: path.stat().st_mtime_ns for path in times}
    iio.imwrite(images / "a.png", scenes.picture(9))
    (out / "b.cells.ome.tif").unlink()
    assert run(images).segmented == 2
    moved = images.rename(tmp_path / "moved")
    assert run(moved).segmented == 0
    assert run(moved, split=0.9).segmented == 3
    assert run(moved, split=0.9, pixel_size=2.0).segmented == 3
    assert run(moved, scenes.model("lvq1"), split=0.9, pixel_size=2.0).segmented == 3
    assert run(moved, nucleus=()).segmented == 3
    assert not list(out.glob("*cells*"))
    run(moved)
    run(moved, out=tmp_path / "fresh")
    scenes.assert_same_results(out, tmp_path / "fresh")


def test_tables_keep_earlier_images_only_while_their_results_hold(run, images):
    run(images / "a.png")
    assert [each.file for each in run(images / "b.png").images] == ["a.png", "b.png"]
    results = run(images / "b.png", split=0.9)
    assert [each.file for each in results.images] == ["b.png"]
    assert "such as a.png" in results.notes[-1]


def test_a_second_run_into_the_folder_is_refused(run, images, out):
    first = segmenting(images, out, make_job(scenes.model()))
    next(first)
    with pytest.raises(ValueError, match="Another run"):
        run(images)
    first.close()
    assert not run(images).failures


def test_calibrated_and_uncalibrated_sizes_never_share_a_column(run, images, out):
    size = {"axes": "YXS", "PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5}
    tifffile.imwrite(images / "b2.ome.tif", scenes.picture(0), metadata=size)
    assert "for 3 of 4 images" in run(images).notes[0]
    table = cc.read_table(out / "cells.csv")
    calibrated, plain = (table[table["file"] == name] for name in ("b2.ome.tif", "a.png"))
    assert calibrated["area_px"].isna().all()
    assert plain["area_um2"].isna().all()
    assert np.allclose(calibrated["area_um2"], plain["area_px"] / 4)


def test_every_scene_and_time_point_is_segmented(run, tmp_path, out):
    series = np.stack([scenes.picture(seed) for seed in range(3)])
    with tifffile.TiffWriter(tmp_path / "plate.ome.tif") as tiff:
        tiff.write(series, metadata={"axes": "TYXS", "Name": "well/1"})
        tiff.write(series[0], metadata={"axes": "YXS", "Name": "well 2"})
    results = run(tmp_path / "plate.ome.tif")
    assert [each.name for each in results.images] == ["plate_well_1", "plate_well 2"]
    image = cc.Image(series, "TYXS")
    cells = cc.find_cells(scenes.model().predict(image), (2, 3), image=image, model=scenes.model())
    labels = cc.read(out / "plate_well_1.cells.ome.tif")
    assert labels.axes == "TYX"
    assert np.array_equal(labels.data, cells.labels)
    table, summary = cc.read_table(out / "cells.csv"), cc.read_table(out / "summary.csv")
    in_film, in_still = table.groupby("scene", sort=False).size()
    assert summary["cells"].tolist() == [round(in_film / 3), in_still]
    assert summary.loc[0, "cells_in_all_frames"] == in_film
    assert f"with {summary['cells'].sum()} cells per frame" in (out / "report.html").read_text(
        "utf-8"
    )
    assert cc.read_table(out / "breakdown.csv")["time"].tolist() == [0, 1, 2]


def test_unnamed_axes_fail_until_they_are_named(run, tmp_path):
    stack = np.stack([scenes.picture(seed) for seed in range(2)])
    tifffile.imwrite(tmp_path / "stack.tif", stack, photometric="rgb")
    assert "--axes" in run(tmp_path / "stack.tif").failures[0].problem
    assert not run(tmp_path / "stack.tif", axes="T").failures


def test_names_stay_text_and_unfamiliar_images_come_first(run, tmp_path, out):
    names = ["=1+1.png", "<b>.png", "größe 细胞.png", "x" * 250 + ".png"]
    images = scenes.write_pictures(tmp_path / "图像", *names)
    inked = scenes.picture(2)
    inked[20:60, 20:80] = (20, 200, 40)
    iio.imwrite(images / names[2], inked)
    results = run(images, scenes.model(names=("é", "=1+1", "<b>")), nucleus=("=1+1", "<b>"))
    assert not results.failures
    table = cc.read_table(out / "cells.csv")
    assert (set(table["file"]), set(table["class"])) == (set(names), {"=1+1", "<b>"})
    for name in ("cells.csv", "summary.csv"):
        assert not re.search(r'(^|,)"?=', (out / name).read_text("utf-8-sig"), re.MULTILINE)
    report = (out / "report.html").read_text("utf-8")
    assert "<b>" not in report
    assert "&lt;b&gt;.png" in report
    assert re.findall("<h3>(.*)</h3>", report)[0] == names[2]
    assert re.findall('src="(.{10})', report) == ["data:image"] * 4


def test_results_move_with_their_images(run, images, out, tmp_path):
    run(images)
    for folder in (images, out):
        shutil.move(folder, tmp_path / "elsewhere" / folder.name)
    assert len(cc.Results(tmp_path / "elsewhere" / "out").reopen("a").table) > 10


@needs_data
@pytest.mark.parametrize(
    "name", ["formats/xyz__multiple_images.czi", "formats/cluster.nd2", "formats/planar-rgb-u8.tif"]
)
def test_real_files_keep_their_axes_and_spacing(name, out):
    images = [cc.read(DATA / name, scene=scene) for scene in cc.list_scenes(DATA / name)]
    model = cc.cluster(images[0], 2)
    results = cc.segment_files(DATA / name, model, out, nucleus=2)
    for image, result in zip(images, results.images, strict=True):
        classes = cc.read(out / f"{result.name}.classes.ome.tif")
        assert (classes.axes, classes.spacing) == (image.label_axes, pytest.approx(image.spacing))
        assert np.array_equal(classes.data, model.predict(image))
