import json
from dataclasses import fields
from pathlib import Path

import imageio.v3 as iio
import numpy as np
import pytest
import roifile
import tifffile

import chromacell as cc
from chromacell._cli import demo, view
from chromacell._cli.main import COMMANDS
from chromacell.learning.collect import annotation_shapes
from tests import scenes

SEGMENT = "segment images --model model.chromacell --out out"


@pytest.fixture
def masks(chromacell):
    Path("masks").mkdir()
    for seed, name in enumerate("ab"):
        iio.imwrite(f"masks/{name}.png", scenes.painted(seed)[1])


def test_segment_writes_the_documented_files(chromacell):
    outcome = chromacell(f"{SEGMENT} --nucleus positive --nucleus 3 --pixel-size 0.5")
    assert (outcome.status, outcome.err) == (0, "")
    per_image = {
        f"{n}.{e}" for n in "ab" for e in ("classes.ome.tif", "cells.ome.tif", "overlay.jpg")
    }
    shared = {"cells.csv", "summary.csv", "run.json", "report.html"}
    assert scenes.visible_files(Path("out")).keys() == per_image | shared
    table = cc.read_table("out/cells.csv")
    assert {"file", "area_um2"} <= set(table)
    assert f"2 images done, {len(table)} cells" in outcome.out


def test_a_bad_input_is_named_and_the_rest_go_on(chromacell):
    Path("images/0.png").write_bytes(b"")
    outcome = chromacell(SEGMENT)
    assert outcome.status == 1
    assert outcome.err.count("\n") == 1
    assert "0.png: the file is empty" in outcome.err
    assert Path("out/b.classes.ome.tif").exists()


def test_a_kept_set_up_is_used_and_flags_overrule_it(chromacell, masks):
    names = "--class-names background positive negative"
    assert not chromacell(
        f"train images --masks masks {names} --nucleus positive --split 0.9 --out model.chromacell"
    ).status
    for flags, split in (("", 0.9), (f"--split {cc.CellSettings.split}", cc.CellSettings.split)):
        assert not chromacell(f"{SEGMENT} {flags}").status
        record = json.loads(Path("out/run.json").read_text("utf-8"))["settings"]
        assert (record["nucleus"], record["settings"]["split"]) == ([2], split)


def test_every_cell_setting_and_role_has_a_flag_that_a_model_keeps(chromacell, masks, capsys):
    for command in ("train", "segment"):
        with pytest.raises(SystemExit):
            chromacell(f"{command} --help")
        flags = capsys.readouterr().out.replace("-", "_")
        assert all(f"__{each.name}" in flags for each in fields(cc.CellSettings))
    given = "--nucleus 2 --spots 3 --grades 0.1 0.2 0.3 --ring 2"
    assert not chromacell(f"train images --masks masks {given} --out model.chromacell").status
    assert not chromacell(SEGMENT).status
    assert {"spot_count", "grade", "cytoplasm_area_px"} <= set(cc.read_table("out/cells.csv"))


def test_a_film_is_reported_by_its_cells_per_frame(chromacell):
    tifffile.imwrite("film.tif", np.stack([scenes.picture()] * 5), photometric="rgb")
    line = "segment film.tif --axes T --interval 60 --nucleus 2 --model model.chromacell --out out"
    said, table = chromacell(line).out, cc.read_table("out/cells.csv")
    assert f"1 image done, {len(table) // 5} cells per frame" in said
    assert cc.read("out/film.cells.ome.tif").spacing == {"T": 60}
    assert f"cells per frame in {len(table) // 5} tracks" in chromacell(f"{line} --track").out
    assert set(cc.read_table("out/tracks.csv")["duration_s"]) == {240}


def test_adding_to_a_model_keeps_its_types_and_their_examples(chromacell, masks):
    model, picture = scenes.model(), scenes.picture()
    cells = cc.find_cells(model.predict(picture), scenes.NUCLEI, image=picture, model=model)
    examples = cc.TypeExamples().with_cells("a.png", cells.table, [1, 2], "round")
    examples = examples.with_cells("a.png", cells.table, [3, 4], "long")
    cells.setup.with_examples(examples, cells.table.columns).into_model(model).save("m.chromacell")
    assert not chromacell("train images --masks masks --add-to m.chromacell --out m2").status
    setup = cc.CellSetup.from_model(cc.load_model("m2"))
    assert (setup.examples, setup.types.names) == (examples, ("long", "round"))


@pytest.mark.parametrize("given", ["masks", "masks/b.png masks/a.png"])
def test_train_from_masks_equals_python(chromacell, masks, given):
    assert not chromacell(
        f"train images --masks {given} --method lvq1 --out new/m.chromacell"
    ).status
    images, truths = zip(*map(scenes.painted, range(2)), strict=True)
    expected = cc.train(images, truths, method="lvq1")
    assert cc.load_model("new/m.chromacell").fingerprint == expected.fingerprint


def test_train_from_shapes_then_add_rois_without_the_first_image(chromacell):
    (image, truth), classes = scenes.painted(0), scenes.model().classes
    cc.write_shapes("images/a.geojson", annotation_shapes(image, truth, classes), classes)
    assert not chromacell("train images --seed 4 --out m.chromacell").status
    assert "Mean IoU 0.9" in chromacell("evaluate images --model m.chromacell").out
    Path("images/a.png").unlink()
    iio.imwrite("ink.png", np.where(np.arange(128)[:, None] < 40, np.uint8([0, 200, 0]), image))
    roifile.ImagejRoi.frompoints([(5, 5), (30, 5), (30, 60)], name="ink").tofile("x.roi")
    for _ in range(2):
        line = "train ink.png --shapes x.roi --add-to m.chromacell --out m.chromacell"
        assert not chromacell(line).status
    model = cc.load_model("m.chromacell")
    assert list(model.class_names.values()) == [*scenes.NAMES, "ink"]
    assert (len(model.samples), model.settings["seed"]) == (2, 4)


