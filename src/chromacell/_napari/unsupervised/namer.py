"""Starting with no drawing: click a cluster, name it, and it becomes samples."""

from collections.abc import Generator
from functools import partial
from typing import Any

import numpy as np
from qtpy.QtWidgets import QComboBox, QFormLayout, QWidget

from chromacell._napari.classify.class_table import swatch
from chromacell._napari.classify.training import Training
from chromacell._napari.classify.widget import NAME
from chromacell._napari.image_picker import narrow_combo
from chromacell._napari.overlay import Overlay
from chromacell._napari.panel import Panel, open_widget, row
from chromacell._napari.source import Source
from chromacell._napari.unsupervised.seeds import seed_shapes
from chromacell._napari.view import visible_box
from chromacell.shapes import Shape

_CLICK_PIXELS = 4


class ClusterNamer(QWidget):
    """Hands the clusters of an overlay to "Classify from samples"."""

    def __init__(self, panel: Panel, overlay: Overlay) -> None:
        super().__init__()
        self._panel, self._session, self._overlay = panel, panel.session, overlay
        self._training: Training = panel.session.part(Training)
        self.clusters = narrow_combo("Choose here, or click the colour in the image.")
        self.names = narrow_combo("Choose a class, or type a new name.")
        self.names.setEditable(True)
        self.names.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
        self.use_button = panel.button(
            "Use as samples", "Draw a few shapes inside this colour, as that class.", self._use
        )
        self.next_button = panel.button(
            "Classify →", "Go on to learn from the samples, and refine them.", self._go_on
        )
        layout = QFormLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(4)
        layout.addRow("Colour", self.clusters)
        layout.addRow("Class", self.names)
        layout.addRow(row(self.use_button, self.next_button))
        overlay.drawn.connect(self._list_clusters)
        self._training.classes.changed.connect(self._list_names)
        self._list_names()

    def _list_names(self) -> None:
        typed = self.names.currentText() or self._training.classes.current.name
        self.names.clear()
        self.names.addItems([each.name for each in self._training.classes])
        self.names.setCurrentIndex(self.names.findText(typed))
        self.names.setEditText(typed)

    def _list_clusters(self) -> None:
        model, result, layer = self._overlay.model, self._overlay.result(), self._overlay.layer()
        if model is None or result is None:
            return
        sample = result[1].flat[:: result[1].size // 100_003 + 1]
        shares = np.bincount(sample, minlength=256) / sample.size
        chosen = self.clusters.currentData()
        self.clusters.clear()
        for each in model.classes:
            if shares[each.value]:
                text = f"{each.name}: {shares[each.value]:.1%}"
                self.clusters.addItem(swatch(each.color), text, each.value)
        self.clusters.setCurrentIndex(max(self.clusters.findData(chosen), 0))
        if self._on_press not in layer.mouse_drag_callbacks:
            layer.mouse_drag_callbacks.append(self._on_press)
            self._session.viewer.layers.selection.active = layer

    def _on_press(self, layer: Any, event: Any) -> Generator[None, None, None]:
        start = np.array(event.pos)
        yield
        while event.type == "mouse_move":
            yield
        index = self.clusters.findData(int(layer.get_value(event.position, world=True) or 0))
        if index >= 0 and np.abs(event.pos - start).max() <= _CLICK_PIXELS:
            self.clusters.setCurrentIndex(index)
            self._panel.status.say(f"Chose {self.clusters.currentText()}. Now give its class.")

    def _use(self) -> None:
        source, result = self._session.require_source(), self._overlay.result()
        view, name = visible_box(self._session.viewer, source), self.names.currentText().strip()
        if result is None or view is None:
            raise ValueError("No colours are shown yet. Press the button above first.")
        if not name:
            raise ValueError("The class has no name. Type one, such as nucleus.")
        region, classes = result
        plane, corner = region.cut(classes, view.t, view.start[0])
        find = partial(seed_shapes, plane == self.clusters.currentData(), corner, region.step, name)
        self._panel.runner.start(find, partial(self._add, source))

    def _add(self, source: Source, shapes: list[Shape]) -> None:
        if not shapes:
            raise ValueError("This plane has none of that colour. Move to a plane that has.")
        if source in self._session.sources:
            self._training.drawings.add(source, shapes)
            self._panel.status.say(
                f"Drew {len(shapes)} samples of {shapes[0].class_name}. "
                "Name the other colours, then press Classify."
            )

    def _go_on(self) -> None:
        self._overlay.hide()
        open_widget(self._session.viewer, NAME)
