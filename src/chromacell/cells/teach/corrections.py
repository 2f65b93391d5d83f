"""Proofreading as examples: what it teaches, what to correct next, and keeping it afterwards."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from chromacell.cells.result import Cells
from chromacell.cells.review.doubt import cell_doubt
from chromacell.cells.review.editor import CellEditor
from chromacell.errors import InputError
from chromacell.model.patches import NO_CELL

_REPLACED = 0.6  # the share of a new cell that edits must cover for it to go
_APART = 2  # in diameters: one correction serves its neighbourhood


def outlines_from_edits(editor: CellEditor, accepted: Iterable[int] = ()) -> NDArray[np.int32]:
    """Give the `outlines` for `learn_cells`: the cells that were reshaped, or `accepted` as right.

    What was rejected has the number -1.
    """
    cells = editor.cells
    chosen = np.isin(
        cells.labels, [*editor.edited("merge", "split", "repaint", "paste"), *accepted]
    )
    outlines = cells.labels * chosen
    cells.scene.frame.to_grid(outlines)[editor.rejected_pixels()] = NO_CELL
    return outlines


def keep_edited(editor: CellEditor, cells: Cells, accepted: Iterable[int] = ()) -> CellEditor:
    """Lay the cells that were edited or `accepted` over newly found `cells`, as edits of those."""
    kept, rejected = lay_over(editor, cells, accepted)
    new, classes = CellEditor(cells), cells.scene.frame.to_grid(cells.classes)
    for where in [new.pixels_of([label]) for label in kept]:
        new.paste(np.transpose(where), classes[where])
    if rejected:
        new.reject(rejected)
    return new


def lay_over(
    editor: CellEditor, cells: Cells, accepted: Iterable[int]
) -> tuple[list[int], list[int]]:
    """Put edited cells into new ones, in place. Give their labels, and those to reject again.

    What was rejected comes back as a cell, since only its rejection makes it an example.
    """
    old, new = editor.cells, CellEditor(cells)
    if old.labels.shape != cells.labels.shape:
        raise InputError("The edits were made on another image. Find the cells of that one.")
    old_classes = old.scene.frame.to_grid(old.classes)
    labels = cells.scene.frame.to_grid(cells.labels)
    kept = [editor.pixels_of([label]) for label in sorted({*editor.edited(), *accepted})]
    under = np.concatenate([labels[where] for where in (editor.rejected_pixels(), *kept)])
    numbers, counts = np.unique(under[under > 0], return_counts=True)
    sizes = [len(new.pixels_of([number])[0]) for number in numbers.tolist()]
    if len(going := numbers[counts > _REPLACED * np.array(sizes)]):
        new.reject(going)
    for where in kept:
        new.paste(np.transpose(where), old_classes[where])
    pasted, kind = new.edited("paste"), cells.setup.kinds[0]
    return pasted, [new.paste(each, kind).added[-1] for each in _rejected(editor)]


def _rejected(editor: CellEditor) -> Iterator[NDArray[np.int64]]:
    """Give the (n, 4) pixels of each piece that was rejected."""
    from skimage.measure import label, regionprops

    times, *place = editor.rejected_pixels()
    for t in np.unique(times):
        mask = np.zeros(editor.cells.scene.frame.volume_shape, bool)
        mask[*(axis[times == t] for axis in place)] = True
        yield from (np.insert(piece.coords, 0, t, axis=1) for piece in regionprops(label(mask)))


def cells_to_correct(cells: Cells, count: int = 10, done: Iterable[int] = ()) -> list[int]:
    """Suggest the labels to look at next: the most doubtful cells, spread over the image.

    Cells on the border are passed over, as they cannot be outlined whole, and so are those `done`.
    """
    table = cells.table
    is_open = ~(table["label"].isin(list(done)) | (table["on_border"] & (not cells.scene.is_3d)))
    doubt = np.where(is_open, cell_doubt(table), -1)
    where = table.filter(regex="^(time|[zyx]_px)$")
    places = where.to_numpy(float) * [1e6 if name == "time" else 1 for name in where]
    widths = table.filter(regex="^diameter_").to_numpy(float)[:, 0] / cells.scene.voxel[2]
    chosen: list[int] = []
    while len(chosen) < count and (doubt >= 0).any():
        row = int(doubt.argmax())
        chosen.append(int(table["label"].iloc[row]))
        doubt[np.linalg.norm(places - places[row], axis=1) < _APART * widths[row]] *= 0.5
        doubt[row] = -1
    return chosen
