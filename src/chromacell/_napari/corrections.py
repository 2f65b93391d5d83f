"""Naming an image's axes and giving its pixel size."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import permutations

from napari.layers import Layer

from chromacell._napari.image_layers import calibration, image_layers
from chromacell._napari.placement import place
from chromacell._napari.session import Session
from chromacell._napari.source import Source
from chromacell.image import UNNAMED_AXIS, Image

_WORDS = {"T": "time", "Z": "depth", "C": "channels", "S": "colour", UNNAMED_AXIS: "?"}
_MAX_CHANNELS = 64


def axis_choices(image: Image) -> list[str]:
    """List the sensible ways to name an image's axes, the present one first."""
    shape = image.data.shape
    choices = [image.axes]
    for ending in ("YX", "YXS", "YXC"):
        leading = len(shape) - len(ending)
        if leading < 0 or (ending == "YXS" and shape[-1] not in (3, 4)):
            continue
        letters = [letter for letter in "ZTC" if letter not in ending]
        choices += ["".join(start) + ending for start in permutations(letters, leading)]
    return [
        axes
        for axes in dict.fromkeys(choices)
        if axes == image.axes or "C" not in axes or shape[axes.index("C")] <= _MAX_CHANNELS
    ]


def describe_axes(axes: str, shape: tuple[int, ...]) -> str:
    """Spell axes out, as in "ZCYX: depth 17, channels 2"."""
    named = [
        "colour" if axis == "S" else f"{_WORDS[axis]} {length}"
        for axis, length in zip(axes, shape, strict=True)
        if axis in _WORDS
    ]
    return f"{axes.replace(UNNAMED_AXIS, '?')}: {', '.join(named) or 'grey'}"


def name_axes(session: Session, source: Source, axes: str) -> None:
    """Rename the axes. If that changes which are channels, the layers are split or joined."""
    before = source.image
    pairs = zip(before.axes, axes, strict=True)
    if all(old == new or not {old, new} & set("CS") for old, new in pairs):
        for layer in source.layers:
            layer.axis_labels = tuple(axis for axis in axes if axis not in "CS")
        return
    if any(role in source.companions for role in ("samples", "brush")):
        raise ValueError(
            "What is drawn on this image would no longer fit its axes. "
            "Save the shapes if you need them, and delete their layer first."
        )
    for role in list(source.companions):
        session.remove(source, role)
    spacing = {axis: size for axis, size in before.spacing.items() if axis in axes}
    image = replace(before, axes=axes, spacing=spacing, channel_names=())
    old = source.layers
    new = [
        Layer.create(*data) for data in image_layers(image, source.name, source.path, source.scene)
    ]
    session.set_channels(source, new)
    session.viewer.layers.extend(new)
    for layer in old:
        session.viewer.layers.remove(layer)


def calibrate(source: Source, spacing: Mapping[str, float]) -> None:
    """Give the layers a pixel size in µm. An axis that is left out counts in pixels."""
    for layer in source.layers:
        place(layer, calibration(source.image.label_axes, spacing))


def alike(session: Session, source: Source) -> list[Source]:
    """List the other open images that seem to come from the same camera and set-up."""

    def form(image: Image) -> tuple[object, ...]:
        return image.axes, dict(image.spacing), image.n_channels, image.sizes["Y"], image.sizes["X"]

    others = [other for other in session.sources if other is not source]
    return [other for other in others if form(other.image) == form(source.image)]
