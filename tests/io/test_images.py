import pickle
import struct
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor

import imagecodecs
import numpy as np
import pytest
import tifffile
import zarr
from PIL import Image as Picture
from PIL import ImageOps

import chromacell as cc
from chromacell.io.lazy import LazyArray
from tests.io import microscopes


def noise(*shape, dtype=np.uint8):
    return np.random.default_rng(0).integers(0, np.iinfo(dtype).max, shape, dtype)


@pytest.fixture
def tif(tmp_path):
    return tmp_path / "细胞 é.tif"


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_pictures_come_upright(tmp_path, suffix, orientation):
    path = tmp_path / f"é{suffix}"
    exif = Picture.Exif()
    exif[274] = orientation
    Picture.fromarray(noise(6, 9, 3)).save(path, exif=exif)
    with Picture.open(path) as picture:
        np.testing.assert_array_equal(cc.read(path).data, ImageOps.exif_transpose(picture))


@pytest.mark.parametrize(
    ("mode", "suffix"),
    [
        *((mode, ".png") for mode in ("1", "L", "LA", "P", "RGBA")),
        *((mode, ".tif") for mode in ("L", "LA", "P", "RGBA")),
        *(("CMYK", ".jpg"), ("L", ".jpg"), ("P", ".bmp"), ("RGB", ".bmp")),
    ],
)
def test_every_mode_gives_grey_or_rgb(tmp_path, mode, suffix):
    path = tmp_path / f"a{suffix}"
    Picture.fromarray(noise(6, 9, 3)).convert(mode).save(path, dpi=(300, 300))
    image = cc.read(path)
    with Picture.open(path) as picture:
        expected = picture.convert("L" if mode in ("1", "L", "LA") else "RGB")
    np.testing.assert_array_equal(image.data, expected)
    assert image.spacing == {}
    assert image.data.flags.writeable


@pytest.mark.parametrize("shape", [(5, 7), (5, 7, 3)])
def test_png_keeps_16_bits(tmp_path, shape):
    pixels = noise(*shape, dtype=np.uint16)
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(pixels))
    np.testing.assert_array_equal(cc.read(tmp_path / "a.png").data, pixels)


LAYOUTS = [
    ("YXS", (70, 90, 3), {"tile": (32, 16), "compression": "zlib"}),
    ("YXS", (70, 90, 3), {"rowsperstrip": 16, "compression": "lzw", "predictor": True}),
    ("YXS", (70, 90, 3), {"byteorder": ">", "bigtiff": True}),
    ("SYX", (3, 70, 90), {"tile": (32, 32), "planarconfig": "separate"}),
    ("ZYXS", (2, 70, 90, 3), {"tile": (32, 32), "ome": True}),
    ("TZCYX", (2, 3, 2, 40, 50), {"imagej": True, "byteorder": ">"}),
    ("TCZYX", (2, 1, 5, 40, 50), {"ome": True, "compression": "zstd", "rowsperstrip": 7}),
    ("TCZYX", (2, 1, 5, 40, 50), {"compression": "zlib", "byteorder": ">"}),
    ("ZYX", (20, 40, 50), {"tile": (16, 16, 16), "volumetric": True}),
    ("YXC", (40, 50, 5), {"planarconfig": "contig", "tile": (16, 16)}),
    ("YXC", (40, 50, 1), {"compression": "zlib"}),
    ("YXC", (40, 50, 5), {"compression": "zlib", "rowsperstrip": 7}),
    ("YX", (1, 50), {"tile": (16, 16)}),
]


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize(("axes", "shape", "options"), LAYOUTS)
def test_tiff_layouts(tif, axes, shape, options, lazy, request):
    if lazy:
        request.getfixturevalue("always_lazy")
    pixels = noise(*shape, dtype=np.uint16)
    photometric = "rgb" if "S" in axes else "minisblack"
    tifffile.imwrite(tif, pixels, photometric=photometric, metadata={"axes": axes}, **options)
    if axes == "SYX":
        axes, pixels = "YXS", np.moveaxis(pixels, 0, -1)
    if "C" in axes and pixels.shape[axes.index("C")] == 1:
        axes, pixels = axes.replace("C", ""), pixels.squeeze()
    image = cc.read(tif)
    assert (image.axes, isinstance(image.data, LazyArray)) == (axes, lazy)
    part = tuple(slice(size // 3, size - size // 9) for size in pixels.shape)
    np.testing.assert_array_equal(image.data[part], pixels[part], strict=True)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(image)).data[...], pixels)


