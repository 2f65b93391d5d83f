"""The samples that are drawn on each image: a Shapes layer, and a layer of brush strokes."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

import numpy as np
from napari import layers
from numpy.typing import NDArray
from psygnal import Signal

from chromacell._napari import shape_layers
from chromacell._napari.classify.class_list import ClassList
from chromacell._napari.colormaps import class_style
from chromacell._napari.image_layers import METADATA_KEY
from chromacell._napari.placement import place, to_world, transformed
from chromacell._napari.session import Session
from chromacell._napari.shape_files import Imported
from chromacell._napari.shape_layers import CLASS_COLUMN, class_names, set_class_names
from chromacell._napari.source import Source
from chromacell.image import UNNAMED_AXIS, Image
from chromacell.model.classes import MAX_CLASSES, PixelClass
from chromacell.shapes import Shape

SHAPES, BRUSH = "samples", "brush"
_UNDO_STEPS = 30
_FINISHED = ("added", "changed", "removed")


@dataclass(frozen=True)
class Drawing:
    """What is drawn on an image, in a form that a worker may read."""

    name: str
    image: Image
    shapes: Sequence[Shape]
    brush: NDArray[Any] | None

    def all_shapes(self, classes: Sequence[PixelClass]) -> list[Shape]:
        """List the shapes that have a class, and over them the brush strokes."""
        from chromacell.learning.collect import annotation_shapes

        strokes = [] if self.brush is None else annotation_shapes(self.image, self.brush, classes)
        return [*(shape for shape in self.shapes if shape.class_name), *strokes]


class Drawings:
    """Keeps each image's drawing, and keeps its shapes in step with the classes."""

    edited = Signal(object)
    """The drawing on this source has changed."""
    drawn_on = Signal()
    """The user has begun another shape."""
    layer_added = Signal(object)

    def __init__(self, session: Session) -> None:
        self.session = session
        self.classes = ClassList()
        self.classes.changed.connect(self._recolor)
        self.classes.renamed.connect(self._rename)
        self._history: WeakKeyDictionary[layers.Layer, deque[list[Shape]]] = WeakKeyDictionary()
        self._unfinished: WeakSet[layers.Layer] = WeakSet()
        self._plane: tuple[float, ...] = ()
        events = session.viewer.layers.events
        events.removing.connect(self._on_removing)
        events.inserted.connect(self._on_inserted, position="last")
        for layer in list(session.viewer.layers):
            self._adopt(layer)

    def read(self, source: Source) -> Drawing:
        brush = source.companions.get(BRUSH)
        return Drawing(
            source.name, source.image, self.shapes(source), brush.data if brush else None
        )

    def shapes(self, source: Source) -> list[Shape]:
        layer = source.companions.get(SHAPES)
        if layer is not None and layer in self._unfinished:
            return self._history[layer][-1]
        return shape_layers.layer_shapes(self.session.viewer, source, layer) if layer else []

    def is_unfinished(self, layer: layers.Layer) -> bool:
        """Tell whether a shape is still being drawn."""
        return layer in self._unfinished

    def all_layers(self, role: str) -> Iterator[Any]:
        return (each.companions[role] for each in self.session.sources if role in each.companions)

    def has(self, pixel_class: PixelClass) -> bool:
        """Tell whether a class is drawn on any open image."""
        return any(
            pixel_class.name in class_names(each) for each in self.all_layers(SHAPES)
        ) or any(pixel_class.value in each.data for each in self.all_layers(BRUSH))

    def shapes_layer(self, source: Source) -> layers.Shapes:
        """Give the image's Shapes layer. If it has none, take the user's empty one or make one."""
        if SHAPES not in source.companions:
            layer = next((each for each in self.free_layers(source) if not each.nshapes), None)
            if layer is None:
                name = f"{SHAPES} · {source.name}"
                layer = layers.Shapes(ndim=source.layers[0].ndim, name=name, opacity=1)
            place(layer, source.placement())
            self.use(source, layer)
        return source.companions[SHAPES]

    def free_layers(self, source: Source) -> list[layers.Shapes]:
        """List the user's own Shapes layers that could hold an image's samples, top first."""
        return [
            layer
            for layer in reversed(self.session.viewer.layers)
            if isinstance(layer, layers.Shapes)
            and layer.visible
            and layer.ndim == source.layers[0].ndim
            and not self.session.owner(layer)
        ]

    def brush_layer(self, source: Source) -> layers.Labels:
        """Give the image's layer of brush strokes, making it if there is none."""
        if source.is_slide:
            raise ValueError("The image is too large to paint on. Use Stroke or Lasso.")
        if BRUSH not in source.companions:
            blank = np.zeros(source.image.label_shape, np.uint8)
            self.use(source, self.session.show(source, BRUSH, blank, opacity=0.9))
        return source.companions[BRUSH]

    def use(self, source: Source, layer: layers.Layer) -> None:
        """Take a Shapes or a Labels layer as the image's samples. The one before stays open."""
        if isinstance(imported := layer.metadata.get(METADATA_KEY), Imported):
            del layer.metadata[METADATA_KEY]
            self.classes.merge(imported.classes)
            if layer.ndim == source.layers[0].ndim:
                place(layer, source.placement())
            else:
                self.add(source, imported.shapes)
                layer.visible = False
                return
        if isinstance(layer, layers.Labels):
            self._use_brush(source, layer)
        elif layer.ndim == source.layers[0].ndim:
            self._use_shapes(source, layer)
        else:
            self.add(source, shape_layers.layer_shapes(self.session.viewer, source, layer))
            layer.visible = False
            return
        self._recolor()
        self.layer_added.emit(layer)
        self.edited.emit(source)

    def add(
        self, source: Source, shapes: Sequence[Shape], classes: Sequence[PixelClass] = ()
    ) -> None:
        """Add shapes to an image's drawing, with any classes that are new."""
        self.classes.merge(classes)
        for name in dict.fromkeys(shape.class_name for shape in shapes if shape.class_name):
            self.classes.add(name)
        painted = [s for s in shapes if s.kind == "pixels" and s.class_name and not source.is_slide]
        for shape in painted:
            pixels, _ = shape.pixels((source.image.n_times, *source.image.volume_shape), 2**62)
            grid = source.image.to_grid(self.brush_layer(source).data)
            grid[tuple(pixels.T)] = self.classes.add(shape.class_name).value
        if painted:
            self.brush_layer(source).refresh()
            self.edited.emit(source)
        done = set(painted)
        outlined = shape_layers.drawable(shape for shape in shapes if shape not in done)
        if outlined:
            self._write(source, [*self.shapes(source), *outlined])

    def assign(self, source: Source, indices: set[int], name: str) -> None:
        """Give some shapes another class."""
        layer = self.shapes_layer(source)
        names = class_names(layer)
        set_class_names(layer, [name if i in indices else old for i, old in enumerate(names)])
        self._recolor()
        self._record(source)

    def undo(self, source: Source) -> None:
        """Take back the last change to the shapes."""
        history = self._history.get(source.companions.get(SHAPES, source), deque())
        if len(history) < 2:
            raise ValueError("There is no change to the shapes to undo.")
        history.pop()
        self._write(source, history[-1])

    def erase(self, pixel_class: PixelClass) -> None:
        """Remove all that is drawn for a class."""
        for source in self.session.sources:
            shapes = self.shapes(source)
            kept = [shape for shape in shapes if shape.class_name != pixel_class.name]
            if len(kept) < len(shapes):
                self._write(source, kept)
        self.renumber({pixel_class.value: 0})

    def renumber(self, values: Mapping[int, int]) -> None:
        """Give brush strokes the new values of their classes."""
        for layer in self.all_layers(BRUSH):
            strokes = [(layer.data == old, new) for old, new in values.items() if old != new]
            for where, new in strokes:
                layer.data[where] = new
            layer.refresh()

    def _use_shapes(self, source: Source, layer: layers.Shapes) -> None:
        names = class_names(layer)
        for name in filter(None, dict.fromkeys(names)):
            self.classes.add(name)
        set_class_names(layer, names)
        self.session.attach(source, SHAPES, layer)
        self._history[layer] = deque([self.shapes(source)], _UNDO_STEPS)
        layer.events.data.connect(self._on_shapes)
        for name in ("scale", "translate", "affine", "edge_width"):
            layer.events[name].connect(self._on_reshaped)

    def _use_brush(self, source: Source, layer: layers.Labels) -> None:
        lies_on_it = np.array_equal(layer.level_shapes[0], source.image.label_shape)
        if not (lies_on_it and isinstance(layer.data, np.ndarray)):
            raise ValueError(
                f"The layer {layer.name!r} does not cover the image pixel for pixel. Use Brush."
            )
        highest = int(layer.data.max())
        if highest > MAX_CLASSES:
            raise ValueError(f"The layer {layer.name!r} numbers objects, not classes. Use Brush.")
        while highest > max(each.value for each in self.classes):
            self.classes.add()
        self.classes.pick(self.classes.current)
        self.session.attach(source, BRUSH, layer)
        layer.events.paint.connect(self._on_edit)
        layer.events.set_data.connect(self._on_brush_redrawn)

    def _write(self, source: Source, shapes: Sequence[Shape]) -> None:
        layer, units = self.shapes_layer(source), self.session.viewer.layers.units
        matrix = np.linalg.inv(to_world(layer, units)) @ to_world(source.layers[0], units)
        options = shape_layers.shapes_options(shapes, self.classes)
        names = options.pop("features")[CLASS_COLUMN]
        options["edge_width"] = [w * np.linalg.norm(matrix[:-1, -2]) for w in options["edge_width"]]
        self._unfinished.discard(layer)
        with layer.events.data.blocker(self._on_shapes):
            layer.selected_data = set()
            layer.data = []
            if shapes:
                layer.add(
                    [transformed(matrix, source.from_grid(s.vertices)) for s in shapes], **options
                )
        set_class_names(layer, names)
        self._record(source)

    def _on_shapes(self, event: Any) -> None:
        layer, source = event.source, self.session.owner(event.source)
        if str(event.action) == "adding":  # The layer holds the shape while it is being drawn.
            self._unfinished.add(layer)
            self.drawn_on.emit()
        elif source and str(event.action) in _FINISHED:
            self._unfinished.discard(layer)
            if len(layer.features) != layer.nshapes:
                set_class_names(layer, class_names(layer))
            self._record(source)

    def _record(self, source: Source) -> None:
        shapes, history = self.shapes(source), self._history[source.companions[SHAPES]]
        for name in {shape.class_name for shape in shapes} - {""}:
            self.classes.add(name)
        if not (history and shape_layers.same_shapes(history[-1], shapes)):
            history.append(shapes)
        self.edited.emit(source)

    def _on_reshaped(self, event: Any) -> None:
        source = self.session.owner(event.source)
        if source and not shape_layers.same_shapes(
            self._history[event.source][-1], self.shapes(source)
        ):
            self._record(source)

    def _on_edit(self, event: Any) -> None:
        if source := self.session.owner(event.source):
            self.edited.emit(source)

    def _on_brush_redrawn(self, event: Any) -> None:
        # Undo and redo send no event of their own: they redraw while the plane stays the same.
        before, self._plane = self._plane, self.session.viewer.dims.point
        if before in (self._plane, ()):
            self._on_edit(event)

    def _on_inserted(self, event: Any) -> None:
        self._adopt(event.value)

    def _adopt(self, layer: layers.Layer) -> None:
        """Take shapes that have classes as the samples of the image beneath, if it has none."""
        if not isinstance(layer, layers.Shapes) or self.session.owner(layer):
            return
        source = self.session.beneath(layer)
        usable = source and CLASS_COLUMN in layer.features and UNNAMED_AXIS not in source.image.axes
        if source and usable and not self.shapes(source):
            self.use(source, layer)

    def _on_removing(self, event: Any) -> None:
        layer = self.session.viewer.layers[event.index]
        if layer in (*self.all_layers(SHAPES), *self.all_layers(BRUSH)):
            self.edited.emit(self.session.owner(layer))

    def _rename(self, old: str, new: str) -> None:
        for layer in self.all_layers(SHAPES):
            set_class_names(layer, [new if name == old else name for name in class_names(layer)])
        for history in self._history.values():
            for shapes in history:
                shapes[:] = renamed(shapes, old, new)

    def _recolor(self) -> None:
        for layer in self.all_layers(SHAPES):
            if layer.nshapes:
                for name, value in shape_layers.colors(class_names(layer), self.classes).items():
                    setattr(layer, name, value)
        for layer in self.all_layers(BRUSH):
            with layer.events.set_data.blocker(self._on_brush_redrawn):
                for name, value in class_style(self.classes, see_through=False).items():
                    setattr(layer, name, value)


def renamed(shapes: Sequence[Shape], old: str, new: str) -> list[Shape]:
    return [
        replace(shape, class_name=new) if shape.class_name == old else shape for shape in shapes
    ]
