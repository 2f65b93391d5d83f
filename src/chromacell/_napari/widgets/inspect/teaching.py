"""The controls that teach the finder where cells end."""

from chromacell._napari.widgets.parts.actions import Part
from chromacell._napari.widgets.parts.controls import column, heading, plain_text, row
from chromacell._napari.workspace import Workspace


class TeachingBox(Part):
    """Outlines, accepted cells and corrections all teach, with one button."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        teacher, self.verdict = workspace.teacher, plain_text(lines=4)
        suggest = self.button("Suggest", "Go to a cell that is worth a look (G).", teacher.suggest)
        learn = self.button(
            "Learn",
            "Learn from the examples on all images, and find the cells anew.",
            teacher.learn,
        )
        learn.setStyleSheet("font-weight: bold")
        back = self.button("Go back", "Return to the model as it was before.", self._go_back)
        self.fill(
            column(
                heading("Joined or cut? Outline or correct a few"),
                row(self.tool("Outline"), self.tool("Accept"), suggest, learn, back),
                self.verdict,
            )
        )

    def refresh(self) -> None:
        super().refresh()
        model, cells = self.session.project.classifier, self.workspace.cells.reviewed
        adaptation = model.adaptation if model else None
        count = len(self.session.entry.outlines) + len(cells.examples if cells else ())
        text = f"{count:,} example{'s' * (count != 1)} on this image. "
        self.verdict.setText(text + (adaptation.verdict if adaptation else "About 20 will do."))
        self.buttons["Learn"].setEnabled(not self.workspace.teacher.is_learning)
        self.buttons["Go back"].setEnabled(adaptation is not None)

    def _go_back(self) -> None:
        teacher = self.workspace.teacher
        question = (
            "Forget all that the model has learned from cells? The project keeps its examples."
        )
        if teacher.has_earlier or self.confirm(question, "Forget"):
            teacher.go_back()
