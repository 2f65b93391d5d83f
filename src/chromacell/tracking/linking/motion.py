"""How the cells of a film move and change, learned from its own links, and what is likely by that.

Lengths are in radii of a typical cell. A likelihood is the logarithm of a density.
"""

import math
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from chromacell.tracking.blobs import Blobs, Floats, mahalanobis

_TAIL = 5  # Student's degrees of freedom: cells make far more long steps than a Gaussian allows
_MEDIAN_TO_SCALE = 1.4
_REMEMBERED = 2000
_LEAST_STEP, _LEAST_CHANGE = 0.04, 0.04
_BAD_OUTLINES = 0.05
_DIVISIONS = 0.01
_VOTERS, _VOTES = 64, 48


class Rate:
    """How often something happens to a cell in a frame: a first guess, until the film tells."""

    def __init__(self) -> None:
        self._events, self._chances = 1.0, 100.0

    def note(self, events: int, chances: int) -> None:
        fading = math.exp(-chances / (5 * _REMEMBERED))
        self._events = fading * self._events + events
        self._chances = fading * self._chances + chances

    @property
    def value(self) -> float:
        return min(max(self._events / self._chances, 0.001), 0.3)


class Motion:
    """The habits of a film's cells. They follow the latest links, since a film may change.

    Attributes
    ----------
    step, surprise
        Per axis: the typical step, and what is left of it once the cell's velocity is known.
    persistence
        How much of its velocity a cell keeps.
    losses, arrivals, splits, merges
        How often cells are lost, come from nowhere, are falsely split, and falsely merged.
    """

    def __init__(self, sample: Blobs, step: float) -> None:
        self.ndim = sample.ndim
        self.step = self.surprise = self._first_step = np.full(self.ndim, max(step, _LEAST_STEP))
        self.persistence = 0.0
        self.losses, self.arrivals, self.splits, self.merges = Rate(), Rate(), Rate(), Rate()
        sizes, shapes = np.log(sample.sizes), _shapes(sample)
        self._size = np.median(sizes)
        self._size_range = max(_scale(sizes - self._size, 0.4), 0.2)
        self._shape_range = np.maximum(_scale(shapes, 0.2), 0.1)
        self._growth, self._bending = 0.15, self._shape_range
        self._links = np.empty((0, 2 * self.ndim + 3))

    def learn(self, before: Blobs, after: Blobs, velocities: Floats) -> None:
        """Take in links. A velocity that was not known is NaN."""
        growth, bending = np.log(after.sizes / before.sizes), _shapes(after) - _shapes(before)
        links = np.column_stack([after.centres - before.centres, velocities, growth, bending])
        self._links = np.vstack([self._links, links])[-max(_REMEMBERED, len(links)) :]
        steps, velocities, changes = np.split(self._links, [self.ndim, 2 * self.ndim], axis=1)
        self.step = np.maximum(_scale(steps, self._first_step), _LEAST_STEP)
        self._growth = max(_scale(changes[:, 0], 0.15), _LEAST_CHANGE)
        self._bending = np.maximum(_scale(changes[:, 1:], self._shape_range), _LEAST_CHANGE)
        known = ~np.isnan(velocities[:, 0])
        steps, velocities = steps[known], velocities[known]
        now, then = (np.clip(values / self.step, -3, 3) for values in (steps, velocities))
        self.persistence = float(np.clip((now * then).sum() / ((then**2).sum() + 10), -0.5, 1))
        left = _scale(steps - self.persistence * velocities, self.step)
        self.surprise = np.maximum(left, _LEAST_STEP)

    def size(self, sizes: Floats) -> Floats:
        """The likelihood that any one cell has a size."""
        return _student(np.log(sizes) - self._size, self._size_range)

    def one_by_size(self, sizes: Floats) -> float:
        """The log odds, by their sizes alone, that objects are one cell and not one each."""
        return float(self.size(sizes.sum()) - self.size(sizes).mean())

    def link(self, expected: Blobs, doubt: Floats, found: Blobs, at_edge: Any = False) -> Floats:
        """The likelihood that a cell, expected with the variance `doubt`, is the one found."""
        offsets, growth = found.centres - expected.centres, np.log(found.sizes / expected.sizes)
        shapes = _shapes(found)
        likeness = _student(shapes - _shapes(expected), self._bending)
        likeness -= _student(shapes, self._shape_range)
        usual = _student_nd(offsets, _diagonal(doubt)) + _student(growth, self._growth)
        usual += likeness.sum(axis=1)
        # An outline that misses a part, or that the image's edge cuts, is off in all ways at once.
        odd = _student_nd(offsets, _diagonal(doubt) + 0.25 * (expected.spreads + found.spreads))
        odd += _student(growth, 0.4 + self._growth + 0.3 * at_edge)
        chance = np.where(at_edge, 0.5, _BAD_OUTLINES)
        return np.logaddexp(usual + np.log1p(-chance), odd + np.log(chance))

    def division(self, mother: Blobs, doubt: Floats, first: Blobs, second: Blobs) -> Floats:
        """The likelihood that a cell divides into two: alike, on either side, and as large."""
        round_cell = np.eye(self.ndim) / (self.ndim + 2)
        body = (mother.spreads + round_cell) / 2
        middle = (first.centres + second.centres) / 2 - mother.centres
        return (
            math.log(2 * _DIVISIONS)
            + _student_nd(middle, _diagonal(doubt) + 0.3 * body)
            + _student_nd(first.centres - second.centres, _diagonal(2 * doubt) + 7 * body)
            + _student(np.log((first.sizes + second.sizes) / mother.sizes), 0.25 + self._growth)
            + _student(np.log(first.sizes / second.sizes), 0.25 + self._growth)
        )

    def piece(self, whole: Blobs, piece: Blobs) -> Floats:
        """The likelihood that a piece is falsely split off a cell: anywhere, and of any size."""
        place = _student_nd(piece.centres - whole.centres, whole.spreads)
        share = _student(np.log(3 * piece.sizes / whole.sizes), 0.8)
        return math.log(self.splits.value) + place + share


