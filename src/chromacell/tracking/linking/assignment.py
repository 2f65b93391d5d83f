"""Which cells of one frame are which of the next.

A hypothesis says that some expected cells are some found ones: one and one, a division or a false
split, or a false merge. Its gain is how much likelier that is than that they are all lost and
new. A linear program picks the hypotheses with the greatest total that share no cell.
"""

import math
from dataclasses import dataclass
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.optimize import LinearConstraint, milp
from scipy.spatial import KDTree

from chromacell.tracking.blobs import TOUCHING, Blobs, Floats, Indices
from chromacell.tracking.linking.motion import Motion

_NEAREST = 5
_CLEAR_LEAD = 3.0
_STAYS_MERGED, _JOINS_AGAIN = 0.7, 0.3


@dataclass(frozen=True, eq=False)
class Expected:
    """The cells that a frame should hold.

    Parameters
    ----------
    blobs, doubt
        Where each should be, and the variance of that along each axis.
    loss
        The log probability that it is not found.
    at_edge, in_passing
        Whether the image's edge may cut it, and whether it may have left.
    is_young, sources
        Whether it may yet prove a piece of another cell, and what it was last found as, or -1.
    """

    blobs: Blobs
    doubt: Floats
    loss: Floats
    at_edge: NDArray[np.bool_]
    in_passing: NDArray[np.bool_]
    is_young: NDArray[np.bool_]
    sources: Indices


class Found(NamedTuple):
    """The cells of a frame, the likelihood that each is new, and whether it may have just come."""

    blobs: Blobs
    arrival: Floats
    in_passing: NDArray[np.bool_]


class _Hypotheses(NamedTuple):
    """Shape (n, any): the expected and the found cells of each, filled up with -1."""

    old: Indices
    new: Indices
    gains: Floats


def assign(expected: Expected, frame: Found, motion: Motion) -> tuple[Indices, Indices]:
    """Pair expected with found cells. One that divides, splits or merges is in several pairs."""
    found, arrival, _ = frame
    if not (len(expected.blobs) and len(found)):
        return np.empty(0, np.int64), np.empty(0, np.int64)
    ahead, behind = _nearest(expected.blobs, found), _nearest(found, expected.blobs)
    pairs = np.r_[
        (np.arange(len(ahead))[:, None] * len(found) + ahead).ravel(),
        (behind[:, :2] * len(found) + np.arange(len(found))[:, None]).ravel(),
    ]
    old, new = np.divmod(np.unique(pairs), len(found))
    likelihood = motion.link(
        expected.blobs[old], expected.doubt[old], found[new], expected.at_edge[old]
    )

    def rated(old: Indices, new: Indices, likelihood: Floats) -> _Hypotheses:
        gains = likelihood - np.r_[expected.loss, 0][old].sum(1) - np.r_[arrival, 0][new].sum(1)
        old, new = (
            np.pad(side, ((0, 0), (0, _NEAREST - side.shape[1])), constant_values=-1)[gains > 0]
            for side in (old, new)
        )
        return _Hypotheses(old, new, gains[gains > 0])

    links = rated(old[:, None], new[:, None], likelihood)
    is_clear = _leads(links.old[:, 0], links.gains) & _leads(links.new[:, 0], links.gains)
    open_old, open_new = np.ones(len(ahead), bool), np.ones(len(found), bool)
    open_old[links.old[is_clear, 0]] = open_new[links.new[is_clear, 0]] = False
    kinds = [links]
    for one, several in _groups(expected.blobs, found, ahead, open_new):
        kinds.append(rated(one[:, None], several, _fork(expected, one, frame, several, motion)))
    for one, several in _groups(found, expected.blobs, behind, open_old):
        kinds.append(rated(several, one[:, None], _merge(expected, several, found[one], motion)))
    every = _Hypotheses(*map(np.concatenate, zip(*kinds, strict=True)))
    chosen = _best(every, np.flatnonzero(is_clear), len(links.gains))
    old, new = np.broadcast_arrays(every.old[chosen, :, None], every.new[chosen, None])
    return old[(old >= 0) & (new >= 0)], new[(old >= 0) & (new >= 0)]


def _nearest(these: Blobs, those: Blobs) -> Indices:
    return KDTree(those.centres).query(these.centres, range(1, min(_NEAREST, len(those)) + 1))[1]


def _leads(cells: Indices, gains: Floats) -> NDArray[np.bool_]:
    """Mark the links that are by far the best of their cell."""
    order = np.lexsort((-gains, cells))
    cells, gains = cells[order], gains[order]
    is_best, is_last = np.diff(cells, prepend=-1) != 0, np.diff(cells, append=-1) != 0
    leads = np.empty(len(order), bool)
    leads[order] = is_best & (gains - np.where(is_last, 0, np.roll(gains, -1)) > _CLEAR_LEAD)
    return leads


