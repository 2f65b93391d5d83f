"""The drawing tool in the user's hand: which class it draws, how, and how wide."""

from collections.abc import Generator
from functools import partial
from typing import Any

import numpy as np
from napari import layers
from psygnal import Signal
from qtpy.QtCore import QTimer

from chromacell._napari import shape_layers
from chromacell._napari.classify.drawings import BRUSH, SHAPES, Drawings
from chromacell._napari.session import Session
from chromacell._napari.shape_layers import CLASS_COLUMN
from chromacell._napari.source import Source
from chromacell._napari.view import screen_pixel, world_to_grid
from chromacell.image import UNNAMED_AXIS
from chromacell.shapes import Shape

_STROKE = "add_path"
TOOLS = {
    "Stroke": (_STROKE, "Drag a line through pixels of the class, or click a spot (T)."),
    "Lasso": ("add_polygon_lasso", "Drag around an area of the class (Shift+P)."),
    "Brush": ("paint", "Paint pixels of the class. E erases."),
    "Select": ("select", "Click shapes to move or delete them, or to give them a class (S)."),
}
KEYS = (*"123456789", "G", "N", "O", "Q", "Shift-Enter")
_SCREEN_WIDTH = 5  # of a stroke, in pixels of the screen, so that it suits any zoom


class Pen:
    """Sets the layers up so that the next thing drawn is a sample of the class in hand."""

    changed = Signal()
    key_pressed = Signal(str)
    """One of `KEYS`, pressed on one of our own layers, so that no other plugin's key is taken."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._drawings: Drawings = session.part(Drawings)
        self._classes = self._drawings.classes
        self._mode = _STROKE
        self._classes.picked.connect(self._load)
        self._classes.changed.connect(self._load)
        self._drawings.layer_added.connect(self._prepare)
        session.viewer.scene.camera.events.zoom.connect(self._fit_width)
        session.viewer.layers.selection.events.active.connect(self._announce)
        session.viewer.events.status.connect(self._name_hovered, position="last")
        session.changed.connect(self._follow_image)
        self._source = session.source
        for layer in (*self._drawings.all_layers(SHAPES), *self._drawings.all_layers(BRUSH)):
            self._prepare(layer)

    @property
    def tool(self) -> str | None:
        """The tool that a drag would use now, if it is one of ours."""
        layer = self._session.viewer.layers.selection.active
        if layer is None or layer not in self._own_layers():
            return None
        return next((name for name, (mode, _) in TOOLS.items() if mode == layer.mode), None)

    def take(self, tool: str | None = None) -> None:
        """Take up a tool on the chosen image: the one named, or else the last that drew."""
        source = self._session.require_source()
        mode = TOOLS[tool][0] if tool else self._mode
        if source.is_slide and not tool and mode == "paint":
            mode = _STROKE
        drawings = self._drawings
        layer = drawings.brush_layer(source) if mode == "paint" else drawings.shapes_layer(source)
        self._classes.pick(self._classes.current)
        layer.visible = True
        self._session.viewer.dims.ndisplay = 2
        if self._session.viewer.layers.selection.active is not layer:
            self._session.viewer.layers.selection.active = layer
        layer.mode = mode
        self._fit_width()

    def pick(self, index: int) -> None:
        """Pick a class, ready to draw. Shapes that the user has selected take that class."""
        source = self._session.source
        self._classes.pick(self._classes[index])
        active = self._session.viewer.layers.selection.active
        is_free = source and active in self._drawings.free_layers(source)
        if source and is_free and _selects(active) and not self._drawings.shapes(source):
            self._drawings.use(source, active)
        layer = source.companions.get(SHAPES) if source else None
        if source and layer and _selects(layer):
            self._drawings.assign(source, set(layer.selected_data), self._classes.current.name)
        else:
            self.take()

    def _follow_image(self) -> None:
        """Keep drawing when another image is chosen, and never on a layer that is now hidden."""
        before, self._source = self._source, self._session.source
        source, selection = self._source, self._session.viewer.layers.selection
        if (
            before
            and source
            and before is not source
            and self._session.owner(selection.active) is before
        ):
            selection.active = source.layers[-1]
            can_draw = UNNAMED_AXIS not in source.image.axes
            if self._classes.has_pick and can_draw:
                self.take()

    def _own_layers(self) -> list[Any]:
        companions = self._session.source.companions if self._session.source else {}
        return [companions[role] for role in (SHAPES, BRUSH) if role in companions]

    def _prepare(self, layer: layers.Layer) -> None:
        layer.events.mode.connect(self._on_mode)
        if isinstance(layer, layers.Labels) and (source := self._session.owner(layer)):
            layer.brush_size = 2 * self._width(source)
        if isinstance(layer, layers.Shapes):
            layer.mouse_drag_callbacks.append(self._on_press)
        undo = ("Control-Z",) if isinstance(layer, layers.Shapes) else ()
        for key in (*KEYS, *undo):
            layer.bind_key(key, lambda _, key=key: self.key_pressed.emit(key), overwrite=True)
        self._load()

    def _on_press(self, layer: layers.Shapes, event: Any) -> Generator[None, None, None]:
        start = event.position
        yield
        while event.type == "mouse_move":
            yield
        # The timer lets napari handle the release first.
        QTimer.singleShot(0, partial(self._finish_dab, layer, [start, event.position]))

    def _finish_dab(self, layer: layers.Shapes, ends: list[Any]) -> None:
        """End a short stroke, which napari would carry on across the image to the next click."""
        source = self._session.owner(layer)
        if not (source and layer.mode == _STROKE and self._drawings.is_unfinished(layer)):
            return
        layer.mode = "pan_zoom"  # This drops the open stroke.
        layer.mode = _STROKE
        line, width = world_to_grid(self._session.viewer, source, ends), self._width(source)
        if np.linalg.norm(line[1] - line[0]) < width:
            line = line.mean(axis=0) + np.outer((-0.5, 0.5), (0, 0, 0, width))
        self._drawings.add(source, [Shape("line", line, self._classes.current.name, width)])

    def _name_hovered(self, event: Any) -> None:
        """Show a shape's class in the status bar, where napari shows its index or "[, ]"."""
        viewer, status = self._session.viewer, event.value
        layer = viewer.layers.selection.active
        if not (isinstance(status, dict) and layer in self._drawings.all_layers(SHAPES)):
            return
        index, names = status["value"].partition(",")[0], shape_layers.class_names(layer)
        name = names[int(index)] if index.isdigit() and int(index) < len(names) else ""
        text = f"{status['coords']}: {name}" if name else status["coords"]
        if status["coordinates"] != text:
            viewer.status = status | {"coordinates": text}

    def _on_mode(self, event: Any) -> None:
        if str(event.mode).startswith("add_") or str(event.mode) == "paint":
            self._mode = str(event.mode)
        self._announce()

    def _announce(self) -> None:
        self.changed.emit()

    def _load(self) -> None:
        current = self._classes.current
        for layer in self._drawings.all_layers(SHAPES):
            # Setting current_properties instead would relabel the shape that was just drawn.
            defaults = layer.feature_defaults.iloc[0].to_dict()
            layer.feature_defaults = defaults | {CLASS_COLUMN: current.name}
            with layer.block_update_properties():
                for name, (color,) in shape_layers.colors([current.name], [current]).items():
                    setattr(layer, f"current_{name}", color)
        for layer in self._drawings.all_layers(BRUSH):
            layer.selected_label = current.value

    def _fit_width(self) -> None:
        source = self._session.source
        layer = source.companions.get(SHAPES) if source else None
        if source and layer:
            width = self._width(source) * abs(source.layers[0].scale[-1] / layer.scale[-1])
            if layer.current_edge_width != width:
                with layer.block_update_properties():
                    layer.current_edge_width = width

    def _width(self, source: Source) -> int:
        return max(round(_SCREEN_WIDTH * screen_pixel(self._session.viewer, source)), 1)


def _selects(layer: layers.Shapes) -> bool:
    """Tell shapes that the user has selected from the one that was just drawn."""
    return layer.mode in ("select", "direct") and bool(layer.selected_data)