def test_a_lazy_slide_serves_threads_and_pickles_as_a_path(tif, always_lazy):
    pixels = noise(300, 400, 3)
    with tifffile.TiffWriter(tif, ome=True) as writer:
        writer.write(pixels, tile=(32, 32), subifds=1, compression="jpeg")
        writer.write(pixels[::2, ::2], tile=(32, 32), subfiletype=1)
    image, decoded = cc.read(tif), tifffile.imread(tif)
    with ThreadPoolExecutor(4) as pool:
        bands = list(pool.map(lambda y: image.data[y : y + 10], range(0, 300, 10)))
    np.testing.assert_array_equal(np.concatenate(bands), decoded)
    np.testing.assert_array_equal(image.levels[0], pixels[::2, ::2])
    assert len(pickle.dumps(image)) < 2000


def test_a_lazy_image_notices_that_its_file_was_replaced(tif, always_lazy):
    tifffile.imwrite(tif, noise(20, 20))
    image = cc.read(tif)
    tifffile.imwrite(tif, noise(30, 30))
    with pytest.raises(ValueError, match="has changed since it was opened"):
        image.data[0]


@pytest.mark.parametrize(
    ("options", "size"),
    [
        ({"resolution": (300, 300), "resolutionunit": "inch"}, None),
        ({"resolution": (37.8, 37.8), "resolutionunit": "centimeter"}, None),
        ({"resolution": (4e4, 4e4), "resolutionunit": "centimeter"}, 0.25),
        ({"resolution": (4, 4), "imagej": True}, None),
        ({"resolution": (4, 4), "imagej": True, "metadata": {"unit": "pixel"}}, None),
        ({"resolution": (96, 96), "imagej": True, "metadata": {"unit": "inch"}}, None),
        ({"resolution": (0.004, 0.004), "imagej": True, "metadata": {"unit": "nm"}}, 0.25),
        ({"resolution": (4, 4), "imagej": True, "metadata": {"unit": "microns"}}, 0.25),
        ({"ome": True, "metadata": {"PhysicalSizeX": 0.25, "PhysicalSizeY": 0.25}}, 0.25),
        ({"ome": True, "metadata": {"PhysicalSizeX": 352.78, "PhysicalSizeY": 352.78}}, None),
    ],
)
def test_only_real_calibration_is_believed(tif, options, size):
    tifffile.imwrite(tif, noise(8, 8), **options)
    assert cc.read(tif).spacing == pytest.approx({"Y": size, "X": size} if size else {})


def test_typed_spacing_overrules_the_file(tif):
    tifffile.imwrite(tif, noise(8, 8), resolution=(4e4, 4e4), resolutionunit="centimeter")
    assert cc.read(tif, spacing=2).spacing == {"Y": 2, "X": 2}
    assert cc.read(tif, spacing={"x": 2, "z": 3}).spacing == {"Y": 0.25, "X": 2}
    for wrong in (0, -1, {"W": 1}):
        with pytest.raises(ValueError, match="positive size"):
            cc.read(tif, spacing=wrong)


@pytest.mark.parametrize("typed", ["TYX", "tyx", "T", " t ", "T, Y, X", "time"])
def test_the_user_names_an_unnamed_axis(tif, typed):
    tifffile.imwrite(tif, noise(5, 8, 8))
    assert cc.read(tif).axes == "QYX"
    assert cc.read(tif, axes=typed).axes == "TYX"


def test_one_letter_leaves_named_axes_alone_and_all_letters_overrule_them(tif):
    tifffile.imwrite(tif, noise(5, 8, 8), imagej=True, metadata={"axes": "ZYX"})
    assert [cc.read(tif, axes=typed).axes for typed in ("T", "TYX")] == ["ZYX", "TYX"]
    for wrong in ("TZYX", "YXT", "WYX", "?"):
        with pytest.raises(ValueError, match=tif.name):
            cc.read(tif, axes=wrong)


def test_planes_that_were_stored_as_colours_can_be_renamed_and_none_is_lost(tif):
    tifffile.imwrite(tif, noise(3, 8, 9), photometric="rgb", planarconfig="separate")
    assert cc.read(tif, axes="ZYX").data.shape == (3, 8, 9)
    tifffile.imwrite(tif, noise(4, 8, 9), photometric="rgb", planarconfig="separate")
    assert cc.read(tif).sizes == {"Q": 4, "Y": 8, "X": 9}


def test_a_bare_array_with_its_channels_last_can_be_named(tif):
    tifffile.imwrite(tif, noise(8, 9, 5))
    assert cc.read(tif, axes="YXC").sizes == {"Y": 8, "X": 9, "C": 5}


