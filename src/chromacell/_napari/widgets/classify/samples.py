"""The Samples menu: shapes and training tables to and from files, and other layers as samples."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from napari import layers

from chromacell._napari.widgets.parts import dialogs
from chromacell._napari.widgets.parts.actions import Item, Part
from chromacell._napari.widgets.parts.project_menu import import_shapes
from chromacell.errors import InputError
from chromacell.io.images.source import stem_of
from chromacell.project.classes import all_samples, keep_samples


def sample_items(part: Part) -> Iterator[Item | None]:
    session, canvas, tools = part.session, part.workspace.canvas, part.workspace.tools
    yield Item("Import shapes or ROIs…", partial(import_shapes, part))
    yield Item("Save this image's shapes…", partial(_save_shapes, part))
    yield Item("Import a training table…", partial(_import_table, part))
    yield Item("Save the training table…", partial(_save_table, part))
    yield None
    for layer in canvas.viewer.layers:
        if not canvas.is_own(layer) and layer not in tools.samples.lent.values():
            take = {layers.Shapes: tools.samples.borrow, layers.Labels: tools.brush.copy}
            if type(layer) in take:
                yield Item(f"Use the layer “{layer.name}”", partial(take[type(layer)], layer))
    yield None
    clear = partial(session.draw, "shapes", [])
    yield Item("Clear this image's shapes", clear if session.entry.shapes else None)
    forget = partial(_forget, part) if session.project.kept else None
    yield Item("Forget the samples of a model or a table…", forget)


def _save_shapes(part: Part) -> None:
    from chromacell.io.shapes.drawings import write_shapes

    session, (name, _) = part.session, part.session.require_image()
    if not (shapes := session.entry.shapes):
        raise InputError("Nothing is drawn on this image, so there are no shapes to save.")
    if path := part.ask_to_write("Save the shapes", stem_of(Path(name)), ".geojson"):
        write_shapes(path, shapes, session.project.classes)
        session.say(f"Saved {len(shapes):,} shapes to {path.name}.")


def _import_table(part: Part) -> None:
    from chromacell.io.tables.samples import read_samples

    for path in dialogs.files_to_open(
        part, "Import a training table", part.folder, "Tables (*.csv)"
    ):
        part.session.change(keep_samples(part.session.project, *read_samples(path)))


def _save_table(part: Part) -> None:
    from chromacell.io.tables.samples import write_samples

    session = part.session
    if path := part.ask_to_write("Save the training table", "samples", ".csv"):
        session.jobs.finish("learn")
        write_samples(path, all_samples(session.project), session.project.classes)
        session.say(f"Saved {path.name}.")


def _forget(part: Part) -> None:
    names = ", ".join(each.name or "a table" for each in part.session.project.kept)
    if part.confirm(f"Forget the samples from {names}?", "Forget"):
        part.session.change(replace(part.session.project, kept=()), relearn=True)
