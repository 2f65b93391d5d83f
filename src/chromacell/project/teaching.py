"""Teaching the cell finder with what is outlined, accepted and corrected in a project."""

from collections.abc import Generator
from dataclasses import replace
from typing import Any, NamedTuple

from chromacell.cells.find import finding_cells
from chromacell.cells.review.editor import CellEditor
from chromacell.cells.teach.corrections import lay_over, outlines_from_edits
from chromacell.cells.teach.learn import learning_cells
from chromacell.errors import InputError
from chromacell.image import Image
from chromacell.model.patches import Adaptation
from chromacell.model.predictor import Predictor
from chromacell.project.finding import proofread_cells, scene_of
from chromacell.project.project import Project
from chromacell.project.review import ReviewedCells
from chromacell.project.training import train_project
from chromacell.steps import finish


class Teaching(NamedTuple):
    """What the finder has learned, and the `sources` in the project that it learned from."""

    adaptation: Adaptation | None = None
    sources: tuple[str, ...] = ()

    @classmethod
    def of(cls, project: Project) -> "Teaching":
        return cls(project.require_model().adaptation, project.taught_from)

    def into(self, project: Project) -> Project:
        """Put it into the project, which may have changed in other ways meanwhile."""
        model = replace(project.require_model(), adaptation=self.adaptation)
        return replace(project, classifier=model, taught_from=self.sources)


def teach_project(project: Project) -> Project:
    """Give the project with a model that has learned from its outlines and its proofreading.

    The examples that came with an opened model still count. Proofread cells stay as they are.
    """
    project = train_project(project)
    return finish(teaching(project)).into(project)


def teaching(project: Project) -> Generator[float, None, Teaching]:
    """Yield the share done. Closing the generator cancels."""
    project = train_project(project)
    model = project.require_setup().into_model(project.require_model())
    examples: dict[str, tuple[Image, Any]] = {}
    away = set()
    for name, entry in project.images.items():
        drawn, edited = f"{name} (outlined)", f"{name} (proofread)"
        if (entry.outlines or entry.edits) and entry.is_missing:
            away |= {drawn, edited}
        elif entry.outlines or entry.edits:
            image = project.read(name)
            if entry.outlines:
                examples[drawn] = image, entry.outlines
            if entry.edits:
                cells = proofread_cells(project, name, image)
                if (outlines := outlines_from_edits(cells.require_editor(), cells.accepted)).any():
                    examples[edited] = image, outlines
            yield 0.0
    if not examples:
        raise InputError("There are no examples yet. Outline, accept or correct a few cells first.")
    if known := model.adaptation:  # What the user has taken back since must not teach.
        gone = set(project.taught_from) - away
        patches = tuple(each for each in known.patches if each.name not in gone)
        model = replace(model, adaptation=replace(known, patches=patches))
    images, outlines = zip(*examples.values(), strict=True)
    model = yield from learning_cells(model, images, outlines, names=list(examples))
    return Teaching(model.adaptation, (*examples, *sorted(away.intersection(project.taught_from))))


def renewing(
    project: Project, name: str, image: Image, predictor: Predictor | None = None
) -> Generator[float, None, ReviewedCells]:
    """Find a proofread image's cells anew, but for those that were edited or accepted.

    Those become accepted cells among the new ones.
    """
    old, scene = proofread_cells(project, name, image), scene_of(project, image, predictor)
    if not set(old.cells.setup.values) <= set(scene.setup.values):
        raise InputError(
            f"The edits of {name} are of classes that no longer make a cell. "
            "Give those their roles back, or forget the edits under Files."
        )
    cells = yield from finding_cells(scene)
    kept, rejected = lay_over(old.require_editor(), cells, old.accepted)
    renewed = ReviewedCells(name, cells, project.method, CellEditor(cells))
    renewed.accept(kept)
    if rejected:
        renewed.edit(lambda editor: editor.reject(rejected))
    renewed.links = old.links
    return renewed
