"""The cells in the viewer: their labels, and coloured outlines that follow the view."""

import operator
import weakref
from functools import partial
from typing import Any

import numpy as np
from napari.utils import CyclicLabelColormap
from numpy.typing import NDArray
from psygnal import Signal

from chromacell._napari.background import Runner, after_pause
from chromacell._napari.inspect.desk import Desk
from chromacell._napari.inspect.picture import Look, draw_view
from chromacell._napari.inspect.proof import Proof, position
from chromacell._napari.panel import Panel
from chromacell._napari.source import Source
from chromacell._napari.view import go_to, screen_pixel, visible_box

LABELS, OUTLINES = "cells", "outlines"
_IN_THE_WAY = (
    "classes",
    "samples",
    "brush",
    "confidence",
    "unfamiliar",
    "hues",
    "clusters",
    "finished",
    "hint",
)
_LINE_WIDTH = 1.6  # in pixels of the screen
_MOST_COLORS = 2**16 - 2  # that a colormap of napari's holds
_CELLS_ACROSS = 6
_LEAST_WIDTH = 24  # in pixels, so that a speck does not fill the screen with blocks


class CellLayers:
    """Draws only what is on screen, so recolouring costs the same for any number of cells.

    napari's colormaps take seconds to colour 100,000 labels one by one. The labels themselves
    are in a second layer, for other plugins and for 3-D and side views.
    """

    layer_added = Signal(object)

    def __init__(self, panel: Panel) -> None:
        self._session = panel.session
        self._desk: Desk = panel.session.part(Desk)
        self._runner = Runner()
        self._runner.end_with(panel.native)
        self._runner.failed.connect(panel.status.fail)
        self._set_aside: weakref.WeakSet[Any] = weakref.WeakSet()
        self._presented: tuple[Proof, bool] | None = None
        self._colored: tuple[Any, ...] = (None,)
        self._was_active: Any = None
        self._open = True
        self._soon = after_pause(15, self._draw, panel.native)
        viewer, sheet = self._session.viewer, self._desk.sheet
        camera, dims = viewer.scene.camera.events, viewer.dims.events
        for signal in (
            *(camera.center, camera.zoom, viewer.canvas.events.size),
            *(dims.point, dims.order, dims.ndisplay),
            *(sheet.rows_changed, sheet.selection_changed, sheet.recolored),
        ):
            signal.connect(self.redraw)
        sheet.rows_changed.connect(self._refresh_labels)
        sheet.visited.connect(self._visit)
        self._desk.attended.connect(self._on_opened)
        self._soon.start()

    @property
    def busy(self) -> bool:
        return self._runner.busy or self._soon.isActive()

    @property
    def outlines(self) -> Any:
        source = self._session.source
        return source.companions.get(OUTLINES) if source else None

    def trace(self, points: NDArray[Any], width: float) -> None:
        """Show a line that is being drawn, given as (t, z, y, x), until the next redrawing."""
        import cv2

        if (layer := self.outlines) is not None:
            picture, corner, step = self._drawn
            line = np.rint((points[:, 2:] - corner) / step).astype(np.int32)[:, ::-1]
            thickness = max(round(width / step), 2)
            cv2.polylines(picture, [line], False, (240, 228, 66, 255), thickness)
            layer.refresh()

    def redraw(self) -> None:
        if self._open:
            self._soon.start()

    def _draw(self) -> None:
        source, proof, viewer = self._session.source, self._desk.proof, self._session.viewer
        if source is None or proof is None or not self._open:
            return
        from_above = viewer.dims.ndisplay == 2 and all(
            source.image.label_axes[axis - viewer.dims.ndim] in "YX"
            for axis in viewer.dims.displayed
        )
        if self._presented != (proof, from_above):
            self._present(source, proof, from_above)
        if not from_above:
            self._color_labels(source)
        if not from_above or (view := visible_box(viewer, source)) is None:
            return
        wanted = _LINE_WIDTH * screen_pixel(viewer, source)
        # Magnified pixels must all be the same size, or straight edges would look ragged.
        step = wanted if wanted > 1 else 1 / round(1 / wanted)
        _, height, width = view.shape
        # The margin keeps the outlines there while the view is dragged.
        box = view.grown((0, height // 3, width // 3), source.image.volume_shape)
        ys, xs = (
            step * (np.arange(start // step, max(stop // step, start // step + 1)) + 0.5)
            for start, stop in zip(box.start[1:], box.stop[1:], strict=True)
        )
        look, corner = Look.of(self._desk.sheet), (box.t, box.start[0], ys[0] - 0.5, xs[0] - 0.5)

        def show(picture: NDArray[np.uint8]) -> None:
            if proof is self._desk.proof and source is self._session.source and self._open:
                self._show_outlines(source, picture, corner, step)

        self._runner.start(partial(draw_view, look, proof, box.t, box.start[0], ys, xs), show)

    def _show_outlines(
        self, source: Source, picture: NDArray[Any], corner: Any, step: float
    ) -> None:
        axes, is_new = source.image.label_axes, OUTLINES not in source.companions
        order = [*("TZYX".index(axis) for axis in axes), 4]
        data = np.moveaxis(picture[None, None], order, range(-len(order), 0))
        layer = self._session.show(
            source,
            OUTLINES,
            data.reshape(data.shape[-len(order) :]),
            "image",
            offset=source.from_grid(corner),
            step=source.from_grid((1, 1, step, step)),
        )
        self._drawn = picture, np.array(corner[2:]), step
        if is_new:
            self.layer_added.emit(layer)
            self._session.viewer.layers.selection.active = layer

    def _present(self, source: Source, proof: Proof, from_above: bool) -> None:
        """Clear the view of what the other widgets show, and bring the cells forward."""
        is_new = not self._presented or self._presented[0].scene is not proof.scene
        self._presented = proof, from_above
        for role, layer in source.companions.items():
            if role in _IN_THE_WAY and layer.visible and is_new:
                layer.visible = False
                self._set_aside.add(layer)
        if (active := self._session.viewer.layers.selection.active) and active in self._set_aside:
            self._was_active = active
        if proof.is_preview:
            self._session.remove(source, LABELS)
        else:
            self._show_labels(source, proof, visible=not from_above)
        if (outlines := self.outlines) is not None:
            outlines.visible = from_above
            if is_new:
                self.layer_added.emit(outlines)
                self._session.viewer.layers.selection.active = outlines

    def _show_labels(self, source: Source, proof: Proof, visible: bool) -> None:
        labels, old = proof.labels, source.companions.get(LABELS)
        if old is not None and (old.multiscale or labels.levels):
            self._session.remove(source, LABELS)
        data = [labels.data, *labels.levels] if labels.levels else labels.data
        layer = self._session.show(source, LABELS, data, visible=visible)
        layer.events.editable.connect(_lock)
        layer.editable = False

    def _color_labels(self, source: Source) -> None:
        look, layer = Look.of(self._desk.sheet), source.companions.get(LABELS)
        parts = (layer, look.rgb, look.shown, look.selected)
        if layer is None or all(map(operator.is_, parts, self._colored)):
            return
        self._colored = parts
        if 0 < look.labels.max(initial=0) < _MOST_COLORS:
            colors = np.zeros((look.labels.max() + 1, 4))
            colors[look.labels] = np.column_stack([look.rgb / 255, look.shown])
            colors[look.labels[look.selected]] = 1
            layer.colormap = CyclicLabelColormap(colors=colors)

    def _refresh_labels(self) -> None:
        source = self._session.source
        if source and LABELS in source.companions:
            source.companions[LABELS].refresh()

    def _visit(self, row: int) -> None:
        source, proof, viewer = self._session.source, self._desk.proof, self._session.viewer
        if source and proof:
            cell = self._desk.sheet.table.iloc[row]
            across = screen_pixel(viewer, source) * min(viewer.canvas.size) / proof.width(cell)
            is_clear = _CELLS_ACROSS / 3 < across < _CELLS_ACROSS * 2
            span = None if is_clear else _CELLS_ACROSS * max(proof.width(cell), _LEAST_WIDTH)
            go_to(viewer, source, np.rint(position(cell)), span)

    def _on_opened(self, opened: bool) -> None:
        """Give the view back while the user works on samples again."""
        if opened != self._open:
            self._open, self._presented = opened, None
            if not opened:
                self._step_back()
            self.redraw()

    def _step_back(self) -> None:
        source = self._session.source
        for role, layer in source.companions.items() if source else ():
            if layer in self._set_aside or role in (LABELS, OUTLINES):
                layer.visible = layer in self._set_aside
                self._set_aside.discard(layer)
            if layer is self._was_active:
                self._session.viewer.layers.selection.active = layer
        self._was_active = None


def _lock(event: Any) -> None:
    """napari's own brush would change the labels behind the table's back."""
    event.source.editable = False
