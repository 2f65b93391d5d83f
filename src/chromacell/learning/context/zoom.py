"""Estimating what samples' surroundings would measure at another pixel size, without the image.

The measures of a kind differ only in their reach, so each is read off between the others.
"""

import numpy as np
from numpy.typing import NDArray

from chromacell.classifiers.context import surroundings as measure

_OWN, _SMOOTH = measure.OWN, measure.SMOOTH
_NEAR, _FAR, _NEAR_PEAK, _MID_PEAK, _FAR_PEAK, _FLOOR, _OPENING, _CLOSING = range(
    measure.N_FINE, measure.N_FINE + measure.N_LEVELS
)
# Per kind, the reach of its measures in pixels. All start from a pixel's own value.
_KINDS = (
    {_OWN: 0.6, _SMOOTH: 2.1, _NEAR: 4.7, _FAR: 25},
    {_OWN: 1.5, _NEAR_PEAK: 10, _MID_PEAK: 20, _FAR_PEAK: 40},
    *({_OWN: 1.5, each: 10} for each in (_FLOOR, _OPENING, _CLOSING)),
)


def zoomed_measures(measures: NDArray[np.float32], zoom: float) -> NDArray[np.float32]:
    """Give (sample, sign, measure, channel) measures as if things were `zoom` times as large."""
    if zoom == 1:
        return measures
    weights = np.eye(measures.shape[2])
    for kind in _KINDS:
        rows, logs = list(kind), np.log(list(kind.values()))
        for row, log in zip(rows, logs, strict=True):
            if row != _OWN or _SMOOTH in kind:
                place = log - np.log(zoom)
                weights[row, rows] = [np.interp(place, logs, each) for each in np.eye(len(rows))]
    return np.einsum("nm,psmc->psnc", weights.astype(np.float32), measures)
