"""How well found cells match true ones."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chromacell.errors import InputError
from chromacell.image import Array


@dataclass(frozen=True)
class CellScore:
    """Counts of cells. Scores of several images add up with ``+``.

    Parameters
    ----------
    hits
        The pairs of a found and a true cell that overlap by more than half of their union.
    found, true
        All the cells on either side.
    miscounted
        The sum over images of the difference between `found` and `true`.
    overlap
        The sum over true cells of their best intersection over union.
    """

    hits: int = 0
    found: int = 0
    true: int = 0
    miscounted: int = 0
    overlap: float = 0.0

    @property
    def f1(self) -> float:
        """From 0 to 1. It is 1 if there are no cells, and none were found."""
        return 2 * self.hits / (self.found + self.true) if self.found + self.true else 1.0

    @property
    def count_error(self) -> float:
        """The miscounted cells, as a share of the true ones."""
        return self.miscounted / max(self.true, 1)

    def __add__(self, other: "CellScore") -> "CellScore":
        return CellScore(
            *(a + b for a, b in zip(vars(self).values(), vars(other).values(), strict=True))
        )


def match_cells(labels: Array, truth: Array, *, partial: bool = False) -> CellScore:
    """Score found cells against true ones. Both are arrays with a number per cell, and 0 elsewhere.

    If the truth is `partial`, a found cell counts only if it lies mostly within true ones, or
    holds most of one.
    """
    labels, truth = np.asarray(labels), np.asarray(truth)
    if labels.shape != truth.shape:
        raise InputError(
            f"The cells have shape {labels.shape}, but the truth has {truth.shape}. "
            "Use the truth of this image."
        )
    inside = (labels > 0) | (truth > 0)
    (mine, found_areas), (theirs, true_areas) = _numbered(labels[inside]), _numbered(truth[inside])
    pairs, shared = np.unique(mine * len(true_areas) + theirs, return_counts=True)
    mine, theirs = np.divmod(pairs, len(true_areas))
    shared = shared * ((mine > 0) & (theirs > 0))
    overlaps = shared / (found_areas[mine] + true_areas[theirs] - shared)
    best = np.zeros(len(true_areas))
    np.maximum.at(best, theirs, overlaps)
    counts = np.arange(len(found_areas)) > 0
    if partial:
        counts &= 2 * np.bincount(mine, shared, len(counts)) > found_areas
        counts[mine[2 * shared > true_areas[theirs]]] = True
    found, true = int(counts.sum()), len(true_areas) - 1
    return CellScore(int((overlaps > 0.5).sum()), found, true, abs(found - true), float(best.sum()))


def _numbered(values: NDArray[Any]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Count labels from 1 without gaps, and give the areas from label 0 on."""
    _, numbers, areas = np.unique(np.r_[0, values.clip(0)], return_inverse=True, return_counts=True)
    return numbers[1:], areas
