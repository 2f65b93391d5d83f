"""Ways to judge the model, and the steps of the LVQ paper that the default does not need."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from chromacell._napari.widgets.parts.actions import Part
from chromacell._napari.widgets.parts.color_space import show_color_space
from chromacell._napari.widgets.parts.controls import column, folded, plain_text, row
from chromacell._napari.widgets.parts.dialogs import show_window
from chromacell._napari.widgets.parts.forms import SettingsForm
from chromacell._napari.widgets.parts.tables import FrameTable
from chromacell._napari.workspace import Workspace
from chromacell.learning.settings import EdgeSettings, TrainSettings
from chromacell.project.project import Project

_SCORE_COLUMNS = {"pixels": "test pixels", "recognised": "recognised (%)", "iou": "overlap (IoU)"}
_SPAN = 250  # pixels of the image in view around a suggested spot


class Checks(Part):
    """The honest score, the model's map, and where a sample would help most."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._visited: list[tuple[str, Any]] = []
        colors = lambda: show_color_space(self, workspace.preview.model)  # noqa: E731
        self.fill(
            row(
                self.button(
                    "Where next?",
                    "Go to where one more sample would help most (G).",
                    self._find_spot,
                ),
                self.button(
                    "Accuracy",
                    "Score each class on shapes or images that are kept out of training.",
                    self._score,
                ),
                self.button(
                    "Colour space", "Show the model's prototypes among the samples, in 3-D.", colors
                ),
            )
        )

    def _find_spot(self) -> None:
        (name, image), view = self.session.require_image(), self.session.view
        predictor = self.workspace.preview.predictor()
        avoid = [spot for where, spot in self._visited if where == name]

        def find() -> Any:
            from chromacell.learning.suggest import most_helpful_spot

            return most_helpful_spot(predictor, image.volume(view.t if view else 0), avoid)

        self.session.jobs.start("check", find, partial(self._go_to, name), "Looking for doubt…")

    def _go_to(self, name: str, spot: Any) -> None:
        canvas = self.workspace.canvas
        if name == self.session.name and (frame := canvas.frame):
            self._visited.append((name, spot))
            frame.go_to(
                spot, span := min(_SPAN, frame.screen_pixel * min(canvas.viewer.canvas.size))
            )
            self.workspace.class_layers.mark(spot, span / 8)
            self.session.say("The model is unsure in the ring. Pick its class, and draw there.")

    def _score(self) -> None:
        def score(*arguments: Any) -> tuple[pd.DataFrame, str]:
            from chromacell.learning.scoring import held_out_score

            score = held_out_score(*arguments)
            note = f"Each score comes from whole {score.held_out} that were kept out of training."
            if score.most_confused:
                note += " Most confused: {} and {}. Draw more of both.".format(*score.most_confused)
            if not score.table["pixels"].all():
                note += " A class with a single shape cannot be tested. Draw a second one."
            table = score.table.assign(recognised=100 * score.table["recognised"])
            return table.rename(columns=_SCORE_COLUMNS).reset_index(names="class"), note

        _tabulate(self, "Accuracy", score)


class Methods(Part):
    """The method and its settings, and the paper's recognition table and finishing by edges."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._edges, enter = EdgeSettings(), self.guarded(self._configure)
        others = {
            "features": "Features",
            "prototypes": "Prototypes",
            "order": "Order",
            "seed": "Seed",
        }
        self.forms = [
            SettingsForm(TrainSettings, each, enter) for each in ({"method": "Method"}, others)
        ]
        edges = SettingsForm(EdgeSettings, {"method": "Edges"}, self._choose_edges)
        table = self.button(
            "Recognition table",
            "Compare LVQ1 with k-means, by colour, on pixels kept out of training.",
            self._compare,
        )
        finish = self.button(
            "Finish outlines",
            "Copy the classes, with outlines moved onto the image's edges.",
            self._finish,
        )
        self.fill(
            column(self.forms[0], folded("Advanced", self.forms[1], row(edges, finish), table))
        )

    def refresh(self) -> None:
        project = self.session.project
        model = project.classifier
        chosen = {**model.settings, "prototypes": len(model.prototypes)} if model else {}
        for form in self.forms:
            form.load(project.training, chosen)

    def _configure(self, **changes: Any) -> None:
        project = self.session.project
        self.session.change(replace(project, training=replace(project.training, **changes)))

    def _choose_edges(self, **changes: Any) -> None:
        self._edges = replace(self._edges, **changes)

    def _compare(self) -> None:
        def compare(*arguments: Any) -> tuple[pd.DataFrame, str]:
            from chromacell.learning.evaluation import recognition_table

            note = "Test pixels lie next to training pixels. To predict other images, use Accuracy."
            return recognition_table(*arguments), note

        _tabulate(self, "Recognition", compare)

    def _finish(self) -> None:
        self.workspace.preview.label_all()
        predictor, settings = self.workspace.preview.predictor(), vars(self._edges)

        def finish() -> Any:
            from chromacell.learning.edges import finish_outlines

            return finish_outlines(predictor.whole("classes"), predictor.image, **settings)

        def show(finished: Any) -> None:
            if predictor.image is self.session.image:
                self.workspace.class_layers.finish(finished, predictor.model)

        self.session.jobs.start("check", finish, show, "Finishing the outlines…")


def _tabulate(part: Part, title: str, judge: Callable[..., tuple[pd.DataFrame, str]]) -> None:
    """Judge the samples, once they are up to date, and show the outcome in a small window."""

    def work(project: Project) -> tuple[pd.DataFrame, str]:
        from chromacell.project.classes import all_samples
        from chromacell.project.training import sampled_classes, train_project

        samples = all_samples(train_project(project))
        return judge(samples, sampled_classes(samples, project.classes), project.training)

    def show(outcome: tuple[pd.DataFrame, str]) -> None:
        table = FrameTable()
        table.fill(outcome[0])
        table.setMinimumWidth(max(440, 115 * table.columnCount()))
        show_window(part, title, table, plain_text(outcome[1]))

    part.session.jobs.start("check", partial(work, part.session.project), show, "Scoring…")
