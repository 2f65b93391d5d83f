"""The tool in the user's hand, and the layers that it works on."""

from typing import Any, NamedTuple

from napari import layers
from psygnal import Signal

from chromacell._napari.layers.canvas import Canvas
from chromacell._napari.layers.drawn.brush import BrushLayer
from chromacell._napari.layers.drawn.drawing import LEFT_OUT, DrawingLayer
from chromacell._napari.layers.drawn.shapes import Imported, class_names
from chromacell._napari.layers.found.cells import CellLayers
from chromacell._napari.layers.found.classes import ClassLayers
from chromacell._napari.layers.found.mouse import Mouse
from chromacell._napari.layers.images import METADATA_KEY
from chromacell._napari.layers.internals import CLASS_COLUMN
from chromacell._napari.state.cells import CellStore
from chromacell._napari.state.preview import is_slide
from chromacell._napari.state.session import CELL_STEPS, CLASS_STEPS, Step
from chromacell.errors import InputError
from chromacell.model.classes import PixelClass


class Tool(NamedTuple):
    """The layer that a tool works on, napari's mode for it if it has one, and what it does."""

    role: str
    mode: str | None
    tooltip: str


_LASSO = "add_polygon_lasso"
TOOLS = {
    "Stroke": Tool("samples", "add_path", "Drag a line through the class, or click a spot."),
    "Lasso": Tool("samples", _LASSO, "Drag around an area of the class."),
    "Brush": Tool("brush", "paint", "Paint pixels of the class. E erases."),
    "Move": Tool("samples", "select", "Click shapes to move or delete them, or give them a class."),
    "Outline": Tool(
        "examples", _LASSO, "Drag right around one cell, to teach where cells end (O)."
    ),
    "Region": Tool("regions", _LASSO, "Drag around an area to count in, on all planes and frames."),
    "Leave out": Tool("regions", _LASSO, "Drag around a fold or a pen mark, which will not count."),
    "Select": Tool("cells", None, "Click a cell. Shift adds one, and a drag moves the view (V)."),
    "Split": Tool("cells", None, "Drag a line right across a cell, to cut it in two (S)."),
    "Paint": Tool("cells", None, "Add to the cell that the stroke starts in, or make one (P)."),
    "Erase": Tool("cells", None, "Take pixels away from cells (E)."),
    "Accept": Tool("cells", None, "Click cells that are right, so that they teach (A)."),
    "Join": Tool("cells", None, "With a cell selected, click the same cell in another frame (J)."),
}
_STEPS: dict[str, tuple[Step, ...]] = {
    "samples": ("draw",),
    "brush": ("draw",),
    "examples": ("cells",),
    "regions": ("check", "run"),
    "cells": CELL_STEPS,
}
_SHARED_KEYS = ("Q", ",", ".", "Control-Z")
DRAWING_KEYS = (*"123456789GNO", "Shift-Enter", *_SHARED_KEYS)
CELL_KEYS = (
    *"0123456789ACEGJMNOPSVX",
    *("Delete", "Backspace", "Escape", "Control-A", "Control-Shift-Z", *_SHARED_KEYS),
)
_KEYS = {"cells": CELL_KEYS, "examples": (*"AEGOPSV", *_SHARED_KEYS)}


