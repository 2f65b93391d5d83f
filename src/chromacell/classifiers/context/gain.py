"""Telling how much brighter a fluorescence image is than those that a model learned from.

The signal alone would mislead: dust in an empty field would be raised to the level of cells, and a
blot would dim them. Another gain scales the noise too, so the noise bounds what the signal says.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_LEEWAY = np.log(2)  # how far the signal is believed beyond the noise
_PLAIN_CHANGE = np.log(1.7)
_FEW_BLOCKS, _MANY_BLOCKS = 4, 16  # a few may show dust, and many show cells


def relative_gain(
    measured: NDArray[Any], usual: NDArray[Any], evidence: Any, by_intensity: bool
) -> NDArray[np.float64]:
    """Give each channel's gain.

    Parameters
    ----------
    measured, usual
        Shape (2, channel): the signal and the noise, of the image and of the training images.
        0 stands for none, or for unknown.
    evidence
        Shape (channel,): in how many blocks the image's signal was seen.
    by_intensity
        Whether classes differ by intensity alone. A field may then hold only its dim or only its
        bright class, so nothing is scaled unless the signal and the noise both call for it.
    """
    known = (measured > 0) & (usual > 0)
    changes = np.log(np.where(known, measured, 1)) - np.log(np.where(known, usual, 1))
    signal, noise = np.where(known, changes, changes[::-1])  # each stands in for the other
    if not known[0].any():
        # More noise must not pass for cells, and less is no reason to raise what was too faint.
        return np.exp(noise if not usual[0].any() else np.maximum(noise, 0))
    common = 0.0
    if not by_intensity:
        bounded = signal.clip(np.minimum(noise - _LEEWAY, 0), np.maximum(noise + _LEEWAY, 0))
        agreed = _agreed(signal, noise)
        believed = agreed + (bounded - agreed) * np.interp(
            evidence, (_FEW_BLOCKS, _MANY_BLOCKS), (0, 1)
        )
        # With no change among them, so that one marker that is off moves no other channel.
        common = np.sort(np.r_[0, believed[known[0]].repeat(2)])[known[0].sum()]
    own = _agreed(signal - common, noise - common)
    return np.exp(common + np.where(np.abs(own) > _PLAIN_CHANGE, own, 0))


def _agreed(first: NDArray[Any], second: NDArray[Any]) -> NDArray[Any]:
    """Give the smaller of two changes, or none where they differ in direction."""
    return first.clip(np.minimum(second, 0), np.maximum(second, 0))
