import numpy as np
import pytest

import chromacell as cc
from tests.shared_data import DATA, needs_data

pytestmark = needs_data

LIF = "formats/LeicaLASX_wavelength-sweep_example.lif"
INTERVALS = {LIF: 80.91, "formats/cluster.nd2": 10.6475}
# file, scene, axes, shape, dtype, pixel size, step in Z
IMAGES = [
    ("formats/5d_dataset_v5.ome.zarr", None, "TCZYX", (4, 3, 16, 64, 64), "u1", None, None),
    ("formats/nuclei_PLK1_control.ome.zarr", None, "YX", (682, 682), "u1", 0.16605, None),
    ("formats/Landscape_6.jpg", None, "YXS", (1200, 1800, 3), "u1", None, None),
    (LIF, 1, "CYX", (15, 64, 64), "u1", 0.10481, None),
    (LIF, "x_y_z_t_lambdaEmi", "TCZYX", (2, 10, 11, 64, 64), "u1", 0.10481, 0.5002),
    ("formats/RGB-8bit.czi", None, "YXS", (624, 924, 3), "u1", 1.08333, None),
    ("formats/xyz__multiple_images.czi", 1, "ZYX", (2, 251, 251), "u2", 0.19564, 0.3),
    ("formats/cluster.nd2", None, "TZCYX", (3, 10, 2, 31, 38), "u2", 0.16781, 0.5),
    ("formats/cmu-1-small-region.svs", None, "YXS", (2967, 2220, 3), "u1", 0.499, None),
    ("formats/multi-channel-z-series.ome.tif", None, "CZYX", (3, 5, 167, 439), "i1", None, None),
    ("formats/planar-rgb-u8.tif", None, "YXS", (499, 374, 3), "u1", None, None),
    ("formats/shapes_lzw_12bps.tif", None, "YXS", (72, 128, 3), "u2", None, None),
    ("formats/shapes_lzw_palette.tif", None, "YXS", (72, 128, 3), "u1", None, None),
    ("formats/xyc_16bit__hela-cells.tif", None, "YXC", (512, 672, 3), "u2", 0.05149, None),
    ("formats/xyzc_16bit__spots.tif", None, "ZCYX", (17, 2, 88, 89), "u2", 0.09413, 0.4),
    ("stacks/C1-MAX_mitosis.tif", None, "QYX", (51, 196, 171), "u2", None, None),
    ("stacks/bbbc022_IXMtest_A02_s9.tif", None, "CYX", (3, 395, 695), "u2", None, None),
    ("stacks/xyc_8bit__tub_h2b_cecog_battery.tif", None, "CYX", (2, 1040, 1392), "u1", None, None),
    ("stacks/xyz_8bit__nuclei_autothresh.tif", None, "ZYX", (37, 118, 132), "u1", 0.82864, 4),
    ("stacks/xyzc_16bit__dna_conf_wf.tif", None, "ZCYX", (45, 2, 130, 133), "u2", 0.51188, 0.49941),
]


@pytest.mark.parametrize(("name", "scene", "axes", "shape", "dtype", "size", "step"), IMAGES)
def test_file_opens_as_documented(name, scene, axes, shape, dtype, size, step):
    image = cc.read(DATA / name, scene=scene)
    spacing = {axis: value for axis, value in zip("ZYX", (step, size, size), strict=True) if value}
    assert (image.axes, image.data.shape, image.data.dtype) == (axes, shape, dtype)
    spacing |= {"T": INTERVALS[name]} if "T" in axes and name in INTERVALS else {}
    assert image.spacing == pytest.approx(spacing, rel=1e-4)


@pytest.mark.parametrize(("name", "scene"), [row[:2] for row in IMAGES])
def test_lazy_reading_gives_the_same_pixels(name, scene, request):
    whole = cc.read(DATA / name, scene=scene).data
    request.getfixturevalue("always_lazy")
    part = tuple(slice(size // 3, size) for size in whole.shape)
    np.testing.assert_array_equal(cc.read(DATA / name, scene=scene).data[part], whole[part])


@pytest.mark.parametrize("kept", [0.001, 0.4, 0.8])
@pytest.mark.parametrize(("name", "scene"), [row[:2] for row in IMAGES[2:]])
def test_truncated_file_is_refused_or_has_all_its_pixels(name, scene, kept, tmp_path):
    content = (DATA / name).read_bytes()
    cut = tmp_path / name.partition("/")[2]
    cut.write_bytes(content[: int(len(content) * kept)])
    try:
        pixels = cc.read(cut, scene=scene).data
    except ValueError as error:
        message = str(error)
    else:
        np.testing.assert_array_equal(pixels, cc.read(DATA / name, scene=scene).data)
        return
    assert cut.name in message
    assert "\n" not in message


def test_czi_colours_are_rgb():
    from pylibCZIrw.czi import open_czi

    with open_czi(str(DATA / "formats/RGB-8bit.czi")) as czi:
        stored = czi.read()
    np.testing.assert_array_equal(cc.read(DATA / "formats/RGB-8bit.czi").data, stored[..., ::-1])


def test_nd2_and_lif_pixels_are_those_of_their_libraries():
    import liffile
    import nd2

    path = DATA / "formats/cluster.nd2"
    np.testing.assert_array_equal(cc.read(path).data, nd2.imread(path))
    np.testing.assert_array_equal(cc.read(DATA / LIF, scene=2).data, liffile.imread(DATA / LIF, 2))


@pytest.mark.parametrize(
    ("name", "kinds"),
    [
        ("annotated_regions_Qupath.geojson", "pixels pixels pixels polygon polygon"),
        ("qupath05.geojson", "polygon polygon polygon"),
        ("freehand.roi", "polygon"),
        ("ijzip.zip", "ellipse line path path pixels pixels rectangle"),
    ],
)
def test_annotations_come_in_as_shapes(name, kinds):
    shapes, classes = cc.read_shapes(DATA / "formats" / name)
    assert sorted(shape.kind for shape in shapes) == kinds.split()
    assert {shape.class_name for shape in shapes} == {each.name for each in classes}


def test_composite_roi_keeps_its_hole():
    (donut,), _ = cc.read_shapes(DATA / "formats/composite-brush-donut.roi")
    assert donut.covers(np.arange(5, 8), np.arange(4, 12)).astype(int).tolist() == [
        [0, 1, 1, 1, 1, 1, 1, 0],
        [1, 1, 0, 0, 0, 0, 1, 1],
        [1, 1, 1, 1, 1, 1, 1, 1],
    ]


def test_the_real_pair_of_channel_files_is_one_film():
    (film,) = (each for each in cc.find_images(DATA / "stacks") if each.is_file_per_channel)
    assert cc.read(film, axes="T").sizes == {"T": 51, "C": 2, "Y": 196, "X": 171}
    assert cc.read(DATA / "stacks/bbbc022_IXMtest_A02_s9.tif").channel_names == ()
