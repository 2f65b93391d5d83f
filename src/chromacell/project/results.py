"""Where a project and its folder of results meet."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from chromacell.project.image import ProjectImage
from chromacell.project.project import Project

if TYPE_CHECKING:
    from chromacell.batch.folder.records import Receipt
    from chromacell.batch.folder.result import Result
    from chromacell.batch.results import Results
    from chromacell.project.review import ReviewedCells


def result_of(results: "Results | None", entry: ProjectImage) -> "Result | None":
    """Find the finished result of an image, if there is one."""
    source = entry.source
    for each in results.images if results and source else ():
        if source and each.receipt and (each.source, each.scene) == (source.path, source.scene):
            return each
    return None


def keep_in_results(results: "Results", project: Project, reviewed: "ReviewedCells") -> bool:
    """Put proofread cells in the place of the run's own. Tell whether that changed anything."""
    if (result := result_of(results, project[reviewed.name])) is None or project.setup is None:
        return False
    cells, opened = reviewed.measured(project), results.reopen(result.name)
    if (kept := opened.cells) is None or kept.setup.roles != cells.setup.roles:
        return False
    named, inside = project.setup.examples.named(reviewed.name, cells.table), cells.labels > 0
    links = list(reviewed.links) if project.run.track else list(opened.links)
    if (
        (result.status, opened.named, list(opened.links)) == ("proofread", named, links)
        and np.array_equal(kept.labels, cells.labels)
        and np.array_equal(kept.classes[inside], cells.classes[inside])
    ):
        return False
    results.save_edits(result, cells, named=named, tracks=links if project.run.track else None)
    return True


def with_run_settings(project: Project, name: str, receipt: "Receipt") -> Project:
    """Give an image the axes, pixel size and regions that a run had for it."""
    from chromacell.batch.work.regions import shapes_from_data

    options = receipt.options
    return replace(
        project.with_image(
            name,
            axes=None if options["axes"] == project.assumed_axes else options["axes"],
            spacing=options["spacing"],
            regions=shapes_from_data(options["regions"]),
        ),
        assumed_spacing=project.assumed_spacing or options["assumed_spacing"],
    )
