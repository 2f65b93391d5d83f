"""Which files of a folder are images, and which of them belong together."""

import numpy as np
import pytest
import tifffile
from PIL import Image as Picture

import chromacell as cc
from chromacell.io.images.find import describe_groups

GUIDS = [f"{digit * 8}-1234-ABCD-1234-0123456789AB" for digit in "7C"]


def write(folder, *names, shape=(6, 8)):
    """Write each file with its index in `names` as its pixels."""
    for value, name in enumerate(names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Picture.fromarray(np.full(shape, value, np.uint8)).save(folder / name)
    return folder


@pytest.mark.parametrize(
    ("files", "stem", "channels"),
    [
        ("A01_w1.tif A01_w2.tif A01_w10.tif", "A01", ()),
        ("a_w1Hoechst_s1.TIF a_w2Alexa-488_s1.TIF", "a_s1", ("Hoechst", "Alexa-488")),
        ("B2_w1_GFP.png B2_w2_DAPI.png", "B2", ("GFP", "DAPI")),
        (f"p_A01_s1_w1{GUIDS[0]}.tif p_A01_s1_w2{GUIDS[1]}.tif", "p_A01_s1", ()),
        ("C1-MAX_film.tif C2-MAX_film.tif", "MAX_film", ()),
        ("Series1_z0_ch00.tif Series1_z0_ch01.tif", "Series1_z0", ()),
        ("r01c02f01p01-ch1sk1fk1.tiff r01c02f01p01-ch2sk1fk1.tiff", "r01c02f01p01sk1fk1", ()),
        ("scan_c1_ORG.tif scan_c2_ORG.tif", "scan_ORG", ()),
        ("t01xy3c1.tif t01xy3c2.tif", "t01xy3", ()),
        ("p_C03f00d0.tif p_C03f00d1.tif", "p_C03f00", ()),
        (
            "H2B-GFP_7_dapi.tif H2B-GFP_7_GFP.tif H2B-GFP_7_Cy5.tif",
            "H2B-GFP_7",
            ("dapi", "GFP", "Cy5"),
        ),
        ("mouse_w1_DAPI.tif mouse_w1_TRITC.tif", "mouse_w1", ("DAPI", "TRITC")),
        ("field/DAPI.png field/FITC.png", "field", ("DAPI", "FITC")),
    ],
)
def test_a_file_per_channel_is_one_image(tmp_path, files, stem, channels):
    write(tmp_path, *files.split())
    for inputs in (tmp_path, [tmp_path / name for name in reversed(files.split())]):
        (source,) = cc.find_images(inputs)
        image = cc.read(source)
        assert (source.stem, image.axes, image.channel_names) == (stem, "CYX", channels)
        assert image.data[:, 0, 0].tolist() == list(range(len(files.split())))
    assert source.files[1].name in describe_groups([source])[0]
    assert len(cc.find_images(tmp_path, join_channels=False)) == len(files.split())


@pytest.mark.parametrize(
    "files",
    [
        "p_C01.tif p_C02.tif",
        "p_B1.tif p_C1.tif p_C2.tif",
        "B1-s1.tif C1-s1.tif C2-s1.tif",
        "C1.tif C2.tif",
        "p_C1_w1.tif p_C2_w1.tif",
        "r01c01.tif r01c02.tif",
        "case_c3.tif case_c7.tif",
        "img_405.png img_488.png",
        "view1.png view2.png batch1.png batch2.png sec1.png sec2.png",
        "A01_w1.tif A02_w1.tif",
        "day1/a_w1.tif day2/a_w2.tif",
        "mouse_w1_ch1.tif mouse_w2_ch1.tif",
    ],
)
def test_wells_and_other_numbers_are_no_channels(tmp_path, files):
    found = cc.find_images(write(tmp_path, *files.split()))
    assert [(len(each.files), each.problem) for each in found] == [(1, "")] * len(files.split())


def test_colour_pictures_are_no_channels_unless_they_are_grey(tmp_path):
    write(tmp_path, "a_w1.png", "a_w2.png", shape=(6, 8, 3))
    assert cc.read(*cc.find_images(tmp_path)).sizes == {"C": 2, "Y": 6, "X": 8}
    for name in ("a_w1.png", "a_w2.png"):
        Picture.new("RGB", (8, 6), "purple").save(tmp_path / name)
    assert len(cc.find_images(tmp_path)) == 2


@pytest.mark.parametrize("lost", ["B02_w3", "B02_w1 B02_w2"])
def test_a_well_that_lacks_a_channel_is_named(tmp_path, lost):
    names = {f"{well}_w{c}" for well in ("A01", "B02", "C11") for c in (1, 2, 3)} - {*lost.split()}
    first, incomplete, last = cc.find_images(write(tmp_path, *(f"{name}.tif" for name in names)))
    assert first.problem == last.problem == ""
    with pytest.raises(cc.InputError, match=r"B02_w.*lacks a channel.*--no-join-channels"):
        cc.read(incomplete)


def test_channels_that_do_not_fit_together_are_named(tmp_path):
    write(write(tmp_path, "a_w1.tif", "b_w1.tif"), "a_w2.tif", shape=(3, 4))
    (tmp_path / "b_w2.tif").write_bytes(b"cut")
    for source, words in zip(
        cc.find_images(tmp_path), ("a_w2.tif, which", "b_w2.tif: it is"), strict=True
    ):
        with pytest.raises(cc.InputError, match=words):
            cc.read(source)


@pytest.mark.parametrize("typed", ["T", "TYX", "TCYX", "time"])
def test_a_list_of_films_opens_lazily_with_a_channel_each(tmp_path, always_lazy, typed):
    pixels = np.arange(5 * 2 * 6 * 8, dtype=np.uint16).reshape(5, 2, 6, 8)
    paths = [tmp_path / name for name in ("b.tif", "a.tif")]
    for channel, path in enumerate(paths):
        tifffile.imwrite(path, pixels[:, channel])
    image = cc.read(paths, axes=typed)
    assert (image.axes, isinstance(image.data, np.ndarray)) == ("TCYX", False)
    np.testing.assert_array_equal(image.data[1:, 1:, 2], pixels[1:, 1:, 2])


def test_bins_thumbnails_and_our_own_outputs_are_passed_over(tmp_path):
    folders = ["@eaDir", "$RECYCLE.BIN", "#recycle", "__MACOSX", ".Trash", "qupath/data"]
    litter = [f"{folder}/a.png" for folder in folders] + [
        "._a.png",
        "a_label.jpg",
        "a.png.thumb.jpg",
    ]
    litter += ["old.cells.ome - Copy.tif", "old.classes.ome.tif", "old.overlay.jpg"]
    write(tmp_path, "a.png", "data/b.JPG", "label.png", f"a_w1_thumb{GUIDS[0]}.tif", *litter)
    for name in ("notes.txt", "qupath/project.qpproj"):
        (tmp_path / name).write_text("text")
    (tmp_path / "folder.tif").mkdir()
    for name in ("x.ome.tif", "x.zarr"):
        cc.write_labels(tmp_path / name, np.eye(4, dtype=int))
    for name in ("y.png", "y.jpg"):
        cc.write_overlay(tmp_path / name, np.eye(4))
        Picture.open(tmp_path / name).load()
    assert [each.title for each in cc.find_images(tmp_path)] == ["a.png", "label.png", "b.JPG"]
    assert cc.find_images(tmp_path / "x.ome.tif")[0].is_labels


@pytest.mark.parametrize("name", ["a.vsi", "a.OIR", "a.ims", "a.isyntax", "a.heic", "a.dng"])
def test_an_image_that_we_cannot_read_is_named_and_not_taken_for_its_thumbnail(tmp_path, name):
    tifffile.imwrite(tmp_path / name, np.zeros((8, 8), np.uint8))
    (source,) = cc.find_images(tmp_path)
    assert name in source.problem
    with pytest.raises(cc.InputError, match="Convert it to OME-TIFF"):
        cc.read(tmp_path / name)


@pytest.mark.parametrize(
    ("labels", "names"),
    [
        (["IXM_A02_s9_c1.tif", "IXM_A02_s9_c2.tif"], ()),
        (["IXM_A02_s9_w1", "IXM_A02_s9_w2"], ()),
        (["c:1/2 - well 4.nd2", "c:2/2 - well 4.nd2"], ()),
        (["A02_DAPI.tif", "A02_GFP.tif"], ("DAPI", "GFP")),
        (["nuclei B07", "actin B07"], ("nuclei", "actin")),
        (["Opal 520", "Opal 690"], ("Opal 520", "Opal 690")),
        (["ch1", "ch0"], ("ch1", "ch0")),
    ],
)
def test_slice_labels_name_channels_without_what_differs_between_wells(tmp_path, labels, names):
    metadata = {"axes": "CYX", "Labels": labels}
    tifffile.imwrite(tmp_path / "a.tif", np.zeros((2, 6, 8), "u1"), imagej=True, metadata=metadata)
    assert cc.read(tmp_path / "a.tif").channel_names == names


def test_a_qptiff_names_its_channels(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.qptiff") as tiff:
        for name in ("DAPI", "Opal 520"):
            text = f'<?xml version="1.0" encoding="utf-16"?><QPI><Name>{name}</Name></QPI>'
            tiff.write(
                np.eye(8, dtype="u1"), description=text, software="PerkinElmer-QPI", metadata=None
            )
    assert cc.read(tmp_path / "a.qptiff").channel_names == ("DAPI", "Opal 520")
