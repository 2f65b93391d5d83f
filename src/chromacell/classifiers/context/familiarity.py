"""Telling colours that are unlike every sample of a context model."""

import numpy as np
from numpy.typing import NDArray

from chromacell.classifiers.filters import Floats, weighted_sums
from chromacell.kernels import unchecked_kernel

_DENSEST = 1.3  # a sampled colour stays familiar from no stain up to this strength
_BATCH = 256


class Familiarity:
    """Measures the distance to the rays from the background through the colours of a palette."""

    def __init__(self, palette: Floats, metric: Floats) -> None:
        self._metric = np.ascontiguousarray(metric.T, np.float32)
        ends = np.einsum("pc,cd->pd", palette * _DENSEST, metric, dtype=float)
        lengths = np.linalg.norm(ends, axis=1, keepdims=True) + 1e-6
        # Long rays cover the most pixels, so a batch is often done after the first few.
        order = np.argsort(-lengths[:, 0], kind="stable")
        self._rays = np.hstack([ends / lengths, lengths])[order].astype(np.float32)

    def squared_distances(self, toned: Floats, enough: float = -np.inf) -> Floats:
        """Measure (channel, pixel) densities in standard deviations, stopping at `enough`."""
        squared = np.empty(toned.shape[1], np.float32)
        scratch = np.empty((2, _BATCH), np.float32)
        _to_rays(weighted_sums(self._metric, toned), self._rays, enough, scratch, squared)
        return squared

    def excludes(self, toned: Floats, reach: float) -> NDArray[np.bool_]:
        """Flag those (channel, pixel) densities that lie beyond `reach`."""
        limit = float(np.float32(min(reach, 1e18) ** 2))
        return self.squared_distances(toned, limit) > limit


@unchecked_kernel
def _to_rays(points: Floats, rays: Floats, enough: float, scratch: Floats, out: Floats) -> None:
    """A ray is its direction and then its length."""
    zero, limit = np.float32(0), np.float32(enough)
    for start in range(0, len(out), _BATCH):
        first, count = np.uint64(start), np.uint64(min(_BATCH, len(out) - start))
        for ray in range(len(rays)):
            for c in range(len(points)):
                for i in range(count):
                    value = points[c, first + i]
                    scratch[0, i] = (scratch[0, i] if c else zero) + rays[ray, c] * value
                    scratch[1, i] = (scratch[1, i] if c else zero) + value * value
            length, is_left = rays[ray, -1], False
            for i in range(count):
                along, old = scratch[0, i], out[first + i]
                foot = along if along > zero else zero
                foot = foot if foot < length else length
                new = scratch[1, i] - foot * (along + along - foot)
                out[first + i] = new = new if (ray == 0) | (new < old) else old
                is_left |= new > limit
            if not is_left:
                break
