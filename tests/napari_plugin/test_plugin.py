"""The readers, the writer and the sample data, through napari's own plugin machinery."""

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
from chromacell._napari.layers.files import PLUGIN, image_reader, shapes_reader
from chromacell.io.formats.detect import IMAGE_SUFFIXES
from chromacell.synthetic.examples import EXAMPLES
from tests.napari_plugin.user import answer, draw, pick_from_menu, settle
from tests.shared_data import DATA, needs_data


def test_a_pyramid_opens_with_its_channels_scale_units_and_axes(start, viewer_model, tmp_path):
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
    session = start().session
    assert (session.entry.source.path, session.image.channel_names) == (path, ("DAPI", "actin"))
    np.testing.assert_array_equal(session.image.data, pixels)


def test_the_readers_take_only_what_they_can_open(start, viewer_model, tmp_path):
    manifest = npe2.PluginManifest.from_file(Path(__file__).parents[2] / "napari.yaml")
    patterns = manifest.contributions.readers[0].filename_patterns
    assert patterns == [f"*{suffix}" for suffix in IMAGE_SUFFIXES]
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("notes.json", "{}")
    assert shapes_reader(str(tmp_path / "a.zip")) is image_reader(str(tmp_path)) is None
    for name in ("A01_w1", "A01_w2", "A02_w1", "A02_w2"):
        tifffile.imwrite(tmp_path / f"{name}.tif", np.eye(8, dtype=np.uint8))
    viewer_model.open(tmp_path, plugin=PLUGIN)
    images = start().session.project.images.items()
    found = [(name, each.pixels.axes, len(each.source.files)) for name, each in images]
    assert found == [("A01", "CYX", 2), ("A02", "CYX", 2)]


@pytest.mark.parametrize("name", ["mine.ome.tif", "mine.ome.zarr"])
def test_our_label_files_open_as_labels(start, viewer_model, tmp_path, name):
    cc.write_labels(tmp_path / name, np.eye(8, dtype=int), spacing={"Y": 0.5, "X": 0.5})
    (layer,) = viewer_model.open(tmp_path / name, plugin=PLUGIN)
    assert (type(layer).__name__, tuple(layer.scale)) == ("Labels", (0.5, 0.5))
    assert not start().session.project.images


@pytest.mark.parametrize("key", EXAMPLES)
def test_shapes_of_the_sample_data_save_and_load_with_their_classes(
    start, viewer_model, tmp_path, key
):
    example = EXAMPLES[key]()
    viewer_model.open_sample(PLUGIN, key)
    widget = start()
    assert widget.session.project.classes == example.classes
    save_layers(path := str(tmp_path / "shapes.geojson"), [widget.workspace.canvas["samples"]])
    pick_from_menu(widget, "Samples", "Clear")
    viewer_model.open(path, plugin=PLUGIN)
    settle(widget)
    for loaded, shape in zip(widget.session.entry.shapes, example.shapes, strict=True):
        assert (loaded.kind, loaded.class_name) == (shape.kind, shape.class_name)
        assert loaded.width == pytest.approx(shape.width)
        np.testing.assert_allclose(loaded.vertices, shape.vertices, atol=1e-3)


@needs_data
@pytest.mark.parametrize("name", ["composite-brush-donut.roi", "ijzip.zip"])
def test_imported_shapes_stay_exact_while_others_are_drawn(start, viewer_model, monkeypatch, name):
    shapes, _ = cc.read_shapes(path := DATA / "formats" / name)
    viewer_model.add_image(np.eye(300, dtype=np.uint8), scale=(0.5, 0.5), units="µm")
    answer(monkeypatch, path)
    pick_from_menu(widget := start(), "Samples", "Import shapes")
    imported = widget.session.entry.shapes
    draw(widget, imported[0].class_name, [(200, 200), (220, 220)])
    assert set(imported) < set(widget.session.entry.shapes)
    assert [len(shape.holes) for shape in imported] == [len(shape.holes) for shape in shapes]


def test_the_first_widget_imports_nothing_slow():
    slow = {"sklearn", "matplotlib", "zarr", "cv2", "tifffile", "chromacell.cells.blocks"}
    script = (
        f"import sys, napari.components; slow = {slow} - set(sys.modules); "
        "import chromacell._napari.widgets.classify.widget; print(sorted(slow & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
