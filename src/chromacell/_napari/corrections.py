"""Naming an image's axes and giving its pixel size."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import permutations
from typing import NamedTuple
from weakref import WeakKeyDictionary

from napari.layers import Layer

from chromacell._napari.image_layers import calibration, image_layers
from chromacell._napari.placement import place
from chromacell._napari.session import Session
from chromacell._napari.source import Source
from chromacell.image import UNNAMED_AXIS, Image

_WORDS = {"T": "time", "Z": "depth", "C": "channels", "S": "colour"}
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
    if UNNAMED_AXIS in axes:
        return f"Choose… ({' × '.join(map(str, shape))})"
    named = [
        "colour" if axis == "S" else f"{_WORDS[axis]} {length}"
        for axis, length in zip(axes, shape, strict=True)
        if axis in _WORDS
    ]
    return f"{axes}: {', '.join(named) or 'grey'}"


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
        Layer.create(*data)
        for data in image_layers(image, source.name, source.path, source.scene, source.files)
    ]
    session.set_channels(source, new)
    session.viewer.layers.extend(new)
    for layer in old:
        session.viewer.layers.remove(layer)


def calibrate(source: Source, spacing: Mapping[str, float]) -> None:
    """Give the layers a pixel size in µm. An axis that is left out counts in pixels."""
    for layer in source.layers:
        place(layer, calibration(source.image.label_axes, spacing))


class Answers:
    """Gives what the user says of one image to all that are like it, open now or later.

    Only what a file leaves open is passed on: unnamed axes, and a missing pixel size.
    """

    def __init__(self, session: Session) -> None:
        self._session = session
        self._given: dict[_Question | None, str | Mapping[str, float]] = {}
        self._asked: WeakKeyDictionary[Source, set[_Question | None]] = WeakKeyDictionary()

    def give(self, source: Source, answer: str | Mapping[str, float]) -> int:
        """Set an image's axes or its spacing. Returns how many other images took the answer."""
        about_axes = isinstance(answer, str)
        asked = self._asked.get(source, set()) | {_question(source.image)}
        questions = {q for q in asked if q and q.about_axes == about_axes}
        others = [
            other
            for other in self._session.sources
            if other is not source
            and questions & (self._asked.get(other, set()) | {_question(other.image)})
            and (
                _question(other.image) in questions
                or _answer(other, about_axes) == _answer(source, about_axes)
            )
        ]
        for each in (source, *others):
            self._apply(each, answer)
            self._asked.setdefault(each, set()).update(questions)
        self._given |= dict.fromkeys(questions, answer)
        self._session.select(source)
        return len(others)

    def reuse(self) -> bool:
        """Answer for the images that were opened since. Tells whether there were any."""
        chosen, reused = self._session.source, False
        for source in list(self._session.sources):
            asked = self._asked.setdefault(source, set())
            while (question := _question(source.image)) in self._given and question not in asked:
                asked.add(question)
                self._apply(source, self._given[question])
                reused = True
        if reused:
            self._session.select(chosen)
        return reused

    def _apply(self, source: Source, answer: str | Mapping[str, float]) -> None:
        if isinstance(answer, str):
            name_axes(self._session, source, answer)
        else:
            calibrate(source, answer)


class _Question(NamedTuple):
    """What a file leaves open, and what files from the same camera and set-up have in common."""

    about_axes: bool
    axes: str
    n_channels: int
    height: int
    width: int


def _question(image: Image) -> _Question | None:
    about_axes = UNNAMED_AXIS in image.axes
    if image.spacing.keys() - {"T"} and not about_axes:
        return None
    return _Question(about_axes, image.axes, image.n_channels, image.sizes["Y"], image.sizes["X"])


def _answer(source: Source, about_axes: bool) -> object:
    return source.image.axes if about_axes else source.image.spacing
