"""What a click or a drag does to the cells, or to a map of colours."""

from collections.abc import Generator
from typing import TYPE_CHECKING, Any

import numpy as np
from napari import layers
from numpy.typing import NDArray
from psygnal import Signal

from chromacell._napari.layers.canvas import Canvas
from chromacell._napari.layers.found.cells import CellLayers
from chromacell._napari.layers.found.picture import label_at
from chromacell._napari.state import links
from chromacell._napari.state.cells import CellStore
from chromacell._napari.state.session import CLASS_STEPS
from chromacell.shapes import Shape

if TYPE_CHECKING:
    from chromacell.cells.review.editor import CellEditor, Change

_DRAGGED = ("Split", "Paint", "Erase")
_CLICK_PIXELS = 4


class Mouse:
    """Serves the tools that napari has no mode for.

    Attributes
    ----------
    brush_width, paints_nucleus
        For Paint and Erase. The width is in pixels of the screen.
    """

    class_clicked = Signal(int)

    def __init__(self, canvas: Canvas, store: CellStore, cells: CellLayers) -> None:
        self._canvas, self._session, self._store, self._cells = canvas, canvas.session, store, cells
        self.brush_width, self.paints_nucleus = 14, False
        self._tool = "Select"

    def prepare(self, layer: Any, tool: str) -> None:
        """Have the layer take the clicks and drags of a tool."""
        self._tool = tool
        is_dragged = tool in _DRAGGED and layer is self._canvas["outlines"]
        layer.mouse_pan, layer.cursor = not is_dragged, "cross" if is_dragged else "standard"
        if self._on_press not in layer.mouse_drag_callbacks:
            layer.mouse_drag_callbacks.append(self._on_press)
        layer.bind_key("Space", self._hold_to_move, overwrite=True)

    def _hold_to_move(self, layer: Any) -> Generator[None, None, None]:
        layer.mouse_pan = True
        yield
        self.prepare(layer, self._tool)

    def _on_press(self, layer: Any, event: Any) -> Generator[None, None, None]:
        if (frame := self._canvas.frame) is None or event.button != 1:
            return
        start, tool, is_dragged = np.array(event.pos), self._tool, not layer.mouse_pan
        width = 0 if tool == "Split" else max(self.brush_width * frame.screen_pixel, 1)
        points = [frame.from_world(event.position)]
        yield
        while event.type == "mouse_move":
            points.append(frame.from_world(event.position))
            if is_dragged:
                self._cells.trace(np.array(points[-2:]), width)
            yield
        line = np.array([*points, points[-1]])
        line[:, :2] = np.rint(line[0, :2])
        self._session.touch()
        with self._session.explaining():
            if is_dragged:
                self._edit(tool, line, width)
            elif np.abs(event.pos - start).max() <= _CLICK_PIXELS:
                self._click(layer, event, line[0])

    def _click(self, layer: Any, event: Any, point: NDArray[Any]) -> None:
        store = self._store
        if isinstance(layer, layers.Labels):
            ray = {"view_direction": event.view_direction, "dims_displayed": event.dims_displayed}
            value = layer.get_value(event.position, world=True, **ray)
            label = int((value[1] if isinstance(value, tuple) else value) or 0)
        else:
            label = label_at(store.require(), point)
        if self._session.step in CLASS_STEPS:
            self.class_clicked.emit(label)
        elif self._tool == "Accept" and label:
            store.change(lambda cells: cells.accept(cells.found_under([label])), "")
        elif self._tool == "Join" and label and store.table.selected.any():
            links.join(store, label)
        else:
            store.table.pick(
                [label], toggle=bool({"Shift", "Control"} & {k.name for k in event.modifiers})
            )

    def _edit(self, tool: str, line: NDArray[Any], width: float) -> None:
        cells = self._store.require()
        start = (*cells.found_under({label_at(cells, line[0])} - {0}), 0)[0]
        # A new cell starts as a nucleus, since cytoplasm alone is not a cell.
        nucleus = self.paints_nucleus or not start

        def edit(editor: "CellEditor") -> "Change":
            if tool == "Split":
                return editor.split(line)
            image = editor.cells.scene.frame
            pixels, _ = Shape("path", line, width=width).pixels(
                (image.n_times, *image.volume_shape), 10**9
            )
            return editor.repaint(
                pixels, 0 if tool == "Erase" else start or editor.new_label, nucleus
            )

        said = {"Split": "Split.", "Paint": "Painted.", "Erase": "Erased."}[tool]
        self._store.change(lambda cells: cells.edit(edit), said)
