"""The widget "Cluster colours"."""

from collections.abc import Callable
from dataclasses import asdict, replace

from napari.components import ViewerModel

from chromacell._napari.forms import SettingsForm
from chromacell._napari.panel import folded
from chromacell._napari.pictures import plot_color_space
from chromacell._napari.unsupervised.base import UnsupervisedPanel
from chromacell.image import Image
from chromacell.learning.settings import ClusterSettings
from chromacell.model.classes import default_class
from chromacell.model.model import Model

# Clusters start in the palette's second half, so that samples drawn on them stand out.
_FIRST_COLOR, _COLORS = 7, 16


class ClusterWidget(UnsupervisedPanel):
    """Divides an image's colours into a chosen number of classes, with no samples."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer, "Cluster", {"classes": "clusters"})
        self.form = SettingsForm(ClusterSettings(), ["classes"], {"classes": "Clusters"})
        self.advanced = SettingsForm(ClusterSettings(), ["method", "seed"])
        self.map_button = self.button(
            "Colour space",
            "Show the clusters' centres among the pixels, in 3-D.",
            lambda: plot_color_space(self, self.overlay.model),
        )
        self.form.changed.connect(self.on_control)
        self.advanced.changed.connect(self.on_control)
        self.lay_out([self.form], [self.map_button], folded("Advanced", self.advanced))

    def learner(self, image: Image) -> Callable[[], Model]:
        settings = self.advanced.read(self.form.read())

        def learn() -> Model:
            from chromacell.learning.clustering import cluster

            model = cluster(image, **asdict(settings))
            colors = (
                default_class((each.value + _FIRST_COLOR) % _COLORS + 1).color
                for each in model.classes
            )
            classes = (
                replace(each, color=c) for each, c in zip(model.classes, colors, strict=True)
            )
            return replace(model, classes=tuple(classes))

        return learn
