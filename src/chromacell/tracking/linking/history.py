"""The cells of the frames so far, each with the one that it came from. Later frames correct it."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from chromacell.tracking.blobs import TOUCHING, Blobs, Indices
from chromacell.tracking.linking.motion import Motion

NONE = -1
_SHORTEST_DOUBT, _LONGEST_DOUBT = 3, 16


class History:
    """A row per cell and frame. Until it is settled, the arrays are longer than `count`.

    Attributes
    ----------
    times, blobs
        Each cell's frame and moments.
    sources
        The found cell that it is, counted through the film. A missed cell has NONE, and cells
        that were found as one have the same.
    previous
        The row of the same cell, or of its mother, in the frame before, or NONE.
    owners
        The row itself, or the one that it has turned out to be a piece of.
    is_cell
        False once a row has turned out to be no cell, or one that is out of view.
    """

    def __init__(self, ndim: int) -> None:
        self.count = 0
        self.times, self.sources, self.previous, self.owners = np.empty((4, 0), np.int64)
        self.is_cell = np.empty(0, bool)
        self.blobs = Blobs(np.empty(0), np.empty((0, ndim)), np.empty((0, ndim, ndim)))

    def add(self, times: Any, blobs: Blobs, sources: Any, previous: Any) -> Indices:
        """Add cells, and give their rows."""
        rows = self.count + np.arange(len(blobs))
        self.count += len(blobs)
        if self.count > len(self.times):
            self._resize(self.count * 3 // 2)
        self.times[rows], self.blobs[rows], self.sources[rows] = times, blobs, sources
        self.previous[rows], self.owners[rows], self.is_cell[rows] = previous, rows, True
        return rows

    def frames(self, n_times: int) -> list[Indices]:
        """List the rows of each time point."""
        rows = np.argsort(self.times[: self.count], kind="stable")
        return np.split(rows, np.searchsorted(self.times[rows], np.arange(1, n_times)))

    def owner(self, row: int) -> int:
        while row != NONE and self.owners[row] != row:
            row = self.owners[row]
        return row

    def are_one(self, a: int, b: int, motion: Motion) -> bool:
        """Tell whether two cells of a frame, next found as one, were pieces of one all along.

        The frames since they began vote: were they more often found as one, or as two? Two cells
        need a division or an arrival to explain them, and their sizes have a say as well.
        """
        pairs = []
        for pair in self._pasts(a, b):
            pairs.append(pair)
            if len(pairs) > _LONGEST_DOUBT:
                return False
        if not pairs:
            return True
        first, second = np.transpose(pairs)
        seen = (self.sources[first] != NONE) & (self.sources[second] != NONE)
        as_one = seen & (self.sources[first] == self.sources[second])
        separation = self.blobs[first].separation(self.blobs[second])[seen & ~as_one]
        against = (1 + 5 * np.maximum(separation - TOUCHING, 0)).sum()
        are_sisters = self.previous[first[-1]] != NONE and self.previous[second[-1]] != NONE
        sizes = np.median(self.blobs.sizes[pairs], axis=0)
        by_size = np.clip(motion.one_by_size(sizes) / 2, -1, 1)
        votes = 1 + as_one.sum() + by_size * (1 + as_one.sum() * (by_size > 0))
        return bool(votes + (0.5 if are_sisters else -0.5) >= against)

    def is_spurious(self, a: int, b: int, motion: Motion) -> bool:
        """Tell whether two cells keep being found as one that has the size of one."""
        pairs = np.array(list(islice(self._pasts(a, b), _SHORTEST_DOUBT))).reshape(-1, 2)
        as_one = (self.sources[pairs[:, 0]] == self.sources[pairs[:, 1]]).sum()
        return bool(as_one == _SHORTEST_DOUBT and motion.one_by_size(self.blobs.sizes[[a, b]]) > 1)

    def unite(self, a: int, b: int) -> int:
        """Make two cells of a frame one, with all their ancestors. Give the number of frames."""
        pairs = list(self._pasts(a, b))
        for keep, drop in pairs:
            if self.sources[keep] == NONE:
                keep, drop = drop, keep
            if self.sources[drop] != NONE:
                self.blobs[[keep]] = self.blobs[[keep, drop]].united(np.zeros(2, np.int64))
            self.owners[drop] = keep
            self.previous[keep] = max(self.previous[keep], self.previous[drop])
        return len(pairs)

    def settle(self) -> None:
        """Trim the arrays, and make `owners` and `previous` point at final rows."""
        self._resize(self.count)
        while (self.owners != (further := self.owners[self.owners])).any():
            self.owners = further
        self.previous = np.where(self.previous == NONE, NONE, self.owners[self.previous])
        self.previous[self.owners != np.arange(self.count)] = NONE

    def _pasts(self, a: int, b: int) -> Iterator[tuple[int, int]]:
        """Follow two cells back, until they meet or one of them begins."""
        while NONE not in (pair := (self.owner(a), self.owner(b))) and pair[0] != pair[1]:
            yield pair
            a, b = self.previous[pair[0]], self.previous[pair[1]]

    def _resize(self, length: int) -> None:
        def resized(array: Any) -> Any:
            if len(array) >= length:
                return array[:length]
            new = np.empty((length, *array.shape[1:]), array.dtype)
            new[: len(array)] = array
            return new

        columns = self.times, self.sources, self.previous, self.owners
        self.times, self.sources, self.previous, self.owners = map(resized, columns)
        self.is_cell = resized(self.is_cell)
        self.blobs = Blobs(*map(resized, vars(self.blobs).values()))


def child_counts(previous: Indices) -> Indices:
    return np.bincount(previous[previous != NONE], minlength=len(previous))


def track_starts(previous: Indices, breaks: Any = False) -> Indices:
    """Give for each cell the first of its track, which begins anew at a division or a break."""
    is_start = (previous == NONE) | (child_counts(previous)[previous] > 1) | breaks
    starts = np.where(is_start, np.arange(len(previous)), previous)
    while (starts != (further := starts[starts])).any():
        starts = further
    return starts