def test_an_ome_image_spread_over_files_needs_them_all(tmp_path, always_lazy):
    pixels = noise(2, 8, 8)
    planes = "".join(
        f'<TiffData FirstZ="{z}" PlaneCount="1"><UUID FileName="{z}.tif">id{z}</UUID></TiffData>'
        for z in range(2)
    )
    for z in range(2):
        description = (
            f'<?xml version="1.0"?><OME UUID="id{z}"><Image><Pixels DimensionOrder="XYZCT" '
            'Type="uint8" SizeX="8" SizeY="8" SizeZ="2" SizeC="1" SizeT="1">'
            f"{planes}</Pixels></Image></OME>"
        )
        tifffile.imwrite(tmp_path / f"{z}.tif", pixels[z], description=description, metadata=None)
    np.testing.assert_array_equal(cc.read(tmp_path / "0.tif").data, pixels)
    (tmp_path / "1.tif").unlink()
    with pytest.raises(ValueError, match="planes that it lists are missing"):
        cc.read(tmp_path / "0.tif")


def test_scenes_are_listed_and_never_chosen_in_silence(tif):
    with tifffile.TiffWriter(tif, ome=True) as writer:
        for name, size in (("left", 1), ("right", 2)):
            metadata = {"axes": "CYX", "Name": name, "PhysicalSizeX": size}
            writer.write(noise(2, 8, 8), metadata=metadata | {"Channel": {"Name": ["DAPI", name]}})
    assert cc.list_scenes(tif) == ["left", "right"]
    for wrong in (None, 2, -1, "top"):
        with pytest.raises(ValueError, match="0: 'left', 1: 'right'"):
            cc.read(tif, scene=wrong)
    for scene in ("right", 1, "1"):
        image = cc.read(tif, scene=scene)
        assert (image.spacing, image.channel_names) == ({"X": 2}, ("DAPI", "right"))


def test_the_fields_of_a_zarr_plate_are_scenes(tmp_path):
    path = tmp_path / "plate.zarr"
    wells = [{"path": "A/1"}, {"path": "B/2"}]
    root = zarr.create_group(path, zarr_format=2, attributes={"plate": {"wells": wells}})
    multiscale = {
        "axes": [{"name": name, "type": "space", "unit": "nanometer"} for name in "yx"],
        "datasets": [{"path": "s0", "coordinateTransformations": [{"scale": [100, 100]}]}],
        "coordinateTransformations": [{"type": "scale", "scale": [2, 2]}],
    }
    for value, well in enumerate(wells):
        fields = root.create_group(well["path"], attributes={"well": {"images": [{"path": "0"}]}})
        field = fields.create_group("0", attributes={"multiscales": [multiscale]})
        field.create_array("s0", data=np.full((4, 5), value))
    assert cc.list_scenes(path) == ["A/1/0", "B/2/0"]
    image = cc.read(path, scene="B/2/0")
    assert image.data.min() == 1
    assert image.spacing == pytest.approx({"Y": 0.2, "X": 0.2})


def test_a_large_czi_has_levels_and_reads_by_box(tmp_path, always_lazy):
    from pylibCZIrw.czi import create_czi

    path, pixels = tmp_path / "细胞.czi", noise(41, 4203, 3)
    with create_czi(str(path)) as czi:
        czi.write(pixels, location=(-70, 30))
    image = cc.read(path)
    np.testing.assert_array_equal(image.data[5:30, 4000:], pixels[5:30, 4000:, ::-1])
    assert np.asarray(image.levels[0]).shape == (10, 1050, 3)


@pytest.mark.parametrize(
    "options",
    [{}, {"imagej": True}, {"ome": True}, {"metadata": None, "compression": "zlib"}],
)
def test_a_stack_cut_anywhere_is_refused_or_whole(tif, options):
    pixels = noise(5, 12, 12)
    tifffile.imwrite(tif, pixels, **options)
    content, refusals = tif.read_bytes(), []
    for length in range(0, len(content), 23):
        tif.write_bytes(content[:length])
        try:
            np.testing.assert_array_equal(cc.read(tif).data, pixels)
        except ValueError as error:
            refusals.append(str(error))
    assert len(refusals) > 30
    assert all(tif.name in message and "\n" not in message for message in refusals)


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".bmp"])
def test_a_truncated_picture_is_refused(tmp_path, suffix):
    path = tmp_path / f"cut{suffix}"
    Picture.fromarray(noise(64, 64, 3)).save(path)
    path.write_bytes(path.read_bytes()[:-900])
    with pytest.raises(ValueError, match=rf"cut\{suffix}: it is damaged or cut short"):
        cc.read(path)


