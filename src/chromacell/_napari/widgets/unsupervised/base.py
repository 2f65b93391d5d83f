"""What the two widgets that need no samples have in common."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from napari.components import ViewerModel

from chromacell._napari.state.session import Notice, Step
from chromacell._napari.widgets.parts.controls import Choice, heading, row, show_value, swatch
from chromacell._napari.widgets.parts.panel import Panel
from chromacell.errors import InputError
from chromacell.image import Image
from chromacell.model.file import SUFFIX
from chromacell.model.model import Model
from chromacell.shapes import Shape


class UnsupervisedPanel(Panel):
    """Makes a model from its controls, whose colours the user can turn into samples."""

    def __init__(self, viewer: ViewerModel, step: Step) -> None:
        super().__init__(viewer, step)
        self._step, self._chosen, self._refusal = step, 0, ""
        self._listed: object = None
        preview = self.workspace.preview
        self.outlines = self.box(
            "Outlines", "Draw outlines, so that the image shows.", preview.show_outlines
        )
        self.colors = Choice("Choose here, or click the colour in the image.", self._choose)
        self.names = Choice("Choose a class, or type a new name.", lambda _: None)
        self.names.setEditable(True)
        self.names.setMinimumWidth(130)
        self.names.setInsertPolicy(Choice.InsertPolicy.NoInsert)
        self.workspace.class_clicked.connect(self._choose)

    def learner(self, image: Image) -> tuple[Callable[[], Model], object]:
        """Give the work that makes the model, and all that it depends on."""
        raise NotImplementedError

    def lay_out_with(
        self, verb: str, controls: list[Any], options: list[Any], advanced: Any
    ) -> None:
        self.lay_out(
            *controls,
            row(self.outlines, *options),
            row(
                self.button(
                    verb,
                    "Label all of the image, not only what is in view.",
                    self.workspace.preview.label_all,
                ),
                self.button(
                    "Save model…",
                    "Save it, to run on other images or with the command.",
                    self._save,
                ),
            ),
            heading("Turn colours into samples"),
            row(self.colors, "is", self.names, stretch=0),
            row(
                self.button(
                    "Use as samples",
                    "Draw a few shapes inside this colour, as that class.",
                    self._use,
                ),
                self.onward("Classify", "draw"),
            ),
            advanced,
        )

    def refresh(self) -> None:
        session, preview = self.session, self.workspace.preview
        show_value(self.outlines, preview.outlines)
        if self.names.values != (names := [each.name for each in session.project.classes]):
            self.names.offer(names, self.names.currentText() or names[0])
        if session.step != self._step or not (image := session.ready):
            return
        try:
            preview.try_out(*self.learner(image))
            self._refusal = ""
        except InputError as error:
            self._refusal = str(error)
        if (
            (shown := preview.shown)
            and (model := preview.model)
            and self._listed != (shown, self._chosen)
        ):
            self._listed, classes = (shown, self._chosen), shown.maps["classes"]
            sample = classes.flat[:: classes.size // 100_003 + 1]
            shares = np.bincount(sample, minlength=256) / sample.size
            present = [each for each in model.classes if shares[each.value]]
            values = [each.value for each in present]
            texts = [f"{each.name}: {shares[each.value]:.1%}" for each in present]
            self.colors.offer(values, self._chosen if self._chosen in values else values[0], texts)
            for index, each in enumerate(present):
                self.colors.setItemIcon(index, swatch(each.color))

    def hint(self) -> Notice:
        advice = "Click a colour in the image, give its class, and press Use as samples."
        return Notice(self._refusal or advice, bool(self._refusal))

    def _choose(self, value: int) -> None:
        if value and self.session.step == self._step:
            self._chosen = value
            self.session.touch()

    def _save(self) -> None:
        if (model := self.workspace.preview.model) is None:
            raise InputError("There is no model yet. Open an image first.")
        if path := self.ask_to_write("Save the model", "model", SUFFIX):
            model.save(path)
            self.session.say(f"Saved {path.name}.")

    def _use(self) -> None:
        session, shown = self.session, self.workspace.preview.shown
        (image, _), name = session.require_image(), self.names.currentText().strip()
        if shown is None or session.view is None or self.colors.currentIndex() < 0:
            raise InputError("No colours are shown yet. Move to the image.")
        if not name:
            raise InputError("The class has no name. Type one, such as nucleus.")
        plane, corner = shown.extent.cut(
            shown.maps["classes"], session.view.t, session.view.start[0]
        )
        mask = plane == self.colors.values[self.colors.currentIndex()]

        def find() -> list[Shape]:
            from chromacell.learning.seeds import seed_shapes

            return seed_shapes(mask, corner, shown.extent.step, name)

        session.jobs.queue("check", find, partial(self._add, image))

    def _add(self, image: str, shapes: list[Shape]) -> None:
        if not shapes:
            raise InputError("This plane has none of that colour. Move to a plane that has.")
        self.session.draw("shapes", [*self.session.project[image].shapes, *shapes], image)
        self.session.say(
            f"Drew {len(shapes)} samples of {shapes[0].class_name}. "
            "Name the other colours, then press Classify."
        )
