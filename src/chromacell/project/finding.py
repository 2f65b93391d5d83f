"""Finding the cells of a project's image: all of them, or those in some blocks of a large one."""

import math
from collections.abc import Generator, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
from cachetools import LRUCache

from chromacell.batch.results import Results
from chromacell.batch.work.task import MAX_EDITABLE_PIXELS
from chromacell.cells.blocks import CellFinder
from chromacell.cells.find import cell_sizes, finding_cells
from chromacell.cells.measure.given import restore_cells
from chromacell.cells.measure.table import as_table
from chromacell.cells.result import Cells, CellSizes
from chromacell.cells.review.editor import CellEditor
from chromacell.cells.review.file import SUFFIX, load_cells
from chromacell.cells.review.problems import problem_of
from chromacell.cells.scene import Scene, make_box
from chromacell.cells.stitching import FoundBlock, Stitcher
from chromacell.errors import InputError
from chromacell.image import Box, Image
from chromacell.model.predictor import Predictor
from chromacell.project.file import scratch_file
from chromacell.project.project import Project, method_of
from chromacell.project.results import result_of
from chromacell.project.review import ReviewedCells
from chromacell.steps import finish
from chromacell.threads import map_threads

_BLOCKS_ACROSS, _BLOCKS_KEPT = 2, 16


def review_cells(project: Project, name: str) -> ReviewedCells:
    """Give an image's cells as the window shows them: as they were proofread, or else as found."""
    return finish(reviewing(project, name, project.read(name)))


def reviewing(
    project: Project,
    name: str,
    image: Image,
    predictor: Predictor | None = None,
    results: Results | None = None,
) -> Generator[float, None, ReviewedCells]:
    """Yield the share done. Cells that were proofread in the `results` alone count too."""
    entry, result = project[name], result_of(results, project[name])
    if entry.edits:
        reviewed = proofread_cells(project, name, image)
    elif results and result and result.status == "proofread":
        reviewed = as_run(project, name, results)
        reviewed.freeze()
    else:
        if math.prod(image.label_shape) > MAX_EDITABLE_PIXELS:
            raise InputError(f"{name} is too large for its cells to fit in memory. Run it instead.")
        cells = yield from finding_cells(scene_of(project, image, predictor))
        reviewed = ReviewedCells(name, cells, project.method, CellEditor(cells))
    if project.run.track and image.n_times > 1:
        yield from reviewed.tracking()
    return reviewed


def scene_of(project: Project, image: Image, predictor: Predictor | None = None) -> Scene:
    setup = replace(project.require_setup(), types=None)
    return Scene(predictor or Predictor(project.require_model(), image), setup)


def sizes_in(scene: Scene) -> CellSizes:
    """Tell what the finder would take to hold for the cells, without finding them."""
    return cell_sizes(scene, CellFinder(scene).survey(0))


def as_run(project: Project, name: str, results: Results) -> ReviewedCells:
    """Give an image's cells as a run left them. Those of a slide stay in their files."""
    result = result_of(results, project[name])
    opened = results.reopen(result.name if result else name)
    if opened.setup is None or opened.labels is None or opened.table is None:
        raise InputError("The run found classes, and no cells. Run it again.")
    method = method_of(opened.model, opened.setup)
    if opened.cells:
        reviewed = ReviewedCells(name, opened.cells, method, CellEditor(opened.cells))
        reviewed.named, reviewed.links = opened.named, tuple(opened.links)
        return reviewed
    scene = Scene(opened.classes, opened.setup, image=opened.image, model=opened.model)
    labels = opened.labels.data
    reviewed = ReviewedCells(
        name, Cells(labels, labels, opened.classes.data, opened.table, scene), method
    )
    reviewed.labels = opened.labels
    return reviewed


def from_file(project: Project, name: str, image: Image, path: Path) -> ReviewedCells:
    """Give the cells of a file from `save_cells`, as proofread ones."""
    saved = load_cells(path, image, project.classifier)
    reviewed = ReviewedCells(name, saved.cells, "", CellEditor(saved.cells))
    reviewed.freeze(path.read_bytes())
    reviewed.named, reviewed.links = saved.named, tuple(saved.links)
    return reviewed


def proofread_cells(project: Project, name: str, image: Image) -> ReviewedCells:
    """Give the cells that the project keeps of an image, with each edit made again."""
    edits = project[name].edits
    assert edits is not None
    with scratch_file(SUFFIX, edits.found) as path:
        try:
            cells = load_cells(path, image, project.classifier).cells
        except InputError as error:
            raise InputError(
                f"The proofread cells of {name} are damaged, or no longer fit its file. "
                "Put the earlier file back, or forget the edits."
            ) from error
    model, setup = project.classifier, project.setup
    same_roles = setup is not None and setup.roles == cells.setup.roles
    if model and same_roles and model.class_names != cells.scene.class_names:
        scene = Scene(cells.classes, replace(cells.setup, types=None), image=image, model=model)
        cells = restore_cells(cells.labels, scene)
    editor = CellEditor(cells)
    editor.replay(edits.steps)
    reviewed = ReviewedCells(name, cells, edits.method, editor)
    reviewed.freeze(edits.found)
    reviewed.accepted, reviewed.links = edits.accepted, edits.links
    return reviewed


class BlockPreview:
    """Finds cells in the same blocks as a run does, so a preview shows what the run will give."""

    def __init__(self, name: str, scene: Scene, method: str) -> None:
        self._name, self._finder, self._method = name, CellFinder(scene), method
        self._found: LRUCache[Box, FoundBlock] = LRUCache(_BLOCKS_KEPT)

    def blocks_in(self, view: Box) -> tuple[Box, ...]:
        """Give the blocks that a view touches, or those in its middle if they are many."""
        size, limit = np.array(self._finder.block_shape), self._finder.scene.frame.volume_shape
        first, last = view.start // size, np.subtract(view.stop, 1) // size
        middle = np.rint(np.add(view.start, view.stop) / 2 / size - _BLOCKS_ACROSS / 2).astype(int)
        first = np.clip(middle, first, np.maximum(last - _BLOCKS_ACROSS + 1, first))
        corners = product(*map(range, first, np.minimum(last + 1, first + _BLOCKS_ACROSS)))
        starts = [corner * size for corner in corners]
        return tuple(make_box(view.t, at, np.minimum(at + size, limit)) for at in starts)

    def finding(self, blocks: Sequence[Box]) -> Generator[float, None, ReviewedCells]:
        finder, scene = self._finder, self._finder.scene
        sizes = cell_sizes(scene, finder.survey(blocks[0].t))
        found = {box: self._found[box] for box in blocks if box in self._found}
        for block in map_threads(finder.find, [box for box in blocks if box not in found]):
            self._found[block.box] = found[block.box] = block
            yield len(found) / len(blocks)
        area = Box(blocks[0].t, blocks[0].start, blocks[-1].stop)
        grids = [np.zeros((1, *area.shape), dtype) for dtype in (np.int32, np.int32, np.uint8)]
        stitcher = Stitcher(scene, finder.block_shape)
        tiles = [stitcher.add(found[box]) for box in blocks]
        for tile in tiles:
            for grid, values in zip(grids, (tile.labels, tile.nuclei, tile.classes), strict=True):
                grid[0][tile.box.within(area)] = values
        labels, nuclei, classes = map(scene.frame.from_grid, grids)
        table = as_table(scene, [tile.columns for tile in tiles])
        problem = problem_of(tile.tally for tile in tiles)
        cells = Cells(labels, nuclei, classes, table, scene, sizes, problem)
        return ReviewedCells(self._name, cells, self._method, corner=(area.t, *area.start))
