"""The nuclei of whole cells."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from chromacell.cells.masks import Mask, among, components
from chromacell.cells.segment.distance import spread
from chromacell.cells.segment.objects import Maps, Objects, outlined
from chromacell.cells.segment.population import Window
from chromacell.cells.segment.search import Search

_SPECK = 0.04  # of a cell's nucleus


def nuclei_within(
    cells: Objects, maps: Maps, window: Window, search: Search, refine: bool = True
) -> Mask:
    """Tell which of the cells' pixels are nucleus."""
    assert maps.nucleus is not None
    level = np.zeros(len(cells.peaks), np.float32)
    np.maximum.at(level, cells.owners, cells.at(maps.nucleus))
    mask = among(window.classes, search.population.kinds)
    refine = refine and window.pixels is not None
    is_nucleus = outlined(cells, maps.nucleus, mask, refine, search.scale, level, fill=False)
    if refine:  # granules are as dark as a nucleus
        members, owners, sizes = nucleus_pieces(cells, is_nucleus)
        is_nucleus[is_nucleus] = (sizes >= _SPECK * cells.sums(is_nucleus)[owners])[members]
    return is_nucleus


def nucleus_pieces(cells: Objects, is_nucleus: Mask) -> tuple[NDArray[Any], ...]:
    """Give the piece of each pixel of nucleus, and then the cell and the size of each piece."""
    nuclei, count = cells.trimmed(is_nucleus), max(len(cells.peaks), 1)
    parts = nuclei.at(components(nuclei.painted(True))).astype(np.int64)
    pieces, members, sizes = np.unique(
        parts * count + nuclei.owners, return_inverse=True, return_counts=True
    )
    return members, pieces % count, sizes


def one_nucleus_each(
    cells: Objects, is_nucleus: Mask, least: float, steps: NDArray[np.float64]
) -> Objects:
    """Share out each cell among its pieces of nucleus that cover at least `least` pixels."""
    members, owners, _ = nucleus_pieces(cells, is_nucleus)
    pieces = cells.trimmed(is_nucleus)._replace(owners=members, peaks=cells.peaks[owners])
    is_whole = pieces.areas() >= least
    is_shared = np.bincount(owners, is_whole, len(cells.peaks)) > 1
    if not is_shared.any():
        return cells
    is_seed = is_whole & is_shared[owners]
    shared = cells.trimmed(is_shared[cells.owners]).labels()
    nearest = cells.at(spread(pieces.subset(is_seed).labels(), shared, steps))
    parted = cells._replace(
        owners=np.where(nearest > 0, len(cells.peaks) + nearest - 1, cells.owners),
        peaks=np.r_[cells.peaks, pieces.peaks[is_seed]],
    )
    return parted.subset(parted.sums() > 0)
