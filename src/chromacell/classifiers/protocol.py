"""What the model and the predictor ask of a method.

A method's folder holds a `Recipe`, which is plain data, and the `Engine` that applies it.
"""

from collections.abc import Mapping
from importlib import import_module
from typing import Any, ClassVar, Literal, NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from chromacell.image import Box, Image, Triple

Output: TypeAlias = Literal["classes", "confidence", "unfamiliar", "prototypes"]
Maps: TypeAlias = Mapping[Output, NDArray[Any]]

OUTPUT_DTYPES: dict[Output, type[np.generic]] = {
    "classes": np.uint8,
    "confidence": np.float32,
    "unfamiliar": np.bool_,
    "prototypes": np.uint16,
}


MAX_PROTOTYPES = 4096


class Prototypes(NamedTuple):
    """What an engine needs of a model, beside its recipe.

    Parameters
    ----------
    points, classes
        Shapes (prototype, feature) and (prototype,).
    reach
        How far from every prototype a pixel must be to count as unfamiliar.
    background
        The values of the classes that are marked as background.
    """

    points: NDArray[np.float32]
    classes: NDArray[np.uint8]
    reach: float
    background: tuple[int, ...]


class Engine(Protocol):
    """One model, bound to one time point of one image and to that time point's statistics."""

    def tile(self, box: Box) -> Triple | None:
        """Give the (z, y, x) shape of the parts in which a box is done fastest, if it matters."""

    def fill(self, box: Box, maps: Maps) -> None:
        """Write a box's results into (z, y, x) arrays. Any thread may call this."""


class Recipe(Protocol):
    """How pixels become the features that prototypes live in. Recipes inherit these defaults."""

    kind: ClassVar[str]
    """The name of the method, and of its folder."""

    uses_surroundings: ClassVar[bool] = False
    """Whether a pixel's class depends on its neighbours, which takes far longer than a look-up."""

    painted_dtype: ClassVar[type[np.generic] | None] = None
    """The dtype of a recoloured image, where it is not the image's own."""

    @property
    def n_channels(self) -> int: ...

    @property
    def n_features(self) -> int: ...

    @property
    def takes_absolute_values(self) -> bool:
        """Whether the classes go wrong on an image of another range."""
        return False

    def is_pointwise(self, dtype: np.dtype[Any]) -> bool:
        """Tell whether a pixel's result needs neither its neighbours nor any statistics."""
        return False

    def check_prototypes(self, classes: NDArray[np.uint8]) -> None:
        """Refuse prototypes, given by their classes, that the method cannot work with."""
        return

    def wrong_channels(self, count: int) -> str:
        """Say what to do about an image that has `count` channels, and should not."""
        return (
            f"The image has {count} channel{'s' * (count > 1)}, but the model learned from "
            f"{self.n_channels}. Use an image with the same channels, or train again."
        )

    def engine(self, prototypes: Prototypes, image: Image, t: int) -> Engine:
        """Take the statistics of a time point."""
        # Imported here, because numba takes a while to load and only predicting needs it.
        method = import_module(f"chromacell.classifiers.{self.kind}.engine")
        return getattr(method, f"{self.kind.title()}Engine")(self, prototypes, image, t)
