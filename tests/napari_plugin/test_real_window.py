"""The widgets in a real viewer, driven by the mouse."""

import numpy as np
from qtpy.QtCore import Qt
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QAbstractButton, QScrollArea
from scipy import ndimage

from chromacell._napari import launch
from chromacell._napari.panel import open_widget
from tests.napari_plugin.user import (
    canvas,
    choose,
    click,
    click_at,
    drag,
    pick_class,
    settle,
    wait_until,
)


def discs(shape, centres, radius):
    y, x = np.indices(shape)
    return np.any([np.hypot(y - cy, x - cx) <= radius for cy, cx in centres], axis=0)


def away_from_edges(truth):
    return ndimage.minimum_filter(truth, 7) == ndimage.maximum_filter(truth, 7)


def noisy(colors, truth, sigma):
    pixels = np.array(colors)[truth - 1]
    return pixels + np.random.default_rng(0).normal(0, sigma, pixels.shape)


def test_shapes_drawn_on_a_colour_image_give_labels(window, qtlog):
    centres = [(40, 40), (80, 115)]
    truth = 1 + discs((120, 160), centres, 28).astype(int) + discs((120, 160), centres, 14)
    colors = [(230, 225, 220), (160, 170, 220), (90, 40, 130)]
    window.add_image(noisy(colors, truth, 3).astype(np.uint8), name="smear")
    widget = open_widget(window, "Classify from samples")
    click(widget.apply.button)
    settle(widget)
    assert "no samples" in widget.status.text

    pick_class(widget, "nucleus")
    drag(window, [(34, 34), (38, 42), (44, 44), (47, 38)])
    click(widget.apply.button)
    settle(widget)
    assert "one class" in widget.status.text

    shapes = window.layers.selection.active
    shapes.mode = "add_polygon"  # An abandoned polygon must not pass its class on.
    click_at(window, (100, 20))
    click_at(window, (110, 30))
    QTest.keyClick(canvas(window), Qt.Key.Key_Escape)
    shapes.mode = "add_rectangle"
    QTest.keyClick(canvas(window), Qt.Key.Key_1)
    drag(window, [(85, 10), (100, 40), (110, 70)])
    shapes.mode = "add_ellipse"
    pick_class(widget, "cytoplasm")
    drag(window, [(57, 33), (60, 40), (65, 47)])
    click(widget.apply.button)
    settle(widget)
    assert list(shapes.features["class"]) == ["nucleus", "background", "cytoplasm"]
    labels = window.layers["classes · smear"]
    assert (labels.data == truth)[away_from_edges(truth)].mean() > 0.98
    assert "class: nucleus" in labels.get_status((80, 115))["coordinates"]
    assert labels.get_color(1)[3] == 0
    assert (window.layers.selection.active, shapes.mode) == (shapes, "add_ellipse")

    click(widget.tools.buttons["Stroke"])
    for point in [(40, 18), (80, 93)]:  # A dab must not be joined to the next one.
        click_at(window, point)
        settle(widget)
    assert [np.ptp(dab, axis=0).max() < 3 for dab in shapes.data[3:]] == [True, True]
    assert list(shapes.features["class"][3:]) == ["cytoplasm"] * 2
    for point, ending in {(100, 40): "]: background", (5, 150): "150]"}.items():
        window.status = shapes.get_status(point)
        assert window.status["coordinates"].endswith(ending)
    window.scene.camera.zoom *= 1.1
    widget.checks.spot_button.native.click()
    settle(widget)
    assert not [record for record in qtlog.records if "dataChanged" in record.message]
    window.reset_view()

    click(widget.tools.buttons["Brush"])
    drag(window, [(78, 112), (80, 116), (82, 118)])
    settle(widget)
    assert [shape.kind for shape in widget.session.model.samples[0].shapes][-1] == "pixels"
    assert widget.overlay.layer() is labels
    window.layers.remove(shapes)  # On software OpenGL this crashes, unless the widget steps in.
    settle(widget)
    assert window.screenshot(flash=False).any()
    assert widget.session.model is None


def test_shapes_drawn_on_a_scaled_stack_of_channels_give_labels(window):
    truth = np.ones((6, 80, 100), int)
    truth[1:5] += 2 * discs((80, 100), [(25, 25), (55, 70)], 15)
    pixels = noisy([(300, 500), (0, 0), (3000, 900)], truth, 30).astype(np.uint16)
    where = {"scale": (3, 0.5, 0.25), "translate": (6, 100, -20), "units": "µm"}
    channels = window.add_image(pixels, channel_axis=3, **where)
    widget = open_widget(window, "Classify from samples")
    choose(widget.picker.axes, "ZCYX")

    def stroke(name, z, points):
        window.dims.set_point(0, channels[0].data_to_world((z, 0, 0))[0])
        pick_class(widget, name)
        settle(widget)
        drag(window, [channels[0].data_to_world((z, *point))[1:] for point in points])

    stroke("nucleus", 2, [(18, 20), (22, 30), (30, 30), (32, 20)])
    stroke("nucleus", 4, [(48, 66), (52, 76), (60, 74), (62, 66)])
    stroke("background", 0, [(20, 20), (30, 30), (50, 70), (60, 80)])
    stroke("background", 3, [(10, 60), (25, 48), (50, 40), (70, 20)])
    settle(widget)
    preview = widget.overlay.layer()
    assert (preview.data.shape, widget.session.class_map) == ((1, 80, 100), None)
    assert preview.get_value(channels[0].data_to_world((3, 55, 70)), world=True) == 3

    click(widget.apply.button)
    settle(widget)
    assert (preview.data == truth).mean() > 0.95
    np.testing.assert_array_equal(preview.extent.world, channels[0].extent.world)
    assert preview.units == channels[0].units
    np.testing.assert_array_equal(preview.data, widget.session.model.predict(widget.session.image))


def test_the_demo_is_overlaid_and_every_widget_fits_and_explains_itself(window):
    classify = launch.set_up(window, ["missing.png"], demo=True)
    wait_until(lambda: classify.session.class_map is not None)
    assert "missing.png" in classify.status.text
    click(classify.checks.spot_button)
    settle(classify)
    click(classify.cells_button)
    wait_until(lambda: any("Inspect cells" in name for name in window.window.dock_widgets))
    wait_until(lambda: "outlines" in classify.session.source.companions)
    assert not classify.session.source.companions["hint"].visible
    others = [open_widget(window, name) for name in ("Cluster colours", "Segment by hue")]
    hue = others[-1]
    click(hue.apply.button)
    settle(hue)
    layer = hue.overlay.layer()
    rarest = min(np.unique(layer.data[::20, ::20]), key=lambda value: (layer.data == value).sum())
    window.scene.camera.zoom = 40
    spot = layer.data_to_world(20 * np.argwhere(layer.data[::20, ::20] == rarest)[0])
    window.scene.camera.center = spot
    click_at(window, spot)
    assert hue.namer.clusters.currentData() == rarest
    assert not classify.overlay.layer().visible
    for widget in (classify, *others):
        scroll = widget.native.findChild(QScrollArea)
        needed = scroll.widget().minimumSizeHint()
        assert needed.height() <= 580
        assert needed.width() <= scroll.minimumWidth()
        buttons = [each for each in scroll.findChildren(QAbstractButton) if each.text()]
        assert [each.text() for each in buttons if not each.toolTip()] == ["Advanced"]