def test_missing_empty_and_foreign_files_are_named(tif, tmp_path):
    with pytest.raises(FileNotFoundError, match=tif.name):
        cc.read(tif)
    for content, cause in ((b"", "empty"), (b"<html>", "not a PNG")):
        tif.write_bytes(content)
        with pytest.raises(ValueError, match=f"{tif.name}: .*{cause}"):
            cc.read(tif)
    with pytest.raises(ValueError, match="it is a folder"):
        cc.read(tmp_path)


def test_a_file_with_the_wrong_suffix_opens(tif):
    Picture.fromarray(noise(4, 4)).save(tif, "png")
    np.testing.assert_array_equal(cc.read(tif).data, noise(4, 4))


def test_a_picture_past_the_limit_is_refused_before_decoding(tmp_path):
    content = bytearray(imagecodecs.png_encode(noise(4, 4)))
    content[16:24] = struct.pack(">II", 90_000, 90_000)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    (tmp_path / "a.png").write_bytes(content)
    with pytest.raises(ValueError, match="limit is 3 GiB"):
        cc.read(tmp_path / "a.png")


def test_without_the_extra_the_error_gives_the_install_command(tmp_path, monkeypatch):
    monkeypatch.delitem(sys.modules, "chromacell.io.formats.lif", raising=False)
    monkeypatch.setitem(sys.modules, "liffile", None)
    (tmp_path / "a.lif").write_bytes(b"\x70\0\0\0 and so on")
    with pytest.raises(ValueError, match=r'pip install "\.\[vendor\]"'):
        cc.read(tmp_path / "a.lif")


@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_a_palette_mask_gives_indices(tmp_path, suffix):
    mask = Picture.fromarray(np.array([[0, 1, 2]], np.uint8))
    mask.putpalette([0, 0, 0, 255, 0, 0, 0, 255, 0])
    mask.save(tmp_path / f"a{suffix}")
    assert cc.read_mask(tmp_path / f"a{suffix}").data.tolist() == [[0, 1, 2]]


def test_a_mask_may_be_stored_as_grey_rgb_or_whole_floats_but_not_as_colours(tif):
    values = np.array([[0, 1], [2, 3]], np.uint8)
    for stored in (np.dstack([values] * 3), values.astype(np.float32)):
        tifffile.imwrite(tif, stored)
        assert cc.read_mask(tif).data.tolist() == values.tolist()
    for stored, cause in ((noise(4, 4, 3), "colours"), (values / 2, "fractions")):
        tifffile.imwrite(tif, stored)
        with pytest.raises(ValueError, match=cause):
            cc.read_mask(tif)


@pytest.mark.parametrize(
    ("options", "interval"),
    [
        ({"imagej": True, "metadata": {"finterval": 2.5}}, 2.5),
        ({"imagej": True, "metadata": {"finterval": 2, "tunit": "min"}}, 120),
        ({"ome": True, "metadata": {"TimeIncrement": 500, "TimeIncrementUnit": "ms"}}, 0.5),
        ({"ome": True, "metadata": {"Plane": {"DeltaT": [0.0, 3.0, 6.0, 60.0, 63.0]}}}, 3),
        ({"ome": True, "metadata": {}}, None),
    ],
)
def test_the_frame_interval_is_in_seconds_and_only_on_a_time_axis(tif, options, interval):
    tifffile.imwrite(
        tif, noise(5, 8, 8), **options | {"metadata": options["metadata"] | {"axes": "TYX"}}
    )
    assert cc.read(tif).spacing.get("T") == interval
    assert "T" not in cc.read(tif, axes="ZYX").spacing


def test_a_z_step_in_the_wrong_unit_is_refused_if_typed_and_dropped_from_a_file(tif):
    metadata = {"axes": "ZYX", "unit": "um", "spacing": 300}
    tifffile.imwrite(tif, noise(5, 8, 8), imagej=True, resolution=(10, 10), metadata=metadata)
    assert cc.read(tif).spacing == {"Y": 0.1, "X": 0.1}
    for typed in ({"Z": 300}, {"Z": 3000, "Y": 9, "X": 9}):
        with pytest.raises(cc.InputError, match="in µm, and not in nm"):
            cc.read(tif, spacing=typed)


@pytest.mark.parametrize(("label", "names"), [("Ge\u0301ne\0", ("Géne", "GFP")), (None, ())])
def test_channel_names_are_those_that_were_meant(tmp_path, label, names):
    group = zarr.create_group(tmp_path / "a.zarr", zarr_format=2)
    microscopes.zarr_image(group, noise(2, 8, 8), "cyx", channels=[(label, ""), ("GFP", "")])
    assert cc.read(tmp_path / "a.zarr").channel_names == names
