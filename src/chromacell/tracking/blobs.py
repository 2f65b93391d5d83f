"""Cells reduced to their moments, which is all that linking needs of a frame."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Indices: TypeAlias = NDArray[np.int64]
Floats: TypeAlias = NDArray[np.float64]

TOUCHING = 1.2
"""The greatest `Blobs.separation` of two blobs that count as touching."""


@dataclass(frozen=True, eq=False)
class Blobs:
    """Objects as the ellipses or ellipsoids of equal moments. Indexing acts as on an array.

    Parameters
    ----------
    sizes, centres, spreads
        Shape (n,), (n, d) and (n, d, d): the pixel count, and the pixels' mean and covariance.
    """

    sizes: Floats
    centres: Floats
    spreads: Floats

    def __len__(self) -> int:
        return len(self.sizes)

    def __getitem__(self, which: Any) -> "Blobs":
        return Blobs(self.sizes[which], self.centres[which], self.spreads[which])

    def __setitem__(self, which: Any, new: "Blobs") -> None:
        self.sizes[which], self.centres[which] = new.sizes, new.centres
        self.spreads[which] = new.spreads

    @classmethod
    def joined(cls, *parts: "Blobs") -> "Blobs":
        """List the blobs of all parts, one after the other."""
        arrays = ((part.sizes, part.centres, part.spreads) for part in parts)
        return cls(*map(np.concatenate, zip(*arrays, strict=True)))

    @property
    def ndim(self) -> int:
        return self.centres.shape[1]

    @property
    def extents(self) -> Floats:
        """Shape (n, d): how far each reaches from its centre along each axis."""
        return np.sqrt((self.ndim + 2) * np.einsum("nii->ni", self.spreads))

    def moved(self, shift: Any) -> "Blobs":
        return Blobs(self.sizes, self.centres + shift, self.spreads)

    def scaled(self, factors: Floats) -> "Blobs":
        """Stretch each axis. Sizes stay pixel counts."""
        return Blobs(self.sizes, self.centres * factors, self.spreads * np.outer(factors, factors))

    def united(self, groups: Indices) -> "Blobs":
        """Make one blob of each group. Groups count from 0, without gaps."""
        sizes = np.bincount(groups, self.sizes).astype(float)
        shares = self.sizes / sizes[groups]
        centres = _sums(groups, self.sizes[:, None] * self.centres) / sizes[:, None]
        offsets = self.centres - centres[groups]
        spreads = self.spreads + offsets[:, :, None] * offsets[:, None]
        return Blobs(sizes, centres, _sums(groups, shares[:, None, None] * spreads))

    def separation(self, other: "Blobs") -> Floats:
        """Give, row by row, the distance of the centres over that at which the two would touch."""
        apart = self.centres - other.centres
        reach = sum(
            np.sqrt((self.ndim + 2) * np.einsum("ni,nij,nj->n", apart, one.spreads, apart))
            for one in (self, other)
        )
        return (apart**2).sum(axis=1) / np.maximum(reach, 1e-12)

    def depth(self, points: NDArray[Any]) -> Floats:
        """Tell, row by row, where a point lies: 0 at the centre, and 1 on the outline."""
        return np.sqrt(mahalanobis(points - self.centres, self.spreads) / (self.ndim + 2))


class Runs:
    """A (z, y, x) frame of labels as runs along X, which are many times fewer than its pixels.

    Attributes
    ----------
    labels
        The numbers in the frame, ascending, without 0.
    """

    def __init__(self, frame: NDArray[Any]) -> None:
        self._shape = frame.shape
        first = np.ones(frame.shape, bool)
        np.not_equal(frame[..., 1:], frame[..., :-1], out=first[..., 1:])
        starts = np.flatnonzero(first)
        self._lengths = np.diff(starts, append=frame.size)
        values = frame.reshape(-1)[starts]
        self._inside = values != 0
        self._starts = starts[self._inside]
        self.labels, self._owners = np.unique(values[self._inside], return_inverse=True)

    def blobs(self) -> Blobs:
        """Give a blob per label, in pixels. Those of a single plane are 2-D."""
        shape = self._shape[self._shape[0] == 1 :]
        lengths = self._lengths[self._inside].astype(float)
        centres = np.column_stack(np.unravel_index(self._starts, shape)).astype(float)
        centres[:, -1] += (lengths - 1) / 2
        spreads = np.tile(np.eye(len(shape)) / 12, (len(lengths), 1, 1))
        spreads[:, -1, -1] *= lengths**2
        return Blobs(lengths, centres, spreads).united(self._owners)

    def painted(self, values: NDArray[Any]) -> NDArray[np.int32]:
        """Give the frame with each of `labels` replaced by its value."""
        runs = np.zeros(len(self._lengths), np.int32)
        runs[self._inside] = values[self._owners]
        return runs.repeat(self._lengths).reshape(self._shape)


def mahalanobis(offsets: Floats, covariances: Floats) -> Floats:
    """Give the squared length of each offset, in the standard deviations of its covariance."""
    return (offsets * np.linalg.solve(covariances, offsets[..., None])[..., 0]).sum(axis=-1)


def _sums(groups: Indices, values: Floats) -> Floats:
    columns = values.reshape(len(values), int(np.prod(values.shape[1:]))).T
    sums = np.column_stack([np.bincount(groups, column) for column in columns])
    return sums.reshape(-1, *values.shape[1:]).astype(float)
