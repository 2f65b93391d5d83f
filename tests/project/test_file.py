"""The project file."""

import json
import shutil
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import chromacell as cc
from tests.six_cells import folder_of, shapes

STORED = Path(__file__).parent / "stored" / "v1.chromaproj"
HOLED = cc.Shape("polygon", np.eye(4) * 50.1, "tumour ü", holes=(np.eye(4) * 20,))


def worked_on(home):
    project = cc.Project().with_images(folder_of(home / "smears", {"a.png": 6, "=é.png": 3}))
    project = project.with_shapes("a.png", shapes()).with_spacing("a.png", {"Y": 0.5, "X": 0.5})
    project = cc.train_project(project.with_image("=é.png", regions=(HOLED,), outlines=(HOLED,)))
    cells = cc.review_cells(project, "a.png")
    cells.edit(lambda editor: editor.merge([1, 2]))
    cells.edit(lambda editor: editor.split([[0, 0, 60, 80], [0, 0, 110, 80]]))
    cells.edit(lambda editor: editor.repaint([[0, 0, 30, 149], [0, 0, 30, 150]], 3))
    cells.accept([4])
    setup, table = project.setup, cells.table(project)
    examples = setup.examples.with_cells("a.png", table, [3], "small").with_cells(
        "a.png", table, [6], "large"
    )
    setup = setup.with_examples(examples, table.columns)
    return replace(cells.into(project), cells=setup, results=home / "out", current="a.png")


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    home = tmp_path_factory.mktemp("work")
    cc.save_project(home / "smears.chromaproj", project := worked_on(home))
    return home / "smears.chromaproj", project


def test_all_comes_back_after_a_move_with_the_images(saved, tmp_path):
    path, project = saved
    home = shutil.copytree(path.parent, tmp_path / "moved")
    moved = cc.load_project(home / path.name)
    assert (moved.folder, moved.results) == (home / "smears", home / "out")
    assert moved["=é.png"].source.path == home / "smears" / "=é.png"
    assert (moved.current, moved.method, moved.classes) == (
        "a.png",
        project.method,
        project.classes,
    )
    assert cc.train_project(moved) is moved
    for shape in (*moved["=é.png"].regions, *moved["=é.png"].outlines):
        assert (shape.class_name, shape.holes[0].tolist()) == ("tumour ü", HOLED.holes[0].tolist())
    for name in project.images:
        tables = (cc.review_cells(each, name).table(each) for each in (moved, project))
        pd.testing.assert_frame_equal(*tables)
    assert cc.review_cells(moved, "a.png").accepted == (4,)


def test_a_project_that_is_moved_alone_finds_its_images_where_they_were(saved, tmp_path):
    alone = cc.load_project(shutil.copy(saved[0], tmp_path))
    assert alone["a.png"].source.path == saved[1]["a.png"].source.path
    assert alone.read("a.png").spacing == {"Y": 0.5, "X": 0.5}


def test_missing_images_still_teach_and_are_located(tmp_path):
    project = worked_on(tmp_path / "first")
    folder_of(tmp_path / "later" / "unrelated", {"a.png": 1})
    shutil.move(tmp_path / "first" / "smears", tmp_path / "later" / "smears")
    with pytest.raises(cc.InputError, match=r"a\.png is no longer at"):
        project.read("a.png")
    retrained = cc.train_project(replace(project, training=cc.TrainSettings(seed=1)))
    assert retrained.model.samples[0] is project.model.samples[0]
    with pytest.raises(cc.InputError, match="does not hold"):
        cc.locate_images(project, tmp_path / "first")
    found = cc.locate_images(project, tmp_path / "later")
    assert found.folder == found["a.png"].source.path.parent == tmp_path / "later" / "smears"


def test_version_1_opens_whole(tmp_path):
    folder_of(tmp_path / "smears", {"a.png": 6, "=é.png": 3})
    project = cc.load_project(shutil.copy(STORED, tmp_path))
    table = cc.review_cells(project, "a.png").table(project)
    assert table["label"].tolist() == [1, 3, 4, 5, 6, 7]
    assert table.set_index("label")["type"][[3, 6]].tolist() == ["small", "large"]
    assert [shape.class_name for shape in project["a.png"].shapes] == list(
        project.model.class_names.values()
    )


def rewritten(path, to, change):
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(to, "w") as new:
        for name in old.namelist():
            new.writestr(name, change(name, old.read(name)))
    return to


def with_document(path, to, **changes):
    def change(name, content):
        return json.dumps(json.loads(content) | changes) if name == "project.json" else content

    return rewritten(path, to, change)


def test_a_newer_or_damaged_project_is_refused_by_name(saved, tmp_path):
    path, bad, whole = saved[0], tmp_path / "bad.chromaproj", saved[0].read_bytes()
    with pytest.raises(cc.InputError, match=r"bad\.chromaproj.*version 2.*Upgrade"):
        cc.load_project(with_document(path, bad, version=2))
    with pytest.raises(cc.InputError, match=r"bad\.chromaproj.*its model is damaged"):
        cc.load_project(
            rewritten(path, bad, lambda name, own: own[: -9 if "model" in name else None])
        )
    saved[1].model.save(bad)
    with pytest.raises(cc.InputError, match="no ChromaCell project"):
        cc.load_project(bad)
    for content in (b"", b"text", whole[: len(whole) // 2], whole[:200] + bytes(40) + whole[240:]):
        bad.write_bytes(content)
        with pytest.raises(cc.InputError, match=r"bad\.chromaproj"):
            cc.load_project(bad)


def test_any_wrong_entry_is_refused_by_name(saved, tmp_path):
    with zipfile.ZipFile(saved[0]) as archive:
        keys = set(json.loads(archive.read("project.json")))
    for key in keys:
        for wrong in (-1.5, [[[]]], {"x": {}}):
            with pytest.raises(cc.InputError, match=r"bad\.chromaproj"):
                cc.load_project(
                    with_document(saved[0], tmp_path / "bad.chromaproj", **{key: wrong})
                )
