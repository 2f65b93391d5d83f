"""LVQ with a learned metric.

Prototypes and metric are fitted together, by the likelihood of robust soft LVQ (Seo and Obermayer,
2003) under one shared matrix, as in matrix LVQ (Schneider, Biehl and Hammer, 2009). Such a
classifier is linear in the features for each prototype, so the fit runs on those weights, and the
metric and the prototypes are then read off them.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from chromacell.classifiers.context.palette import fit_palette, whitening

_STEPS = 30
_SHRINKAGE = 0.13  # keeps directions in which the few samples happen to agree from dominating
_LEAST_SPREAD = 0.01  # so that a feature which never varied in the samples is not magnified
_FIRST_SHARPNESS = 0.3


class MetricCodebook(NamedTuple):
    """Prototypes that live at ``(features - center) @ projection``, and the class of each."""

    center: NDArray[np.float32]
    projection: NDArray[np.float32]
    prototypes: NDArray[np.float32]
    classes: NDArray[Any]


def within_class_metric(features: NDArray[Any], classes: NDArray[Any]) -> tuple[Any, Any]:
    """Give a center, and a projection under which classes scatter alike in all directions."""
    center, spread = (
        features.mean(axis=0, dtype=float),
        features.std(axis=0, dtype=float) + _LEAST_SPREAD,
    )
    scatter = fit_palette((features - center) / spread, classes, 1).scatter
    return center, whitening(scatter, _SHRINKAGE) / spread[:, None]


def metric_lvq(
    features: NDArray[Any], classes: NDArray[Any], per_class: int, stiffness: float
) -> MetricCodebook:
    """Learn up to `per_class` prototypes for each class, and their metric.

    Parameters
    ----------
    features, classes
        Shapes (sample, feature) and (sample,).
    per_class
        How many prototypes a class starts with.
    stiffness
        The penalty on the metric. More gives smoother boundaries and less certainty.
    """
    center, projection = within_class_metric(features, classes)
    points = (features - center) @ projection
    start = fit_palette(points, classes, per_class)
    first = np.column_stack([start.colors, -0.5 * np.square(start.colors).sum(axis=1)])
    columns = np.vstack([points.T, np.ones(len(points))]).astype(np.float32)
    own = (start.owners[:, None] == classes).astype(np.float32)
    fitted = minimize(
        _cost,
        _FIRST_SHARPNESS * first.ravel(),
        args=(columns, own, stiffness),
        jac=True,
        method="L-BFGS-B",
        options={"maxiter": _STEPS},
    ).x.reshape(first.shape)
    axes, prototypes = _as_prototypes(fitted[:, :-1], fitted[:, -1])
    projection = (projection @ axes).astype(np.float32)
    return MetricCodebook(center.astype(np.float32), projection, prototypes, start.owners)


def _cost(flat: Any, columns: Any, own: Any, stiffness: float) -> tuple[float, Any]:
    """Give minus the mean log share of a sample's own prototypes, and its gradient."""
    weights = flat.reshape(len(own), -1)
    scores = weights.astype(np.float32) @ columns
    scores -= scores.max(axis=0)
    odds = np.exp(np.maximum(scores, -30, out=scores), out=scores)
    own_odds = odds * own
    total, own_total = odds.sum(axis=0), own_odds.sum(axis=0)
    gradient = (odds / total - own_odds / own_total) @ columns.T / len(total)
    slopes = weights.copy()
    slopes[:, -1] = 0
    cost = np.log(total / own_total).mean(dtype=float) + 0.5 * stiffness * np.square(slopes).sum()
    return cost, (gradient + stiffness * slopes).ravel()


def _as_prototypes(weights: Any, biases: Any) -> tuple[Any, Any]:
    """Find axes and points such that the nearest point is the highest linear score.

    The last axis is 0 for every pixel. A prototype's height along it makes up its bias.
    """
    left, strengths, right = np.linalg.svd(weights - weights.mean(axis=0), full_matrices=False)
    points = left * np.sqrt(strengths)
    excess = biases + 0.5 * np.square(points).sum(axis=1)
    axes = np.column_stack([right.T * np.sqrt(strengths), np.zeros(right.shape[1])])
    return axes, np.column_stack([points, np.sqrt(2 * (excess.max() - excess))]).astype(np.float32)
