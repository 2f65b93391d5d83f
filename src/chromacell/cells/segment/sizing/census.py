"""What holds for a job: its populations, from a model's images or else the one at hand."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from chromacell.cells.masks import among
from chromacell.cells.segment.network.targets import inner_distance
from chromacell.cells.segment.population import Images, Marks, Population, Window
from chromacell.cells.segment.sizing.describe import described
from chromacell.cells.segment.sizing.probes import Probe, probe
from chromacell.cells.segment.sizing.size import rough_radius, settle, typical_radius
from chromacell.cells.setup import CellSetup

_ALIKE = 2.2  # the ratio of radii up to which objects are found in one pass
_CELL_PER_NUCLEUS = 2.2
_SECOND_LOOK = 1.7
_DRAWN_PIXELS = 700_000  # of the network's
_FEWEST_STROKES, _ODD_SHARE = 2, 0.2
_DIFFERENT, _MOST_DIFFERENT = 1.5, 2.6
_FEWEST_OBJECTS = 8

_Sized = tuple[Population, list[Probe]]


def take_census(
    setup: CellSetup, images: Images, taught: Sequence[Population] = ()
) -> list[Population]:
    """Give the populations that the images show, in the order in which they take their room.

    Those that were `taught` by outlines keep their size and their weights.
    """
    is_drawn = any(len(window.marks.places) for image in images for window in image)
    populations = []
    for kinds, cytoplasm in (setup.nucleus, setup.cytoplasm), (setup.anucleate, ()):
        known = [p for p in taught if set(p.kinds) <= set(kinds) and p.cytoplasm == cytoplasm]
        rest = tuple(kind for kind in kinds if not any(kind in p.kinds for p in known))
        sized = _by_size(Population(rest, cytoplasm), images) if rest else []
        for each in known:
            rough = rough_radius(images, each.values) or each.radius
            sized.append((replace(each, rough_radius=rough), []))
        role = []
        for population, probes in sized:
            if is_drawn or not probes:
                probes = probe(population, images, _DRAWN_PIXELS)
            role += [described(population, probes), *_of_another_size(population, probes)]
        populations += sorted(role, key=lambda each: -each.radius)
    return populations


def resized(population: Population, windows: Sequence[Window]) -> tuple[Population, float]:
    """Follow an image whose objects are plainly larger or smaller than a model's, within bounds.

    Also gives by what factor they differ if that is beyond the bounds, and otherwise 1.
    """
    ratio = rough_radius([windows], population.values) / population.rough_radius or 1
    area = sum(np.count_nonzero(among(each.classes, population.values)) for each in windows)
    is_sparse = area < _FEWEST_OBJECTS * (population.radius * max(ratio, 1 / _MOST_DIFFERENT)) ** 2
    if is_sparse or _are_alike(ratio, 1, _DIFFERENT):
        return population, 1
    start = population.radius * float(np.clip(ratio, 1 / _DIFFERENT, _DIFFERENT))
    radius, _, probes = settle(replace(population, radius=start), [windows])
    if sum(len(each.sure_radii()) for each in probes) < _FEWEST_OBJECTS:
        return population, 1
    if _are_alike(radius, population.radius, _MOST_DIFFERENT):
        return replace(population, radius=radius), 1
    return population, radius / population.radius


def _are_alike(first: Any, second: float, ratio: float = _ALIKE) -> Any:
    return (first < ratio * second) & (second < ratio * first)


def _sized(population: Population, images: Images) -> _Sized:
    """Settle the radius from each first guess, and take the one that finds the most."""
    if not (rough := rough_radius(images, population.values)):
        return population, []
    guesses = [rough_radius(images, population.values, by_bulk=True), rough]
    if population.cytoplasm:  # a sheet of cells has no width of its own
        guesses.append(_CELL_PER_NUCLEUS * rough_radius(images, population.kinds, by_bulk=True))
    tried: list[float] = []
    results = []
    for guess in filter(None, guesses):
        if not any(_are_alike(guess, radius, _DIFFERENT) for radius in tried):
            results.append(settle(replace(population, radius=guess), images))
            tried.append(results[-1][0])
    # From too far, pairs of packed objects pass for single ones of just the right size. Whole cells
    # have their nuclei against that, but from too near, each lobe passes for a cell.
    other = max(results, key=lambda result: result[1])[0]
    other *= _SECOND_LOOK if population.cytoplasm else 1 / _SECOND_LOOK
    if not any(_are_alike(other, radius, _DIFFERENT) for radius in tried):
        results.append(settle(replace(population, radius=other), images))
    radius, _, probes = max(results, key=lambda result: result[1])
    return replace(population, radius=radius, rough_radius=rough), probes


def _by_size(population: Population, images: Images) -> list[_Sized]:
    """Size some classes together, and part from them any whose objects are of another size."""
    together, probes = _sized(population, images)
    for kind in population.kinds if len(population.kinds) > 1 and not population.cytoplasm else ():
        marked = served = 0
        for each in probes:
            is_kind, radii = each.window.classes[0] == kind, each.radii()
            marked += int(is_kind.sum())
            served += int(_are_alike(radii[is_kind], together.radius).sum())
        if 2 * served <= marked:
            alone = _sized(Population((kind,)), images)
            if alone[0].rough_radius and not _are_alike(alone[0].radius, together.radius):
                rest = tuple(other for other in population.kinds if other != kind)
                return [alone, *_by_size(Population(rest), images)]
    return [(together, probes)]


def _of_another_size(population: Population, probes: list[Probe]) -> list[Population]:
    """Give a second population if many strokes lie on far smaller or far larger objects."""
    windows, widths, total = [], [], 0
    for each in probes:
        marks = each.window.marks.of(population.kinds)
        if not len(marks.places):
            continue
        room = inner_distance(among(each.window.classes[0], population.values).view(np.uint8))
        is_odd = np.zeros(len(marks.places), bool)
        for group in np.unique(marks.groups):
            places, total = marks.places[marks.groups == group], total + 1
            width, found = room[*places[:, 1:].T].max(), each.radius_at(places)
            if width and not any(_are_alike(r, population.radius) for r in (width, found)):
                is_odd[marks.groups == group] = True
                widths.append(width)
        if is_odd.any():
            windows.append([each.window._replace(marks=Marks(*(a[is_odd] for a in marks)))])
    least = max(_FEWEST_STROKES, _ODD_SHARE * total)
    if len(widths) < least:
        return []
    other = replace(population, radius=float(np.median(widths)))
    probes = probe(other, windows, _DRAWN_PIXELS)
    radii = [
        each.radius_at(each.window.marks.places[each.window.marks.groups == group])
        for each in probes
        for group in np.unique(each.window.marks.groups)
    ]
    radii = [radius for radius in radii if radius and not _are_alike(radius, population.radius)]
    if len(radii) < least:
        return []
    return [described(replace(other, radius=typical_radius(np.array(radii))), probes)]
