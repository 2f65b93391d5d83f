"""A few typical colours per class."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from chromacell.classifiers.context.pyramid import kernel

_ROUNDS = 4


class Palette(NamedTuple):
    """Colours as (colour, channel), with the class and the number of pixels of each.

    Its `scatter` is the covariance of pixels around their colour, the mean over the classes.
    """

    colors: NDArray[np.float64]
    owners: NDArray[np.int64]
    counts: NDArray[np.int64]
    scatter: NDArray[np.float64]


def fit_palette(points: NDArray[Any], owners: NDArray[Any], per_class: int) -> Palette:
    """Run k-means in each class, from bands of rising density. No random start is involved."""
    order = np.argsort(owners, kind="stable")
    ordered = np.ascontiguousarray(points[order], float), owners[order].astype(np.int64)
    colors, firsts, counts, scatter = _fit(*ordered, per_class)
    used = counts > 0
    return Palette(colors[used], firsts[used], counts[used], scatter)


def whitening(scatter: NDArray[Any], noise: float) -> NDArray[np.float64]:
    """Give the matrix that makes a covariance, plus a least `noise`, the identity."""
    return np.linalg.inv(np.linalg.cholesky(scatter + noise**2 * np.eye(len(scatter)))).T


@kernel
def _fit(points: Any, owners: Any, per_class: int) -> tuple[Any, Any, Any, Any]:
    count, channels = points.shape
    starts = [i for i in range(count) if i == 0 or owners[i] != owners[i - 1]]
    colors = np.zeros((len(starts) * per_class, channels))
    classes, counts = np.zeros((2, len(colors)), np.int64)
    scatter = np.zeros((channels, channels))
    for k, start in enumerate(starts):
        own = points[start : starts[k + 1] if k + 1 < len(starts) else count]
        rows = slice(k * per_class, (k + 1) * per_class)
        classes[rows] = owners[start]
        nearest = _bands(own, per_class)
        for _ in range(_ROUNDS):
            _lloyd_step(own, nearest, colors[rows], counts[rows])
        for i in range(len(own)):
            color = colors[k * per_class + nearest[i]]
            for a in range(channels):
                scaled = (own[i, a] - color[a]) / (len(own) * len(starts))
                for b in range(channels):
                    scatter[a, b] += scaled * (own[i, b] - color[b])
    return colors, classes, counts, scatter


@kernel
def _bands(points: Any, count: int) -> Any:
    """Number points by density, in bands that cover the middle three standard deviations."""
    sums, bands = np.zeros(len(points)), np.zeros(len(points), np.int64)
    for i in range(len(points)):
        for c in range(points.shape[1]):
            sums[i] += points[i, c]
    mean, spread = sums.mean(), sums.std() + 1e-12
    for i in range(len(points)):
        bands[i] = min(max(((sums[i] - mean) / spread + 1.5) / 3 * count, 0), count - 1)
    return bands


@kernel
def _lloyd_step(points: Any, nearest: Any, colors: Any, counts: Any) -> None:
    colors[:], counts[:] = 0, 0
    for i in range(len(points)):
        counts[nearest[i]] += 1
        for c in range(points.shape[1]):
            colors[nearest[i], c] += points[i, c]
    for j in range(len(colors)):
        for c in range(points.shape[1]):
            colors[j, c] /= max(counts[j], 1)
    for i in range(len(points)):
        least = np.inf
        for j in range(len(colors)):
            squared = 0.0
            for c in range(points.shape[1]):
                squared += (points[i, c] - colors[j, c]) ** 2
            if counts[j] and squared < least:
                least, nearest[i] = squared, j
