"""The widgets that need no samples."""

import numpy as np

import chromacell as cc
from chromacell._napari.classify.widget import ClassifyWidget
from chromacell._napari.unsupervised.cluster import ClusterWidget
from chromacell._napari.unsupervised.hue import HueWidget
from tests.napari_plugin.user import choose, click, settle

BANDS = np.repeat([[(200, 30, 30), (30, 30, 200), (200, 170, 170)]], 30, axis=1).repeat(40, axis=0)
BANDS = BANDS.astype(np.uint8)


def test_hues_come_in_their_neurons_colours_and_follow_the_controls(viewer_model):
    viewer_model.add_image(BANDS, scale=(2, 3))
    widget = HueWidget(viewer_model)
    widget.recolored.value = True
    click(widget.apply.button)
    settle(widget)
    layer = widget.overlay.layer()
    np.testing.assert_array_equal(layer.data, cc.hue_som().predict(BANDS))
    recolored = widget.overlay.layer("prototypes").data
    np.testing.assert_array_equal(recolored, cc.hue_som().recolor(BANDS))
    np.testing.assert_allclose(255 * layer.get_color(layer.data[0, 0])[:3], recolored[0, 0], atol=1)
    assert (layer.data[0, -1], tuple(layer.scale)) == (2, (2, 3))
    widget.form.control("delta_s").value = 0.1
    settle(widget)
    assert layer.data[0, -1] == layer.data[0, 0]
    assert widget.wheel.grab().toImage().pixelColor(widget.wheel.width() // 2 + 70, 75).red() > 240

    viewer_model.add_image(BANDS[..., 0])
    click(widget.apply.button)
    assert "Cluster colours" in widget.status.text


def test_named_clusters_become_samples_on_the_plane_in_view(viewer_model):
    noise = np.random.default_rng(0).integers(6, size=(3, *BANDS.shape), dtype=np.uint8)
    viewer_model.add_image(BANDS + noise, rgb=True, axis_labels=tuple("TYX"), scale=(5, 2, 2))
    viewer_model.dims.set_point(0, 10)
    widget = ClusterWidget(viewer_model)
    widget.form.control("classes").value = 3
    settle(widget)
    clusters = widget.overlay.layer().data[0]
    for column, name in ((0, "red cell"), (45, "nucleus"), (89, "background")):
        choose(widget.namer.clusters, f"cluster {clusters[0, column]}")
        widget.namer.names.setEditText(name)
        click(widget.namer.use_button)
        settle(widget)
    assert {corners[0, 0] for corners in widget.session.source.companions["samples"].data} == {2}
    classify = ClassifyWidget(viewer_model)
    settle(classify)
    names = classify.session.model.class_names
    found = [names[value] for value in classify.overlay.layer().data[0, 20, 15::30]]
    assert found == ["red cell", "nucleus", "background"]
    assert not widget.overlay.layer().visible
