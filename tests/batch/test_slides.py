from contextlib import closing

import imageio.v3 as iio
import numpy as np
import pandas as pd
import pytest
import tifffile

import chromacell as cc
from chromacell.batch import results
from chromacell.batch.run import make_job, segmenting
from chromacell.batch.work import labelling, publish, task
from chromacell.cells.measure.summary import in_regions
from chromacell.io.images import read as image_files
from tests import scenes


@pytest.fixture(scope="module")
def slide(tmp_path_factory):
    """A strip of five blocks, with cells on their seams."""
    path = tmp_path_factory.mktemp("slide") / "slide.ome.tif"
    size = {"axes": "YXS", "PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5}
    tifffile.imwrite(path, scenes.picture(1, (130, 4300)), tile=(128, 256), metadata=size)
    return path


@pytest.fixture(scope="module")
def cells(slide):
    image, model = cc.read(slide), scenes.model()
    return cc.find_cells(model.predict(image), scenes.NUCLEI, image=image, model=model)


@pytest.fixture(autouse=True)
def _count_it_as_a_slide(monkeypatch):
    monkeypatch.setattr(image_files, "EAGER_BYTES", 0)
    monkeypatch.setattr(labelling, "_PREDICTED_WHOLE", 0)
    monkeypatch.setattr(publish, "SLIDE_PIXELS", 0)
    for module in (task, results):
        monkeypatch.setattr(module, "MAX_EDITABLE_PIXELS", 0)


def rectangle(top, left, bottom, right, name=""):
    corners = [(top, left), (top, right), (bottom, right), (bottom, left)]
    return cc.Shape("polygon", np.array([(0, 0, y, x) for y, x in corners], float), name)


@pytest.mark.parametrize(
    ("tile", "format_", "suffix"), [(None, "tiff", "tif"), (333, "zarr", "zarr")]
)
def test_a_streamed_slide_equals_python(run, slide, cells, out, tile, format_, suffix):
    reopened = run(slide, tile=tile, format=format_).reopen("slide")
    labels = cc.read(out / f"slide.cells.ome.{suffix}")
    assert (cells.labels[:, 1023] * cells.labels[:, 1024]).any()
    assert np.array_equal(labels.data, cells.labels)
    assert np.array_equal(labels.levels[0], cells.labels[::2, ::2])
    assert np.array_equal(reopened.classes.data, scenes.model().predict(cc.read(slide)))
    for halvings, level in enumerate(cc.read(out / f"slide.classes.ome.{suffix}").levels, 1):
        assert np.array_equal(level, reopened.classes.data[:: 2**halvings, :: 2**halvings])
    assert halvings == 3
    pd.testing.assert_frame_equal(reopened.table, cells.table)
    assert reopened.cells is None
    drawn = cc.overlay(cc.read(slide), reopened.classes.data, scenes.model().classes, cells.labels)
    assert np.abs(iio.imread(out / "slide.overlay.jpg") - drawn.astype(int)).mean() < 20


def test_a_stopped_slide_resumes_at_its_next_block(run, slide, out, tmp_path, monkeypatch):
    job = make_job(scenes.model(), scenes.NUCLEI)
    with closing(segmenting(slide, out, job)) as steps:
        next(progress for progress in steps if progress.share > 0.5)
    assert scenes.visible_files(out) == {}
    assert cc.Results(out).images[0].status == "pending"
    run(slide, out=tmp_path / "unbroken")
    labelled, label = [], labelling.Labeller.label
    monkeypatch.setattr(
        labelling.Labeller, "label", lambda self, box: labelled.append(box) or label(self, box)
    )
    run(slide)
    assert sorted(box.start[2] for box in labelled) == [3072, 4096]
    scenes.assert_same_results(out, tmp_path / "unbroken")


def test_cells_on_the_corners_of_blocks_survive_a_stop(run, tmp_path, out):
    picture, model = scenes.picture(2, (1060, 1060), spacing=17), scenes.model("lvq1")
    tifffile.imwrite(path := tmp_path / "grid.tif", picture)
    with closing(segmenting(path, out, make_job(model, scenes.NUCLEI))) as steps:
        next(progress for progress in steps if progress.share > 0.4)
    reopened = run(path, model).reopen("grid")
    cells = cc.find_cells(model.predict(picture), scenes.NUCLEI, image=picture, model=model)
    assert cells.labels[1023:1025, 1023:1025].all()
    assert np.array_equal(reopened.labels.data, cells.labels)
    pd.testing.assert_frame_equal(reopened.table, cells.table)


def test_regions_keep_the_cells_whose_centre_is_inside(run, slide, cells, out, tmp_path):
    fold = rectangle(30, 1100, 90, 1300).vertices
    tumour = cc.Shape("polygon", rectangle(0, 1024, 120, 1500).vertices, "tumour", holes=(fold,))
    regions = [tumour, rectangle(10, 1900, 100, 2047, "stroma")]
    cc.write_shapes(tmp_path / "slide.geojson", regions)
    reopened = run(slide, regions=tmp_path).reopen("slide")
    expected = cells.table[in_regions(cells.table, regions)].reset_index(drop=True)
    assert 30 < len(expected) < len(cells.table) / 4
    pd.testing.assert_frame_equal(reopened.table, expected)
    kept = np.isin(cells.labels, expected["label"])
    assert np.array_equal(reopened.labels.data, cells.labels * kept)
    classes = np.asarray(reopened.classes.data)
    assert classes[5:25, 1030:1490].all()
    assert not classes[35:85, 1105:1295].any()
    assert not classes[:, 2100:].any()
    breakdown = cc.read_table(out / "breakdown.csv")
    assert breakdown["region"].tolist() == ["tumour", "stroma", "all regions"]
    assert cc.read_table(out / "summary.csv")["cells"].tolist() == [len(expected)]


def test_shapes_named_ignore_are_left_out(run, images):
    everything = run(images / "a.png").reopen("a").table
    result = run(images / "a.png", regions=[rectangle(-5, -5, 200, 50, "Ignore*")]).images[0]
    assert result.cells == (everything["x_px"] > 49.5).sum()
    assert result.summary["area_px"] == 96 * 78


def test_writing_a_slide_can_be_cancelled(slide, out, monkeypatch):
    def write_for_ever(path, labels, *image, **options):
        while True:
            labels[:1, :1]

    monkeypatch.setattr(publish, "write_labels", write_for_ever)
    with closing(segmenting(slide, out, make_job(scenes.model(), scenes.NUCLEI))) as steps:
        next(progress for progress in steps if 0.95 <= progress.share < 1)
    assert scenes.visible_files(out) == {}


def test_regions_that_cover_nothing_are_refused(run, slide):
    assert "lie off" in run(slide, regions=[rectangle(900, 0, 990, 50)]).failures[0].problem
    with pytest.raises(ValueError, match="no area"):
        run(slide, regions=[cc.Shape("line", rectangle(0, 0, 9, 9).vertices[:2])])


def test_a_slide_that_is_damaged_midway_is_named(run, tmp_path, out):
    path = tmp_path / "torn.tif"
    tifffile.imwrite(path, scenes.picture(1, (64, 1300)), tile=(64, 64), compression="zlib")
    path.write_bytes(path.read_bytes()[:-3000] + bytes(3000))
    assert "torn.tif" in run(path).failures[0].problem
    assert not list(out.glob("torn*"))
