"""Runs over images of several files, plates, and regions for each."""

import numpy as np
import pandas as pd
import pytest
import tifffile
import zarr

import chromacell as cc
from tests import scenes
from tests.batch.test_slides import rectangle
from tests.io import microscopes, slides


def planes(seed):
    return np.moveaxis(scenes.picture(seed), -1, 0)


def write_channels(folder, well, seed):
    folder.mkdir(exist_ok=True)
    for number, plane in enumerate(planes(seed), 1):
        tifffile.imwrite(folder / f"{well}_w{number}.tif", plane)


def test_a_set_of_files_counts_once_and_is_redone_when_any_changes(run, images, out, tmp_path):
    expected = [each.cells for each in run(images, out=tmp_path / "plain").images]
    folder = microscopes.ome_set(tmp_path / "in", {"a": planes(0), "b": planes(1)})
    write_channels(folder, "c", 2)
    results = run(folder)
    summary = cc.read_table(out / "summary.csv")
    assert summary["cells"].tolist() == expected
    assert summary["files"].tolist() == [3, 3, 3]
    assert summary["name"].tolist() == ["a_0", "b_0", "c"]
    assert "c_w1.tif, c_w2.tif and c_w3.tif are one image" in results.notes[0]
    assert "a_0.ome.tif, a_1.ome.tif and a_2.ome.tif" in (out / "report.html").read_text("utf-8")
    np.testing.assert_array_equal(cc.Results(out).reopen("c").image.data, planes(2))
    assert run(folder).segmented == 0
    for name in ("b_2.ome.tif", "c_w3.tif"):
        tifffile.memmap(folder / name, page=0)[0, 0] += 1
        assert run(folder).segmented == 1


def test_files_that_may_not_be_channels_get_a_message_and_a_way_out(tmp_path, out):
    write_channels(folder := tmp_path / "in", "mouse", 0)
    model = cc.cluster(planes(0)[0], 2)
    (failure,) = cc.segment_files(folder, model, out).failures
    assert "mouse_w2.tif" in failure.problem
    assert "--no-join-channels" in failure.problem
    assert [
        each.status for each in cc.segment_files(folder, model, out, join_channels=False).images
    ] == ["done"] * 3


def test_a_change_to_one_field_of_a_plate_redoes_that_field(run, tmp_path):
    path = microscopes.zarr_plate(tmp_path / "p.zarr", [planes(seed) for seed in range(3)], "cyx")
    assert [each.name for each in run(path).images] == ["p_A_1_0", "p_B_1_0", "p_C_1_0"]
    zarr.open_array(path / "B/1/0/0")[:] = planes(7)
    assert run(path).segmented == 1
    assert len(run(path, scene="A/1/0").images) == 3


def test_a_folder_of_slides_has_a_row_each_and_names_what_it_cannot_read(run, tmp_path, out):
    (folder := tmp_path / "in").mkdir()
    for write in (slides.aperio_ycbcr, slides.dicom, slides.leica):
        write(folder, slides.specimen())
    tifffile.imwrite(folder / "z.vsi", slides.LABEL)
    results = run(folder)
    assert [each.file for each in results.images] == [
        "leica.scn",
        "slide-fine.dcm",
        "ycbcr.svs",
        "z.vsi",
    ]
    assert [each.status for each in results.images] == ["done"] * 3 + ["failed"]
    assert len({each.cells for each in results.images[:3]}) == 1
    assert (out / "report.html").read_text("utf-8").count("<img") == 3


def test_regions_lie_in_folders_that_mirror_the_images(run, tmp_path):
    images = scenes.write_pictures(tmp_path / "in", "day1/a.png", "day2/a.png", "day2/b.png")

    def draw(name, right):
        (path := tmp_path / "regions" / name).parent.mkdir(parents=True, exist_ok=True)
        cc.write_shapes(path, [rectangle(-0.5, -0.5, 9.5, right - 0.5)])

    draw("a.geojson", 10)
    draw("b.geojson", 20)
    first, second, _ = run(images, regions=tmp_path / "regions").images
    assert all("fits both" in each.problem for each in (first, second))
    draw("day1/a.geojson", 30)
    draw("day2/A.geojson", 40)
    results = run(images, regions=tmp_path / "regions")
    assert [each.summary["area_px"] for each in results.images] == [300, 400, 200]
    assert run(images / "day2", regions=tmp_path / "regions").segmented == 0


@pytest.mark.parametrize("name", ["Artefact*", "Missing core*"])
def test_what_qupath_ignores_is_cut_out_of_its_regions(run, images, name):
    regions = [rectangle(-5, -5, 200, 99.5, "Region*"), rectangle(-5, -5, 200, 49.5, name)]
    assert run(images / "a.png", regions=regions).images[0].summary["area_px"] == 96 * 50


def test_a_z_step_in_nanometres_is_refused_before_any_work(run, images, out):
    with pytest.raises(cc.InputError, match="3000 µm along Z"):
        run(images, z_step=3000)
    assert not out.exists()


def test_a_fault_of_ours_keeps_its_traceback_and_stops_no_other_image(
    run, images, monkeypatch, caplog
):
    monkeypatch.setattr("chromacell.batch.work.picture.overlay", None)
    failures = run(images).failures
    assert ["TypeError" in each.problem for each in failures] == [True] * 3
    assert caplog.text.count("Traceback") == 3


def test_a_plate_has_one_set_of_columns_however_its_channels_are_ordered_or_named(tmp_path, out):
    picture, truth = scenes.painted(0)
    pixels = np.moveaxis(picture, -1, 0)[::2]
    model = cc.train([cc.Image(pixels, "CYX", channel_names=("DAPI", "GFP"))], [truth])
    (folder := tmp_path / "in").mkdir()
    wells = {"A01": (pixels, ["DAPI", "GFP"]), "A02": (pixels[::-1], ["gfp", "Dapi"])}
    wells["A03"] = (pixels, ["A03_c1.tif", "A03_c2.tif"])
    for well, (stored, labels) in wells.items():
        metadata = {"axes": "CYX", "Labels": labels}
        tifffile.imwrite(folder / f"{well}.tif", stored, imagej=True, metadata=metadata)
    for name, plane in zip(("DAPI", "GFP"), pixels, strict=True):
        tifffile.imwrite(folder / f"A04_{name}.tif", plane)
    assert_same_rows(cc.segment_files(folder, model, out, nucleus=(2, 3)), "mean_DAPI")


def test_grey_saved_as_rgb_gives_the_rows_of_grey(tmp_path, out):
    picture, truth = scenes.painted(0)
    grey, folder = picture[..., 0], tmp_path / "in"
    folder.mkdir()
    tifffile.imwrite(folder / "a.tif", grey)
    tifffile.imwrite(folder / "b.tif", np.dstack([grey] * 3))
    model = cc.train([grey], [truth])
    assert_same_rows(cc.segment_files(folder, model, out, nucleus=(2, 3)), "mean_intensity")


def assert_same_rows(results, column):
    files = cc.read_table(results.table_path).groupby("file")
    first, *others = (rows.drop(columns="file").reset_index(drop=True) for _, rows in files)
    assert len(others) == len(results.images) - 1
    assert first[column].notna().all()
    for rows in others:
        pd.testing.assert_frame_equal(rows, first)
