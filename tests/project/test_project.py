"""Projects in Python: their images, their model, their edits and their runs."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile

import chromacell as cc
from chromacell.image import as_image
from chromacell.project import classes, sources, training
from chromacell.project.finding import from_file
from tests.cells.smear import IMAGE
from tests.six_cells import CENTRES, film, folder_of, model, picture, shapes

SIZE = {"Y": 0.5, "X": 0.5}


@pytest.fixture
def project(tmp_path):
    folder = folder_of(tmp_path / "work" / "smears", {"a.png": 6, "b.png": 3, "=é.png": 0})
    return cc.Project().with_images(folder).with_shapes("a.png", shapes())


def sizes(project):
    return {name: project.read(name).spacing.get("X") for name in project.images}


def test_the_first_size_stands_in_for_missing_ones_and_no_size_overwrites_another(
    project, tmp_path
):
    own = {"resolution": (4, 4), "metadata": {"unit": "um"}}
    tifffile.imwrite(path := tmp_path / "own.tif", picture(), imagej=True, **own)
    project = project.with_images(path).with_spacing("a.png", SIZE)
    project = project.with_spacing("b.png", {"Y": 2, "X": 2})
    assert sizes(project) == {"=é.png": 0.5, "a.png": 0.5, "b.png": 2, "own.tif": 0.25}
    project = project.with_spacing("a.png", {"Y": 0.4, "X": 0.4})
    assert sizes(project) == {"=é.png": 0.4, "a.png": 0.4, "b.png": 2, "own.tif": 0.25}
    with pytest.raises(cc.InputError, match="not in nm"):
        project.with_spacing("a.png", {"Z": 3000})


def test_axes_are_lent_and_drawings_stay_on_their_planes(tmp_path):
    for name in "ab":
        tifffile.imwrite(tmp_path / f"{name}.tif", film(), metadata=None)
    stroke = cc.Shape("line", np.array([[0, 3, 1, 1], [0, 3, 9, 9]]), "nucleus")
    project = cc.Project().with_images(tmp_path).with_axes("a.tif", "ZYX")
    project = project.with_shapes("a.tif", [stroke]).with_shapes("b.tif", [stroke])
    assert project.read("b.tif").axes == "ZYX"
    project = project.with_axes("a.tif", "TYX")
    assert [project.read(name).axes for name in project.images] == ["TYX", "ZYX"]
    assert project["a.tif"].shapes[0].vertices[0].tolist() == [3, 0, 1, 1]
    with pytest.raises(cc.InputError, match="no longer fit"):
        project.with_axes("a.tif", "CYX")


def test_the_model_is_pythons_own_at_mixed_pixel_sizes_and_only_changes_are_read(monkeypatch):
    halved = [replace(each, vertices=each.vertices / 2) for each in shapes()]
    images = {
        "fine": cc.Image(picture(), "YXS", SIZE),
        "coarse": cc.Image(picture()[::2, ::2], "YXS", {"Y": 1, "X": 1}),
    }
    project = cc.Project()
    for (name, image), drawn in zip(images.items(), (shapes(), halved), strict=True):
        project = project.with_pixels(name, image).with_shapes(name, drawn)
    project = cc.train_project(project)
    samples = [
        cc.collect_samples(image, project[name].shapes, project.classes, pixel_size=0.5)
        for name, image in images.items()
    ]
    assert project.model.fingerprint == cc.learn(samples, project.classes).fingerprint

    read, collect = [], training.collect_samples
    monkeypatch.setattr(
        training, "collect_samples", lambda *a, **k: read.append(a[3]) or collect(*a, **k)
    )
    renamed = classes.edit_class(project, project.classes[2], name="Kern")
    assert cc.train_project(renamed).model.class_names[3] == "Kern"
    cc.train_project(renamed.with_shapes("coarse", halved[:2]))
    assert read == ["coarse"]


def test_roles_go_by_names_unless_they_are_chosen(project):
    red = replace(
        shapes()[0], vertices=shapes()[0].vertices + np.array([0, 0, 55, 0]), class_name="red cell"
    )
    project = cc.train_project(
        replace(project, roles={2: ""}).with_shapes("a.png", [*shapes(), red])
    )
    assert project.setup.roles == {"nucleus": (3,), "cytoplasm": (), "anucleate": (4,), "spots": ()}
    assert replace(project, roles={3: ""}).setup is None


def test_proofread_cells_outlast_the_model_with_their_undo(project):
    project = cc.train_project(project)
    cells = cc.review_cells(project, "a.png")
    cells.edit(lambda editor: editor.merge([1, 2]))
    cells.edit(lambda editor: editor.reject([6]))
    project = classes.edit_class(cells.into(project), project.classes[2], name="nucleus 2")
    project = cc.train_project(replace(project, training=cc.TrainSettings(method="lvq1")))
    again = cc.review_cells(project.with_spacing("a.png", SIZE), "a.png")
    np.testing.assert_array_equal(again.cells.labels, cells.cells.labels)
    assert (
        again.table(project)["area_um2"].tolist() == (cells.table(project)["area_px"] / 4).tolist()
    )
    again.undo()
    assert len(again.table(project)) == 5


def test_a_run_gives_each_image_its_own_size_and_regions_and_keeps_edits_and_types(
    project, tmp_path
):
    top = cc.Shape(
        "rectangle", np.array([[0, 0, 0, 0], [0, 0, 0, 99], [0, 0, 60, 99], [0, 0, 60, 0]])
    )
    project = project.with_spacing("a.png", SIZE).with_spacing("b.png", {"Y": 0.55, "X": 0.55})
    project = cc.train_project(
        replace(project.with_image("b.png", regions=(top,)), results=tmp_path / "out")
    )
    cells = cc.review_cells(project, "a.png")
    cells.edit(lambda editor: editor.reject([2]))
    project = cells.into(project)
    table = cc.read_table(cc.run_project(project).table_path)
    assert table["file"].value_counts().to_dict() == {"a.png": 5, "b.png": 2}
    areas = table.groupby("file")["area_um2"].mean() / (np.pi * 18**2)
    np.testing.assert_allclose(areas, [0.25, 0.55**2], rtol=0.08)

    setup, rows = project.setup, cells.table(project)
    examples = setup.examples.with_cells("a.png", rows, [1], "small").with_cells(
        "a.png", rows, [4], "large"
    )
    project = replace(project, cells=setup.with_examples(examples, rows.columns))
    results = cc.run_project(project)
    typed = cc.read_table(results.table_path)
    assert typed["type"].tolist() == ["small"] * 2 + ["large"] * 3 + ["small"] * 2
    written = results.table_path.stat().st_mtime_ns
    assert (cc.run_project(project).segmented, results.table_path.stat().st_mtime_ns) == (
        0,
        written,
    )


def test_a_cut_link_is_kept_undone_and_run(tmp_path):
    tifffile.imwrite(tmp_path / "film.tif", film(), imagej=True, metadata={"axes": "TYX"})
    strokes = [
        cc.Shape("line", np.array([[0, 0, row, 15], [0, 0, row, end]]), name, 3)
        for row, end, name in ((18, 25, "nucleus"), (31, 100, "background"))
    ]
    project = cc.Project().with_images(tmp_path / "film.tif").with_shapes("film.tif", strokes)
    project = cc.train_project(replace(project, run=replace(project.run, track=True)))
    cells = cc.review_cells(project, "film.tif")
    cells.edit_links(lambda tracks: tracks.cut((3, 1)))
    cells.edit(lambda editor: editor.reject([len(cells.cells.table)]))
    cc.save_project(tmp_path / "film.chromaproj", cells.into(project))

    project = cc.load_project(tmp_path / "film.chromaproj")
    results = cc.run_project(project, tmp_path / "out")
    assert len(cc.read_table(results.folder / "tracks.csv")) == 4
    again = cc.review_cells(project, "film.tif")
    pd.testing.assert_frame_equal(again.table(project), cells.table(project))
    cells.undo()
    assert (len(cells.cells.table), len(cells.tracks.table)) == (18, 4)
    cells.undo()
    assert len(cells.tracks.table) == 3


def test_files_of_one_channel_each_are_joined_and_parted(tmp_path):
    for index, name in enumerate(("A01_w1.tif", "A01_w2.tif", "other.tif")):
        tifffile.imwrite(tmp_path / name, picture()[..., index])
    project = cc.Project()
    for path in sorted(tmp_path.iterdir()):
        project = project.with_images(path)
    project = project.with_shapes("A01_w2.tif", shapes())
    assert sources.channel_partners(project, "other.tif") == []
    joined = sources.join_channels(project, sources.channel_partners(project, "A01_w2.tif"))
    assert (list(joined.images), len(joined["A01"].shapes)) == (["A01", "other.tif"], 3)
    assert list(joined.with_images(tmp_path / "A01_w2.tif").images) == ["A01", "other.tif"]
    everything = sources.join_channels(joined, ["A01", "other.tif"])
    np.testing.assert_array_equal(
        np.moveaxis(everything.read(everything.current).data, 0, -1), picture()
    )
    assert list(sources.part_channels(everything, everything.current).images) == list(
        project.images
    )


def test_an_opened_model_is_not_retrained_and_hands_its_shapes_back(project, tmp_path):
    saved = cc.train_project(project.with_spacing("a.png", SIZE)).model
    other = folder_of(tmp_path / "other", {"a.png": 5})
    fresh = classes.take_model(
        cc.Project().with_images([other, project["a.png"].source.path]), saved
    )
    stranger, own = fresh.images
    assert training.find_own_samples(fresh, stranger, fresh.read(stranger)) is None
    samples = training.find_own_samples(fresh, own, image := fresh.read(own))
    fresh = training.hand_back(fresh, own, image, samples)
    assert (len(fresh[own].shapes), fresh.kept, fresh.read(own).spacing) == (3, (), SIZE)
    assert cc.train_project(fresh).classifier is saved


def test_an_opened_model_adds_to_what_is_drawn_under_other_class_values(project):
    ink = picture(0)
    ink[40:, 60:] = (40, 160, 60)
    square = cc.Shape("line", np.array([[0, 0, 80, 90], [0, 0, 80, 130]]), "ink", 5)
    drawn = cc.Project(
        classes=(cc.PixelClass(1, "ink", "#000000"), cc.PixelClass(2, "x", "#ffffff"))
    )
    drawn = drawn.with_pixels("ink", ink).with_shapes("ink", [square])
    both = classes.take_model(drawn, cc.train_project(project).model)
    both = cc.train_project(classes.remove_class(both, both.classes[1]))
    names, found = both.model.class_names, both.model.predict(ink)
    assert [names[found[spot]] for spot in [(10, 10), (80, 100)]] == ["background", "ink"]
    assert list(names.values()) == ["background", "nucleus", "ink"]


def test_cells_that_the_first_release_saved_become_a_projects_own(tmp_path):
    stored = Path(__file__).parents[1] / "cells" / "stored"
    project = cc.Project().with_pixels("smear", image := as_image(IMAGE))
    shutil.copy(stored / "v1.cells.npz", tmp_path)
    project = from_file(project, "smear", image, tmp_path / "v1.cells.npz").into(project)
    table, expected = (
        cc.review_cells(project, "smear").table(project),
        pd.read_csv(stored / "v1-cells.csv"),
    )
    assert table["label"].tolist() == expected["label"].tolist()
    np.testing.assert_allclose(table["y_px"], expected["y_px"])


def test_a_model_without_strokes_finds_the_cells(tmp_path):
    project = classes.take_model(cc.Project().with_pixels("a", picture()), model())
    table = cc.review_cells(cc.train_project(project), "a").table(project)
    np.testing.assert_allclose(table[["y_px", "x_px"]], CENTRES, atol=0.5)
