"""The one route: size → network → maps → objects."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from chromacell.cells.masks import among
from chromacell.cells.segment.edges import sharpened
from chromacell.cells.segment.network.inputs import CELL_RADIUS, OBJECT_RADIUS, network_input
from chromacell.cells.segment.network.layers import Floats
from chromacell.cells.segment.network.mixes import Mixes, fit_mixes, sample_colors
from chromacell.cells.segment.network.run import run_network, run_on_stack
from chromacell.cells.segment.network.unet import DEPTH, INSIDE, NUCLEUS
from chromacell.cells.segment.network.zoom import Zoom
from chromacell.cells.segment.objects import Maps
from chromacell.cells.segment.population import Population, Window

_MOST_SCALE = 3.0
_SHRUNK = 0.9
_PLANE_STEPS = 0.5, 12.0


@dataclass(frozen=True, eq=False)
class Search:
    """A population, and how one image shows it to the network.

    `plane_step` is the distance between planes, in pixels, at which its objects look round.
    """

    population: Population
    mixes: Mixes
    plane_step: float

    @classmethod
    def fit(cls, population: Population, windows: Sequence[Window]) -> "Search":
        """Take the colours and the proportions of the objects in some windows of one image."""
        samples, runs = [], np.ones(2)
        for window in windows:
            masks = [window.classes == value for value in population.values]
            samples.append(sample_colors(_pixels(window, population), masks, population.radius))
            if len(window.classes) > 1:
                runs += _run_counts(np.any(masks, axis=0), population.radius)
        mixes = fit_mixes(*map(np.concatenate, zip(*samples, strict=True)))
        return cls(population, mixes, float(np.clip(runs[0] / runs[1], *_PLANE_STEPS)))

    @property
    def scale(self) -> float:
        wanted = CELL_RADIUS if self.population.cytoplasm else OBJECT_RADIUS
        return min(wanted / self.population.radius, _MOST_SCALE)

    def zoom(self, window: Window) -> Zoom:
        scale = self.scale if len(window.classes) == 1 else min(self.scale, 1)
        return Zoom(scale, window.start[1:], window.classes.shape[1:])

    def inputs(self, window: Window) -> Floats:
        """Give what the network sees, as (z, y, x, input)."""
        population, zoom = self.population, self.zoom(window)
        planes = []
        for pixels, classes in zip(_pixels(window, population), window.classes, strict=True):
            mask = among(classes, population.values)
            nuclei = among(classes, population.kinds) if population.cytoplasm else None
            planes.append(network_input(pixels, mask, nuclei, self.mixes, zoom))
        return np.stack(planes)

    def maps(self, window: Window, sharp: bool = False) -> Maps:
        """Run the network. If `sharp`, whole cells that it saw shrunk get the image's edges."""
        inputs, zoom = self.inputs(window), self.zoom(window)
        if len(inputs) > 1:
            step, rest = self.plane_step * zoom.scale, self.scale / zoom.scale
            answers = run_on_stack(self.population.weights, inputs, step, rest)
        else:
            answers = run_network(self.population.weights, inputs[0])[None]

        def back(output: int) -> Floats:
            return np.stack([zoom.back(plane) for plane in answers[..., output]])

        if not self.population.cytoplasm:
            return Maps(back(INSIDE), back(DEPTH))
        if not sharp or window.pixels is None or self.scale > _SHRUNK:
            return Maps(back(INSIDE), back(DEPTH), back(NUCLEUS))
        planes = [
            sharpened(each, seen, pixels, self.mixes, zoom)
            for each, seen, pixels in zip(answers, inputs, window.pixels, strict=True)
        ]
        inside, nucleus = map(np.stack, zip(*planes, strict=True))
        return Maps(inside, back(DEPTH), nucleus)


def _pixels(window: Window, population: Population) -> NDArray[Any]:
    """With no image, the class map stands in for one."""
    if window.pixels is not None:
        return window.pixels
    parts = among(window.classes, population.values), among(window.classes, population.kinds)
    return np.add(*parts, dtype=np.uint8)[..., None]


def _run_counts(mask: NDArray[np.bool_], radius: float) -> NDArray[np.float64]:
    """Count a stack's runs of marked pixels along Z, and along X."""
    side = (2 * int(radius / 2) + 1,) * 2
    smooth = np.stack([cv2.blur(plane.view(np.uint8), side) for plane in mask])
    return np.array([np.count_nonzero(np.diff(smooth, axis=a, prepend=0) == 1) for a in (0, 2)])
