"""The image on show, and the few layers that lie on it."""

import weakref
from collections.abc import Iterable
from typing import Any

import numpy as np
from napari import layers
from napari.components import ViewerModel
from numpy.typing import ArrayLike

from chromacell._napari.layers import internals
from chromacell._napari.layers.foreign import ForeignImages
from chromacell._napari.layers.frame import Frame, place
from chromacell._napari.layers.images import METADATA_KEY, LayerData, image_layers
from chromacell._napari.state.files import ProjectFiles
from chromacell._napari.state.session import Session
from chromacell.image import Array, Image

ROLES = (
    *("classes", "hues", "clusters", "recoloured", "finished", "confidence", "unfamiliar"),
    *("cells", "outlines", "tracks", "hint", "brush", "samples", "examples", "regions"),
)
"""The layers that can lie on the image, from the bottom one to the top one."""

_SETTLING = 0.03  # seconds


class Canvas:
    """Shows one image at a time. The next one takes over its layers, which is ten times as quick.

    Attributes
    ----------
    frame
        Where the image lies. None until it is shown with named axes.
    channels
        The layers of the image.
    attendants
        The widgets that are open. While there is none, the viewer is left alone.
    """

    def __init__(self, viewer: ViewerModel, session: Session, files: ProjectFiles) -> None:
        self._viewer, self.session = weakref.ref(viewer), session
        self.frame: Frame | None = None
        self.channels: list[layers.Image] = []
        self.attendants: set[int] = set()
        self._foreign = ForeignImages(session, files)
        self._own: list[layers.Image] = []
        self._roles: dict[str, Any] = {}
        self._hidden: weakref.WeakSet[layers.Layer] = weakref.WeakSet()
        self._shown: tuple[str | None, Image | None] = None, None
        self._is_arranging = False
        session.changed.connect(self._follow)
        stack, camera, dims = viewer.layers, viewer.scene.camera.events, viewer.dims.events
        stack.events.inserted.connect(self._on_inserted)
        stack.events.removing.connect(internals.make_gl_current)
        stack.events.removed.connect(self._on_removed)
        stack.selection.events.active.connect(self._on_activated)
        for event in (camera.center, camera.zoom, dims.point, dims.order, dims.ndisplay):
            event.connect(self._on_view_changed)
        viewer.canvas.events.size.connect(self._on_view_changed)

    @property
    def viewer(self) -> Any:
        return self._viewer()

    @property
    def active(self) -> Any:
        return self.viewer.layers.selection.active

    def __getitem__(self, role: str) -> Any:
        """Give the layer that has a role, or None."""
        return self._roles.get(role)

    def is_own(self, layer: layers.Layer) -> bool:
        return layer in self._own or layer in self._roles.values()

    def show(
        self,
        role: str,
        data: Array,
        kind: str = "labels",
        corner: ArrayLike = (0,) * 4,
        step: ArrayLike = (1,) * 4,
        **properties: Any,
    ) -> Any:
        """Lay data on the image, from a grid point on, in the one layer that has this role.

        `properties` are those of a new layer. It leaves the active layer as it is.
        """
        assert self.frame is not None
        where, layer = self.frame.placement(corner, step), self[role]
        if layer is not None and not (isinstance(data, list) or layer.multiscale):
            layer.data = data
            place(layer, where)
        elif layer is None or kind != "shapes":
            self.remove(role)
            layer = layers.Layer.create(data, {"name": role} | where | properties, kind)
            self._roles[role] = layer
            self._add(layer, sum(self[each] is not None for each in ROLES[ROLES.index(role) + 1 :]))
        return layer

    def remove(self, *roles: str) -> None:
        self._remove([self._roles.pop(role) for role in roles if role in self._roles])

    def activate(self, layer: layers.Layer) -> None:
        layer.visible = True
        if self.active is not layer:
            self.viewer.layers.selection.active = layer

    def set_aside(self, layer: layers.Layer, aside: bool) -> None:
        """Hide a layer of the user's, or show it again if it was we who hid it."""
        if aside and layer.visible:
            layer.visible = False
            self._hidden.add(layer)
        elif not aside and layer in self._hidden:
            layer.visible = True
            self._hidden.discard(layer)

    def _add(self, layer: layers.Layer, beneath: int) -> None:
        """Add a layer under as many of ours as is given."""
        stack, active = self.viewer.layers, self.active
        mode, self._is_arranging = active.mode if active else None, True
        above = sorted(stack.index(each) for each in self._roles.values() if each in stack)
        stack.append(layer)  # Inserting it lower down trips napari's list of layers up.
        if beneath:
            stack.move(len(stack) - 1, above[-beneath])
        if active:
            stack.selection.active, active.mode = active, mode
        self._is_arranging = False
        internals.slice_again(self.viewer)

    def _remove(self, gone: Iterable[layers.Layer]) -> None:
        self._is_arranging = True
        for layer in gone:
            if layer in self.viewer.layers:
                self.viewer.layers.remove(layer)
        self._is_arranging = False

    def _follow(self) -> None:
        session, viewer = self.session, self.viewer
        if viewer is None or not self.attendants:
            return
        known = self._foreign.channels
        self._foreign.take(
            [
                layer
                for layer in viewer.layers
                if isinstance(layer, layers.Image) and layer not in known and not self.is_own(layer)
            ]
        )
        if self._shown != (session.name, session.image) and "session" not in session.jobs.busy:
            self._show_image(session.name, session.image)
            self._look()

    def _show_image(self, name: str | None, image: Image | None) -> None:
        before, viewer = self.frame, self.viewer
        point = (
            before.from_world(viewer.dims.point)
            if before and before.layer in viewer.layers
            else None
        )
        extent = self._extent()
        is_same_image, self._shown, self.frame = self._shown[0] == name, (name, image), None
        foreign = self._foreign.showing(image) if image else []
        wanted = image_layers(image, name or "") if image and not foreign else []
        if not (wanted and self._take_over(wanted, is_same_image)):
            self.remove(*ROLES)
            gone, self._own = self._own, [layers.Layer.create(*each) for each in wanted]
            self._remove(gone)
            for layer in self._own:
                del layer.metadata[METADATA_KEY]
                self._add(layer, 0)
        self.channels = foreign or self._own
        for layer in self._foreign.channels:
            self.set_aside(layer, layer not in self.channels)
        internals.slice_again(viewer)
        if self.channels and not (self.active and self.active.visible):
            self._is_arranging = True
            self.activate(self.channels[-1])
            self._is_arranging = False
        if image and image is self.session.ready:
            self.frame = Frame(viewer, self.channels[0], image)
            if self._extent() != extent or before is None:
                middle = (0, (image.volume_shape[0] - 1) // 2, 0, 0)
                self.frame.fit(point if is_same_image and point is not None else middle)
        elif image:
            self.remove(*ROLES)
            viewer.reset_view()

    def _extent(self) -> object:
        return self.channels[0].extent.world.tolist() if self.channels else None

    def _take_over(self, wanted: list[LayerData], is_same_image: bool) -> bool:
        """Give our layers the next image, if it is of the same kind."""
        first, (data, options, _) = self._own[0] if self._own else None, wanted[0]
        if (
            first is None
            or len(wanted) != len(self._own)
            or first.multiscale
            or options["multiscale"]
        ):
            return False
        units = ["µm" if unit.is_compatible_with("m") else "pixel" for unit in first.units]
        kind = first.rgb, first.axis_labels, first.dtype, tuple(units)
        if kind != (options["rgb"], options["axis_labels"], np.dtype(data.dtype), options["units"]):
            return False
        for layer, (data, options, _) in zip(self._own, wanted, strict=True):
            layer.data, layer.name = data, options["name"]
            place(layer, {"scale": options["scale"]})
            if "contrast_limits" in options and not is_same_image:
                layer.contrast_limits = options["contrast_limits"]
        return True

    def _on_inserted(self) -> None:
        self.session.touch()

    def _on_removed(self, event: Any) -> None:
        layer = event.value
        self._roles = {role: each for role, each in self._roles.items() if each is not layer}
        if layer in self.channels and not self._is_arranging:
            self.frame, self._shown = None, (None, None)
            if layer in self._own:  # The image closes, and stays in the project.
                self._own.remove(layer)
                self.session.show(None)
            self.channels = []
        self._foreign.release(layer)

    def _on_activated(self, event: Any) -> None:
        if self.attendants and not self._is_arranging and event.value in self._hidden:
            self._foreign.choose(event.value)

    def _on_view_changed(self) -> None:
        if self.attendants:
            self.session.jobs.soon("view", self._look, _SETTLING)

    def _look(self) -> None:
        if self.frame and self.viewer and self.frame.image is self.session.image:
            self.session.look_at(self.frame.visible_box())
