"""The widget "Classify from samples": draw, watch the preview, check, and go on to cells."""

from functools import partial
from typing import Any

from magicgui import widgets
from napari import layers
from napari.components import ViewerModel

from chromacell._napari.classify.checks import Checks
from chromacell._napari.classify.class_table import ClassTable
from chromacell._napari.classify.files import SampleFiles
from chromacell._napari.classify.lesson import Lesson
from chromacell._napari.classify.live_loop import LiveLoop
from chromacell._napari.classify.pen import Pen
from chromacell._napari.classify.published import PublishedSteps
from chromacell._napari.classify.tool_row import ToolRow
from chromacell._napari.classify.training import Training
from chromacell._napari.forms import SettingsForm
from chromacell._napari.image_picker import ImagePicker
from chromacell._napari.overlay import Overlay
from chromacell._napari.panel import (
    Panel,
    folded,
    heading,
    open_widget,
    plain_text,
    row,
)
from chromacell._napari.result_controls import ApplyRow, outlines_box

NAME = "Classify from samples"
_INSPECT, _BATCH = "Inspect cells", "Batch"


class ClassifyWidget(Panel):
    """Lays the steps out in order. The state is the session's, so closing this loses nothing."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer)
        self.training: Training = self.session.part(Training)
        self.pen: Pen = self.session.part(Pen)
        self.loop = LiveLoop(self)
        self.overlay = Overlay(self)
        self.picker = ImagePicker(self)
        self.files = SampleFiles(self, self.loop)
        self.checks = Checks(self, self.loop, self.overlay)
        self.add(self.picker)
        self._add_drawing_step()
        self._add_checking_step()
        self._add_applying_step()
        self.session.changed.connect(self._follow_model)
        self.overlay.drawn.connect(self._publish)
        self.loop.learned.connect(self._report)
        self.pen.key_pressed.connect(self._on_key)
        self.training.changed.connect(self._show_settings)
        self.training.drawings.drawn_on.connect(self._clear_status)
        self._follow_model()

    @property
    def busy(self) -> bool:
        return self.loop.busy or self.overlay.busy or self.runner.busy

    def _add_drawing_step(self) -> None:
        self.table = ClassTable(self)
        self.tools = ToolRow(self)
        self.summary = plain_text("")
        self.summary.setMinimumHeight(2 * self.summary.fontMetrics().lineSpacing())
        self.add_button = self.button("Add class", "Add a class and name it.", self.table.add_class)
        self.remove_button = self.button(
            "Remove", "Remove the chosen class, with its samples.", self._remove_class
        )
        self.undo_button = self.button(
            "Undo", "Take back the last change to the drawing (Ctrl+Z).", self._undo
        )
        self.add(
            heading("1  Pick a class and draw on it"),
            self.table,
            self.tools,
            row(self.add_button, self.remove_button, self.undo_button, self.files.samples_button),
            self.summary,
        )

    def _add_checking_step(self) -> None:
        self.outlines = outlines_box(self.overlay)
        self.doubt = widgets.CheckBox(
            text="Doubt", tooltip="Show the confidence as a layer: yellow where it is low."
        )
        self.unfamiliar = widgets.CheckBox(
            text="Unfamiliar", tooltip="Mark in magenta what is unlike every sample, such as ink."
        )
        self.live = widgets.CheckBox(
            text="Live", value=True, tooltip="Update the visible part as you draw and move."
        )
        self.doubt.changed.connect(partial(self.overlay.set_output, "confidence"))
        self.unfamiliar.changed.connect(partial(self.overlay.set_output, "unfamiliar"))
        self.live.changed.connect(self._set_live)
        self.add(
            heading("2  Check, and draw where it is wrong"),
            row(self.live, self.outlines, self.doubt, self.unfamiliar),
            row(*self.checks.buttons),
        )

    def _add_applying_step(self) -> None:
        self.apply = ApplyRow(self, "Train and apply", partial(self.loop.when_learned, self._apply))
        self.cells_button = self.button(
            "Find cells →",
            "Go on to split the classes into cells, and measure them.",
            partial(self.loop.when_learned, partial(open_widget, self.session.viewer, _INSPECT)),
        )
        self.cells_button.native.setStyleSheet("font-weight: bold")
        self.published = steps = PublishedSteps(self, self.loop, self.overlay)
        self.form = SettingsForm(self.training.settings)
        self.form.changed.connect(self.guarded(lambda: self.training.configure(self.form.read())))
        self.add(
            heading("3  Use the model"),
            self.apply,
            row(self.files.open_button, self.files.save_button),
            self.cells_button,
            folded("Advanced", self.form, steps.table_button, row(steps.edges, steps.edges_button)),
        )

    def _apply(self) -> None:
        if self.session.require_source().is_slide:
            open_widget(self.session.viewer, _BATCH)
        self.apply.run(self.overlay)

    def _follow_model(self) -> None:
        if self.overlay.model is not self.session.model:
            self.overlay.set_model(self.session.model)
        self._publish()

    def _publish(self) -> None:
        result = self.overlay.result()
        if result and result[0].is_whole and self.session.class_map is not result[1]:
            self.session.set_model(self.session.model, result[1])

    def _report(self, lesson: Lesson) -> None:
        self.summary.setText(self.training.summary())
        if lesson.model:
            self.overlay.reveal()

    def _clear_status(self) -> None:
        self.status.say("")

    def _show_settings(self) -> None:
        self.form.load(self.training.settings)

    def _set_live(self, live: bool) -> None:
        self.overlay.live = live
        self.overlay.refresh()

    def _remove_class(self) -> None:
        if not self.training.classes.has_pick:
            raise ValueError("No class is chosen. Click the one to remove.")
        chosen = self.training.classes.current
        question = f"Remove the class “{chosen.name}” with all its samples, on every image?"
        if not self.training.is_drawn(chosen) or self.confirm(question):
            self.training.remove_class(chosen)

    def _undo(self) -> None:
        active = self.session.viewer.layers.selection.active
        if isinstance(active, layers.Labels) and self.session.owner(active):
            active.undo()
        else:
            self.training.drawings.undo(self.session.require_source())

    def _next_image(self) -> None:
        sources = self.session.sources
        self.picker.choose((sources.index(self.session.require_source()) + 1) % len(sources))

    def _toggle_overlay(self) -> None:
        if (layer := self.overlay.layer()) is not None:
            layer.visible = not layer.visible

    def _on_key(self, key: str) -> None:
        actions: dict[str, Any] = {
            "G": self.checks.spot_button.native.click,
            "N": self._next_image,
            "O": self.outlines.native.toggle,
            "Q": self._toggle_overlay,
            "Shift-Enter": self.apply.button.native.click,
            "Control-Z": self._undo,
        }
        for index in range(len(self.training.classes)):
            actions[str(index + 1)] = partial(self.pen.pick, index)
        if key in actions and self.native.isVisible():
            self.guarded(actions[key])()
