"""How class maps and their doubts are coloured."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from napari.utils import Colormap, DirectLabelColormap

if TYPE_CHECKING:
    from chromacell.model.classes import PixelClass


def class_style(classes: Iterable["PixelClass"], see_through: bool = True) -> dict[str, Any]:
    """Give the properties of a Labels layer: the classes' colours, and their names on hover."""
    classes = list(classes)
    colors = {c.value: c.color for c in classes if not (c.background and see_through)}
    names = {"index": [c.value for c in classes], "class": [c.name for c in classes]}
    return {"colormap": label_colors(colors), "features": names}


def label_colors(colors: dict[int, str]) -> DirectLabelColormap:
    return DirectLabelColormap(color_dict={**colors, 0: "transparent", None: "transparent"})


def doubt_colors() -> Colormap:
    """Yellow where the confidence is low, fading to nothing where it is high."""
    yellow = (0.94, 0.89, 0.26)
    return Colormap([(*yellow, 1), (*yellow, 0), (*yellow, 0)], controls=[0, 0.7, 1], name="doubt")
