"""Applying a model to an image, box by box."""

from collections.abc import Generator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from chromacell.image import Array, Box, ImageLike, as_image
from chromacell.model.engine import OUTPUT_DTYPES, Engine, Maps, Output
from chromacell.model.tiles import tile_boxes
from chromacell.threads import map_threads

if TYPE_CHECKING:
    from chromacell.model.model import Model


class Predictor:
    """A model bound to an image. The result at a pixel is the same whichever box asks for it."""

    def __init__(self, model: "Model", image: ImageLike, tile: int | None = None) -> None:
        self.model = model
        self.image = as_image(image)
        self.tile = tile
        self._engines: dict[int, Engine] = {}
        if tile is not None and tile < 1:
            raise ValueError(f"tile is {tile}. Give a side in pixels, such as 1024.")
        if self.image.n_channels != model.recipe.n_channels:
            raise ValueError(
                f"The image has {self.image.n_channels} channels, but the model learned from "
                f"{model.recipe.n_channels}. Use an image with the same channels, or train again."
            )

    def engine(self, t: int) -> Engine:
        """Take the statistics of a time point, once."""
        if t not in self._engines:
            from chromacell.model.pointwise import PointwiseEngine

            self._engines[t] = PointwiseEngine(self.model, self.image, t)
        return self._engines[t]

    def compute(self, box: Box, *outputs: Output) -> Maps:
        """Give the named outputs for a box of any size, each as (z, y, x)."""
        maps = {output: np.empty(box.shape, OUTPUT_DTYPES[output]) for output in outputs}
        for _ in self.fill(box, maps):
            pass
        return maps

    def fill(self, box: Box, maps: Maps) -> Generator[float, None, None]:
        """Write into arrays that cover `box`, yielding the share done. Closing it cancels."""
        engine = self.engine(box.t)
        depth = engine.tile[0]
        tile = engine.tile if self.tile is None else (min(depth, self.tile), self.tile, self.tile)
        parts = list(tile_boxes(box, tile))

        def fill_part(part: Box) -> None:
            engine.fill(part, {output: array[part.within(box)] for output, array in maps.items()})

        for done, _ in enumerate(map_threads(fill_part, parts), 1):
            yield done / len(parts)

    def whole(self, output: Output) -> Array:
        """Give one output for the whole image, with its label axes."""
        grid = np.empty((self.image.n_times, *self.image.volume_shape), OUTPUT_DTYPES[output])
        for t, volume in enumerate(grid):
            for _ in self.fill(self.image.volume(t), {output: volume}):
                pass
        return self.image.from_grid(grid)

    def recolored(self) -> NDArray[Any]:
        """Paint each pixel in its prototype's colour."""
        return self.model.prototype_colors[self.whole("prototypes")]
