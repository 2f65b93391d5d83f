"""What holds for a whole time point, taken once from a fixed sample of it."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chromacell.cells.masks import among, background_class
from chromacell.cells.scene import Scene, View
from chromacell.cells.segment.color_samples import ColorSamples
from chromacell.cells.segment.colors import Contrast, Tone, darker_half
from chromacell.cells.segment.typical import MIN_RADIUS, Typical, rough_objects, typical_object
from chromacell.model.tiles import tile_boxes

_BOX_2D = (1, 512, 512)
_BOX_3D = (64, 256, 256)
_MAX_VOXELS = 2**24
_MIN_BOXES = 6
_ENOUGH_PIXELS = 200_000
_ROUND, _ALIKE = 0.93, 1.5
_OBLONG = 0.55  # the log of an area over that of the largest disc inside it
_MIN_RED_CELLS, _MIN_RED_SHARE = 3, 0.2
_CROWD, _ROOM = 30, 5000  # so many nuclei, with fewer pixels than this for each, are a crowd


@dataclass(frozen=True, eq=False)
class Survey:
    """The sizes and colours of a time point.

    Parameters
    ----------
    nucleus, anucleate
        The typical object of each role.
    red_cell
        The size of the round, stained objects that lie around the cells of a smear, or else 0.
    reach
        How far around a block one must look to see most of its cells whole, in pixels.
    is_crowded
        Whether the cells lie as in tissue or a dense culture, with no free surroundings.
    background
        The class that takes over the pixels that belong to no cell.
    tone
        The scale for colours.
    contrasts
        By class value, what tells it from its surroundings. Where the colours cannot improve on
        a role's outlines, its classes have none.
    stains
        The `stain_mixes`, if there is no cytoplasm and stained nuclei have contrasts.
    """

    nucleus: Typical
    anucleate: Typical
    red_cell: float
    reach: float
    is_crowded: bool
    background: int
    tone: Tone
    contrasts: Mapping[int, Contrast]
    stains: NDArray[np.float32] | None

    def contrasts_of(self, values: Iterable[int]) -> list[Contrast]:
        return [self.contrasts[value] for value in values if value in self.contrasts]


def sample_views(scene: Scene, t: int) -> Iterator[View]:
    """Read boxes from all over a time point: a few if they are full of cells, or else many."""
    boxes = list(tile_boxes(scene.frame.volume(t), _BOX_3D if scene.is_3d else _BOX_2D))
    # Steps of the golden ratio spread any number of them evenly.
    spots = np.arange(2 * len(boxes)) * (np.sqrt(5) - 1) / 2 % 1 * len(boxes)
    voxels = found = 0
    for count, index in enumerate(dict.fromkeys([*spots.astype(int), *range(len(boxes))]), 1):
        view = scene.view(boxes[index], "classes")
        yield view
        voxels += view.maps["classes"].size
        found += int(np.count_nonzero(among(view.maps["classes"], scene.setup.kinds)))
        if voxels >= _MAX_VOXELS or (count >= _MIN_BOXES and found >= _ENOUGH_PIXELS):
            return


def take_survey(scene: Scene, views: Iterable[View]) -> Survey:
    """Estimate the sizes and colours of cells from some views of one time point."""
    setup, colors = scene.setup, ColorSamples(scene.setup)
    objects: dict[tuple[int, ...], list[NDArray[Any]]] = {setup.nucleus: [], setup.anucleate: []}
    backgrounds, bystanders, voxels = [], [], 0
    may_be_smear = setup.cytoplasm and not (scene.is_3d or setup.settings.diameter)
    for view in views:
        classes = view.maps["classes"]
        voxels += classes.size
        backgrounds.append(background_class(classes, setup.values))
        for values in filter(None, objects):
            hollow = values == setup.anucleate
            objects[values].append(rough_objects(among(classes, values), scene.steps, hollow))
        if view.pixels is not None and setup.settings.refine:
            colors.add(classes, view.pixels)
        if view.pixels is not None and may_be_smear:
            bystanders.append(_bystanders(classes, view.pixels, scene))
    nucleus = typical_object(objects[setup.nucleus], clumped=not setup.cytoplasm)
    anucleate = typical_object(objects[setup.anucleate], clumped=False)
    if setup.settings.diameter:
        radius = max(setup.settings.diameter / 2, MIN_RADIUS)
        depth = np.clip(4 / 3 * radius / scene.steps[0], 1, scene.frame.volume_shape[0])
        size = np.pi * radius**2 * depth / scene.steps[1]
        if setup.nucleus:
            nucleus = replace(nucleus, radius=radius, size=size)
        else:
            anucleate = replace(anucleate, radius=radius, size=size)
    radius = max(nucleus.radius * (1.5 if setup.cytoplasm else 1), anucleate.radius)
    reach = (4 if scene.is_3d else 7) * radius
    background = int(np.bincount(backgrounds).argmax())
    count = sum(found[:, 1].sum() for found in objects[setup.nucleus]) / nucleus.size
    is_crowded = bool(count >= _CROWD and voxels < _ROOM * count)
    tone, contrasts, stains = colors.fit(nucleus, anucleate)
    red_cell = _red_cell(bystanders, count)
    return Survey(
        nucleus, anucleate, red_cell, reach, is_crowded, background, tone, contrasts, stains
    )


def _bystanders(classes: NDArray[np.uint8], pixels: NDArray[Any], scene: Scene) -> NDArray[Any]:
    """Give the `rough_objects` that are stained, but are no part of a nucleated cell."""
    step = 2
    cells = among(classes[:, ::step, ::step], scene.setup.nucleus + scene.setup.cytoplasm)
    stained = darker_half(pixels[:, ::step, ::step], cells)
    return rough_objects(stained, scene.steps, hollow=True) * (step, step**2, 1)


def _red_cell(objects: list[NDArray[Any]], nuclei: float) -> float:
    """Give the objects' typical size if they are red cells, or else 0.

    Red cells are discs of one size, unlike streaks or stroma, and far outnumber the `nuclei`.
    """
    size = typical_object(objects, clumped=True).size
    radii, sizes, regularities = np.concatenate([np.empty((0, 3)), *objects]).T
    is_disc = (regularities > _ROUND) & (np.abs(np.log(np.pi * radii**2 / sizes)) < _OBLONG)
    alike = sizes[is_disc & (sizes > size / _ALIKE) & (sizes < size * _ALIKE)]
    are_many = len(alike) >= max(_MIN_RED_CELLS, 2 * nuclei)
    return size if are_many and alike.sum() > _MIN_RED_SHARE * sizes.sum() else 0.0
