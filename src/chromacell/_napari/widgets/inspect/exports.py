"""Writing the cells of the image on show, and opening saved ones."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from chromacell._napari.widgets.inspect.counts import count_cells
from chromacell._napari.widgets.parts import dialogs
from chromacell._napari.widgets.parts.actions import Item, Part
from chromacell.errors import InputError
from chromacell.io.images.source import stem_of
from chromacell.project.project import Project

if TYPE_CHECKING:
    from chromacell.project.review import ReviewedCells

_Writer = Callable[[Path, "ReviewedCells", Project], object]


def export_items(part: Part) -> Iterator[Item | None]:
    cells = part.workspace.cells.reviewed
    for title, ending, write in (
        ("Counts as CSV", ".summary.csv", _counts),
        ("Tracks as CSV", ".tracks.csv", _tracks if cells and cells.tracks else None),
        ("Labels as OME-TIFF", ".cells.ome.tif", _labels),
        ("Overlay picture", ".overlay.png", _overlay),
        ("Cells for QuPath", ".cells.geojson", _qupath),
        ("Outlines for ImageJ", ".rois.zip", _imagej),
        ("Save edited cells", ".cells.npz", _cells),
    ):
        yield Item(f"{title}…", write and partial(export, part, title, ending, write))
    yield None
    yield Item("Open edited cells…", partial(_open, part))
    yield Item(
        "Forget this image's edits…", partial(_forget, part) if part.session.entry.edits else None
    )


def export(part: Part, title: str, ending: str, write: _Writer) -> None:
    session, store = part.session, part.workspace.cells
    if (cells := store.require()).corner:
        raise InputError("These cells are a preview of the area in view. Run the image for all.")
    if path := part.ask_to_write(title, stem_of(Path(cells.name)), ending):
        project, said = session.project, f"Saved {path.name}."
        store.read(
            lambda cells: write(path, cells, project), lambda _: session.say(said), "Saving…"
        )


def write_rows(path: Path, cells: "ReviewedCells", project: Project) -> None:
    from chromacell.io.tables.write import write_table

    table, source = cells.table(project).copy(deep=False), project[cells.name].source
    table.insert(0, "file", source.path.name if source else cells.name)
    write_table(path, table)


def _counts(path: Path, cells: "ReviewedCells", project: Project) -> None:
    from chromacell.io.tables.write import write_table

    write_table(path, count_cells(cells, cells.table(project), project[cells.name].regions))


def _tracks(path: Path, cells: "ReviewedCells", project: Project) -> None:
    from chromacell.io.tables.write import write_table

    assert cells.tracks is not None
    write_table(path, cells.tracks.table)


def _labels(path: Path, cells: "ReviewedCells", project: Project) -> None:
    from chromacell.io.labels.write import write_labels

    write_labels(path, cells.labels, cells.cells.scene.image)


def _overlay(path: Path, cells: "ReviewedCells", project: Project) -> None:
    from chromacell.io.labels.overlay import write_overlay

    classes = cells.cells.classes if cells.editor else None
    write_overlay(path, cells.cells.scene.frame, classes, project.classes, cells.labels)


def _qupath(path: Path, cells: "ReviewedCells", project: Project) -> None:
    from dataclasses import replace

    from chromacell.io.shapes.qupath import write_qupath

    found = replace(cells.measured(project, with_tracks=True), labels=cells.labels.data)
    write_qupath(path, found, regions=project[cells.name].regions, classes=project.classes)


def _imagej(path: Path, cells: "ReviewedCells", project: Project) -> None:
    from chromacell.io.shapes.outlines import write_outlines

    table = cells.table(project).set_index("label")
    kinds = table.reindex(columns=["type", "class"]).astype(object).replace("", None)
    names = kinds["type"].combine_first(kinds["class"]).dropna().astype(str).to_dict()
    write_outlines(
        path, cells.labels, cells.cells.scene.image, names=names, classes=project.classes
    )


def _cells(path: Path, cells: "ReviewedCells", project: Project) -> None:
    from chromacell.cells.review.file import save_cells

    cells.require_editor()
    setup, found = project.setup, cells.measured(project)
    named = setup.examples.named(cells.name, found.table) if setup else {}
    types = setup.types if setup else None
    save_cells(path, found, image_name=cells.name, types=types, named=named, links=cells.links)


def _open(part: Part) -> None:
    question = f"Replace the proofread cells of {part.session.name}?"
    for path in dialogs.files_to_open(
        part, "Open edited cells", part.folder, "Saved cells (*.npz)"
    )[:1]:
        if not part.session.entry.edits or part.confirm(question, "Replace"):
            part.workspace.cells.open(path)


def _forget(part: Part) -> None:
    if part.confirm(f"Forget all edits of {part.session.name}, and find its cells anew?", "Forget"):
        part.workspace.cells.forget_edits()
