"""The one place to choose the image, its axes and its pixel size."""

from functools import partial
from itertools import permutations

from chromacell._napari.widgets.parts.actions import Part
from chromacell._napari.widgets.parts.controls import WARNING_COLOR, Choice, NumberBox, column, row
from chromacell._napari.widgets.parts.project_menu import project_items
from chromacell._napari.workspace import Workspace
from chromacell.image import UNNAMED_AXIS, Image

_WORDS = {"T": "time", "Z": "depth", "C": "channels"}
_MAX_CHANNELS = 64
_SIZES = {
    "X": ("YX", " µm", "pixel size?", "The width of a pixel. With it, cells are measured in µm."),
    "Z": ("Z", " µm (z)", "z step?", "The distance between planes."),
    "T": ("T", " s", "interval?", "The time between frames."),
}


class ImageBar(Part):
    """The same at the top of every widget."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        session = self.session
        self.images = Choice(
            "The image on show. ● has a drawing, and ✓ is proofread.", session.show
        )
        self.axes = Choice(
            "How the axes are read. Correct it if it is wrong.", self.guarded(self._name_axes)
        )
        self.sizes = {
            axis: NumberBox(tooltip, self.guarded(partial(self._calibrate, axes)))
            for axis, (axes, _, _, tooltip) in _SIZES.items()
        }
        arrows = [
            self.button(text, f"Show the {word} image ({key}).", partial(session.show_next, offset))
            for text, word, key, offset in (
                ("◀", "previous", "comma", -1),
                ("▶", "next", "full stop", 1),
            )
        ]
        for arrow in arrows:
            arrow.setFixedWidth(28)
        project = self.menu(
            "Project",
            "Add images, and open or save the project or its model.",
            partial(project_items, self),
        )
        project.setFixedWidth(70)
        self.axes.setMinimumWidth(120)
        self.fill(
            column(
                row(project, arrows[0], self.images, arrows[1], stretch=2),
                row(self.axes, *self.sizes.values()),
            )
        )
        self._listed: object = None

    def refresh(self) -> None:
        session, project, image = self.session, self.session.project, self.session.image
        if self._listed is not project.images:
            self._listed, self._names = project.images, list(project.images)
            self._texts = [
                f"{'✓ ' if each.edits else '● ' if each.has_work else ''}{name}"
                for name, each in project.images.items()
            ]
        self.images.offer(self._names, project.current, self._texts)
        choices = _axis_choices(image) if image else []
        texts = [_describe(axes, image.data.shape) for axes in choices] if image else []
        self.axes.offer(choices, image and image.axes, texts)
        style = f"border: 2px solid {WARNING_COLOR}" if image and not session.ready else ""
        if style != self.axes.styleSheet():
            self.axes.setStyleSheet(style)
        for axis, box in self.sizes.items():
            size = image.spacing.get(axis, 0) if image else 0
            is_lent = (
                size == project.assumed_spacing.get(axis) and axis not in session.entry.spacing
            )
            mark = (
                " (assumed)" if axis == "X" and len(image.label_axes if image else "") < 3 else "*"
            )
            box.offer(size, _SIZES[axis][1] + mark * is_lent, _SIZES[axis][2])
            box.setEnabled(image is not None)
            box.setVisible(axis == "X" or (image is not None and axis in image.axes))

    def _name_axes(self, axes: str) -> None:
        session = self.session
        if session.name and session.image and axes != session.image.axes:
            session.change(session.project.with_axes(session.name, axes))
            session.say("")

    def _calibrate(self, axes: str, size: float) -> None:
        session, name = self.session, self.session.name or ""
        session.change(project := session.project.with_spacing(name, dict.fromkeys(axes, size)))
        if size and len(project.images) > 1:
            is_lent = project.assumed_from.get(axes[0]) == name
            others = ", and for those that have none" if is_lent else " alone"
            session.say(f"That holds for this image{others}.")


def _axis_choices(image: Image) -> list[str]:
    """List the sensible ways to name an image's axes, the present one among them."""
    shape, choices = image.data.shape, []
    has_colours_last = image.axes[-1] in "SC"
    for ending in ("YX", "YXS", "YXC")[has_colours_last:]:
        leading = len(shape) - len(ending)
        if leading >= 0 and (ending != "YXS" or shape[-1] in (3, 4)):
            letters = [letter for letter in "ZTC" if letter not in ending]
            choices += ["".join(start) + ending for start in permutations(letters, leading)]
    choices = [
        axes for axes in choices if "C" not in axes or shape[axes.index("C")] <= _MAX_CHANNELS
    ]
    return choices if image.axes in choices else [image.axes, *choices]


def _describe(axes: str, shape: tuple[int, ...]) -> str:
    """Spell axes out, as in "ZCYX: depth 17, channels 2"."""
    if UNNAMED_AXIS in axes:
        return f"Choose… ({' × '.join(map(str, shape))})"
    named = [
        f"{_WORDS[axis]} {length}"
        for axis, length in zip(axes, shape, strict=True)
        if axis in _WORDS
    ]
    return f"{axes}: {', '.join(named + ['colour'] * ('S' in axes)) or 'grey'}"
