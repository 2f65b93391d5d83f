"""Slides give OpenSlide's pixels and pixel size, and never their label."""

import pickle
import shutil

import imagecodecs
import numpy as np
import openslide
import pydicom
import pytest
import tifffile

import chromacell as cc
from tests.io import slides
from tests.shared_data import DATA, needs_data

PIXELS = slides.specimen()
SPARSE = [slides.aperio_jpeg, slides.philips, slides.mirax]
OVERLAPPING = [slides.ventana, slides.trestle]
WRITERS = [
    *SPARSE,
    *OVERLAPPING,
    slides.aperio_ycbcr,
    slides.aperio_rgb,
    slides.leica,
    slides.dicom,
]


def assert_equals_openslide(image, path):
    with openslide.OpenSlide(path) as slide:
        known = slide.properties
        whole = zip(("x", "y", "width", "height"), (0, 0, *slide.dimensions), strict=True)
        x, y, *size = (int(known.get(f"openslide.bounds-{name}", at)) for name, at in whole)
        rgba = np.asarray(slide.read_region((x, y), 0, size), float)
        assert image.spacing == pytest.approx(
            {a: float(known[f"openslide.mpp-{a.lower()}"]) for a in "YX"}
        )
    on_white = 255 - (255 - rgba[..., :3]) * rgba[..., 3:] / 255
    assert (image.axes, image.data.shape) == ("YXS", on_white.shape)
    assert np.abs(image.data[...] - on_white).max() <= 1


@pytest.mark.parametrize("write", [*WRITERS, slides.hamamatsu])
def test_a_slide_is_one_image_with_the_pixels_that_were_scanned(tmp_path, write):
    (folder := tmp_path / "größe 细胞").mkdir()
    path = write(folder, PIXELS)
    (source,) = cc.find_images(folder)
    image = cc.read(source)
    assert_equals_openslide(image, path)
    expected = PIXELS[:112, :160] if write in OVERLAPPING else PIXELS.copy()
    if write in SPARSE:
        expected[:64, 64:128] = 255
    assert source.path == path
    assert np.abs(image.data - expected.astype(int)).mean() < 6
    assert image.spacing == pytest.approx({"Y": 0.25, "X": 0.25})


@pytest.mark.parametrize("write", [slides.aperio_jpeg, slides.mirax, slides.dicom])
def test_a_lazy_slide_reads_by_box_and_pickles_as_a_path(tmp_path, write, request):
    whole = cc.read(path := write(tmp_path, PIXELS)).data
    request.getfixturevalue("always_lazy")
    content = pickle.dumps(cc.read(path))
    assert len(content) < 3000
    np.testing.assert_array_equal(pickle.loads(content).data[30:99, 50:, 1:], whole[30:99, 50:, 1:])


def test_any_file_of_a_dicom_series_opens_its_slide_and_series_stay_apart(tmp_path):
    slides.dicom(tmp_path, PIXELS, "a")
    slides.dicom(tmp_path, PIXELS[::-1], "b", suffix="")
    first, second = cc.find_images(tmp_path)
    assert [(each.path.name, len(each.files)) for each in (first, second)] == [
        ("a-fine.dcm", 3),
        ("b-fine", 3),
    ]
    image = cc.read(tmp_path / "a-label.dcm")
    np.testing.assert_array_equal(image.data, cc.read(first).data)
    assert np.abs(image.levels[0][...] - PIXELS[::2, ::2].astype(int)).mean() < 10


def test_a_label_on_its_own_is_no_specimen(tmp_path):
    slides.dicom(tmp_path, PIXELS).unlink()
    (tmp_path / "slide-coarse.dcm").unlink()
    for path in (tmp_path / "slide-label.dcm", slides.leica(tmp_path, PIXELS, regions=0)):
        with pytest.raises(cc.InputError, match=path.name):
            cc.read(path)


def test_a_dicom_header_that_crashes_openslide_does_not_crash_us(tmp_path, monkeypatch):
    monkeypatch.setattr("chromacell.io.formats.dicom._TRIAL", "import os; os._exit(139)")
    with pytest.raises(cc.InputError, match="damaged"):
        cc.read(slides.dicom(tmp_path, PIXELS))


