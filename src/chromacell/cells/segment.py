"""From the classes in one window to numbered cells."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from chromacell.cells.basins import Basins
from chromacell.cells.scene import Scene
from chromacell.image import Box


@dataclass(frozen=True)
class Survey:
    """What a fixed sample of a time point tells about all of it."""

    radius: float
    size: float
    background: int


def survey(scene: Scene, t: int) -> Survey:
    counts = np.zeros(256)
    radii, sizes = [], []
    for box in scene.sample_boxes(t):
        classes = scene.read(box, "classes")["classes"]
        counts += np.bincount(classes[:, ::4, ::4].ravel(), minlength=256)
        basins = Basins(np.isin(classes, scene.setup.nucleus or scene.setup.kinds), scene.steps)
        group = basins.merged(0.9)
        size = np.bincount(group, basins.sizes, len(group))
        radii.append(basins.radii[size > 0])
        sizes.append(size[size > 0])
    counts[list(scene.setup.values)] = 0
    radius, size = np.concatenate(radii), np.concatenate(sizes)
    if not len(size):
        return Survey(4, 50, int(counts.argmax()))
    typical = [np.quantile(v, 0.5, weights=size, method="inverted_cdf") for v in (radius, size)]
    return Survey(float(typical[0]), float(typical[1]), int(counts.argmax()))


def segment(
    scene: Scene, found: Survey, box: Box, classes: NDArray[np.uint8]
) -> tuple[NDArray[np.int32], NDArray[np.uint8]]:
    """Give the cells of a window, and the class of each of their pixels."""
    setup = scene.setup
    labels = np.zeros(classes.shape, np.int32)
    parts = np.zeros(classes.shape, np.uint8)
    for kinds, around in ((setup.nucleus, setup.cytoplasm), (setup.anucleate, ())):
        if not kinds:
            continue
        core = np.isin(classes, kinds)
        mask = _filled(core | np.isin(classes, around)) & (labels == 0)
        basins = Basins(mask, scene.steps)
        pieces = basins.paint(basins.merged(0.9, 0.4 * found.radius) + 1)
        votes = np.array(
            [np.bincount(pieces[classes == k], minlength=pieces.max() + 1) for k in kinds]
        )
        keep = votes.sum(axis=0) >= max(setup.settings.min_size * found.size, 1)
        keep[0] = False
        inside = keep[pieces]
        labels[inside] = labels.max() + keep.cumsum()[pieces[inside]]
        parts[inside] = np.array(kinds)[votes.argmax(axis=0)][pieces[inside]]
        if around:
            parts[inside & ~core] = around[0]
    return labels, parts


def _filled(mask: NDArray[Any]) -> NDArray[np.bool_]:
    filled = mask.copy()
    for plane in filled:
        _, gaps = cv2.connectedComponents(
            np.pad(~plane, 1, constant_values=True).view(np.uint8), connectivity=4
        )
        plane |= gaps[1:-1, 1:-1] > 1
    return filled


def background_class(classes: NDArray[np.uint8], cell_values: tuple[int, ...]) -> int:
    """Give the commonest class that is no part of a cell, or else 0."""
    counts = np.bincount(classes[..., ::4, ::4].ravel(), minlength=256)
    counts[list(cell_values)] = 0
    return int(counts.argmax())
