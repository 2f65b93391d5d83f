"""What a model keeps of the images that it learned from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chromacell.shapes import Shape


@dataclass(frozen=True, eq=False, kw_only=True)
class Samples:
    """The labelled pixels of one image: enough to learn from once the image is gone.

    Parameters
    ----------
    name
        Which image they came from.
    values
        Shape (n, channel): the pixels as stored in the image.
    classes
        Shape (n,): the value of each pixel's class.
    groups
        Shape (n,): which shape or stroke each pixel lies in. Scores hold out whole groups.
    counts
        How many pixels were drawn, by class value. Large shapes are thinned, so n can be smaller.
    shapes
        The drawing itself.
    context
        Named arrays that describe the pixels' surroundings. A table of colours has none.
    """

    name: str = ""
    values: NDArray[Any]
    classes: NDArray[np.uint8]
    groups: NDArray[np.int32]
    counts: Mapping[int, int]
    shapes: tuple[Shape, ...] = ()
    context: Mapping[str, NDArray[Any]] = field(default_factory=dict)
