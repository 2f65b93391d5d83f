"""The widget "Segment by hue"."""

from collections.abc import Callable
from dataclasses import asdict, fields
from functools import partial

from magicgui import widgets
from napari.components import ViewerModel

from chromacell._napari.forms import SettingsForm
from chromacell._napari.panel import folded
from chromacell._napari.unsupervised.base import UnsupervisedPanel
from chromacell._napari.unsupervised.hue_wheel import HueWheel
from chromacell.image import Image
from chromacell.learning.settings import HueSettings
from chromacell.model.model import Model

_LABELS = {"delta_v": "Black below (δv)", "delta_s": "Grey below (δs)", "full_range": "White level"}
_MAIN = ("grid", "delta_v", "delta_s")


class HueWidget(UnsupervisedPanel):
    """The hue SOM, which needs no samples."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer, "Segment", {"classes": "hues", "prototypes": "recoloured"})
        others = [field.name for field in fields(HueSettings) if field.name not in _MAIN]
        self.form = SettingsForm(HueSettings(), _MAIN, _LABELS)
        self.advanced = SettingsForm(HueSettings(), others, _LABELS)
        self.wheel = HueWheel()
        self.recolored = widgets.CheckBox(
            text="Recoloured image",
            tooltip="Also paint each pixel in its neuron's hue, as an image.",
        )
        self.recolored.changed.connect(partial(self.overlay.set_output, "prototypes"))
        self.form.changed.connect(self.on_control)
        self.advanced.changed.connect(self.on_control)
        self.lay_out([self.form, self.wheel], [self.recolored], folded("Advanced", self.advanced))

    def learner(self, image: Image) -> Callable[[], Model]:
        if image.n_channels != 3:
            raise ValueError(
                f"Hue needs three channels, and this image has {image.n_channels}. "
                "Use Cluster colours or Classify from samples, which take any number."
            )
        settings = self.advanced.read(self.form.read())

        def learn() -> Model:
            from chromacell.learning.som import hue_som

            return hue_som(**asdict(settings))

        return learn

    def learned(self, model: Model) -> None:
        self.wheel.show_model(model)
