"""Proofreading cells, with undo."""

import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from chromacell.cells.masks import background_class, commonest
from chromacell.cells.measure.spots import nuclei_of
from chromacell.cells.measure.sums import label_boxes, only
from chromacell.cells.measure.table import as_table, measure_box
from chromacell.cells.result import Cells
from chromacell.cells.review.cut import cut_along
from chromacell.cells.scene import make_box
from chromacell.errors import InputError
from chromacell.image import Box


@dataclass(frozen=True, eq=False)
class Change:
    """What an edit, an undo or a redo did.

    Parameters
    ----------
    box
        Where pixels may have changed. That may be so at other time points too.
    removed, added
        The labels of the rows that went and came. A cell that changed is in both.
    """

    box: Box
    removed: tuple[int, ...]
    added: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class _Patch:
    """The pixels and rows that replace the `removed` cells, and the edit that they belong to."""

    edit: dict[str, Any]
    box: Box
    where: tuple[NDArray[Any], ...]
    labels: NDArray[np.int32]
    classes: NDArray[np.uint8]
    removed: tuple[int, ...]
    rows: pd.DataFrame


class CellEditor:
    """Edits cells in place. Only the cells that an edit touches are measured again.

    The arrays of `cells` stay the same objects, and ``cells.table`` is replaced after each edit.
    Positions are (t, z, y, x) in pixels, as in `Shape`. A refused edit changes nothing.
    """

    def __init__(self, cells: Cells) -> None:
        self.cells = cells
        self._labels, self._nuclei, self._classes = map(
            cells.scene.frame.to_grid, (cells.labels, cells.nuclei, cells.classes)
        )
        self._bounds: dict[int, list[int]] = {}
        for t, volume in enumerate(self._labels):
            self._note_bounds(Box(t, (0, 0, 0), volume.shape), volume)
        self._last_label = max(self._bounds, default=0)
        self._origin = zlib.crc32(repr(self._bounds).encode())
        self._background = background_class(self._classes, cells.setup.values)
        self._done: list[_Patch] = []
        self._undone: list[_Patch] = []

    @property
    def can_undo(self) -> bool:
        return bool(self._done)

    @property
    def can_redo(self) -> bool:
        return bool(self._undone)

    @property
    def new_label(self) -> int:
        """A number that no cell has, for painting a new one."""
        return max(self._last_label, max(self._bounds, default=0)) + 1

    def box(self, *labels: int) -> Box:
        """Give the box around one cell, or around several of one time point."""
        self._require(labels)
        bounds = np.array([self._bounds[label] for label in labels])
        if np.ptp(bounds[:, 0]):
            raise InputError("The cells are at different time points. Choose cells of one.")
        return make_box(bounds[0, 0], bounds[:, 1:4].min(axis=0), bounds[:, 4:].max(axis=0))

    def merge(self, labels: Iterable[int]) -> Change:
        """Make several cells one, under the lowest of their numbers."""
        chosen = sorted({int(label) for label in labels})
        if len(chosen) < 2:
            raise InputError("Merging needs two cells or more. Select them first.")
        self.box(*chosen)  # refuses cells of different time points
        where = self.pixels_of(chosen)
        return self._edit({"kind": "merge", "labels": chosen}, where, chosen[0])

    def reject(self, labels: Iterable[int]) -> Change:
        """Remove cells. Their pixels become background."""
        chosen = sorted({int(label) for label in labels})
        if not chosen:
            raise InputError("No cell is chosen. Select the cells to reject first.")
        where = self.pixels_of(chosen)
        return self._edit({"kind": "reject", "labels": chosen}, where, 0, self._background)

    def reclassify(self, labels: Iterable[int], cell_class: int | str) -> Change:
        """Give cells another class, by its value or by its name in the table.

        A cell that gains a nucleus is all nucleus, until its cytoplasm is painted.
        """
        chosen, setup = sorted({int(label) for label in labels}), self.cells.setup
        if not chosen:
            raise InputError("No cell is chosen. Select the cells to change first.")
        names = self.cells.scene.cell_classes
        value = next((value for value, name in names.items() if cell_class in (value, name)), None)
        if value is None:
            raise InputError(f"No cell can be {cell_class!r}. Use one of {list(names.values())}.")
        where = self.pixels_of(chosen)
        classes = self._classes[where]
        changes = (
            np.isin(classes, setup.kinds)
            if value in setup.nucleus
            else ~np.isin(classes, setup.spots)
        )
        edit = {"kind": "reclassify", "labels": chosen, "cell_class": int(value)}
        return self._edit(edit, where, self._labels[where], np.where(changes, value, classes))

    def split(self, line: ArrayLike, label: int | None = None) -> Change:
        """Cut the cells that a line crosses, or only the cell `label`.

        The line is (n, 4). In a stack, the cut goes through every plane. The largest part of a
        cell keeps its number.
        """
        line = _positions(line, float)
        chosen = None if label is None else int(label)
        where, numbers = cut_along(line, self._labels, self.box, chosen, self.new_label)
        return self._edit({"kind": "split", "line": line.tolist(), "label": chosen}, where, numbers)

    def repaint(self, pixels: ArrayLike, label: int, nucleus: bool = False) -> Change:
        """Give (n, 4) pixels of one time point to a cell, as its nucleus or its cytoplasm.

        Label 0 erases, and `new_label` starts a new cell.
        """
        pixels, setup = _positions(pixels, np.int64), self.cells.setup
        pixels = np.unique(pixels[((pixels >= 0) & (pixels < self._labels.shape)).all(1)], axis=0)
        if not len(pixels) or not 0 <= label < 2**31:
            raise InputError(f"Nothing is painted as cell {label}. Paint on the image.")
        if len({*pixels[:, 0].tolist(), self._bounds.get(label, pixels[0])[0]}) > 1:
            raise InputError(f"Cell {label} would span time points. Paint it at one of them.")
        kind = self._kind(label) if label in self._bounds else setup.kinds[0]
        if nucleus and setup.nucleus and kind not in setup.nucleus:
            kind = setup.nucleus[0]
        elif not nucleus and setup.has_cytoplasm and kind in setup.nucleus:
            kind = setup.cytoplasm[0] if setup.cytoplasm else self._background
        edit = {"kind": "repaint", "pixels": pixels.tolist(), "label": int(label)}
        edit["nucleus"] = bool(nucleus)
        return self._edit(edit, tuple(pixels.T), label, kind if label else self._background)

    def paste(self, pixels: ArrayLike, classes: ArrayLike) -> Change:
        """Make a new cell of (n, 4) pixels of one time point, each with its class."""
        pixels, classes = _positions(pixels, np.int64), np.asarray(classes, np.uint8)
        if not len(pixels) or ((pixels < 0) | (pixels >= self._labels.shape)).any():
            raise InputError("A cell cannot be pasted off the image. Give pixels that lie on it.")
        edit = {"kind": "paste", "pixels": pixels.tolist(), "classes": classes.tolist()}
        return self._edit(edit, tuple(pixels.T), self.new_label, classes)

    def edited(self, *kinds: str) -> list[int]:
        """List the cells that the edits in force made or changed, or only edits of some `kinds`.

        A cell that merely lost some pixels to another is not among them.
        """
        labels: set[int] = set()
        for patch in self._done:
            if not kinds or patch.edit["kind"] in kinds:
                is_painted = patch.edit["kind"] == "paste" or patch.edit.get("label")
                is_painted = is_painted and patch.edit["kind"] != "split"
                labels |= (
                    {patch.edit.get("label") or max(patch.removed)}
                    if is_painted
                    else set(patch.removed)
                )
        return sorted(labels & self._bounds.keys())

    def rejected_pixels(self) -> tuple[NDArray[Any], ...]:
        """Give the t, z, y and x of the pixels that were rejected, and are in no cell since."""
        parts = [np.array(patch.where) for patch in self._done if patch.edit["kind"] == "reject"]
        pixels = np.hstack([np.empty((4, 0), int), *parts])
        return tuple(pixels[:, self._labels[*pixels] == 0])

    def undo(self) -> Change | None:
        """Take back the last edit, if there is one."""
        return self._step(self._done, self._undone)

    def redo(self) -> Change | None:
        """Make the last edit that was undone again, if there is one."""
        return self._step(self._undone, self._done)

    def to_data(self) -> dict[str, Any]:
        """Describe the edits in force with what JSON can hold."""
        return {"origin": self._origin, "edits": [patch.edit for patch in self._done]}

    def replay(self, data: Mapping[str, Any]) -> None:
        """Make saved edits again, on the same cells as they were made on. Each can be undone."""
        if self._done or not isinstance(data, Mapping) or data.get("origin") != self._origin:
            raise InputError(
                "These edits were made on other cells. Find the cells again with the same image, "
                "model and settings, and open the edits before making new ones."
            )
        edits: dict[str, Any] = {"merge": self.merge, "reject": self.reject, "paste": self.paste}
        edits |= {"split": self.split, "repaint": self.repaint, "reclassify": self.reclassify}
        try:
            for edit in data["edits"]:
                edits[edit["kind"]](**{key: edit[key] for key in edit if key != "kind"})
        except (KeyError, TypeError, ValueError) as error:
            while self.undo():
                pass
            self._undone.clear()
            raise InputError(f"The saved edits are damaged ({error}). Use another copy.") from error

    def _kind(self, label: int) -> int:
        box = self.box(label)
        labels, classes = (grid[box.t][box.slices] for grid in (self._labels, self._classes))
        return commonest(only(labels, np.array([label])), classes, self.cells.setup.kinds, 1)[1]

    def pixels_of(self, labels: list[int]) -> tuple[NDArray[Any], ...]:
        """Give the t, z, y and x of the pixels of some cells."""
        self._require(labels)
        pixels = []
        for label in labels:
            t, z0, y0, x0, z1, y1, x1 = self._bounds[label]
            inside = self._labels[t : t + 1, z0:z1, y0:y1, x0:x1] == label
            pixels.append(np.add(np.nonzero(inside), [[t], [z0], [y0], [x0]]))
        return tuple(np.concatenate(pixels, axis=1))

    def _require(self, labels: Iterable[int]) -> None:
        for label in labels:
            if label not in self._bounds:
                raise InputError(f"There is no cell {label}. Choose one from the table.")

    def _edit(
        self,
        edit: dict[str, Any],
        where: tuple[NDArray[Any], ...],
        labels: Any,
        classes: Any = None,
    ) -> Change:
        """Give new labels, and perhaps classes, to the pixels `where`."""
        labels = np.broadcast_to(labels, where[0].shape)
        classes = self._classes[where] if classes is None else classes
        touched = np.setdiff1d(np.union1d(self._labels[where], labels), [0])
        removed = tuple(label for label in touched.tolist() if label in self._bounds)
        pixels, t = np.transpose(where[1:]), where[0][0]
        corners = np.array([self._bounds[label][1:] for label in removed], int).reshape(-1, 6)
        start = np.vstack([pixels, corners[:, :3]]).min(axis=0)
        box = make_box(t, start, np.vstack([pixels + 1, corners[:, 3:]]).max(axis=0))
        scene, parts = self.cells.scene, []
        classes = np.broadcast_to(classes, labels.shape)
        for t in [] if edit["kind"] == "reject" else np.unique(where[0]).tolist():
            now = where[0] == t
            new_labels = self._labels[t][box.slices].copy()
            new_classes = self._classes[t][box.slices].copy()
            local = tuple((pixels[now] - start).T)
            new_labels[local], new_classes[local] = labels[now], classes[now]
            left, view = np.intersect1d(touched, new_labels), scene.view(box._replace(t=t))
            parts.append(measure_box(scene, view, only(new_labels, left), new_classes, left))
        rows = as_table(scene, parts) if parts else self.cells.table.iloc[:0]
        self._undone = [_Patch(edit, box, where, labels, classes, removed, rows)]
        change = self.redo()
        assert change is not None
        return change

    def _step(self, source: list[_Patch], target: list[_Patch]) -> Change | None:
        """Apply the last patch of one stack, and put its inverse on the other."""
        if not source:
            return None
        patch, table = source.pop(), self.cells.table
        where, box, added = patch.where, patch.box, tuple(patch.rows["label"].tolist())
        going = table["label"].isin(patch.removed).to_numpy()
        before = self._labels[where], self._classes[where]
        target.append(_Patch(patch.edit, box, where, *before, added, table[going]))
        self._labels[where], self._classes[where] = patch.labels, patch.classes
        self._nuclei[where] = 0
        for label in patch.removed:
            del self._bounds[label]
        for t in np.unique(where[0]) if added else ():
            numbers = np.array(added)
            labels, classes = (
                only(self._labels[t][box.slices], numbers),
                self._classes[t][box.slices],
            )
            self._note_bounds(box._replace(t=int(t)), labels, numbers)
            nuclei = np.r_[0, numbers][nuclei_of(self.cells.scene, labels, classes)]
            self._nuclei[t][box.slices][labels > 0] = nuclei[labels > 0]
        parts = [table[~going], patch.rows] if added else [table[~going]]
        self.cells.table = pd.concat(parts).sort_values("label", ignore_index=True)
        return Change(box, patch.removed, added)

    def _note_bounds(
        self, box: Box, labels: NDArray[np.int32], numbers: NDArray[Any] | None = None
    ) -> None:
        present, boxes = label_boxes(labels)
        present = present if numbers is None else numbers[present - 1]
        bounds = np.insert(boxes + box.start * 2, 0, box.t, axis=1)
        self._bounds.update(zip(present.tolist(), bounds.tolist(), strict=True))


def _positions(values: ArrayLike, dtype: type) -> NDArray[Any]:
    positions = np.asarray(values, float)
    if positions.ndim != 2 or not 2 <= positions.shape[1] <= 4 or not np.isfinite(positions).all():
        raise InputError(f"The positions have shape {positions.shape}. Give (n, 4) numbers: TZYX.")
    positions = np.pad(positions, ((0, 0), (4 - positions.shape[1], 0)))
    return positions if dtype is float else np.rint(positions).astype(dtype)
