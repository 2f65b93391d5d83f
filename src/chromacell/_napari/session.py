"""What the widgets of one viewer share: its images, the chosen one, the model and its result."""

import weakref
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from napari import layers
from napari.components import ViewerModel
from numpy.typing import ArrayLike, NDArray
from psygnal import Signal

from chromacell._napari.image_layers import METADATA_KEY
from chromacell._napari.placement import place, to_world
from chromacell._napari.saved import Saved
from chromacell._napari.source import Source, origin_of, require_named_axes
from chromacell.image import Array, Image

if TYPE_CHECKING:
    from chromacell.model.model import Model

_IMAGE_EVENTS = ("data", "scale", "translate", "rotate", "shear", "affine", "units", "axis_labels")
_sessions: dict[int, "Session"] = {}


def session_of(viewer: ViewerModel) -> "Session":
    """Give the one session of a viewer, which lasts as long as the viewer does."""
    # Widgets get a proxy, through which layers would not be identical to themselves.
    viewer = getattr(viewer, "__wrapped__", viewer)
    if id(viewer) not in _sessions:
        _sessions[id(viewer)] = Session(viewer)
        weakref.finalize(viewer, _sessions.pop, id(viewer))
    return _sessions[id(viewer)]


class Session:
    """The state that outlives any one widget.

    Attributes
    ----------
    sources
        The open images.
    source
        The chosen one: the newest, until the user picks another.
    model
        The model that was last learned or opened.
    open_panels
        The ids of our open widgets. While there is none, other images are left visible.
    """

    changed = Signal()
    """The chosen image, the model or the class map is another one."""
    sources_changed = Signal()
    image_changed = Signal(object)
    """The pixels, channels, axes or pixel size of this source have changed."""

    def __init__(self, viewer: ViewerModel) -> None:
        self._viewer = weakref.ref(viewer)
        self.sources: list[Source] = []
        self.source: Source | None = None
        self.model: Model | None = None
        self.saved = Saved()
        self._class_map: tuple[Image, NDArray[np.uint8]] | None = None
        self._hidden: weakref.WeakSet[layers.Layer] = weakref.WeakSet()
        self._parts: dict[type, Any] = {}
        self.open_panels: set[int] = set()
        for layer in list(viewer.layers):
            self._take(layer)
        viewer.layers.events.inserted.connect(self._on_inserted, position="last")
        viewer.layers.events.removed.connect(self._on_removed, position="last")
        viewer.layers.selection.events.active.connect(self._on_activated, position="last")

    @property
    def viewer(self) -> ViewerModel:
        viewer = self._viewer()
        if viewer is None:
            raise ValueError("The window has been closed. Open it again.")
        return viewer

    @property
    def image(self) -> Image | None:
        return self.source.image if self.source else None

    @property
    def class_map(self) -> NDArray[np.uint8] | None:
        """The model's classes for all of the chosen image, or None if they are not computed."""
        return self._class_map[1] if self._class_map and self._class_map[0] is self.image else None

    def require_source(self) -> Source:
        """Give the chosen image, or say what the user must do first."""
        if self.source is None:
            raise ValueError("No image is open. Drop one on the window, or use File > Open Sample.")
        require_named_axes(self.source.image)
        return self.source

    def owner(self, layer: layers.Layer) -> Source | None:
        """Find the image that a layer is a companion of."""
        return next((each for each in self.sources if layer in each.companions.values()), None)

    def beneath(self, layer: layers.Layer) -> Source | None:
        """Find the image that a layer lies on: for the top layer, that is the chosen one."""
        stack = self.viewer.layers
        below = [
            source
            for other in list(stack)[: stack.index(layer)]
            for source in self.sources
            if other in source.layers
        ]
        return self.source if layer is stack[-1] else below[-1] if below else None

    def part(self, kind: type) -> Any:
        """Give the session's one ``kind(session)``: state that a closed widget must not lose."""
        if kind not in self._parts:
            self._parts[kind] = kind(self)
        return self._parts[kind]

    def unsaved(self) -> list[str]:
        """Say what closing the viewer would lose, and how to save it, as the parts see it."""
        parts = (part for part in self._parts.values() if hasattr(part, "unsaved"))
        return [sentence for part in parts for sentence in part.unsaved()]

    def set_model(self, model: "Model | None", class_map: NDArray[np.uint8] | None = None) -> None:
        """Publish a model, with its classes for all of the chosen image if they are known."""
        self.model = model
        image = self.image
        self._class_map = None if class_map is None or image is None else (image, class_map)
        self.changed.emit()

    def select(self, source: Source | None) -> None:
        """Choose an image, and hide the others with all that lies on them."""
        self.source = source
        for other in self.sources:
            for layer in (*other.layers, *other.companions.values()):
                if other is not source and layer.visible and self.open_panels:
                    layer.visible = False
                    self._hidden.add(layer)
                elif other is source and layer in self._hidden:
                    layer.visible = True
                    self._hidden.discard(layer)
        self.changed.emit()

    def show(
        self,
        source: Source,
        role: str,
        data: Array,
        kind: str = "labels",
        *,
        offset: ArrayLike = 0,
        step: ArrayLike = 1,
        **properties: Any,
    ) -> Any:
        """Lay data with the image's `label_axes` on it, in the one layer that has this role.

        A new layer leaves the active layer as it is, so that drawing goes on.
        """
        where = source.placement(offset, step)
        if (layer := source.companions.get(role)) is not None:
            layer.data = data
            place(layer, where)
            for name, value in properties.items():
                setattr(layer, name, value)
            return layer
        options = {"name": f"{role} · {source.name}", "metadata": {METADATA_KEY: role}}
        options |= {"rgb": data.ndim > len(where["scale"])} if kind == "image" else {}
        layer = layers.Layer.create(data, options | where | properties, kind)
        self.attach(source, role, layer)
        return layer

    def attach(self, source: Source, role: str, layer: layers.Layer) -> None:
        """Make a layer the image's companion. A new one goes under the drawings."""
        source.companions[role] = layer
        stack = self.viewer.layers
        if layer not in stack:
            active = stack.selection.active
            mode = active.mode if active else None
            drawn = [source.companions.get(name) for name in ("samples", "brush")]
            under = [*source.layers, *(c for c in source.companions.values() if c not in drawn)]
            place_at = max(stack.index(other) for other in under if other in stack) + 1
            with stack.selection.events.active.blocker(self._on_activated):
                stack.append(layer)  # Inserting it lower down trips napari's list of layers up.
                stack.move(len(stack) - 1, place_at)
                if active:
                    stack.selection.active = active
                    active.mode = mode
        if source is not self.source and layer.visible:
            layer.visible = False
            self._hidden.add(layer)

    def remove(self, source: Source, role: str) -> None:
        """Take the layer with this role away, if there is one."""
        if role in source.companions:
            self.viewer.layers.remove(source.companions[role])

    def set_channels(self, source: Source, channels: Sequence[layers.Image]) -> None:
        """Say which layers make up an image. A layer left out becomes an image of its own."""
        freed = [layer for layer in source.layers if layer not in channels]
        for layer in channels:
            self._watch(layer)
            if layer not in source.layers:
                self._release(layer)
        source.layers = list(channels)
        self.sources += [Source([layer]) for layer in freed]
        self._refresh(source)
        self.sources_changed.emit()
        self.select(source)

    def _on_inserted(self, event: Any) -> None:
        self._take(event.value)

    def _on_activated(self, event: Any) -> None:
        """A click on another image in the layer list chooses it, so that nobody draws blind."""
        for source in self.sources:
            if source is not self.source and event.value in (
                *source.layers,
                *source.companions.values(),
            ):
                self.select(source)

    def _take(self, layer: layers.Layer) -> None:
        if not isinstance(layer, layers.Image) or isinstance(layer.metadata.get(METADATA_KEY), str):
            return
        if any(layer in source.layers for source in self.sources):
            return
        self._watch(layer)
        if self.sources and _is_channel_of(self.sources[-1], layer):
            self.sources[-1].layers.append(layer)
            self._refresh(self.sources[-1])
        else:
            self.sources.append(Source([layer]))
        self.sources_changed.emit()
        self.select(self.sources[-1])

    def _watch(self, layer: layers.Image) -> None:
        for name in _IMAGE_EVENTS:
            layer.events[name].connect(self._on_image_event, position="last")
        layer.events.name.connect(self._on_renamed)

    def _on_removed(self, event: Any) -> None:
        for source in self.sources:
            kept = source.companions.items()
            source.companions = {role: layer for role, layer in kept if layer is not event.value}
        self._release(event.value)
        self.sources_changed.emit()
        if self.source not in self.sources:
            self.select(self.sources[-1] if self.sources else None)

    def _release(self, layer: layers.Layer) -> None:
        for source in [source for source in self.sources if layer in source.layers]:
            if len(source.layers) == 1:
                self.sources.remove(source)
                for orphan in source.companions.values() if self.sources else ():
                    orphan.visible = False  # It would seem to belong to the next image.
            else:
                source.layers.remove(layer)
                self._refresh(source)

    def _on_image_event(self, event: Any) -> None:
        for source in self.sources:
            if event.source in source.layers:
                self._refresh(source)

    def _on_renamed(self) -> None:
        self.sources_changed.emit()

    def _refresh(self, source: Source) -> None:
        source.refresh()
        self.image_changed.emit(source)
        if source is self.source:
            self.changed.emit()


def _is_channel_of(source: Source, layer: layers.Image) -> bool:
    if source.origin or origin_of(layer):
        return source.origin is origin_of(layer)
    # napari and other readers blend every channel after the first additively.
    first = source.layers[0]
    return (
        layer.blending == "additive"
        and layer.source.path == first.source.path
        and source.fits(layer)
        and np.allclose(to_world(layer), to_world(first))
    )
