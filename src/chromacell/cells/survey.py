"""What holds for a whole time point, taken once from a fixed sample of it."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chromacell.cells.basins import Basins, MergeRule, likeness
from chromacell.cells.colors import Contrast, Tone, darker_half, edge_pixels, some_pixels
from chromacell.cells.masks import Holes, Mask, among, around, background_class, majority
from chromacell.cells.scene import Scene, View
from chromacell.cells.setup import CellSetup
from chromacell.model.tiles import tile_boxes

_BOX_2D = (1, 512, 512)
_BOX_3D = (64, 256, 256)
_MAX_VOXELS = 2**24
_MIN_BOXES = 6
_ENOUGH_PIXELS = 200_000
_MIN_RADIUS = 1.5
_SPECK = 0.1
_ROUND, _ALIKE = 0.93, 1.5
_OBLONG = 0.55  # the log of an area over that of the largest disc inside it
_MIN_RED_CELLS, _MIN_RED_SHARE = 3, 0.2

_CRISP = 0.95
_CROWD, _ROOM = 30, 5000  # so many nuclei, with fewer pixels than this for each, are a crowd
_REGULAR_BY_NOISE = (0.09, 0.2, 0.3), (0.965, 0.962, 0.935)


@dataclass(frozen=True)
class Typical:
    """A typical object of one role.

    Parameters
    ----------
    radius
        Of the largest ball inside it, in pixel widths.
    size
        In voxels.
    regularity
        How much like ellipses such objects are, up to 1.
    """

    radius: float = 4.0
    size: float = 50.0
    regularity: float = 0.0

    @property
    def area(self) -> float:
        """The pixels that it covers on one plane, or somewhat more."""
        return min(self.size, 6 * self.radius**2)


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
    """

    nucleus: Typical
    anucleate: Typical
    red_cell: float
    reach: float
    is_crowded: bool
    background: int
    tone: Tone
    contrasts: Mapping[int, Contrast]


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
    setup, colors = scene.setup, _ColorSamples(scene.setup)
    objects: dict[tuple[int, ...], list[NDArray[Any]]] = {setup.nucleus: [], setup.anucleate: []}
    backgrounds, bystanders, voxels = [], [], 0
    may_be_smear = setup.cytoplasm and not (scene.is_3d or setup.settings.diameter)
    for view in views:
        classes = view.maps["classes"]
        voxels += classes.size
        backgrounds.append(background_class(classes, setup.values))
        for values in filter(None, objects):
            hollow = values == setup.anucleate
            objects[values].append(_objects(among(classes, values), scene.steps, hollow))
        if view.pixels is not None and setup.settings.refine:
            colors.add(classes, view.pixels)
        if view.pixels is not None and may_be_smear:
            bystanders.append(_bystanders(classes, view.pixels, scene))
    nucleus = _typical(objects[setup.nucleus], clumped=not setup.cytoplasm)
    anucleate = _typical(objects[setup.anucleate], clumped=False)
    if setup.settings.diameter:
        radius = max(setup.settings.diameter / 2, _MIN_RADIUS)
        depth = np.clip(4 / 3 * radius / scene.steps[0], 1, scene.frame.volume_shape[0])
        size = np.pi * radius**2 * depth / scene.steps[1]
        if setup.nucleus:
            nucleus = Typical(radius, size, nucleus.regularity)
        else:
            anucleate = Typical(radius, size, anucleate.regularity)
    radius = max(nucleus.radius * (1.5 if setup.cytoplasm else 1), anucleate.radius)
    reach = (4 if scene.is_3d else 7) * radius
    background = int(np.bincount(backgrounds).argmax())
    count = sum(found[:, 1].sum() for found in objects[setup.nucleus]) / nucleus.size
    is_crowded = bool(count >= _CROWD and voxels < _ROOM * count)
    tone, contrasts = colors.fit(nucleus, anucleate)
    red_cell = _red_cell(bystanders, count)
    return Survey(nucleus, anucleate, red_cell, reach, is_crowded, background, tone, contrasts)


def _bystanders(classes: NDArray[np.uint8], pixels: NDArray[Any], scene: Scene) -> NDArray[Any]:
    """Give the `_objects` that are stained, but are no part of a nucleated cell."""
    step = 2
    cells = among(classes[:, ::step, ::step], scene.setup.nucleus + scene.setup.cytoplasm)
    stained = darker_half(pixels[:, ::step, ::step], cells)
    return _objects(stained, scene.steps, hollow=True) * (step, step**2, 1)


def _red_cell(objects: list[NDArray[Any]], nuclei: float) -> float:
    """Give the objects' typical size if they are red cells, or else 0.

    Red cells are discs of one size, unlike streaks or stroma, and far outnumber the `nuclei`.
    """
    size = _typical(objects, clumped=True).size
    radii, sizes, regularities = np.concatenate([np.empty((0, 3)), *objects]).T
    is_disc = (regularities > _ROUND) & (np.abs(np.log(np.pi * radii**2 / sizes)) < _OBLONG)
    alike = sizes[is_disc & (sizes > size / _ALIKE) & (sizes < size * _ALIKE)]
    are_many = len(alike) >= max(_MIN_RED_CELLS, 2 * nuclei)
    return size if are_many and alike.sum() > _MIN_RED_SHARE * sizes.sum() else 0.0


