"""What holds for a whole time point, taken once from a fixed sample of it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from chromacell.cells.completion import without_spots
from chromacell.cells.masks import among, background_class
from chromacell.cells.scene import Scene, View, make_box
from chromacell.cells.segment.population import NO_MARKS, Marks, Population, Window
from chromacell.cells.segment.search import Search
from chromacell.cells.segment.sizing.census import resized, take_census
from chromacell.cells.segment.sizing.learned import learned_populations
from chromacell.model.rescaling import zoom_factor
from chromacell.model.tiles import tile_boxes

_BOX_2D = (1, 512, 512)
_BOX_3D = (64, 256, 256)
_MAX_VOXELS = 2**24
_MIN_BOXES = 6
_ENOUGH_PIXELS = 200_000
_REACH_2D, _REACH_3D = 7.5, 4  # in radii
_COMPARED_SAMPLES = 12


@dataclass(frozen=True, eq=False)
class Survey:
    """How the cells of a time point are found.

    Parameters
    ----------
    searches
        One for each population.
    reach
        How far around a block one must look to see most of its cells whole, in pixels.
    background
        The class that takes over the pixels that belong to no cell.
    marks
        What was drawn here, if the model learned from this very image.
    misfit
        By what factor the objects' size differs from the model's if that is too much, or else 1.
    """

    searches: tuple[Search, ...]
    reach: float
    background: int
    marks: Marks
    misfit: float


def window_of(scene: Scene, view: View, marks: Marks = NO_MARKS) -> Window:
    """Give a view as the searches take it."""
    classes = without_spots(view.maps["classes"], scene.setup, scene.steps)
    marks = marks.within(view.box.start, view.box.stop)
    return Window(view.box.start, classes, scene.matched_pixels(view), marks)


def take_survey(scene: Scene, t: int, whole: View | None) -> Survey:
    """Size the cells of a time point, by its model if that knows them, and fit their colours."""
    setup, views = scene.setup, [whole] if whole else list(_sample_views(scene, t))
    windows = [window_of(scene, view) for view in views]
    learned = _learned(scene)
    searches, misfits = [], [1.0]
    for population in learned or take_census(setup, [windows]):
        if typed := _typed_radius(population, scene):
            population = replace(population, radius=typed)
        elif [each.kinds for each in learned].count(population.kinds) == 1:
            population, misfit = resized(population, windows)
            misfits.append(misfit)
        if setup.settings.lobes != "auto":
            population = replace(population, has_lobes=setup.settings.lobes == "yes")
        searches.append(Search.fit(population, windows))
    reach = (_REACH_3D if scene.is_3d else _REACH_2D) * max(s.population.radius for s in searches)
    backgrounds = [background_class(view.maps["classes"], setup.values) for view in views]
    background, misfit = np.bincount(backgrounds).argmax(), max(misfits, key=lambda m: abs(m - 1))
    return Survey(tuple(searches), reach, int(background), _marks(scene, t), misfit)


def _learned(scene: Scene) -> list[Population]:
    """Give what the scene's model knows, at the scene's pixel size."""
    if scene.model is None:
        return []
    zoom = zoom_factor(scene.model.pixel_size, scene.spacing.get("X"))
    return [each.zoomed(zoom) for each in learned_populations(scene.model, scene.setup)]


def _typed_radius(population: Population, scene: Scene) -> float:
    """Give the radius that the settings put in place of a population's own, or 0."""
    settings = scene.setup.settings
    typed = {
        value: settings.diameters.get(scene.class_names.get(value, str(value)), 0)
        for value in population.values
    }
    first = (scene.setup.nucleus or scene.setup.anucleate)[0]
    if first in typed:
        typed[first] = typed[first] or settings.diameter
    radii = [width / population.diameter(value) for value, width in typed.items() if width]
    return population.radius * float(np.exp(np.log(radii).mean())) if radii else 0.0


def _sample_views(scene: Scene, t: int) -> Iterator[View]:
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


def _marks(scene: Scene, t: int) -> Marks:
    """Find what was drawn on this time point, by the pixel values that the samples still hold."""
    if scene.model is None or scene.matched is None:
        return NO_MARKS
    for samples in scene.model.samples:
        rows = np.flatnonzero(samples.places[:, 0] == t)
        if not len(rows) or (samples.places[rows, 1:] >= scene.frame.volume_shape).any():
            continue
        some = rows[np.linspace(0, len(rows) - 1, _COMPARED_SAMPLES).astype(int)]
        boxes = (make_box(t, place, place + 1) for place in samples.places[some, 1:])
        pixels = (scene.matched.block(box).ravel() for box in boxes)
        if all(map(np.array_equal, pixels, samples.values[some])):
            return Marks.drawn(samples, t)
    return NO_MARKS
