"""Following cells from frame to frame.

Each frame is compared with the mended frame before it, so that faults do not add up. A missed cell
goes on unseen for a while. Cells that are found as one go on side by side, unless their past shows
that they were pieces of one.
"""

from collections.abc import Sequence
from itertools import combinations, pairwise
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from chromacell.tracking.assignment import Expected, Found, assign
from chromacell.tracking.blobs import Blobs, Floats, Indices
from chromacell.tracking.history import NONE, History
from chromacell.tracking.motion import Motion, stage_shift
from chromacell.tracking.view import FieldOfView

MAX_GAP = 4
YOUNG = 2
"""For so many frames after its start, a track may yet prove to be a fault."""

_STAYS_LOST, _YOUNG_LOSS, _EDGE_TRAFFIC = 0.6, 0.1, 0.15


class Linker:
    """Takes the found cells of one frame after the other, in radii of a typical cell.

    Attributes
    ----------
    history
        The cells so far, with the stage's shifts taken out of their positions.
    time
        The latest frame.
    """

    def __init__(self, motion: Motion, view: FieldOfView) -> None:
        self.motion, self.view = motion, view
        self.history = History(motion.ndim)
        self.time = -1
        self._found = 0
        # Per cell of the latest frame: its row, the frames lived and missed, its velocity, and
        # whether more is known of it than that it once came from nowhere.
        self._rows = self._ages = self._missed = np.empty(0, np.int64)
        self._velocities = np.empty((0, motion.ndim))
        self._is_known = np.empty(0, bool)

    def add(self, found: Blobs) -> None:
        """Link the next frame."""
        history, motion, view, rows = self.history, self.motion, self.view, self._rows
        last = history.blobs[rows]
        ahead = last.moved(motion.persistence * np.nan_to_num(self._velocities))
        self.time = t = self.time + 1
        seen = ahead.centres[self._missed == 0] if 0 in self._missed else ahead.centres
        stage = view.stage[max(t - 1, 0)]
        view.stage[t] = stage + stage_shift(seen + stage, found.centres, motion.surprise)
        found = found.moved(-view.stage[t])
        expected = self._expected(ahead, t)
        passing = view.in_passing(found, t, motion.step)
        old, new = assign(
            expected, Found(found, self.arrival(found, t, len(found)), passing), motion
        )

        lost = np.setdiff1d(np.arange(len(rows)), old)
        fresh = np.setdiff1d(np.arange(len(found)), new)
        old, new, blobs, united = self._parted(old, new, ahead, found)
        is_fork, is_merged = np.bincount(old)[old] > 1, np.bincount(new)[new] > 1
        is_plain = ~(is_fork | is_merged | np.isin(old, united)) & (self._missed[old] == 0)
        motion.learn(last[old[is_plain]], blobs[is_plain], self._velocities[old[is_plain]])
        is_steady = expected.loss == np.log(motion.losses.value)
        motion.losses.note(is_steady[lost].sum(), is_steady.sum())
        motion.merges.note(is_merged.sum() // 2, len(found))
        motion.splits.note(len(united), len(found))
        if len(rows):
            motion.arrivals.note((~view.at_edge(found[fresh], t, motion.step)).sum(), len(found))

        steps, before = blobs.centres - last.centres[old], self._velocities[old]
        velocities = np.where(np.isnan(before), steps, (steps + before) / 2)
        velocities = np.where(is_plain[:, None], velocities, before)
        ages = np.where(is_fork, 0, self._ages[old] + 1)
        # What was seen only once, and came from nowhere, is most often no cell.
        is_known = self._is_known[lost]
        lost = lost[self._missed[lost] < np.where(is_known, MAX_GAP, 1)]
        unknown = np.full((len(fresh), motion.ndim), np.nan)
        self._velocities = np.vstack([velocities, unknown, self._velocities[lost]])
        self._ages = np.r_[ages, np.zeros(len(fresh), int), self._ages[lost]]
        self._is_known = np.r_[
            np.ones(len(old), bool), np.full(len(fresh), t == 0), self._is_known[lost]
        ]
        self._missed = np.r_[np.zeros(len(old) + len(fresh), int), self._missed[lost] + 1]
        self._rows = np.r_[
            history.add(t, blobs, self._found + new, rows[old]),
            history.add(t, found[fresh], self._found + fresh, NONE),
            history.add(t, ahead[lost], NONE, rows[lost]),
        ]
        self._found += len(found)

    def arrival(self, blobs: Blobs, times: Any, count: Any) -> Floats:
        """The likelihood that cells come from nowhere, in a frame that holds `count` of them."""
        at_edge = self.view.at_edge(blobs, times, self.motion.step)
        rate = self.motion.arrivals.value + _EDGE_TRAFFIC * at_edge
        size = np.maximum(self.motion.size(blobs.sizes), -1.5)  # slivers and specks come often
        return np.log(rate * count / self.view.size.prod()) + size

    def _expected(self, ahead: Blobs, t: int) -> Expected:
        motion, is_young = self.motion, self._ages < YOUNG
        # A cell that has been fast is less sure of its course than one that has been resting.
        own = np.nan_to_num(self._velocities**2).mean(axis=1, keepdims=True) / 8
        doubt = np.where(np.isnan(self._velocities), motion.step, motion.surprise) ** 2
        doubt = np.maximum(doubt, own) * (1 + self._missed[:, None]) ** 1.5
        at_edge = self.view.at_edge(ahead, t, motion.step)
        passing = self.view.in_passing(ahead, t, motion.step) | (at_edge & (self._missed > 0))
        loss = motion.losses.value + _YOUNG_LOSS * is_young + _EDGE_TRAFFIC * at_edge
        is_gone = (self._missed > 0) | (self.view.distances(ahead, t) < 0).any(axis=1)
        loss = np.log(np.where(is_gone, _STAYS_LOST, loss))
        sources = self.history.sources[self._rows]
        return Expected(ahead, doubt, loss, at_edge, passing, is_young, sources)

    def _parted(
        self, old: Indices, new: Indices, ahead: Blobs, found: Blobs
    ) -> tuple[Indices, Indices, Blobs, list[int]]:
        """Settle the merges: unite pieces of one cell, and give true cells each their part.

        Returns the pairs that are left, a blob for each, and the cells that took in a piece.
        """
        history, rows, blobs = self.history, self._rows, found[new]
        keep, united = np.ones(len(old), bool), []
        for merged in np.flatnonzero(np.bincount(new) > 1):
            pairs = np.flatnonzero(new == merged)
            pairs = pairs[np.argsort(-self._ages[old[pairs]], kind="stable")]
            leaders = np.arange(len(pairs))
            for i, j in combinations(range(len(pairs)), 2):
                a, b = rows[old[pairs[[i, j]]]]
                if leaders[i] == leaders[j]:
                    continue
                if history.are_one(a, b, self.motion):
                    history.unite(a, b)
                    united.append(old[pairs[leaders[i]]])
                elif not history.is_spurious(a, b, self.motion):
                    continue
                leaders[np.isin(leaders, leaders[[i, j]])] = leaders[[i, j]].min()
            left, groups = np.unique(leaders, return_inverse=True)
            keep[pairs] = leaders == np.arange(len(pairs))
            if len(left) > 1:
                blobs[pairs[left]] = fitted_into(ahead[old[pairs]].united(groups), found[[merged]])
        return old[keep], new[keep], blobs[keep], united


def rehearse(first: Sequence[Blobs], sample: Blobs, size: Floats) -> Motion:
    """Learn how the cells move from the first frames, so that these are linked as well as any."""
    steps = []
    for before, after in pairwise(frame.centres for frame in first):
        shift = stage_shift(before, after, np.full(len(size), 0.3))
        steps.append(np.median(KDTree(after).query(before + shift)[0]))
    linker = Linker(Motion(sample, float(np.median(steps or [0]))), FieldOfView(size, len(first)))
    for frame in first:
        linker.add(frame)
    return linker.motion


def fitted_into(parts: Blobs, whole: Blobs) -> Blobs:
    """Move parts so that together they have the size, the centre and the shape of one blob."""
    union = parts.united(np.zeros(len(parts), np.int64))
    values, axes = np.linalg.eigh(np.r_[whole.spreads, union.spreads])
    wanted, present = axes * np.sqrt(values)[:, None] @ axes.transpose(0, 2, 1)
    centres = whole.centres + (parts.centres - union.centres) @ np.linalg.solve(present, wanted)
    growth = whole.sizes / union.sizes
    return Blobs(parts.sizes * growth, centres, parts.spreads * growth ** (2 / parts.ndim))
