"""The pieces of its images that a model keeps, and the cell finder that it has adapted to them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from chromacell.errors import InputError

NO_CELL = -1
"""In outlines, the number of what was rejected: it is known to be no cell."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Patch:
    """A part of one plane.

    Parameters
    ----------
    name
        Of its image.
    corner
        Where it begins in its image, as (t, z, y, x).
    pixels
        Shape (y, x, channel), as stored in the image.
    pixel_size
        In µm, if known.
    outlines
        Shape (y, x): a number for each cell that is outlined whole, and 0 where nothing is said.
    """

    name: str = ""
    corner: tuple[int, ...]
    pixels: NDArray[Any] = field(repr=False)
    pixel_size: float | None = None
    outlines: NDArray[np.int32] | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        fits = self.outlines is None or self.outlines.shape == self.pixels.shape[:2]
        if not (fits and self.pixels.ndim == 3 and self.pixels.size and len(self.corner) == 4):
            raise InputError("A patch's pixels, outlines and corner do not fit together.")
        if self.pixel_size is not None and not 0 < self.pixel_size < np.inf:
            raise InputError(f"A patch's pixel_size is {self.pixel_size}. Give a size in µm.")


class Taught(NamedTuple):
    """Cells of some classes were outlined, and the typical one has this inscribed radius."""

    kinds: tuple[int, ...]
    cytoplasm: tuple[int, ...]
    radius: float


@dataclass(frozen=True, eq=False, kw_only=True)
class Adaptation:
    """What `learn_cells` made of outlined cells.

    Parameters
    ----------
    patches
        The examples, with their outlines.
    weights
        The network's, by layer. There are none if learning did not help.
    taught
        The cells that the weights serve.
    f1_before, f1_after, n_kept_out
        How well the outlines that were kept out of learning were found, and how many they were.
    """

    patches: tuple[Patch, ...] = field(repr=False)
    weights: Mapping[str, NDArray[Any]] = field(repr=False)
    taught: tuple[Taught, ...]
    f1_before: float
    f1_after: float
    n_kept_out: int

    @property
    def verdict(self) -> str:
        """Say whether learning helped."""
        if not self.n_kept_out:
            return "There are too few outlines to tell whether learning helped. Give at least 4."
        scores = (
            f"on {self.n_kept_out} outlined cell{'s' * (self.n_kept_out > 1)} that it was not "
            f"shown, F1 went from {self.f1_before:.2f} to {self.f1_after:.2f}"
        )
        if not self.weights:
            return f"Learning did not help: {scores}. The cells stay as they were."
        if self.f1_after > self.f1_before:
            return f"Learning helped: {scores}."
        return f"Learning made no clear difference: {scores}. Outline cells that come out wrong."
