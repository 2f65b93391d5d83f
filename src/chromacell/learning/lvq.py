"""LVQ1 on a Kohonen map, after Messadi, Feroui and Bessaid."""

import math
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from chromacell.classifiers.nearest import nearest_prototypes
from chromacell.errors import InputError
from chromacell.learning.kohonen import adapt, grid_distances, neighbour_pairs, presentation_order

PUBLISHED_PROTOTYPES = 200

_ORDERING_STEPS, _ORDERING_GAINS = 50, (0.5, 0.02)
_LEARNING_STEPS, _LEARNING_GAIN = 200, 0.05
_FEWEST_NEURONS_FOR_STEPS, _MOST_NEURONS_FOR_STEPS = 50, 1000
# Neighbours of another class are pushed away without bound, so they move little and not for long.
_NEIGHBOUR_SHARE, _NEIGHBOUR_PHASE = 0.05, 0.1


class Codebook(NamedTuple):
    """Prototypes as (prototype, feature), the class of each, and the pairs adjacent on the map."""

    prototypes: NDArray[np.float32]
    classes: NDArray[np.uint8]
    map_edges: NDArray[np.int32]


def lvq1(
    features: NDArray[Any],
    classes: NDArray[np.uint8],
    n_prototypes: int = PUBLISHED_PROTOTYPES,
    order: Literal["random", "cyclic"] = "random",
    seed: int = 0,
) -> Codebook:
    """Order a Kohonen map on the samples, give each neuron a class by vote, and refine by LVQ1.

    Parameters
    ----------
    features, classes
        Shapes (sample, feature) and (sample,). Samples with a missing value are left out.
    n_prototypes
        The neurons on the map. Every class ends with at least one.
    order
        Whether each round presents the samples in a new order or in the same one.
    seed
        The same seed and samples give the same codebook.
    """
    features, classes = _usable_samples(features, classes, n_prototypes)
    distances = grid_distances(n_prototypes, _map_columns(n_prototypes))
    pace = min(max(n_prototypes, _FEWEST_NEURONS_FOR_STEPS), _MOST_NEURONS_FOR_STEPS)
    ordering_steps, steps = _ORDERING_STEPS * pace, _LEARNING_STEPS * pace
    turns = presentation_order(len(features), ordering_steps + steps, seed, order == "cyclic")
    ordering, learning = turns[:ordering_steps], turns[ordering_steps:]

    gains = np.geomspace(*_ORDERING_GAINS, ordering_steps)
    radii = np.geomspace(max(distances.max() / 2, 1), 0.5, ordering_steps)
    weights = adapt(features[turns[:n_prototypes]], features[ordering], gains, distances, radii)
    labels = _vote(weights, features, classes)
    _seat_missing_classes(weights, labels, features, classes)

    left = np.linspace(1, 0, steps, endpoint=False)
    shares = _NEIGHBOUR_SHARE * np.maximum(1 - (1 - left) / _NEIGHBOUR_PHASE, 0)
    weights = adapt(
        weights,
        features[learning],
        _LEARNING_GAIN * left,
        distances,
        radii=np.ceil(shares),
        neighbour_shares=shares,
        classes=(labels, classes[learning]),
    )
    _seat_missing_classes(weights, labels, features, classes)
    return Codebook(weights.astype(np.float32), labels, neighbour_pairs(distances))


def _usable_samples(
    features: NDArray[Any], classes: NDArray[Any], n_prototypes: int
) -> tuple[NDArray[np.float64], NDArray[np.uint8]]:
    if features.ndim != 2 or classes.shape != features.shape[:1]:
        raise InputError(
            f"The features have shape {features.shape} and the classes {classes.shape}. "
            "Give one row of features for each class value."
        )
    usable = np.isfinite(features).all(axis=1)
    if not usable.any():
        raise InputError("There are no samples with finite values. Draw on the image's pixels.")
    if (count := len(np.unique(classes[usable]))) > n_prototypes:
        raise InputError(f"prototypes is {n_prototypes}, for {count} classes. Use {count} or more.")
    return features[usable].astype(float), classes[usable].astype(np.uint8)


def _map_columns(count: int) -> int:
    """Choose a map about twice as wide as high: 10 by 20 for 200 neurons."""
    return math.ceil(math.sqrt(2 * count))


def _vote(weights: NDArray[Any], features: NDArray[Any], classes: NDArray[Any]) -> NDArray[Any]:
    """Give each neuron the commonest class among the samples it wins, or its nearest sample's."""
    votes = np.zeros((len(weights), int(classes.max()) + 1), int)
    np.add.at(votes, (nearest_prototypes(features, weights)[0], classes), 1)
    labels = votes.argmax(axis=1).astype(np.uint8)
    idle = ~votes.any(axis=1)
    thinned = slice(None, None, len(features) // 2**14 + 1)
    labels[idle] = classes[thinned][nearest_prototypes(weights[idle], features[thinned])[0]]
    return labels


def _seat_missing_classes(
    weights: NDArray[Any], labels: NDArray[Any], features: NDArray[Any], classes: NDArray[Any]
) -> None:
    """Move a neuron onto a typical sample of each class that is not recognised at all."""
    winners = nearest_prototypes(features, weights)[0]
    hits = np.bincount(winners[labels[winners] == classes], minlength=len(weights))
    for value in np.setdiff1d(classes, labels[hits > 0]):
        own = features[classes == value]
        typical = own[np.square(own - np.median(own, axis=0)).sum(axis=1).argmin()]
        spare = labels == value
        if not spare.any():
            spare = np.bincount(labels)[labels] > 1
        candidates = np.flatnonzero(spare)
        distance = np.square(weights[candidates] - typical).sum(axis=1)
        # An idle neuron if there is one, and the nearest, which bends the map least.
        chosen = candidates[np.lexsort((distance, hits[candidates] > 0))[0]]
        weights[chosen], labels[chosen] = typical, value
