"""A project's outlines and proofreading teach the cell finder."""

from dataclasses import replace

import numpy as np
import pytest

import chromacell as cc
from chromacell.project.classes import edit_class, take_model
from chromacell.project.teaching import renewing
from chromacell.steps import finish
from tests.six_cells import CENTRES, folder_of, outline, shapes

pytestmark = pytest.mark.usefixtures("brief_learning")


@pytest.fixture
def project(tmp_path):
    folder = folder_of(tmp_path / "smears", {"a.png": 6, "b.png": 3})
    return cc.train_project(cc.Project().with_images(folder).with_shapes("a.png", shapes()))


def examples(project):
    """Count the cells that the model holds, by where they came from."""
    return {each.name: each.outlines.max() for each in project.model.adaptation.patches}


def test_examples_teach_until_they_are_taken_back_and_outlast_new_strokes(project, tmp_path):
    with pytest.raises(cc.InputError, match="no examples yet"):
        cc.teach_project(project)
    cells = cc.review_cells(project, "a.png")
    cells.accept([1, 2, 3, 4])
    taught = cc.teach_project(cells.into(project).with_image("b.png", outlines=(outline(0),)))
    assert examples(taught) == {"a.png (proofread)": 4, "b.png (outlined)": 1}

    cc.save_project(tmp_path / "a.chromaproj", taught)
    later = cc.load_project(tmp_path / "a.chromaproj")
    assert later.method == taught.method
    later = cc.train_project(later.with_shapes("b.png", shapes()[:1]))
    assert examples(later) == examples(taught)
    assert examples(cc.teach_project(later.with_image("a.png", edits=None))) == {
        "b.png (outlined)": 1
    }
    elsewhere = take_model(cc.Project().with_pixels("c", project.read("a.png")), taught.model)
    elsewhere = cc.teach_project(elsewhere.with_image("c", outlines=(outline(5),)))
    assert examples(elsewhere) == examples(taught) | {"c (outlined)": 1}


def test_renewed_cells_are_the_new_models_but_for_the_edited_ones(project):
    cells = cc.review_cells(project, "a.png")
    label_at = [cells.cells.labels[centre] for centre in CENTRES]
    cells.edit(lambda editor: editor.merge(label_at[:2]))
    cells.edit(lambda editor: editor.reject([label_at[5]]))
    cells.accept([label_at[2]])
    setup = project.setup
    large_only = replace(setup, settings=replace(setup.settings, pixel_size=1, min_diameter=50))
    for changed, count in (
        (cells.into(project), 4),
        (replace(cells.into(project), cells=large_only), 2),
    ):
        changed = finish(renewing(changed, "a.png", changed.read("a.png"))).into(changed)
        renewed = cc.review_cells(changed, "a.png")
        labels = renewed.cells.labels
        assert (len(renewed.cells.table), renewed.method) == (count, changed.method)
        assert cc.outlines_from_edits(renewed.editor)[CENTRES[5]] == -1
        assert renewed.examples == sorted(labels[centre] for centre in CENTRES[1:3])
        for centre, label in zip(CENTRES[1:3], (min(label_at[:2]), label_at[2]), strict=True):
            np.testing.assert_array_equal(labels == labels[centre], cells.cells.labels == label)


def test_a_typed_width_follows_its_class_through_a_new_name(project):
    setup = project.setup
    sized = replace(setup, settings=replace(setup.settings, diameters={"cytoplasm": 40}))
    renamed = edit_class(
        project := replace(project, cells=sized), project.classes[1], name="cytosol"
    )
    assert (renamed.setup.settings.diameters, renamed.method) == ({"cytosol": 40}, project.method)