def _objects(mask: Mask, steps: NDArray[np.float64], hollow: bool) -> NDArray[np.float64]:
    """Give the fields of `Typical` for a mask's objects, once roughly mended and split.

    `hollow` objects, such as red cells, may be mere rings.
    """
    mask = mask[around(mask, 2)]
    # Sizes need no detail, so a mask of thick objects is thinned first.
    width = 2 * np.count_nonzero(mask) / (np.count_nonzero(mask[..., 1:] != mask[..., :-1]) + 1)
    step = int(np.clip(width / 12, 1, 4))
    mask = np.ascontiguousarray(mask[:, ::step, ::step])
    smooth = majority(mask, 3)
    mask = smooth if 2 * np.count_nonzero(smooth) > np.count_nonzero(mask) else mask
    basins = Basins(
        Holes(mask, max(30, hollow * 4 * (width / step) ** 2)).filled, steps * (1, step, step)
    )
    group, moments = basins.merged(MergeRule(0.9))
    tops = np.unique(group)
    sizes = moments[tops, 0, 0] * step**2
    return np.column_stack([basins.radii[tops], sizes, likeness(moments[tops])])


def _typical(objects: list[NDArray[Any]], clumped: bool) -> Typical:
    """Take medians weighted by size, so that specks do not win by number."""
    radii, sizes, regularities = np.concatenate([np.empty((0, 3)), *objects]).T
    if not len(sizes):
        return Typical()
    # Clumps and folds are large and ragged, so rounder and smaller objects get more of a say.
    weights = sizes * regularities**20 if clumped else sizes
    weights = weights * (sizes >= _SPECK * _weighted_median(sizes, weights))
    weights = weights * sizes**-0.4 if clumped else weights
    medians = _weighted_median(radii, weights), _weighted_median(sizes, weights)
    # A mask with no edge in sight has no radius of its own.
    radius = min(max(medians[0], _MIN_RADIUS), max(medians[1] ** 0.5, _MIN_RADIUS), 500)
    return Typical(radius, medians[1], float(np.average(regularities, weights=sizes)))


def _weighted_median(values: NDArray[Any], weights: NDArray[Any]) -> float:
    order = np.argsort(values)
    totals = np.cumsum(weights[order])
    return float(values[order[totals.searchsorted(totals[-1] / 2)]])


class _ColorSamples:
    """Gathers pixels of each class, and from both sides of its edges. Class 0 is all the rest."""

    def __init__(self, setup: CellSetup) -> None:
        self._setup = setup
        self._pixels: dict[int, list[NDArray[Any]]] = {value: [] for value in (0, *setup.values)}
        self._edges: dict[int, list[NDArray[Any]]] = {value: [] for value in setup.values}

    def add(self, classes: NDArray[np.uint8], pixels: NDArray[Any]) -> None:
        setup = self._setup
        rest = ~among(classes, setup.values)
        self._pixels[0].append(some_pixels(pixels, rest))
        for value in setup.values:
            mask = classes == value
            beside = among(classes, setup.cytoplasm) if self._is_enclosed(value) else rest
            self._pixels[value].append(some_pixels(pixels, mask))
            self._edges[value].append(edge_pixels(pixels, mask, beside))

    def fit(self, nucleus: Typical, anucleate: Typical) -> tuple[Tone, dict[int, Contrast]]:
        setup = self._setup
        if not self._pixels[0]:
            return Tone(), {}
        raw = {value: np.concatenate(samples) for value, samples in self._pixels.items()}
        # Bare nuclei part best where they are darkest, but cytoplasm is pale.
        flare = 0.7 if setup.cytoplasm else 0.06
        tone = Tone.fit(np.concatenate([raw[value] for value in setup.kinds]), raw[0], flare)
        tones = {value: tone(samples) for value, samples in raw.items()}
        contrasts: dict[int, Contrast] = {}
        roles = (setup.nucleus + setup.cytoplasm, nucleus), (setup.anucleate, anucleate)
        for role, typical in roles:
            fitted = {value: fit for value in role if (fit := self._contrast(value, tones))}
            # Regular outlines in a noisy stain know more than its colours do.
            is_tissue = tone.is_stain and not set(role) & set(setup.cytoplasm)
            regularity = typical.regularity if is_tissue else 0
            if not all(
                regularity > np.interp(contrast.noise, *_REGULAR_BY_NOISE, left=np.inf)
                or self._is_crisp(value, raw, typical)
                for value, contrast in fitted.items()
            ):
                contrasts |= fitted
        return tone, contrasts

    def _is_enclosed(self, value: int) -> bool:
        return bool(self._setup.cytoplasm) and value in self._setup.nucleus

    def _contrast(self, value: int, samples: Mapping[int, NDArray[Any]]) -> Contrast | None:
        beside = self._setup.cytoplasm if self._is_enclosed(value) else [0]
        outside = np.concatenate([samples[other] for other in beside])
        return Contrast.fit(samples[value], outside if len(outside) else samples[0])

    def _is_crisp(self, value: int, raw: Mapping[int, NDArray[Any]], typical: Typical) -> bool:
        """Tell whether nearly all of a class's outline already lies halfway up a step."""
        edges, contrast = np.concatenate(self._edges[value]), self._contrast(value, raw)
        if contrast is None or not len(edges):
            return False
        inner, outer = contrast(edges).T
        middle, step = (inner + outer).mean() / 2, (inner - outer).mean()
        across = np.mean((inner > middle - step / 4) & (outer < middle + step / 4))
        # The ragged outline of a plain colour threshold also lies on a step, but on a low one.
        is_clean = step > 0.8 or (step > 0.1 and typical.regularity > 0.95)
        return bool(is_clean and across > _CRISP and 0.4 < middle < 0.7)
