"""A few typical colours per class."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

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
    values = np.flatnonzero(np.bincount(owners))
    ranks = values.searchsorted(owners)
    sizes, planes = np.bincount(ranks), np.ascontiguousarray(points.T, float)
    nearest = ranks * per_class + _bands(planes.sum(axis=0), ranks, sizes, per_class)
    total = len(values) * per_class
    for _ in range(_ROUNDS if per_class > 1 else 1):
        counts = np.bincount(nearest, minlength=total)
        sums = np.array([np.bincount(nearest, plane, total) for plane in planes], float)
        colors = sums / np.maximum(counts, 1)
        if per_class > 1:
            nearest = ranks * per_class + _nearest_own(planes, ranks, colors, counts, per_class)
    offsets = (planes - colors.take(nearest, axis=1)) / np.sqrt(sizes * len(values))[ranks]
    used, scatter = counts > 0, np.einsum("ap,bp->ab", offsets, offsets)
    return Palette(colors.T[used], values.repeat(per_class)[used], counts[used], scatter)


def whitening(scatter: NDArray[Any], noise: float) -> NDArray[np.float64]:
    """Give the matrix that makes a covariance, plus a least `noise`, the identity."""
    return np.linalg.inv(np.linalg.cholesky(scatter + noise**2 * np.eye(len(scatter)))).T


def _bands(sums: NDArray[Any], ranks: NDArray[Any], sizes: NDArray[Any], count: int) -> Any:
    """Number points by density, in bands that cover a class's middle three standard deviations."""
    offsets = sums - (np.bincount(ranks, sums) / sizes)[ranks]
    spreads = np.sqrt(np.bincount(ranks, offsets**2) / sizes) + 1e-12
    return ((offsets / spreads[ranks] + 1.5) / 3 * count).clip(0, count - 1).astype(np.intp)


def _nearest_own(planes: Any, ranks: Any, colors: Any, counts: Any, per_class: int) -> Any:
    """Tell which of its class's colours each of the (channel, pixel) points lies nearest to."""
    squares = np.where(counts, np.square(colors).sum(axis=0), np.inf)
    nearest, least = np.zeros(len(ranks), np.intp), np.full(len(ranks), np.inf)
    for index in range(per_class):
        own = colors[:, index::per_class].take(ranks, axis=1)
        excess = squares[index::per_class].take(ranks) - 2 * np.einsum("cp,cp->p", planes, own)
        nearest = np.maximum(nearest, (excess < least) * index)
        least = np.minimum(least, excess)
    return nearest
