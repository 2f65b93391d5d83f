"""The widget "Batch": the run that ``chromacell segment`` makes, from the window."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from napari.components import ViewerModel
from qtpy.QtWidgets import QLabel, QLineEdit, QWidget

from chromacell._napari.state.session import Notice
from chromacell._napari.widgets.batch.outcome import Outcome
from chromacell._napari.widgets.parts import dialogs
from chromacell._napari.widgets.parts.controls import Choice, column, folded, row
from chromacell._napari.widgets.parts.forms import SettingsForm
from chromacell._napari.widgets.parts.panel import Panel
from chromacell._napari.widgets.parts.regions import RegionRow
from chromacell.batch.settings import RunSettings
from chromacell.project.sources import common_folder

_MAIN = {"track": "Track cells", "qupath": "Cells for QuPath"}
_OTHERS = {
    "positive": "Positive class",
    "format": "Label files",
    "scheduler": "Dask scheduler",
    "ctc": "Cell Tracking Challenge files",
    "join_channels": "Join channel files by their names",
}


class BatchWidget(Panel):
    """The step Run."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer, "run")
        self.scope = Choice("What the run takes.", self.workspace.run.choose)
        self.paths: dict[str, QLineEdit] = {}
        enter = self.guarded(self._configure)
        self.forms = [
            SettingsForm(RunSettings, _MAIN, enter, 2),
            SettingsForm(RunSettings, _OTHERS, enter),
        ]
        self.regions, self.outcome = RegionRow(self.workspace), Outcome(self.workspace, self._check)
        self._folder = self._path_row("Folder", "folder", "The images. They are only read.")
        self._inputs = column(
            row(_label("Run"), self.scope, stretch=1),
            self._folder,
            self._path_row(
                "Results", "results", "Where to write. A run that was stopped resumes there."
            ),
            self.regions,
            self.forms[0],
        )
        run = self.button(
            "Run", "Start, stop or resume. What is done and unchanged is not redone.", self._press
        )
        run.setStyleSheet("font-weight: bold")
        self.lay_out(self._inputs, run, self.outcome, folded("Advanced", self.forms[1]), stretch=2)

    def refresh(self) -> None:
        project, run = self.session.project, self.workspace.run
        count = f"the project's {len(project.images):,} image{'s' * (len(project.images) != 1)}"
        self.scope.offer(
            ["folder", "project", "image"],
            run.scope,
            ["a whole folder", count, "the image on show"],
        )
        for box, path in zip(self.paths.values(), (common_folder(project), run.out), strict=True):
            if not box.hasFocus() and box.text() != str(path or ""):
                box.setText(str(path or ""))
        self._folder.setEnabled(run.scope == "folder")
        self._inputs.setEnabled(not run.is_running)
        for form in self.forms:
            form.load(project.run)
        is_unfinished = run.results and any(each.status == "pending" for each in run.results.images)
        self.buttons["Run"].setText(
            "Stop" if run.is_running else "Resume" if is_unfinished else "Run"
        )

    def hint(self) -> Notice:
        project = self.session.project
        if (model := project.classifier) is None:
            return Notice("There is no model yet. Draw samples under Draw, or open a model.")
        if project.setup is None:
            return Notice("A run will write classes only. For cells, say under Cells what one is.")
        text = (
            f"A run finds cells ({', '.join(model.class_names[v] for v in project.setup.values)})"
        )
        text += ", with types" * bool(project.setup.types)
        if count := sum(bool(each.edits) for each in project.images.values()):
            text += f", and keeps {count:,} proofread image{'s' * (count > 1)}"
        return Notice(f"{text}.")

    def _path_row(self, text: str, field: str, tooltip: str) -> QWidget:
        self.paths[field] = box = QLineEdit()
        box.setToolTip(tooltip)
        box.editingFinished.connect(self.guarded(partial(self._type_path, field)))
        button = self.button(f"… {field}", "Choose a folder.", partial(self._choose_path, field))
        button.setText("…")
        button.setFixedWidth(28)
        return row(_label(text), box, button, stretch=1)

    def _type_path(self, field: str) -> None:
        if (box := self.paths[field]).isModified():
            box.setModified(False)
            text = box.text().strip().strip('"')  # Windows copies paths with quotes.
            self._set_path(field, Path(text).expanduser().absolute() if text else None)

    def _choose_path(self, field: str) -> None:
        if path := dialogs.folder_to_use(self, "Choose a folder", Path(self.paths[field].text())):
            self._set_path(field, path)

    def _set_path(self, field: str, path: Any) -> None:
        self.session.change(replace(self.session.project, **{field: path}))

    def _configure(self, **changes: Any) -> None:
        project = self.session.project
        self.session.change(replace(project, run=replace(project.run, **changes)))

    def _press(self) -> None:
        run = self.workspace.run
        run.stop() if run.is_running else run.start()

    def _check(self) -> None:
        has_cells = (results := self.workspace.run.results) and any(
            e.cells is not None for e in results.images
        )
        self.go("check" if has_cells else "draw")


def _label(text: str) -> QLabel:
    label = QLabel(text)
    label.setFixedWidth(52)
    return label
