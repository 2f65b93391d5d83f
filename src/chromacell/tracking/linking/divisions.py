"""Telling divisions from faults, by what becomes of the daughters."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from chromacell.tracking.blobs import TOUCHING, Indices
from chromacell.tracking.linking.history import NONE, History, child_counts, track_starts
from chromacell.tracking.linking.linker import MAX_GAP, YOUNG, Linker, fitted_into

# The `Blobs.separation` of two halves of one ellipse is 0.8, and that of two that touch is 1.
_HALVES = 0.95
_PARTING_FRAMES = 3
_SHORT_LIFE = 8


class _Tracks:
    """Per row of a settled history: its only successor, and the first and last of its track."""

    def __init__(self, history: History) -> None:
        previous, rows = history.previous, np.arange(history.count)
        self.children = child_counts(previous)
        self.starts = track_starts(previous)
        self.next = np.full(history.count + 1, NONE)
        self.next[previous[self.starts != rows]] = rows[self.starts != rows]
        is_last = self.next[:-1] == NONE
        ends = np.empty(history.count, np.int64)
        ends[self.starts[is_last]] = rows[is_last]
        self.ends = ends[self.starts]
        self.lengths = history.times[self.ends] - history.times[self.starts] + 1
        self.is_own = history.is_cell & (history.owners == rows)
        self.firsts = np.flatnonzero(self.is_own & (self.starts == rows))
        born = self.firsts[previous[self.firsts] != NONE]
        born = born[np.lexsort((-history.blobs.sizes[born], previous[born]))]
        self.sisters = np.split(born, np.flatnonzero(np.diff(previous[born], prepend=NONE)))[1:]

    def side_by_side(self, a: int, b: int, most: int) -> Indices:
        """Give (2, n): the rows of two cells from now on, for as long as both tracks last."""
        pairs: list[tuple[int, int]] = []
        while NONE not in (a, b) and len(pairs) < most:
            pairs.append((a, b))
            a, b = self.next[a], self.next[b]
        return np.transpose(pairs)


def review_divisions(linker: Linker, has_faults: bool) -> None:
    """Take back the divisions that came to nothing, and add those that a fault has hidden.

    Only in labels that have shown faults are cells united or parted for their shape and size.
    """
    steps = [_unite_companions, _unite_parting_daughters] if has_faults else []
    steps += [_unlink_false_daughters, *[_part_early_merges] * has_faults, _adopt_orphans]
    for step in steps:
        step(linker, _Tracks(linker.history))
        linker.history.settle()


def _unite_companions(linker: Linker, tracks: _Tracks) -> None:
    """A short track that never leaves another's side is a piece, if its size or its end says so."""
    history = linker.history
    short = tracks.firsts[tracks.lengths[tracks.firsts] <= _SHORT_LIFE]
    short = short[tracks.children[tracks.ends[short]] == 0]
    for row, near in _with_neighbours(linker, tracks, short):
        separations = history.blobs[near].separation(history.blobs[[row] * len(near)])
        if separations.min() > TOUCHING:
            continue
        first, second = pairs = tracks.side_by_side(row, near[separations.argmin()], _SHORT_LIFE)
        blobs, sizes = history.blobs[first], np.median(history.blobs.sizes[pairs], axis=1)
        is_lost_daughter = history.previous[row] != NONE and tracks.next[second[-1]] != NONE
        if (
            len(first) == tracks.lengths[row]
            and history.previous[row] in (NONE, history.previous[second[0]])
            and blobs.separation(history.blobs[second]).max() < TOUCHING
            and (is_lost_daughter or linker.motion.one_by_size(sizes) > 1)
            and not linker.view.in_passing(blobs, history.times[first], linker.motion.step).any()
        ):
            history.unite(first[-1], second[-1])


def _unite_parting_daughters(linker: Linker, tracks: _Tracks) -> None:
    """A dividing cell is one for as long as its daughters are two halves of one shape.

    That holds only for daughters that soon come apart, since in a tissue or a chain none do.
    """
    history = linker.history
    for a, b, *_ in tracks.sisters:
        # Scraps that add up to less than a cell may be its chromosomes, well before it divides.
        are_scraps = linker.motion.one_by_size(history.blobs.sizes[[a, b]]) > 1
        first, second = tracks.side_by_side(a, b, _PARTING_FRAMES * (1 + are_scraps) + 1)
        are_halves = history.blobs[first].separation(history.blobs[second]) < _HALVES
        is_open = len(first) < _PARTING_FRAMES and history.times[first[-1]] == linker.time
        if are_halves.any() and (is_open or not are_halves[-1]):
            last = np.flatnonzero(are_halves)[-1]
            history.unite(first[last], second[last])


