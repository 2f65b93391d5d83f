"""How large the objects are. The class map gives a first guess, and the network settles it."""

import math
from dataclasses import replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from chromacell.cells.masks import among, enclosed
from chromacell.cells.segment.network.targets import inscribed_radii
from chromacell.cells.segment.population import Images, Population
from chromacell.cells.segment.sizing.probes import Probe, fullest_planes, probe

_RADII = 1.5, 500.0
_ROUNDS, _SETTLED = 4, 1.25
_ROUGH_SIDE = 700


def rough_radius(images: Images, values: tuple[int, ...], by_bulk: bool = False) -> float:
    """Guess from the class map the radius that most of its outline has, or 0 if it is empty.

    A blot cannot move that guess. Specks and holes cannot move the one `by_bulk`.
    """
    peaks = [np.empty(0)]
    for plane in (plane for image in images for plane in fullest_planes(image, values)):
        step = math.ceil(max(plane.classes.shape) / _ROUGH_SIDE)
        marked = among(plane.classes[:, ::step, ::step], values)
        mask = (enclosed(marked) if by_bulk else marked)[0].view(np.uint8)
        distance = cv2.distanceTransform(mask, cv2.DIST_L2, cv2.DIST_MASK_5).clip(max=len(mask) / 2)
        is_peak = (distance >= cv2.dilate(distance, np.ones((5, 5), np.uint8))) & (mask > 0)
        ridges = cv2.connectedComponents(is_peak.view(np.uint8))[1][is_peak]
        peaks.append(step * (inscribed_radii(ridges, distance[is_peak])[1:] - 0.4))
    radii = np.concatenate(peaks)
    return typical_radius(radii, 3 if by_bulk else 1.5) if len(radii) else 0.0


def settle(population: Population, images: Images) -> tuple[float, float, list[Probe]]:
    """Zoom until the objects that the network is sure of have the size that it expects.

    Gives their radius, a score, and the last probes. The score is their worth in all the images,
    times the share of the class map that they explain.
    """
    for _ in range(_ROUNDS):
        probes = probe(population, images)
        radii = np.concatenate([np.empty(0), *(each.sure_radii() for each in probes)])
        if not len(radii):
            return population.radius, 0.0, probes
        radius = typical_radius(radii)
        if max(radius / population.radius, population.radius / radius) < _SETTLED:
            break
        population = replace(population, radius=radius)
    planes = [plane for image in images for plane in fullest_planes(image, population.values)]
    in_all = sum(np.count_nonzero(among(plane.classes, population.values)) for plane in planes)
    seen, covered = np.sum([each.coverage() for each in probes], axis=0)
    worth = sum(each.worth() for each in probes) * in_all / seen
    return radius, float(worth * covered / seen), probes


def typical_radius(radii: NDArray[Any], power: float = 1) -> float:
    """Take the median by length of outline, which neither many specks nor one blot can move."""
    return float(np.clip(weighted_quantile(radii, radii**power, 0.5), *_RADII))


def weighted_quantile(values: NDArray[Any], weights: NDArray[Any], share: float) -> float:
    order = np.argsort(values)
    totals = np.cumsum(weights[order], dtype=float)
    return float(values[order[totals.searchsorted(share * totals[-1])]])
