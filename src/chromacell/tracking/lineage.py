"""The links between the cells of a film, as numbered tracks with their figures."""

from typing import Any

import numpy as np
import pandas as pd

from chromacell.tracking.blobs import Floats, Indices
from chromacell.tracking.linking.history import NONE, track_starts
from chromacell.tracking.mending import MendedFrame, in_3d


class Lineage:
    """A row per cell and frame, in the order of time.

    Attributes
    ----------
    times, labels, mends, previous
        As in `MendedFrame`.
    centres, extents
        Shape (n, 3), in pixels.
    tracks
        Each cell's track number. A track keeps its number for as long as it keeps its first cell.
    """

    def __init__(self, frames: list[MendedFrame]) -> None:
        counts = [len(frame.labels) for frame in frames]
        self.times = np.arange(len(frames)).repeat(counts)
        self._bounds = np.r_[0, np.cumsum(counts)]
        self.labels, self.mends, self.previous = (
            np.concatenate([getattr(frame, name) for frame in frames])
            for name in ("labels", "mends", "previous")
        )
        self.centres = np.vstack([in_3d(frame.blobs.centres) for frame in frames])
        self.extents = np.vstack([in_3d(frame.blobs.extents) for frame in frames])
        self._numbers = np.zeros(len(self.times), np.int64)
        self.renumber()

    def rows(self, t: int) -> slice:
        return slice(self._bounds[t], self._bounds[t + 1])

    def renumber(self) -> None:
        """Follow a change of `previous`."""
        self._starts = track_starts(self.previous)
        new = np.flatnonzero((self._starts == np.arange(len(self.times))) & (self._numbers == 0))
        self._numbers[new] = self._numbers.max(initial=0) + 1 + np.arange(len(new))
        self.tracks = self._numbers[self._starts]

    def steps(self, voxel: Floats) -> tuple[Floats, Floats]:
        """Give how far each cell has come since it was last seen, and in how many frames.

        Both are NaN for the first of a track.
        """
        lengths = np.linalg.norm((self.centres - self.centres[self.previous]) * voxel, axis=1)
        is_first = self._starts == np.arange(len(self.times))
        frames = self.times - self.times[self.previous]
        return np.where(is_first, np.nan, lengths), np.where(is_first, np.nan, frames)

    def figures(self, voxel: Floats) -> dict[str, Any]:
        """Give per track, by ascending number, its figures in the units of `voxel` and frames."""
        first, last, order = ends_of(self.tracks)
        before = self.previous[first]
        return {
            "track": self.tracks[first],
            "parent": np.where(before == NONE, 0, self.tracks[before]),
            "first": self.times[first],
            "last": self.times[last],
            "distance": np.bincount(order, np.nan_to_num(self.steps(voxel)[0])).astype(float),
            "displacement": np.linalg.norm(
                (self.centres[last] - self.centres[first]) * voxel, axis=1
            ),
            "mended": np.bincount(order, self.mends > 0).astype(np.int64),
        }

    def without_gaps(self) -> tuple[Indices, pd.DataFrame]:
        """Number the tracks anew so that none skips a frame: what follows a gap is a child."""
        starts = track_starts(self.previous, self.times - self.times[self.previous] > 1)
        first, last, order = ends_of(starts)
        before = self.previous[first]
        columns = {"track": order[first] + 1, "first": self.times[first], "last": self.times[last]}
        parents = np.where(before == NONE, 0, order[before] + 1)
        return order + 1, pd.DataFrame(columns | {"parent": parents})


def ends_of(tracks: Indices) -> tuple[Indices, Indices, Indices]:
    """Give the first and the last row of each track, and for each row its track's rank."""
    _, first, order = np.unique(tracks, return_index=True, return_inverse=True)
    last = np.zeros(len(first), np.int64)
    np.maximum.at(last, order, np.arange(len(tracks)))
    return first, last, order
