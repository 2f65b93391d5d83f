"""Selecting and correcting cells with the mouse."""

from collections.abc import Callable, Generator
from functools import partial
from operator import methodcaller
from typing import TYPE_CHECKING, Any

import numpy as np
from magicgui import widgets
from numpy.typing import NDArray
from qtpy.QtWidgets import QButtonGroup, QPushButton

from chromacell._napari.inspect.cell_layers import CellLayers
from chromacell._napari.inspect.desk import Desk
from chromacell._napari.panel import Panel, row
from chromacell._napari.view import screen_pixel, world_to_grid
from chromacell.shapes import Shape

if TYPE_CHECKING:
    from chromacell.cells.review.editor import CellEditor, Change

_TOOLS = {
    "Select": "Click a cell to see its row; Shift-click to select more. Drag to move the view (V).",
    "Split": "Drag a line right across a cell to cut it in two (S).",
    "Paint": "Add to the cell that the stroke starts in. One that starts outside makes a cell (P).",
    "Erase": "Take pixels away from cells (E).",
}
_TOOL_KEYS = {"V": "Select", "S": "Split", "P": "Paint", "E": "Erase"}
_CLICK_PIXELS = 4


class Tools:
    """The tools and the edit buttons. `rows` are for the layout, and `keys` for shortcuts."""

    def __init__(self, panel: Panel, layers: CellLayers) -> None:
        self._panel, self._session, self._layers = panel, panel.session, layers
        self._desk: Desk = panel.session.part(Desk)
        self._tool = "Select"
        self._group = QButtonGroup(panel.native)
        self.buttons: dict[str, Any] = {name: self._tool_button(name) for name in _TOOLS}
        for name, tooltip, action in (
            ("Merge", "Make the selected cells one (M).", self._merge),
            ("Reject", "Remove the selected cells (X).", self._reject),
            (
                "Undo",
                "Take back the last edit (Ctrl+Z).",
                partial(self._desk.edit, methodcaller("undo"), "Undone."),
            ),
            (
                "Redo",
                "Make it again (Ctrl+Shift+Z).",
                partial(self._desk.edit, methodcaller("redo"), "Redone."),
            ),
        ):
            self.buttons[name] = panel.button(name, tooltip, action).native
        self.part = widgets.ComboBox(
            choices=("cytoplasm", "nucleus"), tooltip="The part of the cell that Paint adds to."
        )
        self.width = widgets.Slider(
            value=14, min=2, max=80, tooltip="The width of the brush, in pixels of the screen."
        )
        self._brush_row = row(self.part, self.width, stretch=1)
        buttons = list(self.buttons.values())
        self.rows = row(*buttons[:4]), self._brush_row, row(*buttons[4:])
        keys = _TOOL_KEYS | {"M": "Merge", "X": "Reject", "Delete": "Reject", "Backspace": "Reject"}
        keys |= {"Control-Z": "Undo", "Control-Shift-Z": "Redo"}
        self.keys: dict[str, Callable[[], object]] = {
            key: self.buttons[name].click for key, name in keys.items()
        }
        self._desk.sheet.rows_changed.connect(self._offer)
        layers.layer_added.connect(self._prepare)
        self.buttons["Select"].setChecked(True)
        self._offer()

    def _tool_button(self, name: str) -> QPushButton:
        button = QPushButton(name)
        button.setCheckable(True)
        button.setToolTip(_TOOLS[name])
        button.clicked.connect(partial(self._take, name))
        self._group.addButton(button)
        return button

    def _take(self, name: str, _checked: bool = False) -> None:
        self._tool = name
        self._offer()
        if (layer := self._layers.outlines) is not None:
            layer.visible = True
            self._session.viewer.layers.selection.active = layer
            self._prepare(layer)
        self._layers.redraw()
        self._panel.status.say(_TOOLS[name])

    def _offer(self) -> None:
        proof = self._desk.proof
        editor = proof.editor if proof else None
        self.buttons["Undo"].setEnabled(bool(editor and editor.can_undo))
        self.buttons["Redo"].setEnabled(bool(editor and editor.can_redo))
        self._brush_row.setVisible(self._tool in ("Paint", "Erase"))
        has_parts = bool(proof and proof.scene.setup.cytoplasm)
        self.part.native.setVisible(has_parts and self._tool == "Paint")

    def _prepare(self, layer: Any) -> None:
        selecting = self._tool == "Select"
        layer.mouse_pan = selecting
        layer.cursor = "standard" if selecting else "cross"
        layer.mouse_drag_callbacks[:] = [self._on_press]
        layer.bind_key("Space", self._hold_to_move, overwrite=True)

    def _hold_to_move(self, layer: Any) -> Generator[None, None, None]:
        layer.mouse_pan = True
        yield
        self._prepare(layer)

    def _merge(self) -> None:
        labels = self._desk.sheet.selected_labels
        self._desk.edit(lambda editor: editor.merge(labels), f"Merged {len(labels):,} cells.")

    def _reject(self) -> None:
        labels = self._desk.sheet.selected_labels
        done = f"Rejected {len(labels):,} cell{'s' * (len(labels) > 1)}."
        self._desk.edit(lambda editor: editor.reject(labels), done)

    def _on_press(self, layer: Any, event: Any) -> Generator[None, None, None]:
        source, proof, viewer = self._session.source, self._desk.proof, self._session.viewer
        if source is None or proof is None or event.button != 1:
            return
        tool = "Select" if layer.mouse_pan else self._tool
        start, scale = np.array(event.pos), screen_pixel(viewer, source)
        width = 0 if tool == "Split" else max(self.width.value * scale, 1)
        adding = "Shift" in event.modifiers or "Control" in event.modifiers
        points = [world_to_grid(viewer, source, event.position)]
        yield
        while event.type == "mouse_move":
            points.append(world_to_grid(viewer, source, event.position))
            if tool != "Select":
                self._layers.trace(np.array(points[-2:]), width)
            yield
        line = np.array([*points, points[-1]])
        line[:, :2] = np.rint(line[0, :2])
        with self._panel.explaining():
            if tool != "Select":
                self._layers.redraw()
                self._edit(tool, line, width, proof.label_at(line[0]))
            elif np.abs(event.pos - start).max() <= _CLICK_PIXELS:
                self._desk.sheet.pick([proof.label_at(line[0])], toggle=adding)

    def _edit(self, tool: str, line: NDArray[Any], width: float, start_label: int) -> None:
        if tool == "Split":
            self._desk.edit(lambda editor: editor.split(line), "Split.")
            return
        # A new cell starts as a nucleus, since cytoplasm alone is not a cell.
        nucleus = self.part.value == "nucleus" or not start_label

        def paint(editor: "CellEditor") -> "Change":
            frame = editor.cells.scene.frame
            shape = (frame.n_times, *frame.volume_shape)
            pixels, _ = Shape("path", line, width=width).pixels(shape, 10**9)
            label = 0 if tool == "Erase" else start_label or editor.new_label
            return editor.repaint(pixels, label, nucleus)

        self._desk.edit(paint, "Erased." if tool == "Erase" else "Painted.")
