"""The widgets that need no samples."""

import numpy as np

import chromacell as cc
from chromacell._napari.widgets.unsupervised.cluster import ClusterWidget
from chromacell._napari.widgets.unsupervised.hue import HueWidget
from tests.napari_plugin.user import choose, click, said, settle
from tests.shared_data import DATA, needs_data

BANDS = np.repeat([[(200, 30, 30), (30, 30, 200), (200, 170, 170)]], 30, axis=1).repeat(40, axis=0)
BANDS = BANDS.astype(np.uint8)


def test_hues_come_in_their_neurons_colours_and_follow_the_controls(start, viewer_model):
    viewer_model.add_image(BANDS, scale=(2, 3))
    widget = start(kind=HueWidget)
    for text in ("The paper's constants", "Recoloured image"):
        click(widget, text)
    layer, recolored = widget.workspace.canvas["hues"], widget.workspace.canvas["recoloured"].data
    np.testing.assert_array_equal(layer.data, cc.hue_som().predict(BANDS))
    np.testing.assert_array_equal(recolored, cc.hue_som().recolor(BANDS))
    np.testing.assert_allclose(255 * layer.get_color(layer.data[0, 0])[:3], recolored[0, 0], atol=1)
    assert (layer.data[0, -1], tuple(layer.scale)) == (2, (2, 3))

    widget.forms[0].controls["delta_s"].value = 0.1
    settle(widget)
    assert layer.data[0, -1] == layer.data[0, 0]
    assert widget.wheel.grab().toImage().pixelColor(widget.wheel.width() // 2 + 70, 75).red() > 240
    viewer_model.add_image(BANDS[..., 0])
    settle(widget)
    assert "Cluster colours" in said(widget)


@needs_data
def test_a_real_smear_is_not_called_grey(start):
    widget = start(min(DATA.glob("smears/bccd_*.jpg")), kind=HueWidget)
    layer, threshold = widget.workspace.canvas["hues"], widget.forms[0].controls["delta_s"]
    np.testing.assert_array_equal(
        layer.data, cc.hue_som(image=widget.session.image).predict(widget.session.image)
    )
    assert (np.mean(layer.data == 2) < 0.6, threshold.value < 0.2) == (True, True)
    click(widget, "The paper's constants")
    assert (np.mean(layer.data == 2) > 0.6, threshold.value) == (True, 0.2)


def test_named_clusters_become_samples_on_the_plane_in_view(start, viewer_model):
    noise = np.random.default_rng(0).integers(6, size=(3, *BANDS.shape), dtype=np.uint8)
    viewer_model.add_image(BANDS + noise, rgb=True, axis_labels=tuple("TYX"), scale=(5, 2, 2))
    widget = start(kind=ClusterWidget)
    viewer_model.dims.set_point(0, 10)
    widget.forms[0].controls["classes"].value = 3
    settle(widget)
    canvas = widget.workspace.canvas
    for column, name in ((0, "red cell"), (45, "nucleus"), (89, "background")):
        choose(widget, widget.colors, f"cluster {canvas['clusters'].data[0, 0, column]}")
        widget.names.setEditText(name)
        click(widget, "Use as samples")
    assert {corners[0, 0] for corners in canvas["samples"].data} == {2}

    names = start().session.project.model.class_names
    found = [names[value] for value in canvas["classes"].data[0, 20, 15::30]]
    assert (found, canvas["clusters"]) == (["red cell", "nucleus", "background"], None)
