"""What a model keeps of the images that it learned from."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chromacell.errors import InputError
from chromacell.model.patches import Patch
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
        Those with more than one axis have the channels last.
    pixel_size
        The size in µm of the pixels on which the surroundings were measured, if known.
    places
        Shape (n, 4): where each pixel lies, as (t, z, y, x). Empty if that is not known.
    patches
        The parts of the image with the most drawing, best first. Cells are sized on them.
    """

    name: str = ""
    channel_names: tuple[str, ...] = ()
    values: NDArray[Any]
    classes: NDArray[np.uint8]
    groups: NDArray[np.int32]
    counts: Mapping[int, int]
    shapes: tuple[Shape, ...] = ()
    context: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    pixel_size: float | None = None
    places: NDArray[np.int32] = field(default_factory=lambda: np.empty((0, 4), np.int32))
    patches: tuple[Patch, ...] = ()

    def __post_init__(self) -> None:
        if self.pixel_size is not None and not 0 < self.pixel_size < math.inf:
            raise InputError(f"The samples' pixel_size is {self.pixel_size}. Give a size in µm.")
        if self.channel_names and self.values.shape[1:] != (len(self.channel_names),):
            raise InputError(f"The samples of {self.name!r} need one name for each channel.")

    def with_channels(self, order: Sequence[int]) -> "Samples":
        """Keep some of the channels, in a new order."""
        if list(order) == list(range(self.values.shape[1])):
            return self
        return replace(
            self,
            channel_names=tuple(self.channel_names[i] for i in order if self.channel_names),
            values=self.values.take(order, axis=1),
            context={k: a.take(order, -1) if a.ndim > 1 else a for k, a in self.context.items()},
            patches=tuple(replace(p, pixels=p.pixels.take(order, -1)) for p in self.patches),
        )

    def subset(self, rows: NDArray[Any]) -> "Samples":
        """Keep some of the pixels. The drawing and its counts stay as they are."""
        return replace(
            self,
            values=self.values[rows],
            classes=self.classes[rows],
            groups=self.groups[rows],
            places=self.places[rows] if len(self.places) else self.places,
            context={name: array[rows] for name, array in self.context.items()},
        )
