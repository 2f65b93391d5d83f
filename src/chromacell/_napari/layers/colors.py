"""How class maps and their doubts are coloured."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from napari.utils import Colormap, CyclicLabelColormap
from numpy.typing import ArrayLike, NDArray

if TYPE_CHECKING:
    from chromacell.model.classes import PixelClass


def class_style(classes: Iterable["PixelClass"], see_through: bool = True) -> dict[str, Any]:
    """Give the properties of a Labels layer: the classes' colours, and their names on hover."""
    classes = list(classes)
    colors = {c.value: c.color for c in classes if not (c.background and see_through)}
    names = {"index": [c.value for c in classes], "class": [c.name for c in classes]}
    return {"colormap": label_colors(colors), "features": names}


def label_colors(colors: dict[int, str]) -> CyclicLabelColormap:
    """Colour some uint8 labels, and leave the others see-through.

    A ``DirectLabelColormap`` would freeze the window for seconds, while napari compiles for it.
    """
    return CyclicLabelColormap(colors=[colors.get(value, "#00000000") for value in range(256)])


def doubt_colors() -> Colormap:
    """Yellow where the confidence is low, fading to nothing where it is high."""
    yellow = (0.94, 0.89, 0.26)
    return Colormap([(*yellow, 1), (*yellow, 0), (*yellow, 0)], controls=[0, 0.7, 1], name="doubt")


def display_colors(values: NDArray[Any], white: ArrayLike | None = None) -> NDArray[np.uint8]:
    """Turn (n, channel) pixel values into RGB: grey for one channel, green and magenta for two."""
    count = values.shape[1]
    mix = {1: [[1, 1, 1]], 2: [[0, 1, 0], [1, 0, 1]]}.get(count, np.eye(count, 3))
    shares = values / (255 if white is None else np.maximum(white, 1e-30))
    return np.rint(255 * np.clip(shares @ mix, 0, 1)).astype(np.uint8)
