import gzip
import json
import zipfile

import numpy as np
import pytest
import roifile
import shapely
from roifile import ROI_TYPE, ImagejRoi

import chromacell as cc
from chromacell.model.classes import PixelClass

BOX = np.array([[1, 2, 0, 0], [1, 2, 0, 9.1], [1, 2, 9, 9.1], [1, 2, 9, 0]])
CLASSES = [PixelClass(7, "核 =1", "#102030"), PixelClass(2, "unused", "#ffffff", background=True)]
SHAPES = [
    cc.Shape("polygon", BOX, "核 =1", holes=(BOX * (1, 1, 0.3, 0.3) + (0, 0, 2, 2),)),
    cc.Shape("ellipse", BOX, "核 =1"),
    cc.Shape("path", BOX[:, ::-1], "核 =1", width=3.5),
    cc.Shape("pixels", BOX.astype(np.int32)),
]
VERSION_1 = """{"type": "FeatureCollection", "chromacell": {"version": 1, "classes": [
    {"value": 3, "name": "glass", "color": "#999999", "background": true}]}, "features": [
    {"type": "Feature", "geometry": {"type": "LineString", "coordinates": [[2.5, 1.5], [4.5, 3.5]]},
     "properties": {"classification": {"name": "glass"}, "chromacell":
        {"kind": "line", "vertices": [[0, 0, 1, 2], [0, 0, 3, 4]], "width": 5, "holes": []}}}]}"""


def covered(shape):
    return shape.pixels((5, 5, 20, 20), 10**6)[0].tolist()


def test_shapes_and_classes_come_back_exactly(tmp_path):
    cc.write_shapes(tmp_path / "é.geojson", SHAPES, CLASSES)
    shapes, classes = cc.read_shapes(tmp_path / "é.geojson")
    assert classes == CLASSES
    for back, shape in zip(shapes, SHAPES, strict=True):
        np.testing.assert_equal(vars(back), vars(shape))


def test_the_plain_geometry_covers_the_same_pixels(tmp_path):
    path, flat = tmp_path / "a.geojson", [SHAPES[0], SHAPES[1], SHAPES[3]]
    cc.write_shapes(path, flat, CLASSES)
    path.write_text(json.dumps(json.loads(path.read_bytes())["features"]))
    shapes, classes = cc.read_shapes(path)
    assert [*map(covered, shapes)] == [*map(covered, flat)]
    assert (classes[0].color, classes[1].name) == ("#102030", "unclassified")


def test_version_1_is_read_and_a_newer_one_refused(tmp_path):
    path = tmp_path / "a.geojson"
    path.write_text(VERSION_1)
    (line,), classes = cc.read_shapes(path)
    assert (line.kind, line.width, line.vertices[1].tolist()) == ("line", 5, [0, 0, 3, 4])
    assert classes == [PixelClass(3, "glass", "#999999", background=True)]
    path.write_text(VERSION_1.replace('"version": 1', '"version": 2'))
    with pytest.raises(ValueError, match="Upgrade"):
        cc.read_shapes(path)


def test_qupath_counts_from_pixel_corners_and_its_classification_beats_the_name(tmp_path):
    square = {"type": "Polygon", "coordinates": [[[3, 1], [5, 1], [5, 2], [3, 2], [3, 1]]]}
    properties = {"name": "first", "classification": {"name": "Tumor", "colorRGB": -3670016}}
    point = {"type": "Point", "coordinates": [3, 1.9], "plane": {"c": -1, "z": 2, "t": 0}}
    features = [{"type": "Feature", "geometry": square, "properties": properties}, point]
    (tmp_path / "a.json").write_text(json.dumps(features))
    shapes, classes = cc.read_shapes(tmp_path / "a.json")
    assert [*map(covered, shapes)] == [[[0, 0, 1, 3], [0, 0, 1, 4]], [[0, 2, 1, 3]]]
    assert (classes[0].name, classes[0].color) == ("Tumor", "#c80000")


@pytest.mark.parametrize(
    ("fields", "count"),
    [
        ({"roitype": ROI_TYPE.RECT}, 100),
        ({"roitype": ROI_TYPE.RECT, "rounded_rect_arc_size": 6}, 96),
        ({"roitype": ROI_TYPE.OVAL}, 80),
        ({"roitype": ROI_TYPE.LINE, "x1": 3, "x2": 10, "y1": 6, "y2": 6, "stroke_width": 3}, 30),
    ],
)
def test_imagej_rois_cover_their_pixels(tmp_path, fields, count):
    ImagejRoi(left=2, top=2, right=12, bottom=12, **fields).tofile(tmp_path / "nucleus.roi")
    (shape,), _ = cc.read_shapes(tmp_path / "nucleus.roi")
    columns = [pixel[3] for pixel in covered(shape)]
    assert (len(columns), min(columns), max(columns), shape.class_name) == (count, 2, 11, "nucleus")


@pytest.mark.parametrize(("axes", "plane"), [("ZYX", [0, 3]), ("TYX", [3, 0]), ("ZCYX", [0, 1])])
def test_a_slice_number_finds_its_plane_in_the_image(tmp_path, axes, plane):
    ImagejRoi(roitype=ROI_TYPE.RECT, right=2, bottom=2, position=4).tofile(tmp_path / "a.roi")
    image = cc.Image(np.zeros((4, 2, 2, 2)[: len(axes)]), axes)
    assert cc.read_shapes(tmp_path / "a.roi", image).shapes[0].vertices[0, :2].tolist() == plane


