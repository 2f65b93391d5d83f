import threading

import dask.array as da
import numpy as np
import pytest
from qtpy.QtTest import QTest

import chromacell as cc
from chromacell._napari.background import Runner
from chromacell._napari.forms import SettingsForm
from chromacell._napari.image_layers import image_layers
from chromacell._napari.image_picker import ImagePicker
from chromacell._napari.panel import Panel
from chromacell._napari.placement import to_world
from chromacell._napari.session import session_of
from chromacell._napari.view import go_to, visible_box
from chromacell.learning.settings import TrainSettings
from tests.napari_plugin.user import choose, click, wait_until

STACK = np.random.default_rng(0).integers(0, 4000, (5, 2, 40, 50), np.uint16)


def add(viewer, image, name="image"):
    return [viewer.add_image(data, **options) for data, options, _ in image_layers(image, name)]


@pytest.mark.parametrize("lazy", [np.asarray, da.from_array])
@pytest.mark.parametrize("axes", ["ZCYX", "CZYX", "TZYX", "ZYXC"])
def test_an_image_comes_back_from_its_layers(viewer_model, axes, lazy):
    data = STACK.transpose(0, 2, 3, 1) if axes == "ZYXC" else STACK
    image = cc.Image(lazy(data), axes, {"Z": 2, "Y": 0.5, "X": 0.25})
    add(viewer_model, image)
    (source,) = session_of(viewer_model).sources
    assert (source.image.axes, source.image.spacing) == (axes, image.spacing)
    np.testing.assert_array_equal(source.image.block(image.volume()), image.block(image.volume()))


def test_the_newest_image_is_chosen_with_its_channels_and_the_others_are_hidden(viewer_model):
    session = Panel(viewer_model).session
    first = viewer_model.add_image(STACK[0, 0])
    channels = viewer_model.add_image(STACK[1], channel_axis=0)
    assert [source.layers for source in session.sources] == [[first], channels]
    assert (session.image.axes, first.visible) == ("CYX", False)
    session.select(session.sources[0])
    assert [layer.visible for layer in viewer_model.layers] == [True, False, False]
    viewer_model.layers.remove(first)
    assert session.source.layers == channels
    assert channels[0].visible


def test_a_part_lies_on_a_turned_image_and_follows_it(viewer_model):
    image = viewer_model.add_image(STACK[0, 0], scale=(2, 3), translate=(5, 7), rotate=30)
    session = session_of(viewer_model)
    part = session.show(session.source, "classes", np.ones((4, 4), np.uint8), offset=(10, 20))
    whole = session.show(session.source, "cells", np.ones((40, 50), np.uint8))
    image.scale = (0.5, 0.5)
    np.testing.assert_allclose(part.data_to_world((1, 1)), image.data_to_world((11, 21)))
    np.testing.assert_allclose(to_world(whole), to_world(image))


def test_axes_and_pixel_size_are_given_once_for_images_that_are_alike(viewer_model):
    viewer_model.add_image(STACK)
    viewer_model.add_image(STACK[:3])
    panel = Panel(viewer_model)
    picker = ImagePicker(panel)
    with pytest.raises(ValueError, match="3 planes are depth, time or channels"):
        panel.session.require_source()
    choose(picker.axes, "ZCYX")
    click(picker.pixel_size.lineEdit())
    QTest.keyClicks(picker.pixel_size, "0,25\r")
    picker.z_step.setValue(2)
    images = [source.image for source in panel.session.sources]
    assert [(image.axes, image.spacing) for image in images] == 2 * [
        ("ZCYX", {"Z": 2, "Y": 0.25, "X": 0.25})
    ]
    viewer_model.add_image(STACK[:4])
    wait_until(lambda: panel.session.image.spacing == images[0].spacing)
    picker.choose(1)
    choose(picker.axes, "ZTYX")
    np.testing.assert_array_equal(panel.session.image.data, STACK[:3])
    assert len(viewer_model.layers) == 3


def test_the_visible_box_follows_the_camera_in_any_unit(viewer_model):
    viewer_model.add_image(STACK[0, 0], units="nm")
    add(viewer_model, cc.Image(STACK, "TZYX", {"Z": 2, "Y": 0.5, "X": 0.5}))
    source = session_of(viewer_model).source
    viewer_model.canvas.size = (400, 800)
    go_to(viewer_model, source, (3, 1, 20, 30), span=10)
    assert visible_box(viewer_model, source) == (3, (1, 15, 20), (2, 26, 41))


def test_only_the_newest_job_delivers_and_any_error_is_reported(qapp):
    runner, results, running = Runner(), [], threading.Event()
    runner.failed.connect(results.append)

    def endless():
        while True:
            running.set()
            yield 0.5

    def broken():
        yield 0.5
        raise RuntimeError("broken")

    runner.start(endless, results.append)
    running.wait()
    runner.start(lambda: "new", results.append)
    wait_until(lambda: not runner.busy)
    runner.start(broken, results.append)
    wait_until(lambda: not runner.busy)
    assert list(map(str, results)) == ["new", "broken"]


def test_a_form_gives_back_its_settings_and_explains_each(qapp):
    form = SettingsForm(TrainSettings())
    assert form.read() == TrainSettings()
    assert all(control.tooltip for control in form)
    form.load(other := TrainSettings(method="lvq1", prototypes=4000, seed=123_456))
    assert form.read() == other
