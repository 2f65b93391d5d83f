"""Images in the window: from files, and from the user's own layers."""

import dask.array as da
import numpy as np
import pytest
import tifffile
from qtpy.QtTest import QTest

import chromacell as cc
from chromacell._napari.layers.frame import to_world
from chromacell._napari.layers.images import image_layers
from chromacell.io.formats.detect import is_image
from tests.napari_plugin.user import answer, choose, click, draw_boxes, pick_from_menu, said, settle
from tests.shared_data import DATA, needs_data
from tests.six_cells import picture

STACK = np.random.default_rng(0).integers(0, 4000, (5, 2, 40, 50), np.uint16)


def add(viewer, image, name="image"):
    return [viewer.add_image(data, **options) for data, options, _ in image_layers(image, name)]


@pytest.mark.parametrize("lazy", [np.asarray, da.from_array])
@pytest.mark.parametrize("axes", ["ZCYX", "CZYX", "TZYX", "ZYXC"])
def test_an_image_comes_back_from_its_layers(start, viewer_model, axes, lazy):
    data = STACK.transpose(0, 2, 3, 1) if axes == "ZYXC" else STACK
    add(viewer_model, image := cc.Image(lazy(data), axes, {"Z": 2, "Y": 0.5, "X": 0.25}))
    shown = start().session.image
    assert (shown.axes, shown.spacing) == (axes, image.spacing)
    np.testing.assert_array_equal(shown.block(image.volume()), image.block(image.volume()))


def test_the_users_newest_image_is_shown_with_its_channels_and_the_others_are_hidden(
    start, viewer_model
):
    widget, first = start(), viewer_model.add_image(STACK[0, 0], name="first")
    channels = viewer_model.add_image(STACK[1], channel_axis=0)
    settle(widget)
    assert (widget.session.image.axes, first.visible) == ("CYX", False)
    viewer_model.layers.selection.active = first
    settle(widget)
    assert [layer.visible for layer in (first, *channels)] == [True, False, False]
    viewer_model.layers.remove(first)
    settle(widget)
    assert (widget.workspace.canvas.channels, channels[0].visible) == (channels, True)
    assert len(widget.session.project.images) == 1


def test_the_layers_lie_on_a_turned_image_and_follow_it(start, viewer_model):
    image = viewer_model.add_image(picture(), scale=(2, 3), translate=(5, 7), rotate=30)
    draw_boxes(widget := start())
    before, image.scale = widget.session.entry.shapes, (0.5, 0.5)
    settle(widget)
    assert widget.session.entry.shapes == before
    for role in ("classes", "samples"):
        np.testing.assert_allclose(to_world(widget.workspace.canvas[role]), to_world(image))


def test_axes_and_sizes_are_given_once_for_the_images_that_lack_them(start, viewer_model):
    viewer_model.add_image(STACK, name="first")
    viewer_model.add_image(STACK[:3], name="second")
    widget = start()
    bar, session = widget.image_bar, widget.session
    assert "3 planes are depth, time or channels" in said(widget)
    choose(widget, bar.axes, "ZCYX")
    bar.sizes["X"].selectAll()
    QTest.keyClicks(bar.sizes["X"], "0,25\r")
    bar.sizes["Z"].setValue(2)
    for _ in range(2):
        click(widget, "▶")
        assert (session.image.axes, session.image.spacing) == (
            "ZCYX",
            {"Z": 2, "Y": 0.25, "X": 0.25},
        )
    choose(widget, bar.axes, "ZTYX")
    np.testing.assert_array_equal(session.image.data, STACK[:3])
    (shown,) = widget.workspace.canvas.channels
    assert (shown.name, shown.axis_labels, tuple(shown.scale)) == (
        "second",
        tuple("ZTYX"),
        (2, 1, 0.25, 0.25),
    )


