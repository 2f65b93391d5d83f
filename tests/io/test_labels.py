import json

import numpy as np
import pytest
import tifffile
import zarr

import chromacell as cc
from chromacell.io.lazy import LazyArray
from chromacell.model.classes import default_class
from tests.io.microscopes import zarr_image

FORMATS = pytest.mark.parametrize("name", ["细胞.ome.tif", "细胞.ome.zarr"])
SPACING = {"T": 30.0, "Z": 2.0, "Y": 0.25, "X": 0.5}


def labels_of(*shape, dtype=np.uint32):
    return np.random.default_rng(0).choice([0, 3, 9, 120], shape).astype(dtype)


@FORMATS
@pytest.mark.parametrize(
    ("axes", "shape", "dtype"),
    [
        ("YX", (1, 1), "u1"),
        ("YX", (600, 3), "?"),
        ("TYX", (3, 20, 30), "i8"),
        ("ZYX", (4, 20, 30), ">u2"),
        ("TZYX", (2, 3, 20, 30), "i4"),
        ("ZTYX", (2, 3, 20, 30), "u4"),
        ("YXZ", (20, 30, 2), "u2"),
    ],
)
def test_values_axes_and_pixel_size_come_back(tmp_path, name, axes, shape, dtype):
    labels = labels_of(*shape, dtype=dtype)
    source = cc.Image(labels, axes, {axis: SPACING[axis] for axis in axes})
    cc.write_labels(tmp_path / name, labels, source, classes=[default_class(3, "<é> & =1")])
    back = cc.read(tmp_path / name)
    np.testing.assert_array_equal(back.to_grid(back.data), source.to_grid(labels))
    assert (sorted(back.axes), back.spacing) == (sorted(axes), source.spacing)


@FORMATS
def test_a_large_lazy_source_is_read_once_into_a_pyramid_of_its_own_labels(tmp_path, name):
    labels, reads = labels_of(2, 41, 4611, dtype=np.uint16), []

    def read(region):
        reads.append(labels[region].size)
        return labels[region]

    cc.write_labels(tmp_path / name, LazyArray(labels.shape, labels.dtype, read), axes="ZYX")
    back = cc.read(tmp_path / name)
    assert (sum(reads), max(reads), len(back.levels), back.spacing) == (
        labels.size,
        41 * 2048,
        3,
        {},
    )
    for level, pixels in enumerate((back.data, *back.levels)):
        np.testing.assert_array_equal(pixels, labels[:, :: 2**level, :: 2**level])


def test_tifffile_reads_a_pyramid_of_many_blocks(tmp_path):
    labels = labels_of(43, 83, dtype=np.uint8).repeat(51, 0).repeat(51, 1)
    cc.write_labels(tmp_path / "a.ome.tif", labels, spacing={"Y": 0.5, "X": 0.5})
    with tifffile.TiffFile(tmp_path / "a.ome.tif") as tiff:
        assert np.array_equal(tiff.asarray(), labels)
        assert np.array_equal(tiff.series[0].levels[2].asarray(), labels[::4, ::4])
        assert (
            tifffile.xml2dict(tiff.ome_metadata)["OME"]["Image"]["Pixels"]["PhysicalSizeX"] == 0.5
        )


def test_an_ome_zarr_validator_and_reader_accept_it(tmp_path):
    import ngff_zarr

    path, labels = tmp_path / "a.ome.zarr", labels_of(2, 3, 8, 9)
    cc.write_labels(path, labels, axes="TZYX", spacing=SPACING, classes=[default_class(3)])
    attributes = json.loads((path / "zarr.json").read_bytes())["attributes"]
    for model in ("image", "label"):
        ngff_zarr.validate(attributes, version="0.5", model=model)
    image = ngff_zarr.from_ngff_zarr(str(path)).images[0]
    np.testing.assert_array_equal(image.data, labels)
    assert image.scale == {"t": 30, "z": 2, "y": 0.25, "x": 0.5}


@FORMATS
def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, name):
    def fail(region):
        if region[1].start:
            raise OSError("No space left on device")
        return np.ones((4, 2048), np.uint8)

    for value in (1, 2):
        cc.write_labels(tmp_path / name, np.full((4, 4), value))
    with pytest.raises(OSError, match="No space"):
        cc.write_labels(tmp_path / name, LazyArray((4, 9000), np.uint8, fail))
    assert [path.name for path in tmp_path.iterdir()] == [name]
    assert cc.read(tmp_path / name).data.max() == 2


def test_a_folder_that_holds_something_else_is_never_replaced(tmp_path):
    (tmp_path / "raw.zarr").mkdir()
    with pytest.raises(FileExistsError, match="not a label image"):
        cc.write_labels(tmp_path / "raw.zarr", labels_of(4, 4))


@pytest.mark.parametrize(
    ("name", "labels", "image", "remedy"),
    [
        ("a.png", labels_of(4, 4), None, "End the name in .ome.tif"),
        ("a.tif", labels_of(2, 4, 4), None, "name their axes"),
        ("a.tif", np.zeros((4, 4)), None, "whole numbers"),
        ("a.tif", np.full((4, 4), 2**40), None, "Number them from 1"),
        ("a.tif", labels_of(4, 4), np.zeros((4, 5)), "made for this image"),
    ],
)
def test_what_cannot_be_written_exactly_is_refused(tmp_path, name, labels, image, remedy):
    with pytest.raises(ValueError, match=remedy):
        cc.write_labels(tmp_path / name, labels, image)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(("shape", "is_tiled"), [((2, 2100, 2100), False), ((1, 9, 4097), True)])
def test_only_a_pyramid_is_tiled_since_plain_imagej_opens_no_tiles(tmp_path, shape, is_tiled):
    labels = np.broadcast_to(labels_of(*shape[:2], 1, dtype=np.uint16), shape)
    cc.write_labels(tmp_path / "a.ome.tif", labels, axes="TYX")
    with tifffile.TiffFile(tmp_path / "a.ome.tif") as tiff:
        assert tiff.pages.first.is_tiled == tiff.series[0].is_pyramidal == is_tiled
        assert np.array_equal(tiff.asarray(), labels.squeeze())


def test_labels_keep_the_translation_of_their_image(tmp_path):
    group, moved = zarr.create_group(tmp_path / "a.zarr", zarr_format=2), [0, 0, 100.0, -7.5]
    steps = [{"type": "translation", "translation": moved}]
    zarr_image(group, np.zeros((2, 2, 8, 9), "u1"), "tcyx", steps=steps)
    for name in ("b.zarr", "b.ome.tif"):
        cc.write_labels(tmp_path / name, labels_of(2, 8, 9), cc.read(tmp_path / "a.zarr"))
    level = zarr.open(tmp_path / "b.zarr").attrs["ome"]["multiscales"][0]["datasets"][0]
    scale, translation = level["coordinateTransformations"]
    assert (scale["scale"], translation["translation"]) == ([30, 0.5, 0.5], moved[1:])
    with tifffile.TiffFile(tmp_path / "b.ome.tif") as tiff:
        assert tiff.ome_metadata.count('PositionY="100.0"') == 2