def test_dicom_of_another_kind_is_named(tmp_path):
    file = pydicom.dcmread(slides.dicom(tmp_path, PIXELS))
    file.SOPClassUID = file.file_meta.MediaStorageSOPClassUID = pydicom.uid.CTImageStorage
    file.save_as(tmp_path / "x-ray.dcm")
    assert ["not a whole slide" in each.problem for each in cc.find_images(tmp_path)] == [
        False,
        True,
    ]


def test_a_mirax_file_without_its_folder_is_not_read_as_its_thumbnail(tmp_path):
    path = slides.mirax(tmp_path, PIXELS)
    assert cc.read(path).origin == {"Y": 64}
    shutil.rmtree(tmp_path / "mirax")
    with pytest.raises(cc.InputError, match="Keep the slide's files and its folder together"):
        cc.read(path)


def test_the_regions_of_a_leica_slide_are_scenes_and_its_macro_is_none(tmp_path):
    path = slides.leica(tmp_path, PIXELS, regions=2)
    assert cc.list_scenes(path) == ["image_1", "image_2"]
    with pytest.raises(cc.InputError, match="no scene 'image_0'"):
        cc.read(path, scene="image_0")


@pytest.mark.parametrize("side", ["label image", "macro image", "overview", "a.vsi - Label"])
def test_a_converted_label_is_left_out_wherever_it_stands(tmp_path, side):
    with tifffile.TiffWriter(path := tmp_path / "a.ome.tif") as tiff:
        for name, pixels in ((side, slides.LABEL), ("labelled tumour", PIXELS)):
            tiff.write(pixels, metadata={"axes": "YXS", "Name": name})
    np.testing.assert_array_equal(cc.read(path).data, PIXELS)


def test_pictures_added_to_a_pyramid_without_a_name_are_left_out(tmp_path):
    with tifffile.TiffWriter(path := tmp_path / "a.tif") as tiff:
        tiff.write(PIXELS, **slides.JPEG)
        tiff.write(PIXELS[::2, ::2], subfiletype=1, **slides.JPEG)
        tiff.write(slides.LABEL, metadata=None)
    assert len(cc.list_scenes(path)) == len(cc.read(path).levels) == 1


@pytest.mark.parametrize(("glass", "missing"), [(220, 255), (20, 0)])
def test_a_missing_grey_tile_is_as_light_or_dark_as_the_others(tmp_path, glass, missing):
    tile = imagecodecs.zlib_encode(bytes([glass]) * 256)
    options = {"shape": (16, 48), "dtype": "u1", "tile": (16, 16), "compression": "zlib"}
    tifffile.imwrite(tmp_path / "a.tif", iter([tile, b"", tile]), **options)
    assert cc.read(tmp_path / "a.tif").data[0, ::16].tolist() == [glass, missing, glass]


@pytest.mark.parametrize(
    ("tile", "gap"),
    [(np.uint8([90, 60, 140]), 255), (np.uint8([200]), 255), (np.uint16([900]), 0)],
)
def test_the_gaps_of_a_czi_mosaic_are_empty_glass(tmp_path, tile, gap):
    from pylibCZIrw.czi import create_czi

    with create_czi(str(path := tmp_path / "a.czi")) as czi:
        for corner in (0, 40):
            czi.write(np.tile(tile, (20, 20, 1)), location=(corner, corner))
    assert (cc.read(path).data[20:40] == gap).all()


@pytest.mark.parametrize("write", WRITERS)
def test_a_slide_that_is_cut_short_is_refused_or_whole(tmp_path, write):
    whole = cc.read(path := write(tmp_path, PIXELS)).data
    file = tmp_path / "mirax" / "Data0000.dat" if write is slides.mirax else path
    content, refusals = file.read_bytes(), []
    for share in (0.02, 0.1, 0.3, 0.6, 0.9):
        file.write_bytes(content[: int(share * len(content))])
        try:
            np.testing.assert_array_equal(cc.read(path).data, whole)
        except cc.InputError as error:
            refusals.append(str(error))
    assert refusals
    assert all(path.name in message for message in refusals)


@needs_data
def test_our_own_reader_equals_openslide_on_a_real_slide():
    assert_equals_openslide(cc.read(path := DATA / "formats/cmu-1-small-region.svs"), path)