class Tools:
    """Sets the layers up so that the next drag does what the user has chosen.

    Attributes
    ----------
    region_name
        Of the next region.
    """

    key_pressed = Signal(str)
    """On one of our own layers, so that no other plugin's key is taken."""

    def __init__(
        self, canvas: Canvas, store: CellStore, classes: ClassLayers, cells: CellLayers
    ) -> None:
        self._canvas, self._session, self._store = canvas, canvas.session, store
        self._classes, self._cells = classes, cells
        self.samples, self.brush = DrawingLayer(canvas, "shapes"), BrushLayer(canvas)
        self.examples, self.regions = (
            DrawingLayer(canvas, "outlines"),
            DrawingLayer(canvas, "regions"),
        )
        self.region_name, self.mouse = "", Mouse(canvas, store, cells)
        self._taken: dict[Step, str] = {"draw": "Stroke"}
        self._mode: str | None = None
        self._applied: tuple[Any, ...] = ()
        canvas.viewer.events.status.connect(self._name_hovered, position="last")

    @property
    def is_drawing(self) -> bool:
        return any(each.is_drawing for each in (self.samples, self.examples, self.regions))

    @property
    def current(self) -> str | None:
        """The tool that a drag would use now, even if it was chosen with napari's own controls."""
        wanted, active = self._wanted, self._canvas.active
        for name in (wanted, *TOOLS):
            tool = TOOLS[name]
            is_active = active is not None and active is self._layer(tool.role)
            if is_active and (tool.mode == active.mode or (tool.mode is None and name == wanted)):
                return name
        return None

    @property
    def _wanted(self) -> str:
        return self._taken.get(self._session.step, "Select")

    def take(self, name: str) -> None:
        session = self._session
        _, image = session.require_image()
        if session.step not in _STEPS[TOOLS[name].role]:  # by a key of the next step
            session.go(_STEPS[TOOLS[name].role][0])
        if name == "Brush" and is_slide(image):
            raise InputError("The image is too large to paint on. Use Stroke or Lasso.")
        if TOOLS[name].role in ("samples", "brush"):
            session.pick(session.picked or session.project.classes[0])
            if not session.entry.shapes and self.samples.layer is self._canvas["samples"]:
                for layer in [each for each in self.free_layers() if not each.nshapes][:1]:
                    self.samples.borrow(layer)
        if name != "Select":
            self._canvas.viewer.dims.ndisplay = 2
        self._taken[session.step], self._mode, self._applied = name, None, ()
        session.say(TOOLS[name].tooltip if session.step != "draw" else "")
        self.follow()

    def pick(self, pixel_class: PixelClass) -> None:
        """Pick a class, ready to draw. Shapes that the user has selected take that class."""
        self._session.pick(pixel_class)
        active = self._canvas.active
        if (
            isinstance(active, layers.Shapes)
            and active.mode in ("select", "direct")
            and active.selected_data
        ):
            if active in self.free_layers() and not self._session.entry.shapes:
                self.samples.borrow(active)
            if active is self.samples.layer:
                self.samples.assign(pixel_class.name)
                self._taken["draw"], self._applied = "Move", (active, "Move")
                return
        mode = self._mode
        self.take("Stroke" if self._wanted == "Move" else self._wanted)
        if mode and self._canvas.active is self.samples.layer:
            self.samples.layer.mode = self._mode = mode

    def undo(self) -> None:
        """Take back the last change to whatever the tool in hand works on."""
        kinds = {
            "samples": "shapes",
            "brush": "shapes",
            "examples": "outlines",
            "regions": "regions",
        }
        if kind := kinds.get(TOOLS[self._wanted].role):
            self._session.jobs.finish("brush")
            self._session.undo(kind)  # type: ignore[arg-type]
        else:
            self._store.change(lambda cells: cells.undo(), "Undone.")

    def free_layers(self) -> list[Any]:
        """List the user's own Shapes layers that lie on the image, top first."""
        canvas, stack = self._canvas, list(self._canvas.viewer.layers)
        if canvas.frame is None:
            return []
        above = stack[stack.index(canvas.channels[-1]) + 1 :]
        others = [
            i
            for i, each in enumerate(above)
            if isinstance(each, layers.Image) and not canvas.is_own(each)
        ]
        newest = [each for each in stack if not canvas.is_own(each)][-1:]
        return [
            layer
            for layer in dict.fromkeys([*newest, *above[: min(others, default=None)][::-1]])
            if isinstance(layer, layers.Shapes) and layer.visible
            if not canvas.is_own(layer) and layer not in self.samples.lent.values()
        ]

    def follow(self) -> None:
        session, canvas = self._session, self._canvas
        step, entry, picked = session.step, session.entry, session.picked
        if canvas.frame and canvas.frame.image is not session.image:
            return
        if not {"image", "session"} & set(session.jobs.busy):
            self._adopt()
        name, tool = self._wanted, TOOLS[self._wanted]
        has_samples = step == "draw" or (step in CLASS_STEPS and bool(entry.shapes))
        self.samples.show(has_samples, picked.name if picked else "")
        self.brush.show(step == "draw" and (name == "Brush" or bool(self.brush.strokes)))
        for each in (self.examples, self.regions):
            shown = step in _STEPS[each.role] and (tool.role == each.role or bool(each.shapes))
            regions_name = LEFT_OUT if name == "Leave out" else self.region_name
            each.show(shown, "cell" if each is self.examples else regions_name)
        for role in _STEPS:
            self._bind(self._layer(role), _KEYS.get(role, DRAWING_KEYS))
        layer = self._classes.layer if step in ("hue", "cluster") else self._layer(tool.role)
        if layer is None or (step == "draw" and not picked):
            return
        if self._applied != (layer, name):
            self._applied = layer, name
            canvas.activate(layer)
            if tool.mode and step != "hue":
                layer.mode = self._mode if tool.role == "samples" and self._mode else tool.mode
            else:
                self.mouse.prepare(layer, name)

    def _layer(self, role: str) -> Any:
        owners = {"samples": self.samples, "cells": self._cells}
        return owners[role].layer if role in owners else self._canvas[role]  # type: ignore[attr-defined]

    def _adopt(self) -> None:
        """Take shapes that come from a file, or with classes, for the image beneath them."""
        session, is_wanted = self._session, self._session.step in CLASS_STEPS
        for layer in self.free_layers():
            if isinstance(imported := layer.metadata.get(METADATA_KEY), Imported):
                self._canvas.viewer.layers.remove(layer)
                step: Step | None = "draw" if layer.source.sample else None
                session.add_shapes(imported.shapes, imported.classes, step)
            elif CLASS_COLUMN in layer.features and is_wanted and not session.entry.shapes:
                self.samples.borrow(layer)

    def _bind(self, layer: Any, keys: tuple[str, ...]) -> None:
        if layer is not None and not layer.metadata.get("chromacell keys"):
            layer.metadata["chromacell keys"] = True
            layer.events.mode.connect(self._on_mode)
            for key in keys:
                layer.bind_key(key, lambda _, key=key: self.key_pressed.emit(key), overwrite=True)

    def _on_mode(self, event: Any) -> None:
        if event.source is self.samples.layer and str(event.mode).startswith("add_"):
            self._mode = str(event.mode)
        self._session.touch()

    def _name_hovered(self, event: Any) -> None:
        """Show a shape's class in the status bar, where napari shows its index or "[, ]"."""
        status, layer = event.value, self._canvas.active
        if (
            isinstance(status, dict)
            and layer is not None
            and layer in (self.samples.layer, self.regions.layer)
        ):
            index, names = (
                status["value"].partition(",")[0],
                class_names(layer.features, layer.nshapes),
            )
            name = names[int(index)] if index.isdigit() and int(index) < len(names) else ""
            text = f"{status['coords']}: {name}" if name else status["coords"]
            if status["coordinates"] != text:
                self._canvas.viewer.status = status | {"coordinates": text}
