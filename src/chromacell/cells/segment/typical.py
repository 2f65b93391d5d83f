"""The size and shape of a mask's typical object."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chromacell.cells.masks import Holes, Mask, around, majority
from chromacell.cells.segment.basins import Basins, MergeRule, likeness

MIN_RADIUS = 1.5
_SPECK = 0.1


@dataclass(frozen=True)
class Typical:
    """A typical object of one role.

    Parameters
    ----------
    radius
        Of the largest ball inside it, in pixel widths.
    size
        In voxels.
    regularity
        How much like ellipses such objects are, up to 1.
    specks
        The share of all objects, by number, that are far smaller than this one.
    """

    radius: float = 4.0
    size: float = 50.0
    regularity: float = 0.0
    specks: float = 0.0

    @property
    def area(self) -> float:
        """The pixels that it covers on one plane, or somewhat more."""
        return min(self.size, 6 * self.radius**2)


def rough_objects(mask: Mask, steps: NDArray[np.float64], hollow: bool) -> NDArray[np.float64]:
    """Give the radius, size and regularity of a mask's objects, once roughly mended and split.

    `hollow` objects, such as red cells, may be mere rings.
    """
    mask = mask[around(mask, 2)]
    # Sizes need no detail, so a mask of thick objects is thinned first.
    width = 2 * np.count_nonzero(mask) / (np.count_nonzero(mask[..., 1:] != mask[..., :-1]) + 1)
    step = int(np.clip(width / 12, 1, 4))
    mask = np.ascontiguousarray(mask[:, ::step, ::step])
    smooth = majority(mask, 3)
    mask = smooth if 2 * np.count_nonzero(smooth) > np.count_nonzero(mask) else mask
    basins = Basins(
        Holes(mask, max(30, hollow * 4 * (width / step) ** 2)).filled, steps * (1, step, step)
    )
    group, moments = basins.merged(MergeRule(0.9))
    tops = np.unique(group)
    sizes = moments[tops, 0, 0] * step**2
    return np.column_stack([basins.radii[tops], sizes, likeness(moments[tops])])


def typical_object(objects: list[NDArray[Any]], clumped: bool) -> Typical:
    """Take medians weighted by size, so that specks do not win by number."""
    radii, sizes, regularities = np.concatenate([np.empty((0, 3)), *objects]).T
    if not len(sizes):
        return Typical()
    # Clumps and folds are large and ragged, so rounder and smaller objects get more of a say.
    weights = sizes * regularities**20 if clumped else sizes
    weights = weights * (sizes >= _SPECK * _weighted_median(sizes, weights))
    weights = weights * sizes**-0.4 if clumped else weights
    medians = _weighted_median(radii, weights), _weighted_median(sizes, weights)
    # A mask with no edge in sight has no radius of its own.
    radius = min(max(medians[0], MIN_RADIUS), max(medians[1] ** 0.5, MIN_RADIUS), 500)
    specks = float(np.mean(sizes < 1.5 * _SPECK * medians[1]))
    return Typical(radius, medians[1], float(np.average(regularities, weights=sizes)), specks)


def _weighted_median(values: NDArray[Any], weights: NDArray[Any]) -> float:
    order = np.argsort(values)
    totals = np.cumsum(weights[order])
    return float(values[order[totals.searchsorted(totals[-1] / 2)]])
