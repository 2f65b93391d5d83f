"""Random fields, each with a mean of 0 and a standard deviation of 1."""

import cv2
import numpy as np


class Textures:
    """Draws square fields. Lengths are in pixels."""

    def __init__(self, side, rng):
        self.side, self.rng = side, rng
        self.grid = np.dstack(np.meshgrid(*[np.arange(side, dtype=np.float32)] * 2))

    def smooth(self, grain):
        step = max(grain / 1.2, 1)
        count = int(self.side / step) + 8
        field = blurred(self.rng.standard_normal((count, count), np.float32), grain / step)
        field = cv2.resize(field, None, fx=step, fy=step, interpolation=cv2.INTER_CUBIC)
        return field[: self.side, : self.side] / field.std()

    def rough(self, finest, coarsest):
        """Mix grains, in proportions that change from call to call."""
        grains = np.geomspace(finest, coarsest, 4)
        weights = self.rng.uniform(0.2, 1, 4) * grains ** self.rng.uniform(-0.3, 0.5)
        field = sum(float(w) * self.smooth(grain) for w, grain in zip(weights, grains, strict=True))
        return field / field.std()

    def wobble(self, grain, reach):
        """Give the (x, y) grid, bent."""
        return self.grid + reach * np.dstack([self.smooth(grain), self.smooth(grain)])

    def fibres(self, grid, angle, width, length):
        along = (grid[..., 0] * np.cos(angle) + grid[..., 1] * np.sin(angle)) / length
        across = (grid[..., 1] * np.cos(angle) - grid[..., 0] * np.sin(angle)) / width
        x, y = np.float32(along), np.float32(across)
        return cv2.remap(self.smooth(1), x, y, cv2.INTER_CUBIC, borderMode=cv2.BORDER_WRAP)


def blurred(field, sigma):
    return cv2.GaussianBlur(field, (0, 0), sigma)


def ramp(field):
    """Step softly from 0 to 1 where a field passes 0."""
    return 0.5 + 0.5 * np.tanh(field)


def log_uniform(rng, low, high):
    return float(low * (high / low) ** rng.random())
