"""The tools and the buttons that correct cells."""

from collections.abc import Iterator
from functools import partial
from operator import methodcaller
from typing import Any

from chromacell._napari.widgets.parts.actions import Item, Part
from chromacell._napari.widgets.parts.controls import column, row
from chromacell._napari.workspace import Workspace

_BRUSHES = {"Fine": 5, "Medium": 14, "Wide": 36}


class Editing(Part):
    """The same under Cells and under Check."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        redo = partial(workspace.cells.change, methodcaller("redo"), "Redone.")
        brush = self.menu(
            "Brush", "The width of Paint and Erase, and the part that Paint adds to.", self._brushes
        )
        self.fill(
            column(
                row(*map(self.tool, ("Select", "Split", "Paint", "Erase")), brush),
                row(
                    self.button(
                        "Merge",
                        "Make the selected cells one (M).",
                        partial(self._edit, "Merged", "merge"),
                    ),
                    self.button(
                        "Reject",
                        "Remove the selected cells (X).",
                        partial(self._edit, "Rejected", "reject"),
                    ),
                    self.menu("Class", "Give the selected cells another class.", self._classes),
                    self.button("Undo", "Take back the last edit (Ctrl+Z).", workspace.tools.undo),
                    self.button("Redo", "Make it again (Ctrl+Shift+Z).", redo),
                ),
            )
        )

    def refresh(self) -> None:
        super().refresh()
        cells = self.workspace.cells.reviewed
        self.buttons["Redo"].setEnabled(bool(cells and cells.can_redo))

    def _edit(self, verb: str, method: str, *arguments: Any) -> None:
        labels = self.workspace.cells.table.selected_labels
        self.workspace.cells.change(
            lambda cells: cells.edit(methodcaller(method, cells.found_under(labels), *arguments)),
            f"{verb} {len(labels):,} cell{'s' * (len(labels) > 1)}.",
        )

    def _classes(self) -> Iterator[Item]:
        cells = self.workspace.cells.reviewed
        classes = cells.cells.scene.cell_classes if cells else {}
        for value, name in classes.items():
            yield Item(str(name), partial(self._edit, "Changed", "reclassify", value))
        if len(classes) < 2:
            yield Item("For a choice, draw more classes of cell", None)

    def _brushes(self) -> Iterator[Item | None]:
        mouse = self.workspace.tools.mouse
        for name, width in _BRUSHES.items():
            yield Item(
                name, partial(setattr, mouse, "brush_width", width), width == mouse.brush_width
            )
        yield None
        for name, nucleus in (("Paint cytoplasm", False), ("Paint nucleus", True)):
            yield Item(
                name,
                partial(setattr, mouse, "paints_nucleus", nucleus),
                nucleus == mouse.paints_nucleus,
            )
