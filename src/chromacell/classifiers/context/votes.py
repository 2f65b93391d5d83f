"""The kernels of a context model: from features to scores, to votes, to classes.

A class's score is minus half the squared distance to its nearest prototype, less the term that
all prototypes share. What is left is linear in the features.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from chromacell.classifiers.context.features import (
    coarse_features,
    fine_features,
    tone_measures,
    tone_row,
)
from chromacell.classifiers.context.light import ToneCurve
from chromacell.classifiers.context.pyramid import (
    MEAN,
    Floats,
    copy,
    double_row,
    filtered,
    kernel,
    larger,
    other_row,
    smaller,
)
from chromacell.classifiers.context.recipe import N_COARSE_EXTRAS
from chromacell.classifiers.context.surroundings import N_MEASURES

_COLOR_LIMIT = np.float32(5)  # so that sure context outvotes colour
_EDGE_PULL = np.float32(0.6)  # the lead in votes that a pixel's own colour can overturn
_EDGE_EVIDENCE = np.float32(30)  # the lead in colour score that pulls in full


class Readout(NamedTuple):
    """Prototypes as linear scores. Those of class k are the rows ``bounds[k] : bounds[k + 1]``."""

    weights: Floats
    biases: Floats
    bounds: NDArray[np.int64]


def make_readout(
    center: NDArray[Any],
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
    order = np.argsort(owners, kind="stable")
    bounds = np.append(np.unique(owners[order], return_index=True)[1], len(owners))
    return Readout(weights[order].astype(np.float32), biases[order].astype(np.float32), bounds)


@kernel
def class_scores(features: Floats, count: int, readout: Readout, scores: Floats) -> None:
    """Score the first `count` columns of (feature, x) into (class, x)."""
    weights, total = readout.weights, np.empty(count, np.float32)
    for k in range(len(scores)):
        best = scores[k]
        for p in range(readout.bounds[k], readout.bounds[k + 1]):
            total[:] = readout.biases[p]
            whole = len(features) - len(features) % 3
            # Three features a pass save most of the loads and stores.
            for f in range(0, whole, 3):
                a, b, c = features[f], features[f + 1], features[f + 2]
                u, v, w = weights[p, f], weights[p, f + 1], weights[p, f + 2]
                for i in range(count):
                    total[i] += u * a[i] + v * b[i] + w * c[i]
            for f in range(whole, len(features)):
                a, u = features[f], weights[p, f]
                for i in range(count):
                    total[i] += u * a[i]
            first = p == readout.bounds[k]
            for i in range(count):
                best[i] = total[i] if first else larger(total[i], best[i])


@kernel
def score_context(
    halves: Floats, measures: Floats, tone: ToneCurve, readout: Readout, top: int, scores: Floats
) -> None:
    """Score the half-resolution rows of a plane from `top` on, into (y, class, x)."""
    channels, _, width = halves.shape
    coarse_height, coarse_width = measures.shape[2:]
    n_coarse = 3 * channels + N_COARSE_EXTRAS
    toned = np.empty((N_MEASURES, channels, coarse_width), np.float32)
    coarse = np.empty((2, n_coarse, coarse_width), np.float32)
    held = np.full(2, -1)
    features = np.empty((readout.weights.shape[1], width), np.float32)
    line = np.empty(coarse_width + 2, np.float32)
    for y in range(top, top + len(scores)):
        nearest, other = y // 2, other_row(y, coarse_height)
        for row in (nearest, other):
            if held[row % 2] != row:
                tone_measures(measures, row, tone, toned)
                coarse_features(toned, coarse[row % 2])
                held[row % 2] = row
        for f in range(n_coarse):
            double_row(coarse[nearest % 2, f], coarse[other % 2, f], line, features[f])
        for channel in range(channels):
            tone_row(halves[channel, y], tone, channel, features[n_coarse + channel])
        fine_features(features, channels)
        class_scores(features, width, readout, scores[y - top])


@kernel
def cast_votes(
    halves: Floats, tone: ToneCurve, colors: Readout, top: int, scores: Floats
) -> Floats:
    """Add the image's own colours to (y, class, x) scores, and give smoothed shares."""
    height, n_classes, width = scores.shape
    votes = np.empty((n_classes, height, width), np.float32)
    densities = np.empty((len(halves), width), np.float32)
    joint = np.empty((n_classes, width), np.float32)
    total = np.empty(width, np.float32)
    for y in range(height):
        for channel in range(len(halves)):
            tone_row(halves[channel, top + y], tone, channel, densities[channel])
        class_scores(densities, width, colors, joint)
        _subtract_best(joint, total)
        for k in range(n_classes):
            row, context = joint[k], scores[y, k]
            for i in range(width):
                row[i] = context[i] + larger(row[i], -_COLOR_LIMIT)
        _subtract_best(joint, total)
        total[:] = 0
        for k in range(n_classes):
            row = joint[k]
            for i in range(width):
                row[i] = _exp(row[i])
                total[i] += row[i]
        for k in range(n_classes):
            row, share = joint[k], votes[k, y]
            for i in range(width):
                share[i] = row[i] / total[i]
    for k in range(n_classes):
        copy(filtered(votes[k], MEAN).ravel(), votes[k].reshape(-1))
    return votes


