"""Images that span several files, and files that hold several images."""

import shutil

import numpy as np
import pytest
import tifffile
import zarr

import chromacell as cc
from chromacell.io.images import scenes
from tests.io import microscopes

NOISE = np.random.default_rng(0).integers(0, 255, (2, 3, 2, 8, 10), np.uint8)
RGB = [("Channel 0", "FF0000"), ("Channel 1", "00FF00"), ("Channel 2", "0000FF")]


@pytest.mark.parametrize("described_in", [None, "set.companion.ome", "A_0.ome.tif"])
def test_an_ome_set_gives_each_image_once_and_any_file_opens_its_own(tmp_path, described_in):
    images = {"A": NOISE[0, :, 0], "B": NOISE[1, :, 0]}
    found = cc.find_images(microscopes.ome_set(tmp_path, images, described_in))
    assert len(found) == 2
    for source, (name, pixels) in zip(found, images.items(), strict=True):
        assert {f"{name}_{c}.ome.tif" for c in range(3)} <= {file.name for file in source.files}
        for image in (cc.read(source), cc.read(tmp_path / f"{name}_2.ome.tif")):
            assert (image.axes, image.spacing) == ("CYX", {"Y": 0.5, "X": 0.5})
            np.testing.assert_array_equal(image.data, pixels)
    assert cc.list_scenes(tmp_path / "B_1.ome.tif") == ["A", "B"]
    assert len(cc.find_images(tmp_path / "B_1.ome.tif")) == 1


def test_what_an_ome_set_lacks_is_named_and_spoils_no_other_image(tmp_path):
    microscopes.ome_set(tmp_path, dict(zip("ABC", NOISE[0], strict=True)), "set.companion.ome")
    for name in ("A_1", "B_0", "B_1"):
        (tmp_path / f"{name}.ome.tif").unlink()
    found = {each.scene: each for each in cc.find_images(tmp_path)}
    np.testing.assert_array_equal(cc.read(found["C"]).data, NOISE[0, 2])
    for scene, words in (("A", "planes that it lists are missing"), ("B", "B_0.ome.tif")):
        with pytest.raises(cc.InputError, match=words):
            cc.read(found[scene])
    (tmp_path / "set.companion.ome").unlink()
    assert all("set.companion.ome" in each.problem for each in cc.find_images(tmp_path))


def test_a_stray_copy_of_one_file_of_a_set_does_not_double_it(tmp_path):
    microscopes.ome_set(tmp_path, {"A": NOISE[0, 0]})
    shutil.copy(tmp_path / "A_0.ome.tif", tmp_path / "copy.ome.tif")
    assert ["one is a copy" in each.problem for each in cc.find_images(tmp_path)] == [False, True]


@pytest.mark.parametrize("planned_frames", [None, 50])
def test_micro_manager_positions_are_images_as_far_as_they_were_recorded(tmp_path, planned_frames):
    positions = dict(zip(["left", "right"], NOISE, strict=True))
    microscopes.micro_manager_stacks(tmp_path, positions, ["DAPI", "GFP"], planned_frames)
    found = cc.find_images(tmp_path)
    assert [each.title for each in found] == [f"run_MMStack_{name}.ome.tif" for name in positions]
    assert cc.list_scenes(found[0].path) == list(positions)
    for source, pixels in zip(found, NOISE, strict=True):
        image = cc.read(source, axes="T")
        assert (image.axes, image.channel_names) == ("TCYX", ("DAPI", "GFP"))
        assert image.spacing == {"T": 1.5, "Y": 0.5, "X": 0.5}
        np.testing.assert_array_equal(image.data, pixels)


def test_micro_managers_separate_planes_are_one_image(tmp_path):
    folder = microscopes.micro_manager_planes(tmp_path / "Pos0", NOISE, ["DAPI", "GFP"])
    (source,) = cc.find_images(tmp_path)
    image = cc.read(source)
    assert (image.axes, image.channel_names) == ("TZCYX", ("DAPI", "GFP"))
    assert image.spacing == {"T": 1.5, "Z": 2, "Y": 0.5, "X": 0.5}
    np.testing.assert_array_equal(image.data, NOISE)
    (folder / "img_channel001_position000_time000000001_z002.tif").unlink()
    np.testing.assert_array_equal(cc.read(*cc.find_images(tmp_path)).data, NOISE[0])
    (folder / "img_channel001_position000_time000000000_z001.tif").unlink()
    with pytest.raises(cc.InputError, match="lacks the plane"):
        cc.read(*cc.find_images(tmp_path))


def test_a_metamorph_stack_has_all_its_planes(tmp_path):
    image = cc.read(microscopes.stk(tmp_path / "a.stk", NOISE[0, :, 0].copy()))
    assert (image.axes, image.spacing) == ("ZYX", {"Z": 2})
    np.testing.assert_array_equal(image.data, NOISE[0, :, 0])


