"""The widget "Cluster colours"."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from napari.components import ViewerModel

from chromacell._napari.widgets.parts.color_space import show_color_space
from chromacell._napari.widgets.parts.controls import folded
from chromacell._napari.widgets.parts.forms import SettingsForm
from chromacell._napari.widgets.unsupervised.base import UnsupervisedPanel
from chromacell.image import Image
from chromacell.learning.settings import ClusterSettings
from chromacell.model.classes import default_class
from chromacell.model.model import Model

# Clusters start in the palette's second half, so that samples drawn on them stand out.
_FIRST_COLOR, _COLORS = 7, 16


class ClusterWidget(UnsupervisedPanel):
    """Divides an image's colours into a chosen number of classes, with no samples."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer, "cluster")
        self._settings = ClusterSettings()
        labels = ({"classes": "Clusters", "method": "Method"}, {"seed": "Seed"})
        self.forms = [SettingsForm(ClusterSettings, each, self._enter) for each in labels]
        for form in self.forms:
            form.load(self._settings)
        plot = self.button(
            "Colour space",
            "Show the clusters' centres among the pixels, in 3-D.",
            lambda: show_color_space(self, self.workspace.preview.model),
        )
        self.lay_out_with("Cluster", self.forms[:1], [plot], folded("Advanced", self.forms[1]))

    def learner(self, image: Image) -> tuple[Callable[[], Model], object]:
        return partial(_cluster, image, self._settings), (image, self._settings)

    def _enter(self, **changes: Any) -> None:
        self._settings = replace(self._settings, **changes)
        self.session.touch()


def _cluster(image: Image, settings: ClusterSettings) -> Model:
    from chromacell.learning.clustering import cluster

    model = cluster(image, **vars(settings))
    classes = (
        replace(each, color=default_class((each.value + _FIRST_COLOR) % _COLORS + 1).color)
        for each in model.classes
    )
    return replace(model, classes=tuple(classes))
