"""The layers that the user draws in. Each shows one of the image's drawings, and changes it."""

from collections.abc import Generator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from napari import layers
from numpy.typing import NDArray

from chromacell._napari.layers import internals
from chromacell._napari.layers.canvas import Canvas
from chromacell._napari.layers.drawn.shapes import class_names, colors_of, drawable, shapes_from
from chromacell._napari.layers.frame import Frame, place, to_world, transformed
from chromacell._napari.layers.internals import CLASS_COLUMN
from chromacell._napari.state.preview import is_slide
from chromacell.project.image import DrawingKind
from chromacell.shapes import Shape

LEFT_OUT = "left out"
_ROLES: dict[DrawingKind, str] = {"shapes": "samples", "outlines": "examples", "regions": "regions"}
_SCREEN_WIDTHS: dict[DrawingKind, int] = {"shapes": 5, "outlines": 2, "regions": 3}
_FINISHED = ("added", "changed", "removed")


class DrawingLayer:
    """Keeps a Shapes layer and one drawing of the image on show alike.

    Attributes
    ----------
    lent
        The user's own layers that serve in place of ours, by the name of their image.
    """

    def __init__(self, canvas: Canvas, kind: DrawingKind) -> None:
        self._canvas, self._session, self.kind = canvas, canvas.session, kind
        self.role = _ROLES[kind]
        self.lent: dict[str, layers.Shapes] = {}
        self._name = ""
        self._written: tuple[Any, ...] = ()
        self._colors: Mapping[str, str] = {}
        self._originals: dict[bytes, Shape] = {}
        self._is_writing = False
        self._cased_at = 0.0

    @property
    def layer(self) -> Any:
        lent = self.lent.get(self._session.name or "")
        return (
            lent
            if lent is not None and lent in self._canvas.viewer.layers
            else self._canvas[self.role]
        )

    @property
    def shapes(self) -> tuple[Shape, ...]:
        return getattr(self._session.entry, self.kind)

    @property
    def is_drawing(self) -> bool:
        return self.layer is not None and internals.is_drawing(self.layer)

    def show(self, shown: bool, name: str = "") -> None:
        """Bring the layer up to date, ready to draw shapes of a class, or take it away."""
        canvas, frame = self._canvas, self._canvas.frame
        for layer in self.lent.values():
            canvas.set_aside(layer, not (shown and layer is self.layer))
        if frame is None or not shown or self.layer is not canvas[self.role]:
            canvas.remove(self.role)
        if frame is None or not shown or self.is_drawing:
            return
        if self.layer is None:
            self._watch(canvas.show(self.role, [], "shapes", ndim=frame.layer.ndim, opacity=1))
        self._name, colors = name, self._palette(name)
        if (
            self._written != (self.layer, frame, self.shapes)
            or not colors.items() <= self._colors.items()
        ):
            self._colors = colors
            self._write(frame)
        self._load_pen(frame)

    def borrow(self, layer: layers.Shapes) -> None:
        """Take a layer of the user's as this image's. Its shapes add to those that are there."""
        name, frame = self._session.require_image()[0], self._canvas.frame
        assert frame is not None
        if not layer.nshapes:
            place(layer, frame.placement())
        shapes = self._read(frame, layer)
        if layer.ndim == frame.layer.ndim:
            internals.set_class_names(layer, class_names(layer.features, layer.nshapes))
            self.lent[name] = layer
            self._watch(layer)
            if not self.shapes:
                self._written = layer, frame, tuple(shapes)
        else:
            layer.visible = False
        self._session.draw(self.kind, [*self.shapes, *shapes])

    def assign(self, name: str) -> None:
        """Give the selected shapes a class."""
        layer = self.layer
        names = enumerate(class_names(layer.features, layer.nshapes))
        internals.set_class_names(
            layer, [name if i in layer.selected_data else n for i, n in names]
        )
        self._keep()
        self._recolor()

    def _palette(self, name: str) -> dict[str, str]:
        if self.kind == "shapes":
            return {each.name: each.color for each in self._session.project.classes}
        if self.kind == "outlines":
            return dict.fromkeys({name, *(each.class_name for each in self.shapes)}, "#f0e442")
        shapes = (*self.shapes, Shape("pixels", np.zeros((1, 4)), name))
        return {each.class_name: "#d55e00" if each.is_excluded else "#56b4e9" for each in shapes}

    def _styles(self, names: Sequence[str]) -> dict[str, list[str]]:
        return colors_of(names, self._colors, "55" if self.kind == "shapes" else "18")

    def _watch(self, layer: layers.Shapes) -> None:
        layer.events.data.connect(self._on_data)
        for name in ("scale", "translate", "affine", "edge_width"):
            layer.events[name].connect(self._on_moved)
        for name in ("set_data", "edge_color", "face_color", "edge_width"):
            layer.events[name].connect(self._add_casing, position="last")
        layer.mouse_drag_callbacks.append(self._on_press)

    def _matrix(self, frame: Frame, layer: layers.Shapes) -> NDArray[np.float64]:
        """Map a layer onto the image. One with fewer axes lies on the plane that is shown."""
        viewer, ndim = self._canvas.viewer, frame.layer.ndim
        shared, lifted = min(ndim, layer.ndim), np.zeros((ndim + 1, layer.ndim + 1))
        lifted[-shared - 1 :] = to_world(layer, viewer.layers.units)[-shared - 1 :]
        lifted[: ndim - shared, -1] = viewer.dims.point[-ndim:-shared]
        return np.linalg.inv(frame.matrix) @ lifted

    def _read(self, frame: Frame, layer: layers.Shapes) -> list[Shape]:
        matrix, names = self._matrix(frame, layer), class_names(layer.features, layer.nshapes)
        widths = np.multiply(layer.edge_width, _stretch(matrix))
        vertices = [frame.to_grid(transformed(matrix, each)) for each in layer.data]
        shapes = shapes_from(vertices, layer.shape_type, names, widths, layer.z_index)
        # A layer holds neither holes nor full precision, so what has not moved stays as it was.
        for index, shape in enumerate(shapes):
            if (old := self._originals.get(_key(shape))) and np.isclose(old.width, shape.width):
                is_same = old.class_name == shape.class_name
                shapes[index] = old if is_same else replace(old, class_name=shape.class_name)
        return list(dict.fromkeys(shapes))

    def _write(self, frame: Frame) -> None:
        layer, self._is_writing = self.layer, True
        if self._canvas.is_own(layer):
            place(layer, frame.placement())
        matrix = np.linalg.inv(self._matrix(frame, layer))
        pairs = [(shape, part) for shape in self._outlined(frame) for part in drawable([shape])]
        parts, names = [part for _, part in pairs], [shape.class_name for shape, _ in pairs]
        if layer.nshapes:
            layer.selected_data, layer.data = set(), []
        if parts:
            layer.add(
                [transformed(matrix, frame.from_grid(part.vertices)) for part in parts],
                shape_type=[part.kind for part in parts],
                edge_width=[part.width * _stretch(matrix) for part in parts],
                **self._styles(names),
            )
        internals.set_class_names(layer, names)
        self._originals = {}
        as_held = self._read(frame, layer)
        self._originals = {
            _key(held): shape for held, (shape, _) in zip(as_held, pairs, strict=True)
        }
        self._written, self._is_writing = (layer, frame, self.shapes), False
        self._add_casing()

    def _outlined(self, frame: Frame) -> list[Shape]:
        """List the shapes that this layer shows. Single pixels are the brush's, where it exists."""
        is_all = self.kind != "shapes" or is_slide(frame.image)
        return [shape for shape in self.shapes if is_all or shape.kind != "pixels"]

    def _keep(self) -> None:
        layer, frame = self.layer, self._canvas.frame
        if (
            frame is None
            or self._written[:2] != (layer, frame)
            or frame.image is not self._session.ready
        ):
            return
        outlined, drawn = self._outlined(frame), self._read(frame, layer)
        if drawn != outlined:
            self._originals |= {_key(shape): shape for shape in drawn if shape not in outlined}
            self._session.draw(self.kind, [*drawn, *(s for s in self.shapes if s not in outlined)])
            self._written = layer, frame, self.shapes

    def _recolor(self) -> None:
        if (layer := self.layer).nshapes:
            for name, value in self._styles(class_names(layer.features, layer.nshapes)).items():
                setattr(layer, name, value)

    def _load_pen(self, frame: Frame) -> None:
        layer = self.layer
        # Setting current_properties instead would relabel the shape that was just drawn.
        if (defaults := layer.feature_defaults.iloc[0].to_dict()).get(CLASS_COLUMN) != self._name:
            layer.feature_defaults = pd.DataFrame([defaults | {CLASS_COLUMN: self._name}])
        width = self._width(frame) / _stretch(self._matrix(frame, layer))
        wanted = {f"current_{key}": own[0] for key, own in self._styles([self._name]).items()}
        with layer.block_update_properties():
            for name, value in (wanted | {"current_edge_width": width}).items():
                if (name, value) not in layer.metadata.setdefault("chromacell pen", {}).items():
                    layer.metadata["chromacell pen"][name] = value
                    self._is_writing = True
                    setattr(layer, name, value)
                    self._is_writing, self._cased_at = False, 0.0
        if self._cased_at != frame.screen_pixel:  # It makes napari draw the whole canvas again.
            self._add_casing()

    def _width(self, frame: Frame) -> float:
        width = _SCREEN_WIDTHS[self.kind] * frame.screen_pixel
        return max(round(width), 1) if self.kind == "shapes" else round(width, 2)

    def _add_casing(self) -> None:
        if (
            (frame := self._canvas.frame)
            and (layer := self.layer) is not None
            and not self._is_writing
        ):
            self._cased_at = frame.screen_pixel
            pixel = self._cased_at / _stretch(self._matrix(frame, layer))
            internals.add_casing(self._canvas.viewer, layer, pixel)

    def _on_data(self, event: Any) -> None:
        layer = event.source
        if layer is self.layer and not self._is_writing and str(event.action) in _FINISHED:
            if len(layer.features) != layer.nshapes:
                internals.set_class_names(layer, class_names(layer.features, layer.nshapes))
            with self._session.explaining():
                self._keep()
            self._session.touch()

    def _on_moved(self, event: Any) -> None:
        if event.source is self.layer and not (self._is_writing or self.is_drawing):
            with self._session.explaining():
                self._keep()

    def _on_press(self, layer: layers.Shapes, event: Any) -> Generator[None, None, None]:
        start = event.position
        yield
        while event.type == "mouse_move":
            yield
        # The pause lets napari handle the release first.
        self._session.jobs.soon("dab", partial(self._finish_dab, [start, event.position]))

    def _finish_dab(self, ends: list[Any]) -> None:
        """End a short stroke, which napari would carry on across the image to the next click."""
        layer, frame = self.layer, self._canvas.frame
        if frame and self.is_drawing and layer.mode == "add_path":
            layer.mode = "pan_zoom"  # This drops the open stroke.
            layer.mode = "add_path"
            line, width = frame.from_world(ends), self._width(frame)
            line[:, :2] = np.rint(line[:, :2])
            if np.linalg.norm(line[1] - line[0]) < width:
                line = line.mean(axis=0) + np.outer((-0.5, 0.5), (0, 0, 0, width))
            dab = Shape("line", line, self._name, width)
            self._session.draw(self.kind, [*self.shapes, dab])


def _stretch(matrix: NDArray[Any]) -> float:
    return float(np.sqrt(abs(np.linalg.det(matrix[-3:-1, -3:-1]))))


def _key(shape: Shape) -> bytes:
    return shape.kind.encode() + shape.vertices.tobytes()