def test_a_size_that_is_typed_for_one_image_overwrites_no_other(start, smears):
    widget, shown = start(smears), []
    for size in (0.1, 0.2):
        widget.image_bar.sizes["X"].setValue(size)
        click(widget, "▶")
    for _ in range(3):
        click(widget, "▶")
        shown.append(widget.image_bar.sizes["X"].text())
    assert shown == ["0.1 µm", "0.2 µm", "0.1 µm (assumed)"]
    pick_from_menu(widget, "Project", "Use its pixel size for all")
    assert widget.session.project.read("b=é.png").spacing["X"] == 0.1


def test_typing_the_z_step_leaves_the_pixel_size_exact(start, viewer_model):
    where = {"scale": (1, 0.0514873, 0.0514873), "units": "µm", "axis_labels": tuple("ZYX")}
    viewer_model.add_image(np.zeros((3, 8, 8), np.uint8), **where)
    widget = start()
    widget.image_bar.sizes["Z"].setValue(0.4)
    settle(widget)
    assert widget.session.image.spacing == pytest.approx({"Z": 0.4, "Y": 0.0514873, "X": 0.0514873})


def test_the_visible_box_follows_the_camera_in_any_unit(start, viewer_model):
    viewer_model.add_image(STACK[0, 0], units="nm")
    add(viewer_model, cc.Image(STACK, "TZYX", {"Z": 2, "Y": 0.5, "X": 0.5}))
    viewer_model.canvas.size = (400, 800)
    widget = start()
    widget.workspace.canvas.frame.go_to((3, 1, 20, 30), span=10)
    settle(widget)
    assert widget.session.view == (3, (1, 15, 20), (2, 26, 41))


def test_channel_files_that_come_one_by_one_are_offered_as_one_image(start, tmp_path):
    widget = start()
    for number in (1, 2):
        tifffile.imwrite(path := tmp_path / f"C{number}-cells.tif", picture()[..., number])
        widget.open([path])
        settle(widget)
    assert said(widget) == "C1-cells.tif, C2-cells.tif seem to be the channels of one image."
    click(widget, "Join")
    assert (widget.session.image.axes, len(widget.session.project.images)) == ("CYX", 1)
    pick_from_menu(widget, "Project", "Part its channel files")
    assert (widget.session.image.axes, len(widget.session.project.images)) == ("YX", 2)


def test_the_users_own_layers_are_joined_as_channels(start, viewer_model):
    for index, name in enumerate(("DAPI", "actin")):
        viewer_model.add_image(picture()[..., index], name=name)
    pick_from_menu(widget := start(), "Project", "Join as a channel", "DAPI")
    np.testing.assert_array_equal(
        np.moveaxis(widget.session.image.data[...], 0, -1), picture()[..., :2]
    )


def test_a_file_that_napari_itself_has_read_is_known_by_its_path(start, viewer_model, smears):
    viewer_model.open(smears / "a.png", plugin="napari")
    assert start().session.entry.source.path == smears / "a.png"


def test_a_bad_file_is_named_and_the_others_open(start, smears, monkeypatch):
    (smears / "empty.png").touch()
    widget = start(smears)
    assert ("empty.png" in said(widget), len(widget.session.project.images)) == (True, 3)
    draw_boxes(widget)
    for reply, left in ((None, 3), ("Remove", 2)):
        answer(monkeypatch, with_=reply)
        pick_from_menu(widget, "Project", "Remove this image")
        assert len(widget.session.project.images) == left
    assert (widget.session.name, widget.session.project.model) == ("b=é.png", None)


@needs_data
def test_every_real_file_is_shown_as_python_reads_it(start, viewer_model):
    paths = [path for folder in ("formats", "stacks") for path in (DATA / folder).iterdir()]
    widget = start(*filter(is_image, paths))
    for _ in widget.session.project.images:
        shown, expected = widget.session.image, cc.read(widget.session.entry.source)
        assert (shown.axes, shown.spacing) == (expected.axes, expected.spacing)
        channels = widget.workspace.canvas.channels
        assert len(channels) == expected.sizes.get("C", 1)
        assert tuple(channels[0].level_shapes[0]) == expected.label_shape
        assert len(viewer_model.layers) <= len(channels) + 1
        click(widget, "▶")