def stage_shift(expected: Floats, found: Floats, step: Floats) -> Floats:
    """Find the shift that all cells share, if it is clearly there: a stage that drifts or jumps."""
    shift = np.zeros(len(step))
    if min(len(expected), len(found)) < 4:
        return shift
    voters, tree = expected[:: -(-len(expected) // _VOTERS)], KDTree(found)
    near = found[tree.query(voters, min(_VOTES, len(found)))[1]]
    votes = (near - voters[:, None]).reshape(-1, len(step))
    # Wider than a part of the way between neighbours, and every shift would fit.
    width = min(2 * step.max() + 0.1, 0.35 * np.median(tree.query(near[:, 0], 2)[0][:, 1]) + 1e-6)

    def support(shift: Floats) -> float:
        return float(np.exp(-0.5 * (tree.query(voters + shift)[0] / width) ** 2).sum())

    if (still := support(shift)) < 0.6 * len(voters):
        best = votes[KDTree(votes).query_ball_point(votes, width, return_length=True).argmax()]
        best = votes[np.linalg.norm(votes - best, axis=1) <= 1.5 * width].mean(axis=0)
        if support(best) > still + 1.5 * math.sqrt(len(voters)):
            shift = best
    offsets = found[tree.query(voters + shift)[1]] - voters - shift
    rest = np.median(offsets, axis=0)
    is_clear = np.abs(rest) > 3 * _scale(offsets - rest, step) / math.sqrt(len(voters))
    return shift + rest * is_clear


def _shapes(blobs: Blobs) -> Floats:
    """Give two numbers for how elongated each blob is on a plane, and which way."""
    yy, xx, yx = blobs.spreads[:, -2, -2], blobs.spreads[:, -1, -1], blobs.spreads[:, -2, -1]
    return np.column_stack([yy - xx, 2 * yx]) / (yy + xx)[:, None]


def _scale(values: Floats, guess: Any) -> Any:
    """Give the typical size of each column. The guess counts as much as three values."""
    if not len(values):
        return guess
    measured = _MEDIAN_TO_SCALE * np.median(np.abs(values), axis=0)
    return (len(values) * measured + 3 * guess) / (len(values) + 3)


def _diagonal(variances: Floats) -> Floats:
    return variances[:, :, None] * np.eye(variances.shape[1])


def _student(values: Floats, scale: Any) -> Floats:
    return _density((values / scale) ** 2, np.log(scale), 1)


def _student_nd(offsets: Floats, covariances: Floats) -> Floats:
    volume = np.log(np.linalg.det(covariances)) / 2
    return _density(mahalanobis(offsets, covariances), volume, offsets.shape[1])


def _density(squared: Floats, log_volume: Any, ndim: int) -> Floats:
    power = (_TAIL + ndim) / 2
    constant = math.lgamma(power) - math.lgamma(_TAIL / 2) - ndim / 2 * math.log(_TAIL * math.pi)
    return constant - log_volume - power * np.log1p(squared / _TAIL)
