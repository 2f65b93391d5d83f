"""Image layers that the user, a script or a reader has added. They are hidden, never removed."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from napari import layers

from chromacell._napari.layers.frame import calibration, place, to_world
from chromacell._napari.layers.images import image_of, origin_of
from chromacell._napari.state.files import ProjectFiles
from chromacell._napari.state.session import Session
from chromacell.errors import InputError
from chromacell.image import Image
from chromacell.io.images.find import find_images
from chromacell.io.images.read import read
from chromacell.io.images.source import ImageSource

_EVENTS = ("data", "scale", "translate", "rotate", "shear", "affine", "units", "axis_labels")


@dataclass(eq=False)
class _Group:
    """The channel layers of one image, and the `pixels` by which the project knows it."""

    channels: list[layers.Image]
    pixels: Image = field(init=False)

    @property
    def title(self) -> str:
        origin = origin_of(self.channels[0])
        return origin.name if origin else self.channels[0].name


class ForeignImages:
    """Puts such layers into the project, and keeps it up to date with them."""

    def __init__(self, session: Session, files: ProjectFiles) -> None:
        self._session, self._files = session, files
        self._groups: list[_Group] = []
        self._is_calibrating = False

    @property
    def channels(self) -> list[layers.Image]:
        return [layer for group in self._groups for layer in group.channels]

    def take(self, new: list[Any]) -> None:
        """Add layers to the project, with those of one image as its channels."""
        groups: list[_Group] = []
        for layer in new:
            if groups and _is_channel(groups[-1].channels[0], layer):
                groups[-1].channels.append(layer)
            else:
                groups.append(_Group([layer]))
            for name in _EVENTS:
                layer.events[name].connect(self._on_change, position="last")
        for group in groups:
            group.pixels = image_of(group.channels)
            self._groups.append(group)
            self._add(group)
        # A project that was opened since may have been waiting for one of them.
        session = self._session
        for group in self._groups if session.image is None and session.name else ():
            if group.title == session.name and session.entry.is_missing:
                self._add(group)

    def showing(self, image: Image) -> list[layers.Image]:
        """Give the layers that show the session's image, calibrated like it, if any can."""
        for group in self._groups:
            own = group.pixels
            if own is self._session.entry.pixels and _channel_axes(own) == _channel_axes(image):
                now = image_of(group.channels)
                wanted = calibration(image.label_axes, image.spacing)
                if all(now.spacing.get(axis) == image.spacing.get(axis) for axis in "ZYX"):
                    wanted = (
                        {"axis_labels": wanted["axis_labels"]} if now.axes != image.axes else {}
                    )
                self._is_calibrating = True
                for layer in group.channels:
                    place(layer, wanted)
                self._is_calibrating = False
                return group.channels
        return []

    def choose(self, layer: Any) -> None:
        """Show the image that a layer belongs to, so that nobody draws blind."""
        for group in self._groups:
            if (
                layer in group.channels
                and (name := self._name(group)) != self._session.project.current
            ):
                self._session.show(name) if name else self._add(group)

    def release(self, layer: Any) -> None:
        """Forget a layer that is gone. Work that was done on its image stays in the project."""
        session = self._session
        for group in [each for each in self._groups if layer in each.channels]:
            group.channels.remove(layer)
            if group.channels:
                self._read_again(group)
                continue
            self._groups.remove(group)
            if name := self._name(group):
                project, was_shown = session.project, name == session.project.current
                has_work = project[name].has_work
                session.change(
                    project.with_image(name, pixels=None)
                    if has_work
                    else project.without_image(name)
                )
                if was_shown:
                    session.show(next(filter(None, map(self._name, self._groups[::-1])), None))

    def _name(self, group: _Group) -> str | None:
        images = self._session.project.images.items()
        return next((name for name, each in images if each.pixels is group.pixels), None)

    def _add(self, group: _Group) -> None:
        first = group.channels[0]
        source = origin.source if (origin := origin_of(first)) else _same_file(first, group.pixels)
        self._files.add_pixels(group.title, group.pixels, source, first.source.sample is not None)

    def _on_change(self, event: Any) -> None:
        for group in self._groups:
            if event.source in group.channels and not self._is_calibrating:
                # What the user sets on the layer overrules what was typed before.
                overruled: Any = {"scale": {"spacing": {}}, "axis_labels": {"axes": None}}
                self._read_again(group, **overruled.get(event.type, {}))

    def _read_again(self, group: _Group, **changes: Any) -> None:
        name, group.pixels = self._name(group), image_of(group.channels)
        if name:
            changes |= {"pixels": group.pixels, "sampled": None}
            self._session.change(self._session.project.with_image(name, **changes), relearn=True)


def _channel_axes(image: Image) -> list[bool]:
    return [axis in "CS" for axis in image.axes] + ["S" in image.axes]


def _is_channel(first: layers.Image, layer: layers.Image) -> bool:
    if origin_of(first) or origin_of(layer):
        return origin_of(first) is origin_of(layer)
    # napari and other readers blend every channel after the first additively.
    return (
        layer.blending == "additive"
        and layer.source.path == first.source.path
        and not (first.rgb or layer.rgb)
        and np.array_equal(first.level_shapes, layer.level_shapes)
        and np.allclose(to_world(layer), to_world(first))
    )


def _same_file(layer: layers.Image, image: Image) -> ImageSource | None:
    """Give the file that another reader opened, if ours finds the same pixels in it."""
    with suppress(InputError, OSError):
        for source in find_images([layer.source.path] if layer.source.path else [])[:1]:
            ours = read(source)
            corner = tuple(slice(0, 16) for _ in ours.axes)
            if ours.label_shape == image.label_shape and ours.n_channels == image.n_channels:
                one, other = (np.asarray(e.data[corner[: len(e.axes)]]) for e in (ours, image))
                if np.array_equal(one[..., :3], other[..., :3]):
                    return source
    return None
