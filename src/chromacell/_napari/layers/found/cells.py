"""The cells in the viewer: their labels, their tracks, and outlines that follow the view."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from napari.utils.colormaps import Colormap, CyclicLabelColormap
from numpy.typing import NDArray

from chromacell._napari.layers.canvas import Canvas
from chromacell._napari.layers.found.picture import cell_width, draw_view
from chromacell._napari.layers.frame import Frame
from chromacell._napari.state.cells import CellStore
from chromacell._napari.state.session import CELL_STEPS
from chromacell._napari.state.table import TRACK_COLORS, position
from chromacell.image import GRID_AXES, Box

if TYPE_CHECKING:
    from chromacell.project.review import ReviewedCells

_LINE_WIDTH = 1.6  # in pixels of the screen
_MOST_COLORS = 2**16 - 2  # that a colormap of napari's holds
_CELLS_ACROSS = 6
_LEAST_WIDTH = 24  # in pixels, so that a speck does not fill the screen with blocks


class CellLayers:
    """Draws only what is on screen, so recolouring costs the same for any number of cells.

    napari's colormaps take seconds to colour 100,000 labels one by one. The labels themselves
    are in a second layer, for other plugins and for 3-D and side views.
    """

    def __init__(self, canvas: Canvas, store: CellStore) -> None:
        self._canvas, self._session, self._store = canvas, canvas.session, store
        self._shown: dict[str, tuple[Any, ...]] = {}
        self._picture: tuple[NDArray[np.uint8], Any, float] | None = None
        store.table.visited.connect(self._visit)

    @property
    def layer(self) -> Any:
        """The layer that takes the clicks on cells."""
        frame = self._canvas.frame
        return self._canvas["outlines" if frame and frame.is_from_above else "cells"]

    def follow(self) -> None:
        canvas, session, store = self._canvas, self._session, self._store
        frame, cells = canvas.frame, store.reviewed
        if frame is None or session.step not in CELL_STEPS:
            canvas.remove("cells", "outlines", "tracks")
            session.jobs.cancel("outlines")
        elif cells is None or frame.image is not session.image:
            session.jobs.cancel("outlines")
            canvas.remove("tracks")
            # The layers wait for the next cells, since making others takes longer.
            for role, channels in (("cells", ()), ("outlines", (4,))):
                if canvas[role] is not None and self._is_new(role, frame):
                    canvas.show(role, np.zeros((1,) * frame.layer.ndim + channels, np.uint8))
        elif store.tabled is cells:
            self._show_labels(frame, cells)
            self._show_tracks(frame, cells)
            if not frame.is_from_above:
                session.jobs.cancel("outlines")
                canvas.remove("outlines")
            elif session.view:
                self._draw(frame, cells, session.view)

    def trace(self, points: NDArray[Any], width: float) -> None:
        """Show a line that is being drawn through grid points, until the next redrawing."""
        import cv2

        if (layer := self._canvas["outlines"]) is not None and self._picture:
            picture, corner, step = self._picture
            line = np.rint((points[:, 2:] - corner[2:]) / step).astype(np.int32)[:, ::-1]
            cv2.polylines(picture, [line], False, (240, 228, 66, 255), max(round(width / step), 2))
            layer.refresh()
            self._session.jobs.cancel("outlines")

    def _is_new(self, role: str, *content: Any) -> bool:
        """Tell whether a layer shows something else so far, and note that it will not."""
        before, self._shown[role] = self._shown.get(role), content
        return before != content or self._canvas[role.partition(" ")[0]] is None

    def _show_labels(self, frame: Frame, cells: "ReviewedCells") -> None:
        canvas, labels, table = self._canvas, cells.labels, self._store.table
        if cells.corner and frame.is_from_above:
            canvas.remove("cells")
            return
        if self._is_new("cells", frame, labels, self._store.revision):
            data = [labels.data, *labels.levels] if labels.levels else labels.data
            layer = canvas.show("cells", data, corner=cells.corner or (0,) * 4, visible=False)
            layer.events.editable.connect(_lock)
            layer.editable = False
        if self._is_new("cells seen", canvas["cells"], frame.is_from_above):
            canvas["cells"].visible = not frame.is_from_above
        if (
            not frame.is_from_above
            and self._is_new("cells colours", canvas["cells"], table.revision)
            and 0 < table.labels.max(initial=0) < _MOST_COLORS
        ):
            colors = np.zeros((table.labels.max() + 1, 4))
            colors[table.labels] = np.column_stack([table.coloring.rgb / 255, table.shown])
            colors[table.labels[table.selected]] = 1
            canvas["cells"].colormap = CyclicLabelColormap(colors=colors)

    def _show_tracks(self, frame: Frame, cells: "ReviewedCells") -> None:
        # napari takes a Tracks layer's first axis for time.
        if not (
            cells.tracks and len(cells.cells.table) and frame.image.label_axes in ("TYX", "TZYX")
        ):
            self._canvas.remove("tracks")
        elif self._is_new("tracks", frame, cells, self._store.revision):
            (data, graph), count = cells.tracks.napari_tracks(), len(TRACK_COLORS)
            self._canvas.remove("tracks")
            self._canvas.show(
                "tracks",
                data,
                "tracks",
                graph=graph,
                features={"colour": (data[:, 0] % count + 0.5) / count},
                color_by="colour",
                colormaps_dict={"colour": Colormap(TRACK_COLORS, interpolation="zero")},
                blending="translucent_no_depth",
                tail_length=12,
            )

    def _draw(self, frame: Frame, cells: "ReviewedCells", view: Box) -> None:
        wanted = _LINE_WIDTH * frame.screen_pixel
        # Magnified pixels must all be the same size, or straight edges would look ragged.
        step = wanted if wanted > 1 else 1 / round(1 / wanted)
        # The margin keeps the outlines there while the view is dragged.
        box = view.grown((0, view.shape[1] // 3, view.shape[2] // 3), frame.image.volume_shape)
        ys, xs = (
            step * (np.arange(start // step, max(stop // step, start // step + 1)) + 0.5)
            for start, stop in zip(box.start[1:], box.stop[1:], strict=True)
        )
        table, t, z = self._store.table, box.t, box.start[0]
        key = frame, cells, table.revision, box, step
        if self._canvas["outlines"] is None and "outlines" not in self._session.jobs.busy:
            self._session.jobs.cancel("outlines")
        work = partial(draw_view, table.look(cells.examples), cells, t, z, ys, xs)
        done = partial(self._show_outlines, frame, (t, z, ys[0] - 0.5, xs[0] - 0.5), step)
        self._session.jobs.start("outlines", work, done, key=key)

    def _show_outlines(self, frame: Frame, corner: Any, step: float, picture: NDArray[Any]) -> None:
        if frame is self._canvas.frame:
            order = [*(GRID_AXES.index(axis) for axis in frame.image.label_axes), 4]
            data = np.moveaxis(picture[None, None], order, range(-len(order), 0))
            data, is_new = data.reshape(data.shape[-len(order) :]), self._canvas["outlines"] is None
            self._canvas.show("outlines", data, "image", corner, (1, 1, step, step), rgb=True)
            self._picture, self._shown["outlines"] = (picture, np.array(corner), step), ()
            if is_new:
                self._session.touch()

    def _visit(self, row: int) -> None:
        if (frame := self._canvas.frame) and (cells := self._store.reviewed):
            cell = self._store.table.table.iloc[row]
            width = max(cell_width(cells, cell), _LEAST_WIDTH)
            across = frame.screen_pixel * min(self._canvas.viewer.canvas.size) / width
            is_clear = _CELLS_ACROSS / 3 < across < _CELLS_ACROSS * 2
            frame.go_to(np.rint(position(cell)), None if is_clear else _CELLS_ACROSS * width)


def _lock(event: Any) -> None:
    """napari's own brush would change the labels behind the table's back."""
    event.source.editable = False
