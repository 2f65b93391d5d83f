"""The widget "Classify from samples": draw, watch the preview, and draw where it is wrong."""

from functools import partial

from napari.components import ViewerModel

from chromacell._napari.state.session import Notice
from chromacell._napari.widgets.classify.checks import Checks, Methods
from chromacell._napari.widgets.classify.class_table import ClassTable
from chromacell._napari.widgets.classify.samples import sample_items
from chromacell._napari.widgets.parts.controls import heading, row, show_value
from chromacell._napari.widgets.parts.panel import Panel
from chromacell.project.classes import all_samples, classes_in_use


class ClassifyWidget(Panel):
    """The step Draw."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer, "draw")
        workspace, preview = self.workspace, self.workspace.preview
        self.classes, self.checks, self.methods = (
            ClassTable(workspace),
            Checks(workspace),
            Methods(workspace),
        )
        self.outlines = self.box(
            "Outlines",
            "Draw the classes as outlines, so that the image shows (O).",
            preview.show_outlines,
        )
        self.extras = {
            output: self.box(text, tooltip, partial(preview.show, output))  # type: ignore[arg-type]
            for output, text, tooltip in (
                ("confidence", "Doubt", "Mark in yellow where two classes are hard to tell apart."),
                ("unfamiliar", "Unfamiliar", "Mark in magenta what is unlike every sample."),
            )
        }
        self.lay_out(
            self.classes,
            row(*map(self.tool, ("Stroke", "Lasso", "Brush")), self.tool("Move", "Select")),
            row(
                self.button("Add class", "Add a class and name it.", self.classes.add),
                self.button(
                    "Remove", "Remove the chosen class, with its samples.", self.classes.remove
                ),
                self.button(
                    "Undo",
                    "Take back the last change to the drawing (Ctrl+Z).",
                    workspace.tools.undo,
                ),
                self.menu(
                    "Samples",
                    "Import or save shapes, or use another layer.",
                    partial(sample_items, self),
                ),
            ),
            heading("Look, and draw where it is wrong"),
            row(self.outlines, *self.extras.values()),
            self.checks,
            row(
                self.button(
                    "Train and apply",
                    "Label all of the image, not only what is in view (Shift+Enter).",
                    preview.label_all,
                ),
                self.onward("Find cells", "cells"),
            ),
            heading("Or start with no drawing"),
            row(
                self.button(
                    "Segment by hue",
                    "Divide a colour image by hue, and name the hues.",
                    partial(self.go, "hue"),
                ),
                self.button(
                    "Cluster colours",
                    "Divide any image's colours, and name the clusters.",
                    partial(self.go, "cluster"),
                ),
            ),
            self.methods,
        )
        self.keys |= {str(index + 1): partial(self.classes.pick, index) for index in range(9)}
        self.keys |= {
            "G": self.checks.buttons["Where next?"].click,
            "N": self.session.show_next,
            "O": self.outlines.native.toggle,
            "Q": self._toggle_classes,
            "Shift-Enter": preview.label_all,
        }

    def refresh(self) -> None:
        super().refresh()
        show_value(self.outlines, self.workspace.preview.outlines)
        for output, box in self.extras.items():
            show_value(box, output in self.workspace.preview.extras)

    def hint(self) -> Notice:
        session, project, shown = self.session, self.session.project, self.workspace.preview.shown
        if unclassed := sum(not shape.class_name for shape in session.entry.shapes):
            return Notice(
                f"{unclassed} of the shapes have no class. Select them, then click a class."
            )
        used = classes_in_use(project)
        if not used and project.classifier is None:
            for layer in self.workspace.tools.free_layers():
                if layer.nshapes:
                    return Notice(
                        f"To learn from “{layer.name}”, select shapes in it and click a class."
                    )
            return Notice("Click a class, then drag over a few examples of it in the image.")
        if len(used) == 1:
            other = next(each for each in project.classes if each not in used)
            return Notice(
                f"Only “{used[0].name}” has samples. "
                f"Click another class, such as “{other.name}”, and draw on it."
            )
        if session.problem:
            return Notice(session.problem, is_problem=True)
        if shown and shown.extent.level:
            return Notice("This preview is rough. Zoom in for the exact one.")
        if not (samples := all_samples(project)):
            return Notice()
        text = f"Learned from {len(samples):,} image{'s' * (len(samples) > 1)}"
        text += f", {len(project.kept):,} not in this project." if project.kept else "."
        if missed := [each.name for each in samples if not len(each.classes)]:
            text += f" The shapes on {missed[0]} lie off the image."
        return Notice(text)

    def _toggle_classes(self) -> None:
        if (layer := self.workspace.class_layers.layer) is not None:
            layer.visible = not layer.visible
