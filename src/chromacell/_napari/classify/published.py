"""The steps of the LVQ paper that the default model does not need."""

from dataclasses import asdict
from functools import partial
from typing import Any

from chromacell._napari.classify.lesson import drawn_classes
from chromacell._napari.classify.live_loop import LiveLoop
from chromacell._napari.classify.training import Training
from chromacell._napari.colormaps import class_style
from chromacell._napari.forms import SettingsForm
from chromacell._napari.overlay import Overlay
from chromacell._napari.panel import Panel
from chromacell._napari.pictures import show_table
from chromacell.learning.settings import EdgeSettings


class PublishedSteps:
    """The recognition table of LVQ1 beside k-means, and outlines finished by edges."""

    def __init__(self, panel: Panel, loop: LiveLoop, overlay: Overlay) -> None:
        self._panel, self._session, self._overlay = panel, panel.session, overlay
        self.table_button = panel.button(
            "Recognition table",
            "Compare LVQ1 with k-means, by colour alone, on pixels kept out of training.",
            partial(loop.when_learned, self._compare),
        )
        self.edges = SettingsForm(EdgeSettings(), ["method"], {"method": "Edges"})
        self.edges_button = panel.button(
            "Finish outlines",
            "Make a copy of the classes, with their outlines moved onto the image's edges.",
            partial(loop.when_learned, partial(overlay.apply, False, self._finish)),
        )

    def _compare(self) -> None:
        training: Training = self._session.part(Training)
        samples, settings = training.samples, training.settings
        classes = drawn_classes(samples, tuple(training.classes))

        def compare() -> Any:
            from chromacell.learning.evaluation import recognition_table

            return recognition_table(samples, classes, settings)

        note = "Test pixels lie next to training pixels. To predict other images, use Accuracy."
        self._panel.runner.start(
            compare, lambda table: show_table(self._panel, "Recognition", table, note), "Comparing…"
        )

    def _finish(self) -> None:
        source, model = self._session.require_source(), self._session.model
        image, classes, settings = source.image, self._session.class_map, self.edges.read()

        def finish() -> Any:
            from chromacell.learning.edges import finish_outlines

            return finish_outlines(classes, image, **asdict(settings))

        def show(finished: Any) -> None:
            if model and source in self._session.sources and source.image is image:
                style = class_style(model.classes)
                self._session.show(source, "finished", finished, **style).visible = True
                self._overlay.hide()

        self._panel.runner.start(finish, show, "Finishing the outlines…")
