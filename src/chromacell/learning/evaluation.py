"""The scores that the two papers report."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from chromacell.classifiers.nearest import nearest_prototypes
from chromacell.errors import InputError
from chromacell.learning.clustering import kmeans
from chromacell.learning.lvq import PUBLISHED_PROTOTYPES, lvq1
from chromacell.learning.settings import TrainSettings
from chromacell.model.classes import PixelClass
from chromacell.model.samples import Samples

if TYPE_CHECKING:
    import pandas as pd


def recognition_table(
    samples: Sequence[Samples], classes: Sequence[PixelClass], settings: TrainSettings | None = None
) -> "pd.DataFrame":
    """Compare LVQ1 with k-means by colour, on the half of each class that neither learned from.

    Pixels are held out at random, as in the paper, so a test pixel may lie next to a training
    pixel. For a score that predicts other images, use `held_out_score`.

    Parameters
    ----------
    samples, classes
        As a trained model keeps them.
    settings
        Gives LVQ1 its `prototypes` and `order`, and both methods their `seed`.

    Returns
    -------
    table
        The columns "class", "test pixels", "LVQ1 (%)" and "k-means (%)": a row a class, then "all".
    """
    import pandas as pd

    settings = settings or TrainSettings()
    values, truth = _pooled(samples)
    tested = _half_of_each_class(truth, np.random.default_rng(settings.seed))
    known, known_truth, count = values[~tested], truth[~tested], settings.prototypes
    codebook = lvq1(
        known, known_truth, count or PUBLISHED_PROTOTYPES, settings.order, settings.seed
    )
    learned = {
        "LVQ1 (%)": codebook[:2],
        "k-means (%)": _named_clusters(known, known_truth, settings.seed),
    }
    right = {
        method: labels[nearest_prototypes(values[tested], prototypes)[0]] == truth[tested]
        for method, (prototypes, labels) in learned.items()
    }
    rows = [(each.name, truth[tested] == each.value) for each in classes]
    return pd.DataFrame(
        {"class": name, "test pixels": int(chosen.sum())}
        | {
            method: 100 * hits[chosen].mean() if chosen.any() else np.nan
            for method, hits in right.items()
        }
        for name, chosen in [*rows, ("all", np.ones(tested.sum(), bool))]
    )


def probabilistic_rand_index(labels: NDArray[Any], truths: Sequence[NDArray[Any]]) -> float:
    """Give the mean share of pixel pairs on which a segmentation and each truth agree.

    A pair is agreed on if both put it in one region, or both put it in two. 1 is best.
    """
    scores = []
    for sizes in _region_sizes(labels, truths):
        found, true, shared = ((each * (each - 1)).sum() for each in sizes)
        scores.append(1 - (found + true - 2 * shared) / max(labels.size * (labels.size - 1), 1))
    return float(np.mean(scores))


def variation_of_information(labels: NDArray[Any], truths: Sequence[NDArray[Any]]) -> float:
    """Give the mean bits that a segmentation and each truth do not share. 0 is best."""
    scores = []
    for sizes in _region_sizes(labels, truths):
        found, true, shared = ((each * np.log2(labels.size / each)).sum() for each in sizes)
        scores.append((2 * shared - found - true) / labels.size)
    return float(np.mean(scores))


def _region_sizes(labels: NDArray[Any], truths: Sequence[NDArray[Any]]) -> list[list[NDArray[Any]]]:
    """For each truth, count the pixels of each found region, each true one and each overlap."""
    if not len(truths) or any(np.shape(truth) != labels.shape for truth in truths):
        raise InputError(f"Give a list of true segmentations, each of shape {labels.shape}.")
    _, found, found_sizes = np.unique(labels, return_inverse=True, return_counts=True)
    sizes = []
    for truth in truths:
        _, true, true_sizes = np.unique(truth, return_inverse=True, return_counts=True)
        overlaps = np.unique(found * len(true_sizes) + true, return_counts=True)[1]
        sizes.append([each.astype(float) for each in (found_sizes, true_sizes, overlaps)])
    return sizes


def _pooled(samples: Sequence[Samples]) -> tuple[NDArray[np.float32], NDArray[np.uint8]]:
    drawn = [each for each in samples if len(each.classes)]
    if not drawn:
        raise InputError("There are no samples to score. Draw on at least two classes.")
    values = np.concatenate([each.values for each in drawn]).astype(np.float32)
    usable = np.isfinite(values).all(axis=1)
    return values[usable], np.concatenate([each.classes for each in drawn])[usable]


def _half_of_each_class(truth: NDArray[np.uint8], rng: np.random.Generator) -> NDArray[np.bool_]:
    tested = np.zeros(len(truth), bool)
    for value in np.unique(truth):
        tested[rng.permutation(np.flatnonzero(truth == value))[1::2]] = True
    return tested


def _named_clusters(
    values: NDArray[Any], truth: NDArray[np.uint8], seed: int
) -> tuple[NDArray[Any], NDArray[np.uint8]]:
    """Find a cluster per class without the labels, then pair clusters and classes at their best."""
    from scipy.optimize import linear_sum_assignment

    present, index = np.unique(truth, return_inverse=True)
    centres = kmeans(values, len(present), seed)
    votes = np.zeros((len(centres), len(present)))
    np.add.at(votes, (nearest_prototypes(values, centres)[0], index), 1)
    return centres, present[linear_sum_assignment(votes, maximize=True)[1]]