@kernel
def decide(
    votes: Floats,
    pixels: Floats,
    top: int,
    sign: Any,
    tone: ToneCurve,
    colors: Readout,
    values: Any,
) -> tuple[NDArray[np.uint8], Floats]:
    """Give the class and the confidence of (y, x, channel) pixels, which start at row `top`.

    Where two classes come close in `votes`, the pixel's own colour has a say. That puts boundaries
    on edges.
    """
    height, width, channels = pixels.shape
    classes, confidence = np.empty((height, width), np.uint8), np.empty((height, width), np.float32)
    line = np.empty(votes.shape[2] + 2, np.float32)
    share, second = np.empty(width, np.float32), np.empty(width, np.float32)
    integers = np.empty((3, width), np.int32)
    # Indexed, because numba does not know that unpacked rows are contiguous.
    winner, rival, close = integers[0], integers[1], integers[2]
    gathered = np.empty((channels, width), np.float32)
    scores = np.empty((len(votes), width), np.float32)
    for row in range(len(classes)):
        y, lead = top + row, confidence[row]
        lead[:], second[:], winner[:] = -1, -1, 0
        for k in range(len(votes)):
            double_row(votes[k, y // 2], votes[k, other_row(y, votes.shape[1])], line, share)
            _rank(share, np.int32(k), lead, winner, second, rival)
        count = 0
        for i in range(width):
            lead[i] = smaller(lead[i] - second[i], np.float32(1))
        for i in range(width):
            close[count] = i
            count += lead[i] < _EDGE_PULL
        for channel in range(channels):
            for j in range(count):
                share[j] = sign * pixels[row, close[j], channel]
            tone_row(share, tone, channel, gathered[channel][:count])
        class_scores(gathered, count, colors, scores)
        for j in range(count):
            i = close[j]
            evidence = (scores[winner[i], j] - scores[rival[i], j]) / _EDGE_EVIDENCE
            pulled = lead[i] + _EDGE_PULL * larger(evidence, np.float32(-1))
            winner[i] = rival[i] if pulled < 0 else winner[i]
            lead[i] = smaller(abs(pulled), lead[i])
        out = classes[row]
        for i in range(width):
            out[i] = values[np.uint32(winner[i])]
    return classes, confidence


@kernel
def _rank(share: Floats, k: Any, best: Floats, winner: Any, second: Floats, rival: Any) -> None:
    for i in range(len(share)):
        new, old, holder = share[i], best[i], winner[i]
        contender = k if new > second[i] else rival[i]
        rival[i] = holder if new > old else contender
        winner[i] = k if new > old else holder
    for i in range(len(share)):
        second[i] = larger(smaller(share[i], best[i]), second[i])
        best[i] = larger(share[i], best[i])


@kernel
def _subtract_best(rows: Floats, best: Floats) -> None:
    copy(rows[0], best)
    for k in range(1, len(rows)):
        row = rows[k]
        for i in range(len(best)):
            best[i] = larger(row[i], best[i])
    for k in range(len(rows)):
        row = rows[k]
        for i in range(len(best)):
            row[i] -= best[i]


@kernel
def _exp(x: Any) -> Any:
    """Approximate exp for x ≤ 0 by (1 + x/16)^16, which vectorises and never goes subnormal."""
    power = larger(np.float32(1) + x * np.float32(1 / 16), np.float32(0.05))
    for _ in range(4):
        power *= power
    return power
