"""What is typical of a population: above all, of the objects that were drawn on."""

from dataclasses import replace

import numpy as np

from chromacell.cells.segment.choice import drawn_kinds, looks, voted_kinds
from chromacell.cells.segment.nuclei import nuclei_within, nucleus_pieces
from chromacell.cells.segment.population import UNWANTED, Examples, Population
from chromacell.cells.segment.sizing.probes import Probe
from chromacell.cells.segment.sizing.size import weighted_quantile

_FEWEST_DRAWN, _FEWEST_CELLS = 4, 8
_LOBE_SHARE, _LOBED_CELLS = 0.15, 0.2


def described(population: Population, probes: list[Probe]) -> Population:
    if not any(len(each.objects.peaks) for each in probes):
        return population
    facts = [
        (
            each.objects.peaks,
            each.objects.areas() / population.radius**2,
            voted_kinds(each.objects, each.window, population).argmax(axis=1),
            drawn_kinds(each.objects, each.window, population),
            each.is_sure,
        )
        for each in probes
    ]
    peaks, areas, voted, drawn, is_sure = map(np.concatenate, zip(*facts, strict=True))
    typical = {}
    for index, kind in enumerate(population.kinds):
        chosen, say = drawn == kind, np.ones(len(drawn))
        if chosen.sum() < _FEWEST_DRAWN:
            chosen, say = chosen | ((voted == index) & is_sure), np.sqrt(areas)
        if chosen.any():
            middle, small = (weighted_quantile(areas[chosen], say[chosen], q) for q in (0.5, 0.2))
            peak = weighted_quantile(peaks[chosen], say[chosen], 0.5)
            typical[kind] = peak, min(middle, 2 * small)
    marked, covered = np.sum([each.coverage() for each in probes], axis=0)
    population = replace(population, typical=typical, coverage=covered / max(marked, 1))
    # Specks under a stroke of background would be dropped anyway, so they teach nothing.
    teaches = (drawn > 0) | ((drawn == UNWANTED) & is_sure)
    if teaches.any():
        features = np.vstack([looks(each.objects, each.window, each.search) for each in probes])
        examples = Examples(drawn[teaches].astype(np.uint8), features[teaches])
        population = replace(population, examples=examples)
    return _with_nuclei(population, probes) if population.cytoplasm else population


def _with_nuclei(population: Population, probes: list[Probe]) -> Population:
    """Nuclei are taken to have lobes, unless many cells show that they rarely do."""
    shares, pieces = [], []
    for each in probes:
        cells = each.objects.subset(each.is_sure)
        is_nucleus = nuclei_within(cells, each.maps, each.window, each.search)
        sizes = cells.sums(is_nucleus)
        _, owners, parts = nucleus_pieces(cells, is_nucleus)
        counts = np.bincount(owners, parts > _LOBE_SHARE * sizes[owners], len(sizes))
        shares += (sizes / cells.sums())[sizes > 0].tolist()
        pieces += counts[sizes > 0].tolist()
    if not shares:
        return population
    has_lobes = len(pieces) < _FEWEST_CELLS or bool(np.mean(np.greater(pieces, 1)) > _LOBED_CELLS)
    return replace(population, nuclear_share=float(np.median(shares)), has_lobes=has_lobes)
