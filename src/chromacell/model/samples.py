"""What a model keeps of the images that it learned from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chromacell.errors import InputError
from chromacell.shapes import Shape


@dataclass(frozen=True, eq=False, kw_only=True)
class Samples:
    """The labelled pixels of one image: enough to learn from once the image is gone.

    Parameters
    ----------
    name
        Which image they came from.
    channel_names
        The names of its channels, where they are known.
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
        Named arrays, each of n rows, about the pixels' surroundings. A table of colours has none.
    """

    name: str = ""
    channel_names: tuple[str, ...] = ()
    values: NDArray[Any]
    classes: NDArray[np.uint8]
    groups: NDArray[np.int32]
    counts: Mapping[int, int]
    shapes: tuple[Shape, ...] = ()
    context: Mapping[str, NDArray[Any]] = field(default_factory=dict)

    def check_channel_order(self, names: Sequence[str]) -> None:
        """Refuse channel names that put one of these samples' channels in another place."""
        pairs = zip(names, self.channel_names, strict=False)
        if any(name != own and name and name in self.channel_names for name, own in pairs):
            raise InputError(
                f"The image has the channels {list(names)}, but the samples of {self.name!r} have "
                f"{list(self.channel_names)}. Put the channels in that order, or train again."
            )

    def subset(self, rows: NDArray[Any]) -> "Samples":
        """Keep some of the pixels. The drawing and its counts stay as they are."""
        return replace(
            self,
            values=self.values[rows],
            classes=self.classes[rows],
            groups=self.groups[rows],
            context={name: array[rows] for name, array in self.context.items()},
        )
