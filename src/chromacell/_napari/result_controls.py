"""The controls that every widget with an overlay has."""

from collections.abc import Callable

from magicgui import widgets

from chromacell._napari.overlay import Overlay
from chromacell._napari.panel import Panel

_ALL, _PLANE = "whole stack", "this plane"


class ApplyRow(widgets.Container):
    """The button that computes the full result, with a choice of how much for a stack."""

    def __init__(self, panel: Panel, text: str, action: Callable[[], object]) -> None:
        self._panel = panel
        self.button = panel.button(
            text, "Label all of the image, not only what is in view.", action
        )
        self.scope = widgets.ComboBox(
            choices=(_ALL, _PLANE), tooltip="How much of a stack to label."
        )
        super().__init__(widgets=[self.button, self.scope], layout="horizontal", labels=False)
        self.margins = (0, 0, 0, 0)
        self.native.layout().setSpacing(4)
        panel.session.changed.connect(self._offer_scope)
        self._offer_scope()

    def run(self, overlay: Overlay) -> None:
        image = self._panel.session.require_source().image
        plane_only = len(image.label_axes) > 2 and self.scope.value == _PLANE
        done = f"Labelled {'this plane' if plane_only else 'the whole image'}."
        overlay.apply(plane_only, lambda: self._panel.status.say(done))

    def _offer_scope(self) -> None:
        image = self._panel.session.image
        self.scope.native.setVisible(image is not None and len(image.label_axes) > 2)


def outlines_box(overlay: Overlay) -> widgets.CheckBox:
    box = widgets.CheckBox(
        text="Outlines", tooltip="Draw the classes as outlines, so that the image shows (O)."
    )
    box.changed.connect(overlay.set_outlines)
    return box
