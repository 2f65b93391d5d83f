"""What the two widgets that need no samples have in common."""

from collections.abc import Callable, Mapping
from typing import Any

from napari.components import ViewerModel

from chromacell._napari.background import after_pause
from chromacell._napari.image_picker import ImagePicker
from chromacell._napari.overlay import Overlay
from chromacell._napari.panel import MODEL_FILES, Panel, heading, row
from chromacell._napari.result_controls import ApplyRow, outlines_box
from chromacell._napari.unsupervised.namer import ClusterNamer
from chromacell.classifiers.protocol import Output
from chromacell.image import Image
from chromacell.model.model import Model


class UnsupervisedPanel(Panel):
    """Makes a model from its controls. Once it has run, it answers as they move."""

    def __init__(self, viewer: ViewerModel, verb: str, roles: Mapping[Output, str]) -> None:
        super().__init__(viewer)
        self.picker = ImagePicker(self)
        self.overlay = Overlay(self, roles, opacity=0.7)
        self.namer = ClusterNamer(self, self.overlay)
        self.apply = ApplyRow(self, verb, self._run)
        self.outlines = outlines_box(self.overlay)
        self.save_button = self.button(
            "Save model…", "Save it, to run on other images or with the command.", self._save
        )
        self._soon = after_pause(15, self.guarded(self._learn), self.native)
        self._wants_all = False

    @property
    def busy(self) -> bool:
        return self.runner.busy or self._soon.isActive() or self.overlay.busy

    def learner(self, image: Image) -> Callable[[], Model]:
        """Read the controls, and give the work that makes the model."""
        raise NotImplementedError

    def learned(self, model: Model) -> None:
        """Show whatever else there is to see of a new model."""

    def lay_out(self, controls: list[Any], options: list[Any], advanced: Any) -> None:
        self.add(
            self.picker,
            *controls,
            row(self.outlines, *options),
            row(self.apply, self.save_button),
            heading("Turn colours into samples"),
            self.namer,
            advanced,
        )

    def on_control(self) -> None:
        if not self._soon.isActive():
            self._soon.start()

    def _run(self) -> None:
        self._wants_all = True
        self._learn()

    def _learn(self) -> None:
        self.runner.start(
            self.learner(self.session.require_source().image), self._show, "Learning…"
        )

    def _show(self, model: Model) -> None:
        self.status.say("Click a colour in the image to choose it.")
        self.learned(model)
        self.overlay.set_model(model)
        self.overlay.reveal()
        wants_all, self._wants_all = self._wants_all, False
        if wants_all and not self.session.require_source().is_slide:
            self.apply.run(self.overlay)

    def _save(self) -> None:
        if self.overlay.model is None:
            raise ValueError(f"There is no model yet. Press {self.apply.button.text} first.")
        if path := self.ask_path("Save the model", MODEL_FILES, "model.chromacell"):
            self.overlay.model.save(path)
            self.status.say(f"Saved {path.name}.")
