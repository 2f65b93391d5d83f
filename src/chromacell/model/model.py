"""The one model: a feature recipe, prototypes, and the class of each prototype."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from chromacell.features.color import ColorRecipe
from chromacell.image import Array, ImageLike
from chromacell.model.classes import PixelClass
from chromacell.model.predictor import Predictor
from chromacell.model.samples import Samples

Recipe: TypeAlias = ColorRecipe


@dataclass(frozen=True, eq=False, kw_only=True)
class Model:
    """Gives each pixel the class of its nearest prototype.

    Parameters
    ----------
    recipe
        How pixels become features.
    prototypes
        Shape (prototype, feature).
    prototype_classes
        Shape (prototype,): the value of each prototype's class.
    prototype_colors
        Shape (prototype, channel): what each prototype looks like, in pixel values.
    classes
        The classes, by ascending value.
    reach
        How far from every prototype a pixel must be to count as unfamiliar.
    map_edges
        Shape (edge, 2): the pairs of prototypes that are neighbours on a Kohonen map.
    settings
        A record of how the model was learned, as plain data.
    samples
        What it was learned from, image by image.
    cells
        How cells are found and typed with this model, as plain data.
    """

    recipe: Recipe
    prototypes: NDArray[np.float32] = field(repr=False)
    prototype_classes: NDArray[np.uint8] = field(repr=False)
    prototype_colors: NDArray[np.float32] = field(repr=False)
    classes: tuple[PixelClass, ...]
    reach: float
    map_edges: NDArray[np.int32] = field(
        default_factory=lambda: np.empty((0, 2), np.int32), repr=False
    )
    settings: Mapping[str, Any] = field(default_factory=dict)
    samples: tuple[Samples, ...] = field(default=(), repr=False)
    cells: Mapping[str, Any] = field(default_factory=dict, repr=False)

    @property
    def class_names(self) -> dict[int, str]:
        """The name of each class, by value."""
        return {pixel_class.value: pixel_class.name for pixel_class in self.classes}

    def class_value(self, name: str) -> int:
        """Look a class up by its name."""
        for pixel_class in self.classes:
            if pixel_class.name == name:
                return pixel_class.value
        known = ", ".join(map(repr, self.class_names.values()))
        raise ValueError(f"The model has no class named {name!r}. Use one of {known}.")

    def predict(self, image: ImageLike, *, tile: int | None = None) -> Array:
        """Classify every pixel.

        Parameters
        ----------
        image
            Has the channels that the model learned from. A dask array gives a dask array.
        tile
            The side of the tiles that are worked on, in pixels. It never changes the result.

        Returns
        -------
        classes
            uint8, from 1, with the image's axes except C and S.
        """
        return Predictor(self, image, tile).whole("classes")

    def confidence(self, image: ImageLike, *, tile: int | None = None) -> Array:
        """Rate each pixel's class from 0 (a tie with another class) to 1, as float32."""
        return Predictor(self, image, tile).whole("confidence")

    def unfamiliar(self, image: ImageLike, *, tile: int | None = None) -> Array:
        """Flag the pixels that are unlike every sample, such as ink or debris."""
        return Predictor(self, image, tile).whole("unfamiliar")

    def recolor(self, image: ImageLike, *, tile: int | None = None) -> Array:
        """Paint each pixel in its prototype's colour, keeping the image's axes."""
        return Predictor(self, image, tile).recolored()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model, with its samples, as one file of plain data."""
        from chromacell.model.file import save_model

        save_model(self, path)