def test_train_from_a_table_and_evaluate(chromacell, masks):
    cc.write_samples("samples.csv", scenes.model().samples, scenes.model().classes)
    assert not chromacell("train samples.csv --prototypes 12 --out m.chromacell").status
    assert not chromacell("evaluate images --masks masks --model m.chromacell --out s.csv").status
    scores = cc.read_table("s.csv")
    assert scores["class"].tolist() == scenes.NAMES
    assert (scores["iou"] > 0.99).all()
    assert scores["pixels"].sum() == 2 * 96 * 128
    assert "kept out of training" in chromacell("evaluate --model m.chromacell").out
    assert "k-means" in chromacell("evaluate --model m.chromacell --published").out


def test_som_and_cluster_equal_python(chromacell, masks):
    assert not chromacell("som --grid 2 3 --delta-s 0.1 --out hue.chromacell").status
    assert not chromacell("cluster images/a.png --classes 3 --out k.chromacell").status
    assert (
        cc.load_model("hue.chromacell").fingerprint == cc.hue_som((2, 3), delta_s=0.1).fingerprint
    )
    assert cc.load_model("k.chromacell").fingerprint == cc.cluster(scenes.picture(), 3).fingerprint
    assert (
        "Rand index 1.000" in chromacell("evaluate images --masks masks --model k.chromacell").out
    )


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("segment images --model gone.chromacell --out out", "gone.chromacell"),
        ("segment images --model empty.png --out out", "empty.png"),
        ("segment images --model cut.chromacell --out out", "cut.chromacell"),
        ("segment gone.png --model model.chromacell --out out", "gone.png"),
        ("segment masks/a.png --model model.chromacell --out out", "a.png: The image has 1"),
        ("segment --model model.chromacell --out out", "no images"),
        ("segment images --model model.chromacell --out empty.png", "empty.png: it is a file"),
        ("segment images --model model.chromacell --out empty.png/x", "Cannot write to"),
        (f"{SEGMENT} --nucleus nuclei", "'positive'"),
        (f"{SEGMENT} --nucleus 0", "no class 0"),
        (f"{SEGMENT} --cytoplasm positive", "No nucleus"),
        (f"{SEGMENT} --regions empty.png", "empty.png"),
        (f"{SEGMENT} --nucleus 2 --positive negative", "several nucleus classes"),
        (
            "segment images/a.png --model model.chromacell --out out --axes K",
            "'K' does not",
        ),
        ("train images/a.png --masks small.png --out m", "small.png has shape (5, 5)"),
        ("train images/a.png --masks empty.png --out m", "empty.png"),
        ("train images/a.png --masks images/b.png --out m", "b.png: it holds colours"),
        ("train images/a.png --out m", "a.png has no annotation"),
        ("train images --masks masks --class-names one --out m", "1 class names"),
        ("train images --masks masks --out images/a.png", "is not a model"),
        ("train gone.csv --out m", "gone.csv"),
        ("train --out m", "nothing to learn"),
        ("evaluate masks/a.png --masks masks/b.png --model model.chromacell", "a.png: The image"),
        ("cluster empty.png --out m", "empty.png"),
    ],
)
def test_a_mistake_gets_one_line_that_names_it(chromacell, masks, line, words):
    Path("empty.png").touch()
    Path("cut.chromacell").write_bytes(Path("model.chromacell").read_bytes()[:500])
    iio.imwrite("small.png", np.ones((5, 5), np.uint8))
    outcome = chromacell(line)
    assert (outcome.status, outcome.err.count("\n")) == (1, 1)
    assert words in outcome.err


def test_a_setting_out_of_range_gets_its_rule(chromacell, capsys):
    with pytest.raises(SystemExit, match="2"):
        chromacell(f"{SEGMENT} --pixel-size -1")
    assert "pixel_size is -1" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["", *COMMANDS])
def test_help(chromacell, capsys, name):
    with pytest.raises(SystemExit, match="0"):
        chromacell(f"{name} --help")
    assert f"chromacell {name}" in capsys.readouterr().out


def test_the_window_opens_where_it_can(chromacell, monkeypatch):
    for module in (view, demo):
        monkeypatch.setattr(module, "why_no_window", str)
    assert chromacell("").windows == [((), False)]
    assert chromacell("images/a.png gone.svs").windows == [
        ((Path("images/a.png"), Path("gone.svs")), False)
    ]
    assert chromacell("images").windows == [((Path("images"),), False)]
    assert chromacell("demo").windows == [((), True)]


def test_without_qt_the_demo_writes_files_and_the_window_says_what_to_install(
    chromacell, monkeypatch
):
    monkeypatch.setattr(view, "find_spec", lambda name: None)
    outcome = chromacell("")
    assert outcome.status == 1
    assert 'pip install ".[gui]"' in outcome.err
    assert chromacell("demo").status == 0
    table = cc.read_table("chromacell-demo/cells.csv")
    assert len(table) >= 8
    assert table["nc_ratio"].gt(0).all()
    assert "area_um2" in table


def test_a_fault_of_ours_keeps_its_traceback(chromacell, monkeypatch):
    monkeypatch.setattr("chromacell.batch.run.plan", lambda *_: int("a bug"))
    with pytest.raises(ValueError, match="a bug"):
        chromacell(SEGMENT)
