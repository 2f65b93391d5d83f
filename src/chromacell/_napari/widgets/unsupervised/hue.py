"""The widget "Segment by hue"."""

from collections.abc import Callable
from dataclasses import fields
from functools import partial
from typing import Any

from napari.components import ViewerModel

from chromacell._napari.widgets.parts.controls import folded
from chromacell._napari.widgets.parts.forms import SettingsForm
from chromacell._napari.widgets.unsupervised.base import UnsupervisedPanel
from chromacell._napari.widgets.unsupervised.hue_wheel import HueWheel
from chromacell.errors import InputError
from chromacell.image import Image
from chromacell.learning.settings import HueSettings
from chromacell.model.model import Model

_MAIN = {"grid": "Neurons", "delta_v": "Black below (δv)", "delta_s": "Grey below (δs)"}
_OTHERS = {"topology": "Map", "fuzziness": "Fuzziness", "full_range": "White level", "seed": "Seed"}


class HueWidget(UnsupervisedPanel):
    """The hue SOM. White and the grey threshold are fitted to the image, unless they are typed."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer, "hue")
        self._typed: dict[str, Any] = {}
        self.forms = [SettingsForm(HueSettings, each, self._enter) for each in (_MAIN, _OTHERS)]
        self.wheel = HueWheel()
        self.published = self.box(
            "The paper's constants",
            "Use δs = 0.2 and a white of 255, in place of those that suit this image.",
            self._reset,
        )
        recolor = partial(self.workspace.preview.show, "prototypes")
        self.recolored = self.box(
            "Recoloured image", "Also paint each pixel in its neuron's hue.", recolor
        )
        controls = [self.forms[0], self.published, self.wheel]
        self.lay_out_with("Segment", controls, [self.recolored], folded("Advanced", self.forms[1]))

    def learner(self, image: Image) -> tuple[Callable[[], Model], object]:
        if image.n_channels != 3:
            raise InputError(
                f"Hue needs three channels, and this image has {image.n_channels}. "
                "Use Cluster colours or Classify from samples, which take any number."
            )
        settings = self._typed | {"image": None if self.published.value else image}
        return partial(_hue_som, settings), settings

    def refresh(self) -> None:
        super().refresh()
        if self.session.step == "hue" and (model := self.workspace.preview.model):
            self.wheel.show_model(model)
            fitted = {each.name: model.settings[each.name] for each in fields(HueSettings)}
            white = fitted.pop("full_range")
            for form in self.forms:
                form.load(
                    HueSettings(**fitted | self._typed), {"full_range": white and round(white)}
                )

    def _enter(self, **changes: Any) -> None:
        self._typed = self._typed | changes
        self.session.touch()

    def _reset(self, _published: bool) -> None:
        self._typed = {
            k: own for k, own in self._typed.items() if k not in ("delta_s", "full_range")
        }


def _hue_som(settings: dict[str, Any]) -> Model:
    from chromacell.learning.som import hue_som

    return hue_som(**settings)
