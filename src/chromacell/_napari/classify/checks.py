"""Ways to judge the model: its honest score, its map, and where a sample would help most."""

from functools import partial
from typing import Any

import numpy as np
from napari import layers

from chromacell._napari.classify.lesson import Lesson, drawn_classes
from chromacell._napari.classify.live_loop import LiveLoop
from chromacell._napari.classify.pen import Pen
from chromacell._napari.classify.training import Training
from chromacell._napari.overlay import Overlay
from chromacell._napari.panel import Panel
from chromacell._napari.pictures import plot_color_space, show_table
from chromacell._napari.regions import Region
from chromacell._napari.source import Source
from chromacell._napari.view import go_to, screen_pixel, visible_box

_HINT = "hint"
_UNSURE = "The model is unsure in the ring. Pick its class and draw there."
_SCORE_COLUMNS = {"pixels": "test pixels", "recognised": "recognised (%)", "iou": "overlap (IoU)"}
_SPAN = 250  # pixels of the image in view around a suggested spot


class Checks:
    """Three buttons, each of which waits for the model to be up to date."""

    def __init__(self, panel: Panel, loop: LiveLoop, overlay: Overlay) -> None:
        self._panel, self._session, self._overlay = panel, panel.session, overlay
        self._training: Training = panel.session.part(Training)
        self._visited: list[tuple[Source, Any]] = []
        self.spot_button = panel.button(
            "Where next?",
            "Go to where one more sample would help most (G).",
            partial(loop.when_learned, self._find_spot),
        )
        self.score_button = panel.button(
            "Accuracy",
            "Score each class on whole shapes, or whole images, that are kept out of training.",
            partial(loop.when_learned, self._score),
        )
        self.map_button = panel.button(
            "Colour space",
            "Show the model's prototypes among the samples, in 3-D colour space.",
            partial(loop.when_learned, lambda: plot_color_space(panel, panel.session.model)),
        )
        self.buttons = (self.spot_button, self.score_button, self.map_button)
        loop.learned.connect(self._hide_hint)

    def _find_spot(self) -> None:
        source = self._session.require_source()
        view = visible_box(self._session.viewer, source)
        box = source.image.volume(view.t if view else 0)
        predictor = self._overlay.predictor(Region(source.image, box))
        avoid = [spot for where, spot in self._visited if where is source]

        def find() -> Any:
            from chromacell.learning.suggest import most_helpful_spot

            return most_helpful_spot(predictor, box, avoid)

        self._panel.runner.start(find, partial(self._go_to, source), "Looking for doubt…")

    def _go_to(self, source: Source, spot: Any) -> None:
        if source is not self._session.source:
            return
        viewer = self._session.viewer
        self._visited.append((source, spot))
        in_view = screen_pixel(viewer, source) * min(viewer.canvas.size)
        go_to(viewer, source, spot, min(_SPAN, in_view))
        if _HINT not in source.companions:
            ring = layers.Points(
                ndim=source.layers[0].ndim,
                name=f"{_HINT} · {source.name}",
                face_color="transparent",
                border_color="#d55e00",
                border_width=0.1,
                size=_SPAN / 8,
                **source.placement(),
            )
            self._session.attach(source, _HINT, ring)
        source.companions[_HINT].data = np.array([source.from_grid(spot)])
        source.companions[_HINT].visible = True
        self._session.part(Pen).take()
        self._panel.status.say(_UNSURE)

    def _hide_hint(self, lesson: Lesson) -> None:
        source = self._session.source
        if lesson.model and source and _HINT in source.companions:
            source.companions[_HINT].visible = False
        if self._panel.status.text == _UNSURE and not (source and _HINT in source.companions):
            self._panel.status.say("")

    def _score(self) -> None:
        samples, settings = self._training.samples, self._training.settings
        classes = drawn_classes(samples, tuple(self._training.classes))

        def score() -> Any:
            from chromacell.learning.scoring import held_out_score

            return held_out_score(samples, classes, settings)

        self._panel.runner.start(score, self._show_score, "Scoring…")

    def _show_score(self, score: Any) -> None:
        notes = [f"Each score comes from whole {score.held_out} that were kept out of training."]
        if score.most_confused:
            notes.append(
                "Most confused: {} and {}. Draw more of both.".format(*score.most_confused)
            )
        table = score.table.rename(columns=_SCORE_COLUMNS).reset_index(names="class")
        table[_SCORE_COLUMNS["recognised"]] *= 100
        if not table[_SCORE_COLUMNS["pixels"]].all():
            notes.append("A class with a single shape cannot be tested. Draw a second one.")
        show_table(self._panel, "Accuracy", table, *notes)
