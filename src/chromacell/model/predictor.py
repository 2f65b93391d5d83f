"""Applying a model to an image, box by box."""

import warnings
from collections.abc import Callable, Generator
from functools import partial
from math import prod
from numbers import Integral
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from chromacell.classifiers.pixels import flat_output
from chromacell.classifiers.protocol import OUTPUT_DTYPES, Engine, Maps, Output, Prototypes
from chromacell.errors import InputError
from chromacell.image import Array, Box, Image, ImageLike, as_image
from chromacell.model.channels import matched_image
from chromacell.model.data import ModelData
from chromacell.model.lazy import is_dask, lazy_grid, read_in_place, time_point
from chromacell.model.ranges import range_mismatch
from chromacell.model.rescaling import RescaledEngine, at_pixel_size, is_within_reach, pixel_size
from chromacell.model.tiles import pointwise_tile, tile_boxes
from chromacell.steps import finish
from chromacell.threads import map_threads, thread_count

AnyModel = TypeVar("AnyModel", bound=ModelData)

_SMALL_TIME_POINT = 2**20


class Predictor(Generic[AnyModel]):
    """A model bound to an image. The result at a pixel is the same whichever box asks for it.

    It can be pickled, and takes along the statistics of the time points that it has seen.

    Parameters
    ----------
    tile
        As in `Model.predict`.
    rescale
        Whether to work at the model's pixel size. A rough preview of a coarse level does without.
    warn
        Is told if the image may not suit the model.

    Attributes
    ----------
    image, matched
        The image as it was given, and with the model's channels in the model's order.
    """

    def __init__(
        self,
        model: AnyModel,
        image: ImageLike,
        tile: int | None = None,
        rescale: bool = True,
        warn: Callable[[str], Any] | None = warnings.warn,
    ) -> None:
        self.model = model
        self.image = as_image(image)
        self.tile = tile
        self.matched = matched_image(model, self.image)
        self._readable = read_in_place(self.matched)
        self._pixel_size = model.pixel_size if rescale and model.recipe.uses_surroundings else None
        self._engines: dict[int, Engine] = {}
        self._warn, self._checked = warn, False
        if tile is not None and not (isinstance(tile, Integral) and tile >= 1):
            raise InputError(f"tile is {tile!r}. Give a side in pixels, such as 1024.")

    def engine(self, t: int) -> Engine:
        """Take the statistics of a time point. They are large, so only the latest few are kept."""
        engine = self._engines.get(t) or self._engines.setdefault(t, self._new_engine(t))
        for old in list(self._engines)[: -2 * thread_count() - 2]:
            self._engines.pop(old, None)
        return engine

    def compute(self, box: Box, *outputs: Output) -> Maps:
        """Give the named outputs for a box of any size, each as (z, y, x)."""
        maps = {output: np.empty(box.shape, OUTPUT_DTYPES[output]) for output in outputs}
        finish(self.fill(box, maps))
        return maps

    def fill(self, box: Box, maps: Maps) -> Generator[float, None, None]:
        """Write into arrays that cover `box`, yielding the share done. Closing it cancels."""
        engine = self.engine(box.t)

        def fill_part(part: Box) -> None:
            engine.fill(part, {output: array[part.within(box)] for output, array in maps.items()})

        yield from self._each_tile(box, fill_part)

    def colors(self, box: Box) -> NDArray[Any]:
        """Paint a box in its prototypes' colours, as (z, y, x, channel)."""
        colors = self._palette()
        painted = np.empty((*box.shape, colors.shape[1]), colors.dtype)
        self._paint(colors, box, painted)
        return painted

    def whole(self, output: Output) -> Array:
        """Give one output for the whole image, with its label axes. A dask image stays lazy."""
        dtype = OUTPUT_DTYPES[output]
        if is_dask(self.image.data):
            grid = lazy_grid(self.image, self._alone_at, partial(_chunk, output), dtype)
            return self.image.from_grid(grid)

        def fill(predictor: Predictor, box: Box, volume: NDArray[Any]) -> None:
            finish(predictor.fill(box, {output: volume}))

        return self.image.from_grid(self._grid(fill, dtype))

    def recolored(self) -> Array:
        """Paint the whole image in its prototypes' colours, with its own axes."""
        from chromacell.model.recolor import with_image_axes

        colors = self._palette()
        if is_dask(self.image.data):
            grid = lazy_grid(self.image, self._alone_at, _color_chunk, colors.dtype, len(colors.T))
        else:
            grid = self._grid(
                lambda each, *at: each._paint(colors, *at), colors.dtype, len(colors.T)
            )
        return with_image_axes(grid, self.matched)

    def _new_engine(self, t: int) -> Engine:
        if not 0 <= t < self.image.n_times:
            raise InputError(f"There is no time point {t}. Use 0 to {self.image.n_times - 1}.")
        model, image = self.model, self._readable
        if not self._checked and self._warn:
            self._checked = True
            self._check(t, self._warn)
        prototypes = Prototypes(
            model.prototypes, model.prototype_classes, model.reach, model.background_values
        )
        view = at_pixel_size(image, self._pixel_size)
        engine = model.recipe.engine(prototypes, view, t)
        return engine if view is image else RescaledEngine(engine, view, image)

    def _check(self, t: int, warn: Callable[[str], Any]) -> None:
        model, image = self.model, self._readable
        is_absolute = model.recipe.takes_absolute_values
        if is_absolute and (mismatch := range_mismatch(model.prototype_colors, image, t)):
            warn(mismatch)
        if not is_within_reach(pixel_size(image), self._pixel_size):
            warn(
                f"The image has pixels of {pixel_size(image):.3g} µm, but the model learned from "
                f"{model.pixel_size:.3g} µm. One seems wrong, so the image is not rescaled. "
                "Correct the pixel size, or train on images like this one."
            )

    def _each_tile(self, box: Box, work: Callable[[Box], None]) -> Generator[float, None, None]:
        tile = self.engine(box.t).tile(box) or pointwise_tile(self._readable)
        if self.tile is not None:
            tile = min(tile[0], self.tile), self.tile, self.tile
        parts = list(tile_boxes(box, tile))
        for done, _ in enumerate(map_threads(work, parts), 1):
            yield done / len(parts)

    def _palette(self) -> NDArray[Any]:
        from chromacell.model.recolor import palette

        return palette(self.model, self.image)

    def _paint(self, colors: NDArray[Any], box: Box, painted: NDArray[Any]) -> None:
        from chromacell.model.recolor import paint

        def paint_part(part: Box) -> None:
            rows = np.empty(part.shape, OUTPUT_DTYPES["prototypes"])
            self.engine(box.t).fill(part, {"prototypes": rows})
            with flat_output(painted[part.within(box)]) as flat:
                paint(rows, colors, flat)

        finish(self._each_tile(box, paint_part))

    def _grid(
        self, fill: Callable[["Predictor", Box, NDArray[Any]], None], dtype: Any, *channels: int
    ) -> NDArray[Any]:
        """Fill a (t, z, y, x, ...) array with ``fill(predictor, box, volume)``."""
        image, shape = self.matched, self.image.volume_shape
        grid = np.empty((image.n_times, *shape, *channels), dtype)
        if self.model.recipe.is_pointwise(image.data.dtype) and (stack := _time_as_depth(image)):
            planes = grid.reshape(-1, *grid.shape[2:])
            fill(Predictor(self.model, stack, self.tile), stack.volume(), planes)
            return grid

        def fill_time(t: int) -> None:
            fill(self, image.volume(t), grid[t])

        # Small time points have too few tiles to keep the threads busy, so they take one each.
        small = prod(shape) <= _SMALL_TIME_POINT and image.n_times >= thread_count()
        self.engine(0)
        for _ in (map_threads if small else map)(fill_time, range(image.n_times)):
            pass
        return grid

    def _alone_at(self, t: int) -> "Predictor":
        """Make a predictor for one time point of a dask image, with its statistics taken."""
        alone = Predictor(self.model, time_point(self.matched, t), self.tile)
        alone._checked, alone._pixel_size = t > 0, self._pixel_size
        alone.engine(0)
        return alone


def _time_as_depth(image: Image) -> Image | None:
    """View a series as one stack, where that needs no copy, so that a tile spans many frames."""
    data, axes = image.data, image.axes
    if image.n_times > 1 and "Z" not in axes:
        return Image(data, axes.replace("T", "Z"))
    if axes.startswith("TZ") and isinstance(data, np.ndarray) and data.flags.c_contiguous:
        return Image(data.reshape(-1, *data.shape[2:]), axes[1:])
    return None


def _chunk(output: Output, box: Box, predictor: Predictor) -> NDArray[Any]:
    return predictor.compute(box, output)[output][None]


def _color_chunk(box: Box, predictor: Predictor) -> NDArray[Any]:
    return predictor.colors(box)[None]
