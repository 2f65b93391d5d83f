"""Samples that are painted pixel by pixel, in a Labels layer."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from napari import layers

from chromacell._napari.layers.canvas import Canvas
from chromacell._napari.layers.colors import class_style
from chromacell._napari.state.preview import is_slide
from chromacell.errors import InputError
from chromacell.image import Image
from chromacell.model.classes import MAX_CLASSES
from chromacell.shapes import Shape

_SCREEN_WIDTH = 10


class BrushLayer:
    """Keeps a Labels layer and the image's shapes of the kind "pixels" alike."""

    def __init__(self, canvas: Canvas) -> None:
        self._canvas, self._session = canvas, canvas.session
        self._written: tuple[Any, ...] = ()

    @property
    def strokes(self) -> list[Shape]:
        return [shape for shape in self._session.entry.shapes if shape.kind == "pixels"]

    def show(self, shown: bool) -> None:
        canvas, frame, classes = self._canvas, self._canvas.frame, self._session.project.classes
        if frame is None or not shown or is_slide(frame.image):
            canvas.remove("brush")
            return
        if (
            self._written != (canvas["brush"], frame, self.strokes, classes)
            and "brush" not in self._session.jobs.busy
        ):
            image, values = frame.image, {each.name: each.value for each in classes}
            data = np.zeros(image.label_shape, np.uint8)
            for shape in self.strokes:
                pixels, _ = shape.pixels((image.n_times, *image.volume_shape), 2**62)
                image.to_grid(data)[tuple(pixels.T)] = values.get(shape.class_name, 0)
            is_new, layer = canvas["brush"] is None, canvas.show("brush", data, opacity=0.9)
            for name, value in class_style(classes, see_through=False).items():
                setattr(layer, name, value)
            if is_new:
                layer.brush_size = max(round(_SCREEN_WIDTH * frame.screen_pixel), 1)
                layer.events.paint.connect(self._on_paint)
            self._written = layer, frame, self.strokes, classes
        picked, layer = self._session.picked, canvas["brush"]
        if picked and layer is not None and layer.selected_label != picked.value:
            layer.selected_label = picked.value

    def copy(self, layer: layers.Labels) -> None:
        """Add what a layer of the user's holds to the samples."""
        session, (name, image) = self._session, self._session.require_image()
        if layer.multiscale or tuple(layer.data.shape) != image.label_shape:
            raise InputError(f"The layer {layer.name!r} does not cover the image pixel for pixel.")
        if (highest := int(layer.data.max())) > MAX_CLASSES:
            raise InputError(f"The layer {layer.name!r} numbers objects, not classes. Use Brush.")
        while highest > session.project.classes[-1].value:
            session.change(session.project.with_class(f"class {len(session.project.classes) + 1}"))
        layer.visible = False
        self._read(name, image, layer.data, self.strokes)

    def _on_paint(self, event: Any) -> None:
        # napari can tell of a stroke before it has written the pixels.
        read = partial(self._read, *self._session.require_image(), event.source.data)
        self._session.jobs.queue("brush", lambda: None, read)

    def _read(self, name: str, image: Image, data: Any, kept: list[Shape] | None) -> None:
        from chromacell.learning.collect import annotation_shapes

        # Classes may be renamed meanwhile, so the strokes go by value until they are kept.
        numbered = [replace(each, name=str(each.value)) for each in self._session.project.classes]
        work = partial(annotation_shapes, image, data, numbered)
        self._session.jobs.queue("brush", work, partial(self._keep, name, kept))

    def _keep(self, name: str, kept: list[Shape] | None, strokes: list[Shape]) -> None:
        session = self._session
        names = {str(each.value): each.name for each in session.project.classes}
        strokes = [
            replace(s, class_name=names[s.class_name]) for s in strokes if s.class_name in names
        ]
        if name in session.project.images:
            others = [shape for shape in session.project[name].shapes if shape.kind != "pixels"]
            session.draw("shapes", [*others, *(kept or ()), *strokes], name)
            if kept is None and name == session.name:
                self._written = (*self._written[:2], strokes, *self._written[3:])
