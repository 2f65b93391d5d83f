"""Random fields, each with a mean of 0 and a standard deviation of 1."""

from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

Plane: TypeAlias = NDArray[Any]


class Textures:
    """Draws square fields. Lengths are in pixels."""

    def __init__(self, side: int, rng: np.random.Generator) -> None:
        self.side, self.rng = side, rng
        self.grid = np.dstack(np.meshgrid(*[np.arange(side, dtype=np.float32)] * 2))

    def smooth(self, grain: float) -> Plane:
        step = max(grain / 1.2, 1)
        count = int(self.side / step) + 8
        field = blurred(self.rng.standard_normal((count, count), np.float32), grain / step)
        field = cv2.resize(field, None, fx=step, fy=step, interpolation=cv2.INTER_CUBIC)
        return field[: self.side, : self.side] / field.std()

    def rough(self, finest: float, coarsest: float) -> Plane:
        """Mix grains, in proportions that change from call to call."""
        grains = np.geomspace(finest, coarsest, 4)
        weights = self.rng.uniform(0.2, 1, 4) * grains ** self.rng.uniform(-0.3, 0.5)
        field = np.sum([float(w) * self.smooth(g) for w, g in zip(weights, grains, strict=True)], 0)
        return field / field.std()

    def patches(self, grain: float, least: float, most: float) -> Plane:
        """Give 1 where a field passes a level between `least` and `most` deviations, or else 0."""
        return ramp(4 * (self.smooth(grain) - self.rng.uniform(least, most)))

    def wobble(self, grain: float, reach: float) -> Plane:
        """Give the (x, y) grid, bent."""
        return self.grid + reach * np.dstack([self.smooth(grain), self.smooth(grain)])

    def fibres(self, grid: Plane, angle: float, width: float, length: float) -> Plane:
        along = (grid[..., 0] * np.cos(angle) + grid[..., 1] * np.sin(angle)) / length
        across = (grid[..., 1] * np.cos(angle) - grid[..., 0] * np.sin(angle)) / width
        x, y = along.astype(np.float32), across.astype(np.float32)
        return cv2.remap(self.smooth(1), x, y, cv2.INTER_CUBIC, borderMode=cv2.BORDER_WRAP)

    def each(self, labels: Plane, spread: float) -> Plane:
        """Give every object a factor of its own, with a log-normal `spread`."""
        return np.exp(self.rng.normal(0, spread, labels.max() + 1)).astype(np.float32)[labels]

    def some(self, labels: Plane, share: float) -> Plane:
        """Mark a random share of the objects."""
        return (self.rng.random(labels.max() + 1) < share)[labels] & (labels > 0)


def blurred(field: Plane, sigma: float) -> Plane:
    return cv2.GaussianBlur(field.astype(np.float32), (0, 0), sigma).reshape(field.shape)


def ramp(field: Any) -> Plane:
    """Step softly from 0 to 1 where a field passes 0."""
    return 0.5 + 0.5 * np.tanh(field)


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())