def test_imagej_names_become_classes(tmp_path):
    names = ["cell", "cell-1", "type-1", "type-2", "0010-0020"]
    roifile.roiwrite(tmp_path / "a.zip", [ImagejRoi.frompoints([[0, 0]], name=n) for n in names])
    found = [shape.class_name for shape in cc.read_shapes(tmp_path / "a.zip").shapes]
    assert found == ["cell", "cell", "type-1", "type-2", "unclassified"]


def test_a_composite_roi_with_curves_covers_its_circle(tmp_path):
    bend = 20 * 0.5523  # how far a quarter circle's control points lie from its ends
    path = [0, 50, 30]
    for quarter in range(4):
        points = 30 + 30j + 1j**quarter * np.array([20 + bend * 1j, bend + 20j, 20j])
        path += [3, *points.view(float)]
    steps = np.array([*path, 4, 0, 70, 0, 2, 80, 60, 90, 0, 4], np.float32)
    roi = roifile.ImagejRoi(right=90, bottom=50, multi_coordinates=steps, shape_roi_size=len(steps))
    roi.roitype = roifile.ROI_TYPE.RECT
    roi.tofile(tmp_path / "joined.roi")
    shapes = cc.read_shapes(tmp_path / "joined.roi").shapes
    areas = [shape.covers(np.arange(99), np.arange(99)).sum() for shape in shapes]
    assert areas == pytest.approx([np.pi * 20**2, 2 / 3 * 20 * 30], rel=0.02)


def test_a_missing_core_of_a_tissue_microarray_is_left_out(tmp_path):
    square = {"type": "Polygon", "coordinates": [[[3, 1], [5, 1], [5, 2], [3, 2], [3, 1]]]}
    cores = [{"objectType": "tmaCore", "name": "A-1", "isMissing": gone} for gone in (False, True)]
    features = [{"type": "Feature", "geometry": square, "properties": core} for core in cores]
    (tmp_path / "a.json").write_text(json.dumps(features))
    shapes = cc.read_shapes(tmp_path / "a.json").shapes
    assert [shape.is_excluded for shape in shapes] == [False, True]


def test_a_lasso_that_crosses_itself_is_valid_geometry_of_the_same_pixels(tmp_path):
    rng, grid = np.random.default_rng(0), np.arange(40)
    rings = [np.pad(rng.uniform(0, 39, (n, 2)), ((0, 0), (2, 0))) for n in rng.integers(1, 30, 60)]
    lassos = [
        cc.Shape("polygon", ring, holes=tuple(rings[: at % 3])) for at, ring in enumerate(rings)
    ]
    cc.write_shapes(tmp_path / "a.geojson", lassos)
    features = json.loads((tmp_path / "a.geojson").read_bytes())["features"]
    for lasso, feature in zip(lassos, features, strict=True):
        geometry = shapely.geometry.shape(feature["geometry"])
        assert shapely.is_valid_reason(geometry) == "Valid Geometry"
        inside = shapely.contains_xy(geometry, grid + 0.5, grid[:, None] + 0.5)
        assert (inside != lasso.covers(grid, grid)).mean() < 0.01


@pytest.mark.parametrize(
    ("points", "in_imagej"),
    [
        ([(100, 20), (180, 100), (100, 180), (20, 100.001)], 19_514),
        ([(10, 10), (200, 30), (120, 90), (230, 220), (40, 150.5)], 29_875),
    ],
)
def test_a_spline_covers_what_it_does_in_imagej(tmp_path, points, in_imagej):
    roi = ImagejRoi.frompoints(points)
    roi.roitype, roi.options = ROI_TYPE.POLYGON, roi.options | roifile.ROI_OPTIONS.SPLINE_FIT
    roi.tofile(tmp_path / "a.roi")
    (shape,), _ = cc.read_shapes(tmp_path / "a.roi")
    assert shape.covers(*[np.arange(-50, 300)] * 2).sum() == pytest.approx(in_imagej, rel=0.002)


def test_each_counter_of_a_point_set_is_a_class(tmp_path):
    roi = ImagejRoi.frompoints([(1, 1), (2, 2), (3, 3)])
    roi.roitype, roi.counters = ROI_TYPE.POINT, np.uint8([0, 2, 2])
    roi.counter_positions = np.zeros(3, np.uint32)
    roi.tofile(tmp_path / "a.roi")
    shapes = cc.read_shapes(tmp_path / "a.roi").shapes
    assert {each.class_name: len(each.vertices) for each in shapes} == {
        "counter 0": 1,
        "counter 2": 2,
    }


@pytest.mark.parametrize(
    "name", ["slide.geojson", "slide.geojson.gz", "slide.zip", "slide.geojson.zip"]
)
def test_qupaths_exports_are_read_packed_and_with_missing_measurements(tmp_path, name):
    text = b"""{"type": "Feature", "geometry": {"type": "Point", "coordinates": [3, 1]},
        "properties": {"measurements": {"mean": NaN, "ratio": -Infinity}}}"""
    (path := tmp_path / name).write_bytes(gzip.compress(text) if name.endswith(".gz") else text)
    if name.endswith(".zip"):
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("objects.geojson", text)
    (shape,), _ = cc.read_shapes(path)
    assert (covered(shape), shape.class_name) == ([[0, 0, 1, 3]], "slide")
