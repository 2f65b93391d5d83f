"""The last guard: saying so when an image's cells cannot be right."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from chromacell.cells.masks import Labels, among
from chromacell.cells.survey import Survey

_SHORTFALL = 0.5  # of the coverage that the model's own images have
_LEAST_COVERAGE = 0.3
_FEWEST_MISSING = 5  # in typical cells


class Tally(NamedTuple):
    """How far the cells of a block account for its class map.

    `marked` is the area of the cells' classes, `covered` how much of it lies in cells, and
    `expected` how much should. All count typical cells. `misfit` is the `Survey`'s.
    """

    marked: float = 0.0
    covered: float = 0.0
    expected: float = 0.0
    misfit: float = 1.0

    @classmethod
    def of(cls, classes: NDArray[np.uint8], labels: Labels, survey: Survey) -> "Tally":
        populations = [search.population for search in survey.searches]
        largest = max(populations, key=lambda each: each.radius)
        size = largest.usual(largest.kinds[0])[1] * min(len(classes), largest.radius)
        mask = among(classes, list({value for each in populations for value in each.values}))
        marked, covered = np.count_nonzero(mask), np.count_nonzero(mask & (labels > 0))
        coverage = max(largest.coverage, _LEAST_COVERAGE)
        counts = (float(area / size) for area in (marked, covered, coverage * marked))
        return cls._make([*counts, float(survey.misfit)])


def problem_of(tallies: Iterable[Tally]) -> str:
    """Say in a sentence what speaks against an image's cells, if anything does."""
    marked, covered, expected, misfits = np.array([Tally(), *tallies]).T
    if abs((misfit := misfits[np.abs(misfits - 1).argmax()]) - 1):
        how = f"{misfit:.0f} times as wide as" if misfit > 1 else f"1/{1 / misfit:.0f} as wide as"
        return (
            f"Its objects are about {how} those that the model learned from. Check the pixel "
            "size, or draw on this image too."
        )
    missing = expected.sum() - covered.sum()
    if missing > max(_SHORTFALL * expected.sum(), _FEWEST_MISSING):
        return (
            f"Only {covered.sum() / marked.sum():.0%} of what was classed as cells lies in a cell. "
            "Look at the overlay for debris or missed cells, and draw on this image too."
        )
    return ""
