"""The objects that one pass of the network finds, and what is known about them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from chromacell.cells.masks import among
from chromacell.cells.segment.network.layers import Weights
from chromacell.cells.segment.network.unet import shipped_weights
from chromacell.model.samples import Samples

USUAL_PEAK, USUAL_AREA = 0.8, 4.0

UNWANTED = 0
"""The kind of an object that was drawn on with a class that makes no such cell."""


class Marks(NamedTuple):
    """Drawn pixels: their (n, 3) places in the image, their classes, and the shape of each."""

    places: NDArray[Any]
    classes: NDArray[np.uint8]
    groups: NDArray[Any]

    @classmethod
    def drawn(cls, samples: Samples, t: int) -> "Marks":
        rows = np.flatnonzero(samples.places[:, 0] == t)
        return cls(samples.places[rows, 1:], samples.classes[rows], samples.groups[rows])

    def of(self, values: Sequence[int]) -> "Marks":
        """Keep those of some classes."""
        return Marks(*(each[among(self.classes, values)] for each in self))

    def within(self, start: Any, stop: Any) -> "Marks":
        """Keep those in a box, with places that count from its corner."""
        inside = ((self.places >= start) & (self.places < stop)).all(axis=1)
        return Marks(self.places[inside] - start, self.classes[inside], self.groups[inside])


NO_MARKS = Marks(np.empty((0, 3), int), np.empty(0, np.uint8), np.empty(0, int))


class Window(NamedTuple):
    """A (z, y, x) part of an image, whose corner lies at `start`."""

    start: tuple[int, ...]
    classes: NDArray[np.uint8]
    pixels: NDArray[Any] | None
    marks: Marks = NO_MARKS

    def part(self, start: Any, stop: Any) -> "Window":
        """Cut out a box, given from the window's own corner."""
        crop = tuple(map(slice, start, stop))
        pixels = None if self.pixels is None else self.pixels[crop]
        corner = tuple(np.add(self.start, start).tolist())
        return Window(corner, self.classes[crop], pixels, self.marks.within(start, stop))


Images = Sequence[Sequence[Window]]
"""Some windows of each of several images."""


class Examples(NamedTuple):
    """Objects that were drawn on: the kind of each, and its (n, feature) looks."""

    kinds: NDArray[np.uint8]
    features: NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Population:
    """Classes whose objects are of about one size.

    Parameters
    ----------
    kinds, cytoplasm
        The classes that an object can have, and those that lie around it in a whole cell.
    radius
        Of the largest disc inside a typical object or whole cell, in pixels.
    typical
        By kind: how sure the network is of a typical one, and its area over the radius squared.
    nuclear_share
        The share of a typical whole cell that its nucleus covers.
    has_lobes
        Whether a whole cell may hold several pieces of nucleus that are each of a usual size.
    rough_radius
        What the class map alone suggested, which tells cheaply if another image is different.
    coverage
        The share of its classes' pixels that lay in objects.
    examples
        What the strokes teach about kinds.
    weights
        The network's, which may have been adapted to outlines.
    """

    kinds: tuple[int, ...]
    cytoplasm: tuple[int, ...] = ()
    radius: float = 6.0
    typical: dict[int, tuple[float, float]] = field(default_factory=dict)
    nuclear_share: float = 0.3
    has_lobes: bool = True
    rough_radius: float = 0.0
    coverage: float = 0.6
    examples: Examples | None = None
    weights: Weights = field(default_factory=shipped_weights, repr=False)

    @property
    def values(self) -> tuple[int, ...]:
        return self.kinds + self.cytoplasm

    def usual(self, kind: int) -> tuple[float, float]:
        """Give the peak and the area in pixels of a typical object of one kind."""
        peak, area = self.typical.get(kind, (USUAL_PEAK, USUAL_AREA))
        return peak, area * self.radius**2

    def diameter(self, value: int) -> float:
        """Give the width of a class's typical object. For a cytoplasm, that is the whole cell."""
        area = self.usual(value if value in self.kinds else self.kinds[0])[1]
        share = self.nuclear_share if self.cytoplasm and value in self.kinds else 1
        return float(np.sqrt(4 / np.pi * share * area))

    def zoomed(self, factor: float) -> "Population":
        return replace(self, radius=self.radius * factor, rough_radius=self.rough_radius * factor)
