"""What a run takes, and where it writes."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from qtpy.QtWidgets import QCheckBox, QFileDialog, QGridLayout, QLabel, QLineEdit, QWidget

from chromacell._napari.background import Runner, after_pause
from chromacell._napari.batch.answers import Answers, compare_with_file
from chromacell._napari.batch.kept_regions import kept_regions
from chromacell._napari.image_picker import narrow_combo
from chromacell._napari.inspect.regions import Regions, region_buttons
from chromacell._napari.panel import Panel, row
from chromacell._napari.source import Source
from chromacell.shapes import Shape

_FOLDER, _IMAGE = "a folder", "the open image"


class PathBox(QLineEdit):
    """A folder that follows a suggestion until the user types or chooses one."""

    def __init__(self, panel: Panel, tooltip: str) -> None:
        super().__init__()
        self.setToolTip(tooltip)
        self.button = panel.button("…", "Choose a folder.", self._choose)
        self.button.native.setFixedWidth(30)
        self._suggested = ""

    @property
    def path(self) -> Path | None:
        text = self.text().strip().strip('"')  # Windows copies paths with quotes.
        return Path(text).expanduser() if text else None

    def suggest(self, path: Path | None) -> None:
        if self.text() in ("", self._suggested):
            self._suggested = "" if path is None else str(path)
            self.setText(self._suggested)

    def _choose(self) -> None:
        if chosen := QFileDialog.getExistingDirectory(self, "Choose a folder", self.text()):
            self._suggested = ""
            self.setText(chosen)


class Inputs(QWidget):
    """Suggests the open image's folder, or the image itself if it is a slide or has regions."""

    def __init__(self, panel: Panel) -> None:
        super().__init__()
        self._session = panel.session
        self._regions: Regions = panel.session.part(Regions)
        self._scope_chosen = False
        self.of_the_run: set[Path] = set()
        self._compared: object = None
        self._looked_in: object = None
        self.scope = narrow_combo("Run every image of a folder, or only the image that is open.")
        self.scope.addItems([_FOLDER, _IMAGE])
        self.folder = PathBox(panel, "The folder of images. They are only read.")
        self.out = PathBox(
            panel, "The folder for the results. A run that was stopped resumes there."
        )
        self.same_answers, self.inside = QCheckBox(), QCheckBox()
        self.same_answers.setToolTip("Use what you gave for the open image in the run too.")
        self.inside.setToolTip("Find cells only inside the regions that are drawn on the image.")
        self.region_buttons = region_buttons(panel)
        self._folder_row = QLabel("Images"), row(self.folder, self.folder.button, stretch=0)
        layout = QGridLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(4)
        layout.setColumnStretch(1, 1)
        out_row = QLabel("Results"), row(self.out, self.out.button, stretch=0)
        for index, (label, control) in enumerate(
            [(QLabel("Run"), self.scope), self._folder_row, out_row]
        ):
            layout.addWidget(label, index, 0)
            layout.addWidget(control, index, 1)
        for part in (self.region_buttons, self.inside, self.same_answers):
            layout.addWidget(part, layout.rowCount(), 0, 1, 2)
        for box in (self.inside, self.same_answers):
            box.setChecked(True)
            box.hide()
        self._runner = Runner()
        self._runner.end_with(self)
        self._soon = after_pause(0, panel.guarded(self._suggest), self)
        self.scope.activated.connect(self._on_scope)
        self.folder.textChanged.connect(self._on_change)
        self.out.textChanged.connect(self._on_change)
        self._session.changed.connect(self._on_change)
        self._regions.changed.connect(self._on_change)
        panel.guarded(self._suggest)()

    @property
    def busy(self) -> bool:
        return self._runner.busy or self._soon.isActive()

    @property
    def single(self) -> Source | None:
        """The open image, if the run is for it alone."""
        return self._session.require_source() if self.scope.currentText() == _IMAGE else None

    def paths(self) -> tuple[Sequence[Path], Path]:
        """Give the inputs, and the folder for the results."""
        source = self.single
        given = source.path if source else self.folder.path
        if given is None and source:
            raise ValueError(f"{source.name} is not a file. Save it, or use “Inspect cells”.")
        if given is None:
            raise ValueError("No folder is chosen. Choose the one that holds the images.")
        if self.out.path is None:
            raise ValueError("No folder is chosen for the results. Choose one.")
        return source.files if source else [given], self.out.path

    def regions(self) -> list[Shape]:
        source = self.single
        return self._regions.read(source) if source and self.inside.isChecked() else []

    def answers(self) -> Callable[[], Answers]:
        """Give a function for a worker to call, since it reads the file."""
        source = self._session.source
        if source and self.same_answers.isChecked():
            return partial(compare_with_file, source.image, source.files, source.scene)
        return Answers

    def _on_scope(self) -> None:
        self._scope_chosen = True
        self._on_change()

    def _on_change(self) -> None:
        self._soon.start()

    def _suggest(self) -> None:
        source = self._session.source
        path = source.path.absolute() if source and source.path else None
        count = len(self._regions.read(source)) if source else 0
        proofreading = path in self.of_the_run and len(self.of_the_run) > 1
        if not (self._scope_chosen or proofreading):
            alone = source and (source.is_slide or source.image.levels or count)
            self.scope.setCurrentText(_IMAGE if alone else _FOLDER)
        single = self.scope.currentText() == _IMAGE
        if path and not proofreading:
            self.folder.suggest(path.parent)
        given = path if single else self.folder.path
        stem = given and (given.stem.removesuffix(".ome") if single else given.name)
        self.out.suggest(given.with_name(f"{stem} results") if given and stem else None)
        for part in self._folder_row:
            part.setVisible(not single)
        if (
            source
            and path
            and single
            and (out := self.out.path)
            and self._looked_in != (source, out)
        ):
            self._looked_in = source, out
            self._regions.restore(source, kept_regions(path, out))
        self.region_buttons.setVisible(single)
        self.inside.setVisible(single and count > 0)
        self.inside.setText(
            f"Only inside the {count} drawn regions"
            if count > 1
            else "Only inside the drawn region"
        )
        if source and self._compared is not source.image:
            self._compared = source.image
            self._runner.start(
                partial(compare_with_file, source.image, source.files, source.scene), self._offer
            )

    def _offer(self, answers: Answers) -> None:
        self.same_answers.setText(answers.text)
        self.same_answers.setVisible(bool(answers.text))
