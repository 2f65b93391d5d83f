"""The one model."""

import os
from dataclasses import dataclass, replace

from chromacell.image import Array, ImageLike
from chromacell.model.data import ModelData
from chromacell.model.format.document import write_model
from chromacell.model.predictor import Predictor


@dataclass(frozen=True, eq=False, kw_only=True)
class Model(ModelData):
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
    pixel_size
        The size in µm of the pixels that it learned from, if known. A model that looks at a
        pixel's surroundings classifies calibrated images at this size.
    channel_names
        The names of the channels that it learned from, if known.
    settings
        A record of how the model was learned, as plain data.
    samples
        What it was learned from, image by image.
    adaptation
        What `learn_cells` taught it, if anything.
    cells
        How cells are found and typed with this model, as plain data.
    """

    def predict(self, image: ImageLike, *, tile: int | None = None) -> Array:
        """Classify every pixel.

        Parameters
        ----------
        image
            Has the channels that the model learned from, in any order if both have names. A dask
            array gives a dask array.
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
        """Paint each pixel in its prototype's colour, keeping the image's axes.

        The result has the image's dtype and no alpha. A hue SOM always paints in 8 bits: black,
        grey (191, 191, 191), or the winner's hue at full saturation and a value of 191.
        """
        return Predictor(self, image, tile).recolored()

    def keeping(self, earlier: "Model | None") -> "Model":
        """Take over what an earlier model knew about cells, after learning the classes again."""
        if earlier is None or earlier.recipe.n_channels != self.recipe.n_channels:
            return self
        return replace(self, cells=earlier.cells, adaptation=earlier.adaptation)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model, with its samples, as one file of plain data."""
        write_model(self, path)
