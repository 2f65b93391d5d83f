"""Kohonen's learning rule, which the hue SOM, LVQ1 and competitive learning all follow."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from chromacell.kernels import kernel


def grid_distances(count: int, columns: int) -> NDArray[np.float64]:
    """Give the distances between `count` neurons that fill a grid row by row."""
    row, column = np.divmod(np.arange(count), columns)
    return np.hypot(row[:, None] - row, column[:, None] - column)


def ring_distances(count: int) -> NDArray[np.float64]:
    """Give the distances between `count` neurons on a ring."""
    apart = np.abs(np.arange(count)[:, None] - np.arange(count))
    return np.minimum(apart, count - apart).astype(float)


def neighbour_pairs(distances: NDArray[np.float64]) -> NDArray[np.int32]:
    """List the pairs of neurons that are next to each other, as (edge, 2)."""
    return np.argwhere(np.triu(distances == 1)).astype(np.int32)


def presentation_order(count: int, steps: int, seed: int, cyclic: bool = False) -> NDArray[np.intp]:
    """Choose the sample for each step: all in turn, in a new random order each round or in one.

    Even a cycle is shuffled once, because tables list one class after another.
    """
    rng = np.random.default_rng(seed)
    if cyclic:
        return np.resize(rng.permutation(count), steps)
    rounds = np.tile(np.arange(count), (-(-steps // count), 1))
    return rng.permuted(rounds, axis=1).ravel()[:steps]


def adapt(
    weights: NDArray[Any],
    samples: NDArray[Any],
    gains: NDArray[np.float64],
    distances: NDArray[np.float64] | None = None,
    radii: NDArray[np.float64] | float = 0.0,
    neighbour_shares: NDArray[np.float64] | float = 1.0,
    classes: tuple[NDArray[Any], NDArray[Any]] | None = None,
) -> NDArray[np.float64]:
    """Present samples one at a time, moving the winner and its neighbours by w ← w ± α(x − w).

    Parameters
    ----------
    weights
        Shape (neuron, feature): where the neurons start.
    samples, gains
        Shapes (step, feature) and (step,): x and α at each step.
    distances
        Shape (neuron, neuron): distances on the map. Without a map, the winner moves alone.
    radii, neighbour_shares
        At each step, how far the neighbourhood reaches and what share of α it gets.
    classes
        The class of each neuron and of each sample. A neuron moves away from other classes.
    """
    count, steps = len(weights), len(samples)
    neuron_classes, sample_classes = classes or (np.zeros(count), np.zeros(steps))
    moved = np.array(weights.T, float, order="C")
    _adapt(
        moved,
        np.array(samples, float, order="C"),
        np.column_stack(np.broadcast_arrays(gains, radii, gains * neighbour_shares)),
        np.zeros((count, count)) + np.inf if distances is None else distances,
        neuron_classes.astype(np.int64),
        sample_classes.astype(np.int64),
    )
    return np.ascontiguousarray(moved.T)


@kernel
def _adapt(
    weights: Any, samples: Any, schedule: Any, distances: Any, classes: Any, sample_classes: Any
) -> None:
    features, count = weights.shape
    squared = np.empty(count)
    for step in range(len(samples)):
        gain, radius, neighbour_gain = schedule[step, 0], schedule[step, 1], schedule[step, 2]
        squared[:] = 0
        for feature in range(features):
            value = samples[step, feature]
            for k in range(count):
                squared[k] += (weights[feature, k] - value) ** 2
        winner, least = 0, np.inf
        for k in range(count):
            if squared[k] < least:
                winner, least = k, squared[k]
        first, stop = (0, count) if radius >= 1 else (winner, winner + 1)
        for k in range(first, stop):
            if k == winner or distances[winner, k] <= radius:
                rate = gain if k == winner else neighbour_gain
                rate = rate if classes[k] == sample_classes[step] else -rate
                for feature in range(features):
                    weights[feature, k] += rate * (samples[step, feature] - weights[feature, k])