@pytest.mark.parametrize("merged", ["scan_Merged", "scan Merged", "scan_Merging001"])
def test_the_tiles_of_a_merged_scan_are_not_counted_again(tmp_path, merged):
    tiles = NOISE[0, 0].copy()
    images = {"scan": tiles, merged: np.hstack(tiles), "other": tiles}
    path = microscopes.lif(tmp_path / "a.lif", images)
    assert cc.list_scenes(path) == [merged, "other field 0", "other field 1"]
    np.testing.assert_array_equal(cc.read(path, scene="scan field 1").data, tiles[1])


@pytest.mark.parametrize(
    ("channels", "dtype", "axes"),
    [
        (RGB, "u1", "YXS"),
        ([("Red", "FFFFFF"), ("Green", ""), ("Blue", "")], "u1", "YXS"),
        (RGB, "u2", "CYX"),
        (RGB[::-1], "u1", "CYX"),
        ([("mCherry", "FF0000"), ("GFP", "00FF00"), ("DAPI", "0000FF")], "u1", "CYX"),
    ],
)
def test_a_zarr_is_a_colour_picture_only_if_its_channels_are_colours(
    tmp_path, channels, dtype, axes
):
    group = zarr.create_group(path := tmp_path / "a.zarr", zarr_format=2)
    microscopes.zarr_image(group, NOISE[0, :, 0].astype(dtype), "cyx", channels=channels)
    image = cc.read(path)
    assert image.axes == axes
    np.testing.assert_array_equal(
        image.block(image.volume())[0], np.moveaxis(NOISE[0, :, 0], 0, -1)
    )


@pytest.mark.parametrize("named_in_xml", [False, True])
def test_a_converted_slide_is_one_image_without_its_label(tmp_path, named_in_xml):
    names, path = ["label image", "", "macro image"], tmp_path / "a.zarr"
    root = zarr.create_group(path, zarr_format=2, attributes={"bioformats2raw.layout": 3})
    for index, name in enumerate(names):
        group = root.create_group(str(index))
        microscopes.zarr_image(group, NOISE[0, index, 0], "yx", "" if named_in_xml else name)
    if named_in_xml:
        (path / "OME").mkdir()
        images = "".join(f'<Image Name="{name}"/>' for name in names)
        (path / "OME" / "METADATA.ome.xml").write_text(microscopes.OME.format("", images))
    np.testing.assert_array_equal(cc.read(*cc.find_images(tmp_path)).data, NOISE[0, 1, 0])


def test_a_field_that_a_plate_lacks_fails_alone(tmp_path):
    path = microscopes.zarr_plate(tmp_path / "plate.zarr", NOISE[0, :, 0])
    shutil.rmtree(path / "B" / "1" / "0")
    first, gone, last = cc.find_images(path)
    np.testing.assert_array_equal([cc.read(first).data, cc.read(last).data], NOISE[0, ::2, 0])
    with pytest.raises((cc.InputError, OSError), match=r"plate\.zarr"):
        cc.read(gone)


@pytest.mark.parametrize("kind", ["zarr", "tif", "lif"])
def test_a_plate_is_parsed_once_for_all_its_fields_and_again_if_it_changes(
    tmp_path, monkeypatch, kind
):
    def write(count):
        fields = [np.full((4, 6), at + count, np.uint8) for at in range(count)]
        if kind == "zarr":
            shutil.rmtree(path, ignore_errors=True)
            microscopes.zarr_plate(path, fields)
        elif kind == "lif":
            microscopes.lif(path, {f"field {at}": field for at, field in enumerate(fields)})
        else:
            with tifffile.TiffWriter(path, ome=True) as tiff:
                for field in fields:
                    tiff.write(field)

    path, parsed, parse = tmp_path / f"plate.{kind}", [], scenes.stored_scenes
    monkeypatch.setattr(scenes, "stored_scenes", lambda path: parsed.append(path) or parse(path))
    write(17)
    assert [cc.read(each).data.max() for each in cc.find_images(path)] == list(range(17, 34))
    assert len(parsed) == 1
    write(2)
    assert cc.read(path, scene=1).data.max() == 3


@pytest.mark.parametrize(
    ("shape", "chunks"),
    [
        ((2_000_000,) * 3, (1, 512, 512)),
        ((20_000,) * 3, (512,) * 3),
        ((4, 90_000, 90_000), (1, 2, 2)),
    ],
)
def test_a_tiny_zarr_that_declares_a_vast_image_is_refused(tmp_path, shape, chunks):
    group = zarr.create_group(path := tmp_path / "a.zarr", zarr_format=2)
    microscopes.zarr_image(group, NOISE[0, 0], "zyx")
    group.create_array("0", shape=shape, chunks=chunks, dtype="u1", overwrite=True)
    with pytest.raises(cc.InputError, match=r"declares the shape .* limit"):
        cc.read(path)
