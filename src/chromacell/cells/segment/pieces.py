"""Joining the pieces that the network made of one mottled, lobed or dividing object."""

import numpy as np
from numpy.typing import NDArray

from chromacell.cells.masks import Mask, components
from chromacell.cells.segment.basins import Basins
from chromacell.cells.segment.distance import edge_distance
from chromacell.cells.segment.objects import Objects

LARGEST = 1.35
"""The area, in typical ones, up to which pieces are joined."""

_LARGEST_PIECE = 0.8
_NO_WAIST, _SLACK = 0.9, 0.5  # a share of the narrower piece's radius, and pixels


def joined(objects: Objects, may_join: Mask, most: float, steps: NDArray[np.float64]) -> Objects:
    """Join objects with no waist between them, if together they cover at most `most` pixels."""
    areas = objects.areas()
    pieces = objects.trimmed((may_join & (areas < _LARGEST_PIECE * most))[objects.owners])
    clumps = np.zeros(len(areas), np.intp)
    clumps[pieces.owners] = pieces.at(components(pieces.painted(True)))
    pieces = pieces.trimmed((np.bincount(clumps)[clumps] > 1)[pieces.owners])
    if not len(pieces.where):
        return objects
    mask = pieces.painted(True)
    basins = Basins(mask, steps, edge_distance(mask, steps))
    is_top = pieces.depths == pieces.peaks[pieces.owners]
    alone = len(basins.peaks) + np.arange(len(areas))
    bodies = alone.copy()
    bodies[pieces.owners[is_top]] = basins.merged(_NO_WAIST, _SLACK)[basins.members[is_top]]
    bodies = np.where(np.bincount(bodies, areas)[bodies] <= most, bodies, alone)
    _, firsts, body = np.unique(bodies, return_index=True, return_inverse=True)
    owners, peaks = firsts[body], objects.peaks.copy()
    np.maximum.at(peaks, owners, objects.peaks)
    result = objects._replace(owners=owners[objects.owners], peaks=peaks)
    return result.subset(result.sums() > 0)
