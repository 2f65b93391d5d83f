"""How far from every prototype a colour must lie to count as unfamiliar."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from chromacell.classifiers.nearest import nearest_prototypes


def color_reach(samples: NDArray[Any], prototypes: NDArray[np.float32]) -> float:
    """Set `Model.reach` from (sample, channel) pixels and the prototypes learned from them.

    Many prototypes fit their own samples far more closely than they fit the next slide, so the
    reach is never less than a share of the spread between the prototypes.
    """
    distance = nearest_prototypes(samples, prototypes)[1]
    fit = np.quantile(distance[np.isfinite(distance)], 0.99)
    spread = np.sqrt(prototypes.astype(float).var(axis=0).sum())
    return float(max(1.5 * fit, 0.5 * spread))
