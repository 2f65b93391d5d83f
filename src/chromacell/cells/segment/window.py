"""From the classes in one window to numbered cells."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chromacell.cells.masks import Labels, among, around
from chromacell.cells.segment.choice import LEAST_PEAK, choose
from chromacell.cells.segment.nuclei import nuclei_within, one_nucleus_each
from chromacell.cells.segment.objects import Objects, decode
from chromacell.cells.segment.pieces import LARGEST, joined
from chromacell.cells.segment.population import Population, Window
from chromacell.cells.segment.search import Search
from chromacell.cells.settings import CellSettings

_MARGIN = 21  # in the network's pixels: how far beyond the class map an object may reach
_WHOLE_NUCLEUS, _LEAST_NUCLEUS = 0.4, 0.05  # of a typical one
_SPLITS, _MOST_JOINED = (0, 0.5, 1), (2, LARGEST, 0.5)  # in typical areas


def segment(
    window: Window, searches: Sequence[Search], steps: NDArray[np.float64], settings: CellSettings
) -> tuple[Labels, NDArray[np.uint8]]:
    """Give the cells, counted from 1 without gaps, and the class of each of their pixels.

    Each search has the room that those before it left.
    """
    labels, parts = np.zeros(window.classes.shape, np.int32), np.zeros_like(window.classes)
    count = 0
    for search in searches:
        population = search.population
        wanted = among(window.classes, population.values)
        wanted[*window.marks.of(population.kinds).places.T] = True
        if not wanted.any():
            continue
        start, stop = around(wanted, int(_MARGIN / search.scale) + 2)
        part, crop = window.part(start, stop), tuple(map(slice, start, stop))
        cells, classes = _cells(part, search, labels[crop] > 0, steps, settings)
        where = np.unravel_index(cells.where, cells.shape)
        labels[crop][where], parts[crop][where] = cells.owners + count + 1, classes
        count += len(cells.peaks)
        count = _add_drawn(labels[crop], parts[crop], count, part, population, steps)
    return labels, parts


def _cells(
    window: Window, search: Search, taken: Any, steps: NDArray[np.float64], settings: CellSettings
) -> tuple[Objects, NDArray[np.uint8]]:
    population, refine = search.population, settings.refine and window.pixels is not None
    maps, mask = search.maps(window, refine), among(window.classes, population.values)
    objects = decode(maps, mask, steps, settings.split, refine, search.scale)
    if taken.any():
        is_free = ~objects.at(taken)
        objects = objects.trimmed(is_free).subset(objects.means(is_free) > 0.5)
    area = min(population.usual(kind)[1] for kind in population.kinds)
    most = area * float(np.interp(settings.split, _SPLITS, _MOST_JOINED))
    if not population.cytoplasm:
        if len(mask) == 1:  # a coarse z step hides waists
            objects = joined(objects, objects.peaks >= LEAST_PEAK, most, steps)
        keep, kinds = choose(objects, window, search, settings.min_size, refine)
        cells = objects.subset(keep)
        return cells, kinds[keep][cells.owners]

    usual = population.nuclear_share * area
    is_nucleus = nuclei_within(objects, maps, window, search, refine)
    if population.has_lobes:
        objects = joined(objects, objects.sums(is_nucleus) > 0, most, steps)
    else:
        objects = one_nucleus_each(objects, is_nucleus, _WHOLE_NUCLEUS * usual, steps)
    keep, kinds = choose(objects, window, search, settings.min_size, refine)
    keep &= objects.trimmed(is_nucleus).areas() >= max(_LEAST_NUCLEUS * usual, 1)
    given = objects.at(window.classes)
    cytoplasm = np.where(among(given, population.cytoplasm), given, population.cytoplasm[0])
    classes = np.where(is_nucleus, kinds[objects.owners], cytoplasm).astype(np.uint8)
    return objects.subset(keep), classes[keep[objects.owners]]


def _add_drawn(
    labels: Labels,
    parts: NDArray[np.uint8],
    count: int,
    window: Window,
    population: Population,
    steps: NDArray[np.float64],
) -> int:
    """Make a cell, in place, for each shape that lies clear of all those found. Count them all."""
    marks = window.marks.of(population.kinds)
    for group in np.unique(marks.groups):
        places, kind = marks.places[marks.groups == group], marks.classes[marks.groups == group][0]
        if labels[*places.T].any():
            continue
        centre = places[np.linalg.norm(places - places.mean(axis=0), axis=1).argmin()]
        reach = (1.5 * population.radius / steps).astype(int)
        near = tuple(map(slice, np.maximum(centre - reach, 0), centre + reach + 1))
        offsets = np.ogrid[
            tuple(slice(*s.indices(n)) for s, n in zip(near, labels.shape, strict=True))
        ]
        squares = (
            ((axis - c) * step) ** 2 for axis, c, step in zip(offsets, centre, steps, strict=True)
        )
        distance = np.sqrt(sum(squares)) / population.radius
        core = distance <= 0.5
        if not labels[near][core].any():
            count += 1
            is_marked = among(window.classes[near], population.values) & (distance <= 1.5)
            cell = (core | is_marked) & (labels[near] == 0)
            labels[near][cell] = count
            parts[near][cell] = np.where(core, kind, (*population.cytoplasm, kind)[0])[cell]
    return count
