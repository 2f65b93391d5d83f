"""Scoring the classes of a context model.

A class's score is minus half the squared distance to its nearest prototype, less the term that
all prototypes share. What is left is linear in the features.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from chromacell.classifiers.context.features import coarse_features, fine_features
from chromacell.classifiers.context.surroundings import N_FINE, N_LEVELS, OWN, Surroundings
from chromacell.classifiers.context.tone import ToneCurve
from chromacell.classifiers.filters import Floats, doubled, weighted_sums


class Readout(NamedTuple):
    """Prototypes as linear scores. Those of class k are the rows ``bounds[k] : bounds[k + 1]``."""

    weights: Floats
    biases: Floats
    bounds: NDArray[np.intp]

    def scores(self, features: Floats) -> Floats:
        """Score (feature, ...) features as (class, ...)."""
        return weighted_sums(self.weights, features, self.biases, self.bounds)


def make_readout(
    center: NDArray[Any] | float,
    projection: NDArray[Any],
    prototypes: NDArray[Any],
    owners: NDArray[Any],
    bonuses: Any = 0.0,
) -> Readout:
    """Fold a metric and its prototypes together. Classes come by ascending `owners`."""
    # einsum keeps clear of BLAS, whose rounding changes with the number of threads.
    weights = np.einsum("pr,fr->pf", prototypes, projection, dtype=float)
    biases = (
        bonuses
        - (weights * center).sum(axis=1)
        - 0.5 * np.square(prototypes, dtype=float).sum(axis=1)
    )
    order, counts = np.argsort(owners, kind="stable"), np.bincount(owners)
    bounds = np.append(0, counts[counts > 0].cumsum())
    return Readout(weights[order].astype(np.float32), biases[order].astype(np.float32), bounds)


def color_readout(metric: Any, colors: Any, owners: Any, bonuses: Any = 0.0) -> Readout:
    """Score densities by (colour, channel) colours, under a (channel, channel) metric."""
    return make_readout(0, metric, np.einsum("pc,cd->pd", colors, metric), owners, bonuses)


def score_context(
    around: Surroundings,
    planes: slice,
    rows: slice,
    tone: ToneCurve,
    ceilings: Floats,
    readout: Readout,
) -> tuple[Floats, Floats]:
    """Give the scores and the densities of some half-resolution rows, as (n, z, y, x) each."""
    first = max(rows.start // 2 - 1, 0)
    near = slice(first, rows.stop // 2 + 2)
    features, levels = coarse_features(
        *tone.measures(around.coarse, N_LEVELS, planes, near), ceilings
    )
    fine, means = tone.measures(around.fine, N_FINE, planes, rows)
    # Scores are linear, so their coarse part is interpolated in place of the many features.
    sums = weighted_sums(readout.weights[:, : len(features)], features, readout.biases)
    sums, levels = (doubled(each, fine.shape, rows.start - 2 * first) for each in (sums, levels))
    weights = readout.weights[:, len(features) :]
    scores = weighted_sums(weights, fine_features(fine, means, levels), sums, readout.bounds)
    return scores, fine[OWN]
