"""The regions to count in, and the areas to leave out of them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from napari import layers
from numpy.typing import NDArray
from psygnal import Signal
from qtpy.QtWidgets import QWidget

from chromacell._napari.panel import Panel, row
from chromacell._napari.session import Session
from chromacell._napari.shape_layers import layer_shapes
from chromacell._napari.source import Source
from chromacell._napari.view import screen_pixel
from chromacell.shapes import Shape

INSIDE, LEFT_OUT = "regions", "left out"
_COLORS = {INSIDE: "#0072b2", LEFT_OUT: "#d55e00"}
_SCREEN_WIDTH = 3


class Regions:
    """Keeps each image's regions in two Shapes layers, which the counts and a run both read."""

    changed = Signal()

    def __init__(self, session: Session) -> None:
        self._session = session
        session.sources_changed.connect(self._announce)  # It also tells of removed layers.

    def read(self, source: Source) -> list[Shape]:
        """Give the regions, with holes where they are left out. An empty list is all the image."""
        regions, holes = (self._drawn(source, role) for role in (INSIDE, LEFT_OUT))
        if holes and not regions:
            regions = [rectangle((0, 0), source.image.volume_shape[1:], "")]
        rings = tuple(map(_ring, holes))
        return [
            replace(each, kind="polygon", vertices=_ring(each), holes=rings) for each in regions
        ]

    def restore(self, source: Source, regions: Sequence[Shape]) -> None:
        """Show the regions of a run, unless others have been drawn."""
        if regions and not self.read(source):
            holes = {ring.tobytes(): ring for each in regions for ring in each.holes}
            outlines = [each.outline() for each in regions]
            for role, rings in ((INSIDE, outlines), (LEFT_OUT, list(holes.values()))):
                if rings:
                    self._layer(source, role).add_polygons([source.from_grid(r) for r in rings])

    def draw(self, role: str) -> None:
        layer = self._layer(self._session.require_source(), role)
        layer.visible = True
        self._session.viewer.layers.selection.active = layer
        layer.mode = "add_polygon_lasso"

    def _layer(self, source: Source, role: str) -> layers.Shapes:
        if role not in source.companions:
            layer = layers.Shapes(
                ndim=source.layers[0].ndim,
                name=f"{role} · {source.name}",
                edge_color=_COLORS[role],
                face_color=_COLORS[role] + ("55" if role == LEFT_OUT else "00"),
                opacity=1,
                **source.placement(),
            )
            self._session.attach(source, role, layer)
            layer.events.data.connect(self._announce)
        layer = source.companions[role]
        layer.current_edge_width = max(
            round(_SCREEN_WIDTH * screen_pixel(self._session.viewer, source)), 1
        )
        return layer

    def _drawn(self, source: Source, role: str) -> list[Shape]:
        layer = source.companions.get(role)
        shapes = layer_shapes(self._session.viewer, source, layer) if layer is not None else []
        return [shape for shape in shapes if not shape.is_stroke]

    def _announce(self) -> None:
        self.changed.emit()


def _ring(shape: Shape) -> NDArray[np.float64]:
    """Give an outline that a layer holds exactly, so that a run knows its regions again."""
    return (shape.outline().round(3) + 0.0).astype(np.float32).astype(float)


def rectangle(start: Sequence[int], stop: Sequence[int], name: str) -> Shape:
    """Make the shape that covers the (y, x) pixels from `start` up to `stop`."""
    (top, left), (bottom, right) = np.subtract([start, stop], 0.5)
    corners = [(top, left), (top, right), (bottom, right), (bottom, left)]
    return Shape("polygon", np.pad(corners, ((0, 0), (2, 0))), name)


def region_buttons(panel: Panel) -> QWidget:
    regions: Regions = panel.session.part(Regions)
    return row(
        panel.button(
            "Outline a region",
            "Drag around an area to count in. It holds for every plane and time point.",
            partial(regions.draw, INSIDE),
        ),
        panel.button(
            "Leave out",
            "Drag around a fold or a pen mark. Neither its cells nor its area count.",
            partial(regions.draw, LEFT_OUT),
        ),
    )