def _unlink_false_daughters(linker: Linker, tracks: _Tracks) -> None:
    """Leave each mother the two largest of her daughters that last."""
    history = linker.history
    seen = np.bincount(tracks.starts, history.sources != NONE, history.count)
    for sisters in tracks.sisters:
        ends = tracks.ends[sisters]
        lasts = (seen[sisters] > YOUNG) | (tracks.children[ends] > 0)
        lasts |= history.times[ends] == linker.time
        lasts |= linker.view.at_edge(history.blobs[ends], history.times[ends], linker.motion.step)
        kept = sisters[lasts][:2] if lasts.any() else sisters[:1]
        history.previous[np.setdiff1d(sisters, kept)] = NONE


def _part_early_merges(linker: Linker, tracks: _Tracks) -> None:
    """A mother that has only just come, and is twice too large, was two cells all along."""
    history = linker.history
    for sisters in tracks.sisters:
        row = history.previous[sisters[0]]
        sizes = history.blobs.sizes[sisters]
        if (
            tracks.lengths[row] > YOUNG
            or history.previous[tracks.starts[row]] != NONE
            or linker.motion.one_by_size(sizes) > -1
            or history.blobs[sisters[:1]].separation(history.blobs[sisters[1:]]) > TOUCHING
        ):
            continue
        while row != NONE:
            parts = fitted_into(history.blobs[sisters], history.blobs[[row]])
            (twin,) = history.add(history.times[row], parts[1:], history.sources[row], NONE)
            history.blobs[[row]], history.previous[sisters[1]] = parts[:1], twin
            sisters, row = np.array([row, twin]), history.previous[row]


def _adopt_orphans(linker: Linker, tracks: _Tracks) -> None:
    """A cell that comes from nowhere may be a daughter that was missed at first."""
    history, motion, view = linker.history, linker.motion, linker.view
    orphans = tracks.firsts[history.previous[tracks.firsts] == NONE]
    orphans = orphans[(history.times[orphans] > 0) & (tracks.lengths[orphans] > 1)]
    orphans = orphans[~view.in_passing(history.blobs[orphans], history.times[orphans], motion.step)]
    counts = np.bincount(history.times[tracks.is_own])
    is_free = np.ones(history.count, bool)
    for row, sisters in _with_neighbours(linker, tracks, orphans):
        t, orphan = history.times[row], history.blobs[[row] * len(sisters)]
        arrival = linker.arrival(orphan, t, counts[t])
        best, heirs = (0.0, NONE, 0), sisters
        for back in range(1, MAX_GAP):
            fits = (tracks.starts[heirs] != heirs) & is_free[tracks.starts[sisters]]
            mothers = np.where(fits, history.previous[heirs], heirs)
            mother, doubt = history.blobs[mothers], np.tile(motion.step**2, (len(heirs), 1))
            gains = motion.division(mother, back * doubt, history.blobs[sisters], orphan) - arrival
            gains -= motion.link(mother, doubt, history.blobs[heirs]) + (back - 1)
            gains = np.where(fits, gains, -np.inf)
            best = max(best, (gains.max(), heirs[gains.argmax()], back))
            heirs = mothers
        _, heir, back = best
        if back:
            is_free[tracks.starts[heir]], mother = False, history.previous[heir]
            for earlier in range(t - back + 1, t):
                (mother,) = history.add(earlier, orphan[:1], NONE, mother)
            history.previous[row] = mother


def _with_neighbours(
    linker: Linker, tracks: _Tracks, rows: Indices
) -> Iterator[tuple[int, Indices]]:
    """Give each of the rows with the few nearest cells of its frame, if there are any."""
    history = linker.history
    is_asked: NDArray[np.bool_] = np.isin(np.arange(history.count), rows)
    for frame in history.frames(linker.time + 1):
        asked, cells = frame[is_asked[frame]], frame[tracks.is_own[frame]]
        if len(asked) and len(cells) > 1:
            centres, ranks = history.blobs.centres, range(2, min(len(cells), 5) + 1)
            near = KDTree(centres[cells]).query(centres[asked], ranks)[1]
            yield from zip(asked, cells[near], strict=True)
