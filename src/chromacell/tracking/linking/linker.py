"""Following cells from frame to frame.

Each frame is compared with the mended frame before it, so that faults do not add up. A missed cell
goes on unseen for a while. Cells that are found as one go on side by side, unless their past shows
that they were pieces of one.
"""

from collections.abc import Sequence
from itertools import combinations, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from chromacell.tracking.blobs import Blobs, Floats, Indices
from chromacell.tracking.linking.assignment import Expected, Found, assign
from chromacell.tracking.linking.history import NONE, History
from chromacell.tracking.linking.motion import Motion, stage_shift
from chromacell.tracking.linking.view import FieldOfView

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
        self._live = _new_tracks(0, motion.ndim)

    def add(self, found: Blobs) -> None:
        """Link the next frame."""
        history, motion, view, live = self.history, self.motion, self.view, self._live
        self.time = t = self.time + 1
        last = history.blobs[live["row"]]
        ahead = last.moved(motion.persistence * np.nan_to_num(live["velocity"]))
        seen = ahead.centres[live["missed"] == 0] if 0 in live["missed"] else ahead.centres
        stage = view.stage[max(t - 1, 0)]
        view.stage[t] = stage + stage_shift(seen + stage, found.centres, motion.surprise)
        found, expected = found.moved(-view.stage[t]), self._expected(ahead, t)
        arrival, passing = (
            self.arrival(found, t, len(found)),
            view.in_passing(found, t, motion.step),
        )
        old, new = assign(expected, Found(found, arrival, passing), motion)

        lost = np.setdiff1d(np.arange(len(live)), old)
        fresh = np.setdiff1d(np.arange(len(found)), new)
        old, new, blobs, united = self._parted(old, new, ahead, found)
        is_fork, is_merged = np.bincount(old)[old] > 1, np.bincount(new)[new] > 1
        is_plain = ~(is_fork | is_merged | np.isin(old, united)) & (live["missed"][old] == 0)
        motion.learn(last[old[is_plain]], blobs[is_plain], live["velocity"][old[is_plain]])
        is_steady = ~(expected.is_young | expected.at_edge) & (live["missed"] == 0)
        motion.losses.note(is_steady[lost].sum(), is_steady.sum())
        motion.merges.note(is_merged.sum() // 2, len(found))
        motion.splits.note(len(united), len(found))
        if len(live):
            motion.arrivals.note((~view.at_edge(found[fresh], t, motion.step)).sum(), len(found))

        linked = live[old]
        steps, before = (blobs.centres - last.centres[old])[is_plain], linked["velocity"][is_plain]
        linked["velocity"][is_plain] = np.where(np.isnan(before), steps, (steps + before) / 2)
        linked["age"] = np.where(is_fork, 0, linked["age"] + 1)
        linked["missed"], linked["patience"], linked["may_have_left"] = 0, MAX_GAP, False
        linked["row"] = history.add(t, blobs, self._found + new, linked["row"])
        begun = _new_tracks(len(fresh), motion.ndim)
        begun["patience"] = 1 if t else MAX_GAP  # what comes from nowhere is most often no cell
        begun["row"] = history.add(t, found[fresh], self._found + fresh, NONE)
        lost = lost[live["missed"][lost] < live["patience"][lost]]
        unseen = live[lost]
        unseen["missed"] += 1
        unseen["may_have_left"] = expected.in_passing[lost]
        unseen["row"] = history.add(t, ahead[lost], NONE, unseen["row"])
        self._live, self._found = np.concatenate([linked, begun, unseen]), self._found + len(found)

    def arrival(self, blobs: Blobs, times: Any, count: Any) -> Floats:
        """The likelihood that cells come from nowhere, in a frame that holds `count` of them."""
        at_edge = self.view.at_edge(blobs, times, self.motion.step)
        rate = self.motion.arrivals.value + _EDGE_TRAFFIC * at_edge
        size = np.maximum(self.motion.size(blobs.sizes), -1.5)  # slivers and specks come often
        return np.log(rate * count / self.view.size.prod()) + size

    def _expected(self, ahead: Blobs, t: int) -> Expected:
        motion, live = self.motion, self._live
        # A cell that has been fast is less sure of its course than one that has been resting.
        own = np.nan_to_num(live["velocity"] ** 2).mean(axis=1, keepdims=True) / 8
        doubt = np.where(np.isnan(live["velocity"]), motion.step, motion.surprise) ** 2
        doubt = np.maximum(doubt, own) * (1 + live["missed"][:, None]) ** 1.5
        is_young, at_edge = live["age"] < YOUNG, self.view.at_edge(ahead, t, motion.step)
        passing = self.view.in_passing(ahead, t, motion.step) | live["may_have_left"]
        loss = motion.losses.value + _YOUNG_LOSS * is_young + _EDGE_TRAFFIC * at_edge
        is_gone = (live["missed"] > 0) | (self.view.distances(ahead, t) < 0).any(axis=1)
        loss = np.log(np.where(is_gone, _STAYS_LOST, loss))
        sources = self.history.sources[live["row"]]
        return Expected(ahead, doubt, loss, at_edge, passing, is_young, sources)

    def _parted(
        self, old: Indices, new: Indices, ahead: Blobs, found: Blobs
    ) -> tuple[Indices, Indices, Blobs, list[int]]:
        """Settle the merges: unite pieces of one cell, and give true cells each their part.

        Returns the pairs that are left, a blob for each, and the cells that took in a piece.
        """
        history, rows, blobs = self.history, self._live["row"], found[new]
        keep, united = np.ones(len(old), bool), []
        for merged in np.flatnonzero(np.bincount(new) > 1):
            pairs = np.flatnonzero(new == merged)
            pairs = pairs[np.argsort(-self._live["age"][old[pairs]], kind="stable")]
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


def _new_tracks(count: int, ndim: int) -> NDArray[Any]:
    """Give records of tracks that go on: the latest row of each in the history, the frames that
    it has lived, has been missed and may be missed, and what is known of its course."""
    counts = [(name, np.int64) for name in ("row", "age", "missed", "patience")]
    tracks = np.zeros(count, [*counts, ("may_have_left", bool), ("velocity", float, (ndim,))])
    tracks["velocity"] = np.nan
    return tracks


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
