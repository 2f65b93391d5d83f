"""Finding and measuring the cells of an image that fits in memory."""

from collections.abc import Generator
from typing import TYPE_CHECKING, Any

import numpy as np

from chromacell.cells.blocks import CellFinder
from chromacell.cells.measure.spots import nuclei_of
from chromacell.cells.measure.table import as_table
from chromacell.cells.result import Cells, CellSizes
from chromacell.cells.review.problems import problem_of
from chromacell.cells.scene import Scene
from chromacell.cells.setup import CellSetup, ClassChoice
from chromacell.cells.survey import Survey
from chromacell.image import Array, Image, ImageLike
from chromacell.model.predictor import Predictor
from chromacell.steps import finish
from chromacell.threads import serial_blas

if TYPE_CHECKING:
    from chromacell.model.model import Model


def find_cells(
    classes: Array | Image | Predictor,
    nucleus: ClassChoice = None,
    cytoplasm: ClassChoice = None,
    *,
    anucleate: ClassChoice = None,
    spots: ClassChoice = None,
    image: ImageLike | None = None,
    model: "Model | None" = None,
    confidence: Array | None = None,
    unfamiliar: Array | None = None,
    **settings: Any,
) -> Cells:
    """Turn a class map into numbered, measured cells.

    Parameters
    ----------
    classes
        The class of each pixel: a 2-D array, an array with the image's axes except C and S, or
        an `Image` that names its axes.
    nucleus
        The class of nuclei, or several. A class is given by value or, with `model`, by name.
        With no class given, those that the model keeps are used.
    cytoplasm
        The class around a nucleus that belongs to its cell.
    anucleate
        The classes of objects that have no nucleus, such as red cells.
    spots
        The classes of small objects, such as foci, that are counted in the cell around them.
    image
        Gives the pixel size and the intensities, and is what the outlines follow.
    model
        Brings all that it has learned about the cells. It also names the classes, and adds each
        cell's mean confidence and unfamiliar share.
    confidence, unfamiliar
        The model's maps, if they are already computed.
    **settings
        Fields of `CellSettings`, such as ``pixel_size=0.25`` or ``ring=6``.
    """
    if isinstance(classes, Predictor):
        model = classes.model
    setup = CellSetup.choose(nucleus, cytoplasm, anucleate, spots, model=model, **settings)
    scene = Scene(
        classes, setup, image=image, model=model, confidence=confidence, unfamiliar=unfamiliar
    )
    with serial_blas():  # once, and not at each pass of the network
        return finish(finding_cells(scene))


def finding_cells(scene: Scene) -> Generator[float, None, Cells]:
    """Yield the share of the work done, and return the cells. Closing the generator cancels."""
    frame, finder = scene.frame, CellFinder(scene)
    shape = (frame.n_times, *frame.volume_shape)
    labels, nuclei = np.empty(shape, np.int32), np.empty(shape, np.int32)
    classes = np.empty(shape, np.uint8)
    rows, tallies, total = [], [], len(finder.blocks())
    sizes = cell_sizes(scene, finder.survey(0))
    for tile in finder.tiles():
        where: Any = (tile.box.t, *tile.box.slices)
        labels[where], classes[where] = tile.labels, tile.classes
        rows.append(tile.columns)
        tallies.append(tile.tally)
        yield len(rows) / total
    for t in range(frame.n_times):
        nuclei[t] = nuclei_of(scene, labels[t], classes[t])
    labels, nuclei, classes = map(frame.from_grid, (labels, nuclei, classes))
    return Cells(labels, nuclei, classes, as_table(scene, rows), scene, sizes, problem_of(tallies))


def cell_sizes(scene: Scene, survey: Survey) -> CellSizes:
    """Tell what a survey takes to hold for the cells."""
    populations = [search.population for search in reversed(survey.searches)]
    diameters = {
        scene.class_names.get(value, str(value)): round(each.diameter(value), 1)
        for each in populations
        for value in each.values
    }
    lobes = next((each.has_lobes for each in populations if each.cytoplasm), None)
    return CellSizes(diameters, lobes, scene.model.pixel_size if scene.model else None)
