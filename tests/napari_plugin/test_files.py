"""The reader, the writer and the sample data, through napari's own plugin machinery."""

import subprocess
import sys
import zipfile
from pathlib import Path

import npe2
import numpy as np
import pytest
import tifffile
from napari.plugins.io import save_layers

import chromacell as cc
from chromacell._napari.classify.drawings import Drawings
from chromacell._napari.classify.widget import ClassifyWidget
from chromacell._napari.panel import PLUGIN
from chromacell._napari.reader import image_reader, open_images
from chromacell._napari.session import session_of
from chromacell._napari.shape_files import shapes_reader
from chromacell._napari.shape_layers import same_shape
from chromacell.io.formats.detect import IMAGE_SUFFIXES, is_image
from chromacell.io.images.scenes import list_scenes
from chromacell.synthetic.examples import EXAMPLES
from tests.shared_data import DATA, needs_data


def test_a_pyramid_opens_with_its_channels_scale_units_and_axes(viewer_model, tmp_path):
    pixels = np.arange(3 * 2 * 64 * 64, dtype=np.uint16).reshape(3, 2, 64, 64)
    sizes = {"PhysicalSizeZ": 2, "PhysicalSizeY": 0.5, "PhysicalSizeX": 0.5}
    metadata = {"axes": "ZCYX", "Channel": {"Name": ["DAPI", "actin"]}, **sizes}
    with tifffile.TiffWriter(path := tmp_path / "größe.ome.tif") as file:
        file.write(pixels, subifds=1, metadata=metadata, photometric="minisblack")
        file.write(pixels[..., ::2, ::2], subfiletype=1, photometric="minisblack")
    layers = viewer_model.open(path, plugin=PLUGIN)
    assert [layer.name for layer in layers] == [f"{c} · {path.name}" for c in ("DAPI", "actin")]
    assert (tuple(layers[1].scale), layers[1].axis_labels) == ((2, 0.5, 0.5), ("Z", "Y", "X"))
    assert (str(layers[1].units[0]), len(layers[1].data)) == ("micrometer", 2)
    source = session_of(viewer_model).source
    assert (source.path, source.image.channel_names) == (path, ("DAPI", "actin"))
    np.testing.assert_array_equal(source.image.data, pixels)


@needs_data
def test_every_scene_of_every_real_file_is_the_image_that_python_reads(viewer_model):
    session = session_of(viewer_model)
    paths = [path for folder in ("formats", "stacks") for path in (DATA / folder).iterdir()]
    for path in filter(is_image, paths):
        try:
            scenes = list_scenes(path)
        except ValueError as error:
            if "[vendor]" in str(error):
                continue
            raise
        open_images(viewer_model, [path])
        assert len(session.sources) == len(scenes), path
        for index, source in enumerate(session.sources):
            shown, expected = source.image, cc.read(path, scene=index)
            assert (shown.axes, shown.channel_names) == (expected.axes, expected.channel_names), (
                path
            )
            assert shown.spacing == pytest.approx(expected.spacing), path
            assert np.array_equal(shown.data, expected.data), path
        viewer_model.layers.clear()


def test_a_bad_file_is_named_and_the_others_open(viewer_model, tmp_path):
    (tmp_path / "empty.png").touch()
    tifffile.imwrite(tmp_path / "good.tif", np.eye(8, dtype=np.uint8))
    with pytest.raises(ValueError, match=r"empty\.png"):
        open_images(viewer_model, [tmp_path / "empty.png", tmp_path / "good.tif"])
    assert [layer.name for layer in viewer_model.layers] == ["good.tif"]


def test_the_readers_take_only_what_they_can_open(viewer_model, tmp_path):
    manifest = npe2.PluginManifest.from_file(Path(__file__).parents[2] / "napari.yaml")
    assert manifest.contributions.readers[0].filename_patterns == [
        f"*{suffix}" for suffix in IMAGE_SUFFIXES
    ]
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("notes.json", "{}")
    assert shapes_reader(str(tmp_path / "a.zip")) is image_reader(str(tmp_path)) is None
    for name in ("A01_w1", "A01_w2", "A02_w1", "A02_w2"):
        tifffile.imwrite(tmp_path / f"{name}.tif", np.eye(8, dtype=np.uint8))
    viewer_model.open(tmp_path, plugin=PLUGIN)
    sources = session_of(viewer_model).sources
    assert [(each.name, each.image.axes, len(each.files)) for each in sources] == [
        ("A01", "CYX", 2),
        ("A02", "CYX", 2),
    ]


@pytest.mark.parametrize("name", ["mine.ome.tif", "mine.ome.zarr"])
def test_our_label_files_open_as_labels_on_their_image(viewer_model, tmp_path, name):
    cc.write_labels(tmp_path / name, np.eye(8, dtype=int), spacing={"Y": 0.5, "X": 0.5})
    (layer,) = viewer_model.open(tmp_path / name, plugin=PLUGIN)
    assert (type(layer).__name__, tuple(layer.scale)) == ("Labels", (0.5, 0.5))
    assert session_of(viewer_model).sources == []


@pytest.mark.parametrize("key", EXAMPLES)
def test_shapes_of_the_sample_data_save_and_load_with_their_classes(viewer_model, tmp_path, key):
    session, example = session_of(viewer_model), EXAMPLES[key]()
    *_, layer = viewer_model.open_sample(PLUGIN, key)
    drawings = session.part(Drawings)
    assert tuple(drawings.classes) == example.classes
    save_layers(path := str(tmp_path / "shapes.geojson"), [layer])
    viewer_model.layers.remove(layer)
    viewer_model.open(path, plugin=PLUGIN)
    loaded = drawings.shapes(session.source)
    assert len(loaded) == len(example.shapes)
    assert all(map(same_shape, loaded, example.shapes))
    widths = [shape.width for shape in example.shapes]
    assert [shape.width for shape in loaded] == pytest.approx(widths)


@needs_data
@pytest.mark.parametrize(
    "name", ["annotated_regions_Qupath.geojson", "composite-brush-donut.roi", "ijzip.zip"]
)
def test_shapes_from_qupath_and_imagej_cover_the_pixels_they_do_in_python(viewer_model, name):
    from chromacell.learning.collect import collect_samples

    shapes, classes = cc.read_shapes(path := DATA / "formats" / name)
    side = int(max(shape.vertices.max() for shape in shapes)) + 20
    image = np.zeros((min(side, 2000),) * 2, np.uint8)
    viewer_model.add_image(image, scale=(0.5, 0.5), units="µm")
    widget = ClassifyWidget(viewer_model)
    widget.frame.opened.emit(False)
    widget.files.import_shapes(path)
    drawing = widget.training.drawings.read(widget.session.source)
    here = list(widget.training.classes)
    found = collect_samples(image, drawing.all_shapes(here), here).counts
    expected = collect_samples(image, shapes, classes).counts
    assert {c.name: found.get(c.value) for c in here if c.value in found} == pytest.approx(
        {c.name: expected[c.value] for c in classes if c.value in expected}, rel=0.02
    )
    assert found


def test_the_widgets_import_nothing_slow():
    modules = ", ".join(
        f"chromacell._napari.{name}" for name in ("unsupervised.hue", "unsupervised.cluster")
    )
    slow = {"numba", "sklearn", "matplotlib", "zarr", "cv2"}
    script = (
        f"import sys, napari.components; slow = {slow} - set(sys.modules); "
        f"import {modules}; print(sorted(slow & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