def _groups(
    wholes: Blobs, parts: Blobs, nearest: Indices, is_open: NDArray[np.bool_]
) -> list[tuple[Indices, Indices]]:
    """List the parts that may make up each whole: any two near it, or more that lie inside it.

    One of them at least must have no clear link. Each entry holds the groups of one size.
    """
    whole = np.flatnonzero(is_open[nearest].any(axis=1))
    nearest, count = nearest[whole], nearest.shape[1]
    if count < 2 or not len(whole):
        return []
    pairs = list(combinations(range(count), 2))
    groups = [(whole.repeat(len(pairs)), nearest[:, pairs].reshape(-1, 2))]
    depths = wholes[whole.repeat(count)].depth(parts.centres[nearest.ravel()])
    inside = depths.reshape(-1, count) < TOUCHING
    for size in range(3, count + 1):
        rows = inside.sum(axis=1) == size
        groups.append((whole[rows], nearest[rows][inside[rows]].reshape(-1, size)))
    useful = [is_open[several].any(axis=1) for _, several in groups]
    return [(a[use], b[use]) for (a, b), use in zip(groups, useful, strict=True) if use.any()]


def _union(blobs: Blobs, several: Indices) -> Blobs:
    return blobs[several.ravel()].united(np.arange(len(several)).repeat(several.shape[1]))


def _fork(
    expected: Expected, one: Indices, frame: Found, several: Indices, motion: Motion
) -> Floats:
    """The likelihood that a cell goes on as several, whether it divides or is falsely split."""
    found = frame.blobs
    mother, doubt, whole = expected.blobs[one], expected.doubt[one], _union(found, several)
    by_size = np.take_along_axis(several, np.argsort(found.sizes[several], axis=1), axis=1)
    pieces = [found[column] for column in by_size.T]
    split = motion.link(mother, doubt, whole) + sum(motion.piece(whole, p) for p in pieces[:-1])
    split[frame.in_passing[by_size[:, :-1]].any(axis=1)] = -np.inf
    if len(pieces) > 2:
        return split
    split += _contact(pieces[0].separation(pieces[1]), 0.15)
    return np.logaddexp(split, motion.division(mother, doubt, *pieces))


def _merge(expected: Expected, several: Indices, found: Blobs, motion: Motion) -> Floats:
    """The likelihood that several cells are found as one."""
    doubt = expected.doubt[several].mean(axis=1)
    likelihood = motion.link(_union(expected.blobs, several), doubt, found)
    likelihood[expected.in_passing[several].any(axis=1)] = -np.inf
    first, *others = several.T
    for other in others:
        rate = np.where(expected.is_young[first] | expected.is_young[other], _JOINS_AGAIN, 0)
        sources = expected.sources[first], expected.sources[other]
        rate = np.where((sources[0] == sources[1]) & (sources[0] >= 0), _STAYS_MERGED, rate)
        # Few cells touch, so those that do merge more often than the film's rate says.
        likelihood += np.log(np.maximum(rate, min(4 * motion.merges.value, _JOINS_AGAIN)))
    if len(others) == 1:
        apart = expected.blobs[first].separation(expected.blobs[others[0]])
        likelihood += _contact(apart, 0.15 + np.sqrt(doubt.mean(axis=1) / 2))
    return likelihood


def _contact(separation: Floats, slack: Any) -> Floats:
    return -0.5 * (np.maximum(separation - TOUCHING, 0) / slack) ** 2


def _best(hypotheses: _Hypotheses, clear: Indices, n_links: int) -> Indices:
    """Choose hypotheses that share no cell. Clear links that no group contests need no solver."""
    old, new, gains = hypotheses
    if not len(gains):
        return clear
    members = np.c_[old, np.where(new < 0, -1, new + old.max() + 1)]
    # A group can only win if it gains more than the clear links that it would break.
    held = np.zeros(members.max() + 2)
    held[members[clear, 0]] = held[members[clear, _NEAREST]] = gains[clear] / 2
    is_viable = gains > held[members].sum(axis=1)
    is_contested = np.zeros(len(held), bool)
    is_contested[members[n_links:][is_viable[n_links:]]] = True
    is_contested[-1] = False
    settled = clear[~is_contested[members[clear]].any(axis=1)]
    is_taken = np.zeros(len(held), bool)
    is_taken[members[settled]] = True
    is_taken[-1] = False
    is_viable[:n_links] = True
    rest = np.flatnonzero(is_viable & ~is_taken[members].any(axis=1))
    return np.r_[settled, rest[_packing(members[rest], gains[rest])]]


def _packing(members: Indices, gains: Floats) -> list[int]:
    """Solve the relaxed problem, whose answer is nearly always whole, and round what is not."""
    if not len(gains):
        return []
    rows, places = np.nonzero(members >= 0)
    cells = np.unique(members[rows, places], return_inverse=True)[1]
    once = LinearConstraint(sparse.csc_array((np.ones(len(rows)), (cells, rows))), -math.inf, 1)
    shares = milp(-gains, constraints=once, options={"presolve": False}).x
    order = np.lexsort((-gains, -shares.round(3)))
    chosen, taken = [], set[int]()
    for index, row in zip(order.tolist(), members[order].tolist(), strict=True):
        if taken.isdisjoint(row):
            chosen.append(index)
            taken |= set(row) - {-1}
    return chosen
