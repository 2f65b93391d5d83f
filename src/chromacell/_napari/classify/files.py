"""Opening and saving the model and the samples, and taking samples from other layers."""

from functools import partial
from pathlib import Path
from typing import Any

from magicgui import widgets
from napari import layers
from qtpy.QtWidgets import QMenu

from chromacell._napari.classify.drawings import BRUSH, SHAPES
from chromacell._napari.classify.live_loop import LiveLoop
from chromacell._napari.classify.training import Training
from chromacell._napari.panel import MODEL_FILES, Panel
from chromacell.model.model import Model

_SHAPE_FILES = "Shapes, QuPath GeoJSON and ImageJ ROIs (*.geojson *.json *.roi *.zip)"
_TABLE_FILES = "Training tables (*.csv)"


class SampleFiles:
    """The buttons for files. Each action takes its path, which a dialog asks for."""

    def __init__(self, panel: Panel, loop: LiveLoop) -> None:
        self._panel, self._session, self._loop = panel, panel.session, loop
        self._training: Training = panel.session.part(Training)
        self.open_button = panel.button(
            "Open model…",
            "Apply a saved model, or teach it more. It does not need the images it learned from.",
            partial(self._ask, self.open_model, "Open a model", MODEL_FILES),
        )
        self.save_button = panel.button(
            "Save model…",
            "Save the model with its classes, shapes and samples, in one file.",
            partial(self._ask, self.save_model, "Save the model", MODEL_FILES, "model.chromacell"),
        )
        self.samples_button = widgets.PushButton(
            text="Samples", tooltip="Import or save shapes, or use another layer as the samples."
        )
        self.menu = QMenu(self.samples_button.native)
        self.menu.aboutToShow.connect(self._fill_menu)
        self.samples_button.native.setMenu(self.menu)

    def open_model(self, path: Path) -> None:
        def carry_on(model: Model) -> None:
            self._panel.status.say(f"Opened {path.name}. Draw more to teach it more.")
            self._training.open_model(model)

        self._panel.open_model(path, carry_on)

    def save_model(self, path: Path) -> None:
        self._loop.when_learned(partial(self._panel.save_model, path))

    def import_shapes(self, path: Path) -> None:
        from chromacell.io.shapes.drawings import read_shapes

        source = self._session.require_source()
        shapes, classes = read_shapes(path, source.image)
        if not shapes:
            raise ValueError(f"{path.name} holds no shapes. Choose another file.")
        self._training.drawings.add(source, shapes, classes)

    def save_shapes(self, path: Path) -> None:
        from chromacell.io.shapes.drawings import write_shapes

        classes = list(self._training.classes)
        source = self._session.require_source()
        drawing = self._training.drawings.read(source)
        unclassed = [shape for shape in drawing.shapes if not shape.class_name]
        if not (shapes := [*unclassed, *drawing.all_shapes(classes)]):
            raise ValueError("Nothing is drawn on this image, so there are no shapes to save.")
        write_shapes(path, shapes, classes)
        self._session.saved.add(e for e in self._training.samples if e.name == source.name)
        self._panel.status.say(f"Saved {len(shapes)} shapes to {path.name}.")

    def import_table(self, path: Path) -> None:
        from chromacell.io.tables.samples import read_samples

        self._training.keep(*read_samples(path))

    def save_table(self, path: Path) -> None:
        from chromacell.io.tables.samples import write_samples

        def save() -> None:
            write_samples(path, self._training.samples, list(self._training.classes))
            self._panel.status.say(f"Saved {path.name}.")

        self._loop.when_learned(save)

    def use_layer(self, layer: layers.Layer) -> None:
        self._training.drawings.use(self._session.require_source(), layer)

    def _ask(self, action: Any, title: str, filters: str, save_as: str | None = None) -> None:
        if path := self._panel.ask_path(title, filters, save_as):
            action(path)

    def _forget(self) -> None:
        names = ", ".join(each.name or "a table" for each in self._training.kept)
        if self._panel.confirm(f"Forget the samples from {names}?"):
            self._training.forget_kept()

    def _fill_menu(self) -> None:
        self.menu.clear()
        source = self._session.source
        stem = Path(source.name).stem if source else "shapes"
        for text, action, *question in (
            ("Import shapes or ROIs…", self.import_shapes, _SHAPE_FILES),
            (
                "Save this image's shapes…",
                self.save_shapes,
                "GeoJSON (*.geojson)",
                f"{stem}.geojson",
            ),
            ("Import a training table…", self.import_table, _TABLE_FILES),
            ("Save the training table…", self.save_table, _TABLE_FILES, "samples.csv"),
        ):
            self._offer(text, partial(self._ask, action, text.rstrip("…"), *question))
        self.menu.addSeparator()
        in_use = [source.companions.get(role) for role in (SHAPES, BRUSH)] if source else []
        for layer in self._session.viewer.layers:
            free = layer in in_use or not self._session.owner(layer)
            if free and isinstance(layer, layers.Shapes | layers.Labels):
                entry = self._offer(f"Use the layer “{layer.name}”", partial(self.use_layer, layer))
                entry.setCheckable(True)
                entry.setChecked(layer in in_use)
                entry.setEnabled(layer not in in_use)
        self.menu.addSeparator()
        entry = self._offer("Forget samples of images that are not open…", self._forget)
        entry.setEnabled(bool(self._training.kept))

    def _offer(self, text: str, action: Any) -> Any:
        entry = self.menu.addAction(text.replace("&", "&&"))
        call = self._panel.guarded(action)
        entry.triggered.connect(lambda: call())
        return entry
