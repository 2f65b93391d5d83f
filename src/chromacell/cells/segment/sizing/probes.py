"""Trying a population out on a few small windows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chromacell.cells.masks import Mask, among
from chromacell.cells.segment.network.targets import inner_distance, inscribed_radii
from chromacell.cells.segment.objects import Maps, Objects, decode
from chromacell.cells.segment.pieces import LARGEST, joined
from chromacell.cells.segment.population import USUAL_AREA, Images, Population, Window
from chromacell.cells.segment.search import Search
from chromacell.threads import map_threads

_SURE_PEAK, _SURELY_MARKED = 0.5, 0.3
_CARE = 3
_SIDE, _BUDGET = 224, 100_000  # in the network's pixels


@dataclass(frozen=True, eq=False)
class Probe:
    """What a search found in a small window of one plane."""

    search: Search
    window: Window
    maps: Maps
    objects: Objects

    @cached_property
    def is_sure(self) -> Mask:
        """Whether both the network and the class map stand behind each object."""
        objects, population = self.objects, self.search.population
        classes = objects.at(self.window.classes)
        is_marked = (
            objects.sums(among(classes, population.values)) > _SURELY_MARKED * objects.sums()
        )
        has_core = objects.sums(among(classes, population.kinds)) > 0
        return is_marked & has_core & (objects.peaks > _SURE_PEAK)

    @cached_property
    def _radii(self) -> tuple[NDArray[np.int32], NDArray[Any]]:
        labels = self.objects.subset(self.is_sure).labels()[0]
        return labels, inscribed_radii(labels, inner_distance(labels))

    def radii(self) -> NDArray[Any]:
        """Give each pixel the radius of the sure object that it lies in, or else 0."""
        labels, radii = self._radii
        return radii[labels]

    def sure_radii(self) -> NDArray[Any]:
        return self._radii[1][1:]

    def worth(self) -> float:
        """Add up the sure objects by their outline, of which a blot has little, and their peaks.

        Whole cells count by area, or the pieces of one would be worth more than it.
        """
        sizes = self.sure_radii() ** (2 if self.search.population.cytoplasm else 1)
        return float(sizes @ self.objects.peaks[self.is_sure] ** _CARE)

    def coverage(self) -> tuple[int, int]:
        """Count the pixels that the class map marks, and those of them in sure objects."""
        mask = among(self.window.classes, self.search.population.values)
        return int(mask.sum()), int(self.objects.subset(self.is_sure).at(mask).sum())

    def radius_at(self, places: NDArray[Any]) -> float:
        """Give the radius of the sure object that holds most of some (n, 3) pixels, or else 0."""
        labels, radii = self._radii
        return float(radii[np.bincount(labels[*places[:, 1:].T]).argmax()])


def probe(population: Population, images: Images, budget: int = _BUDGET) -> list[Probe]:
    """Search the busiest tiles of each image, up to a `budget` of the network's pixels."""
    ranked = []
    for image in images:
        search = Search.fit(population, image)
        planes = fullest_planes(image, population.values)
        tiles = [tile for plane in planes for tile in _tiles(plane, _SIDE / search.scale)]
        busy = [_business(tile, population) for tile in tiles]
        order = [index for index in np.argsort(np.negative(busy), kind="stable") if busy[index]]
        ranked += [(rank, search, tiles[index]) for rank, index in enumerate(order)]
    ranked.sort(key=lambda each: each[0])
    costs = np.cumsum([0, *(tile.classes.size * search.scale**2 for _, search, tile in ranked)])
    return list(map_threads(lambda job: look(*job[1:]), ranked[: costs.searchsorted(budget)]))


def look(search: Search, plane: Window) -> Probe:
    maps, mask = search.maps(plane), among(plane.classes, search.population.values)
    population, steps = search.population, np.ones(3)
    objects = decode(maps, mask, steps, 0.5, plane.pixels is not None, search.scale)
    if population.cytoplasm:  # or its lobes would set the size
        has_nucleus = objects.sums(among(objects.at(plane.classes), population.kinds)) > 0
        objects = joined(objects, has_nucleus, LARGEST * USUAL_AREA * population.radius**2, steps)
    return Probe(search, plane, maps, objects)


def fullest_planes(image: Sequence[Window], values: tuple[int, ...]) -> Iterator[Window]:
    """Take a few planes from each window, among those with the most of some classes."""
    for window in image:
        filled = among(window.classes[:, ::2, ::2], values).sum(axis=(1, 2))
        for z in np.argsort(-filled, kind="stable")[:6:2]:
            yield window.part((z, 0, 0), (z + 1, *window.classes.shape[1:]))


def _tiles(plane: Window, side: float) -> Iterator[Window]:
    ys, xs = (
        np.linspace(0, length, max(round(length / side), 1) + 1).astype(int)
        for length in plane.classes.shape[1:]
    )
    for i, j in np.ndindex(len(ys) - 1, len(xs) - 1):
        yield plane.part((0, ys[i], xs[j]), (1, ys[i + 1], xs[j + 1]))


def _business(tile: Window, population: Population) -> float:
    """Rate a tile by the strokes in its objects, and then by their outline, which a blot lacks."""
    step = max(int(population.radius / 2), 1)
    mask = among(tile.classes[0, ::step, ::step], population.values)
    edges = np.count_nonzero(np.diff(mask)) + mask.any()
    return len(np.unique(tile.marks.of(population.kinds).groups)) + edges / (mask.size + 1)
