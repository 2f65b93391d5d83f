"""The parts of an image that results are computed for."""

import math
from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chromacell.classifiers.protocol import OUTPUT_DTYPES, Output
from chromacell.image import Box, Image
from chromacell.model.predictor import Predictor

PREVIEW_PIXELS = 2**23
_SMALL_PLANE = 1_500_000  # Up to here all of a plane is previewed, so that panning costs nothing.


@dataclass(frozen=True)
class Extent:
    """The same block at one or more time points, on one level of an image's pyramid.

    Parameters
    ----------
    image
        The image at full resolution.
    box
        The block at the first time point, in the pixels of the level.
    """

    image: Image
    box: Box
    n_times: int = 1
    level: int = 0

    @classmethod
    def whole(cls, image: Image) -> "Extent":
        return cls(image, image.volume(), image.n_times)

    @classmethod
    def plane(cls, image: Image, view: Box) -> "Extent":
        """Give all of the planes that a view cuts."""
        (z, _, _), (_, height, width) = view.start, image.volume_shape
        return cls(image, Box(view.t, (z, 0, 0), (view.stop[0], height, width)))

    @classmethod
    def preview(cls, image: Image, view: Box) -> "Extent":
        """Cover a view at the finest level that is quick, or else cover its middle."""
        if (plane := cls.plane(image, view)).pixels <= _SMALL_PLANE:
            return plane
        for level in range(len(image.levels) + 1):
            step = cls(image, view, level=level).step
            start, stop = np.floor(view.start / step), np.ceil(view.stop / step - 1e-6)
            extent = cls(image, _box(view.t, start, stop), level=level)
            if extent.pixels <= PREVIEW_PIXELS:
                return extent
        return replace(extent, box=_middle(extent.box))

    @property
    def pixels(self) -> int:
        return self.n_times * math.prod(self.box.shape)

    @property
    def is_whole(self) -> bool:
        return self == Extent.whole(self.image)

    @property
    def level_image(self) -> Image:
        if not self.level:
            return self.image
        steps = dict(zip("ZYX", self.step.tolist(), strict=True))
        spacing = {axis: size * steps.get(axis, 1) for axis, size in self.image.spacing.items()}
        levels = self.image.levels[self.level - 1 :]
        return replace(self.image, data=levels[0], levels=levels[1:], spacing=spacing)

    @property
    def step(self) -> NDArray[np.float64]:
        """How many pixels at full resolution each one spans, along z, y and x."""
        data = (self.image.data, *self.image.levels)[self.level]
        return np.divide(self.image.volume_shape, Image(data, self.image.axes).volume_shape)

    @property
    def corner(self) -> tuple[float, ...]:
        """The centre of the first pixel, as (t, z, y, x) at full resolution."""
        return (self.box.t, *((np.add(self.box.start, 0.5)) * self.step - 0.5))

    def covers(self, other: "Extent") -> bool:
        if self.is_whole or self.level != other.level:
            return self.is_whole and self.image is other.image
        inside = np.less_equal(self.box.start, other.box.start) & np.less_equal(
            other.box.stop, self.box.stop
        )
        return self.image is other.image and self.box.t == other.box.t and bool(inside.all())

    def cut(self, result: NDArray[Any], t: int, z: int) -> tuple[NDArray[Any], NDArray[np.float64]]:
        """Give the plane of a result that is nearest to t and z, and its first pixel's place."""
        grid = Image(result, self.image.label_axes).to_grid(result)
        corner, step = np.array(self.corner), np.array([1, self.step[0]])
        index = np.clip(np.rint(((t, z) - corner[:2]) / step), 0, np.subtract(grid.shape[:2], 1))
        corner[:2] = np.rint(corner[:2] + index * step)
        return grid[tuple(index.astype(int))], corner

    def compute(
        self, predictor: Predictor, outputs: Sequence[Output]
    ) -> Generator[float, None, dict[Output, NDArray[Any]]]:
        """Yield the share done. Returns each output with the image's label axes."""
        shape = (self.n_times, *self.box.shape)
        grids = {output: np.empty(shape, OUTPUT_DTYPES[output]) for output in outputs}
        for index in range(self.n_times):
            maps = {output: grid[index] for output, grid in grids.items()}
            for done in predictor.fill(self.box._replace(t=self.box.t + index), maps):
                yield (index + done) / self.n_times
        return {output: self.image.from_grid(grid) for output, grid in grids.items()}


def _middle(box: Box) -> Box:
    """Shrink a box about its centre until it is quick to preview."""
    shape = np.array(box.shape)
    while math.prod(shape.tolist()) > PREVIEW_PIXELS:
        shape[shape.argmax()] *= 0.9
    start = box.start + (box.shape - shape) // 2
    return _box(box.t, start, start + shape)


def _box(t: int, start: NDArray[Any], stop: NDArray[Any]) -> Box:
    z, y, x, end_z, end_y, end_x = map(int, (*start, *stop))
    return Box(t, (z, y, x), (end_z, end_y, end_x))
