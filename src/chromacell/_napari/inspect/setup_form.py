"""Choosing what each class is to a cell, and how cells are split."""

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QComboBox, QFormLayout, QLabel, QVBoxLayout, QWidget

from chromacell._napari.forms import SettingsForm
from chromacell._napari.image_picker import narrow_combo
from chromacell._napari.inspect.roles import ROLES
from chromacell._napari.inspect.setups import Setups
from chromacell._napari.panel import Panel
from chromacell.cells.settings import CellSettings
from chromacell.cells.setup import CellSetup

_CHOICES = ("nucleus", "cytoplasm", "cell with no nucleus", "not counted")
_SETTINGS = ("split", "min_size", "diameter", "refine")  # The pixel size is the image's own.


class SetupForm(QWidget):
    """A list per class, so that no class can get two roles."""

    def __init__(self, panel: Panel) -> None:
        super().__init__()
        self._session, self._choose = panel.session, panel.guarded(self._read)
        self._setups: Setups = panel.session.part(Setups)
        self._shown: object = None
        self.roles: dict[int, QComboBox] = {}
        self.settings = SettingsForm(CellSettings(), only=_SETTINGS)
        self.settings.control("diameter").native.setSpecialValueText("auto")
        self.settings.changed.connect(self._choose)
        self._rows = QFormLayout()
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addLayout(self._rows)
        layout.addWidget(self.settings.native)

    def follow(self, setup: CellSetup | None) -> None:
        model = self._session.model
        classes = [each for each in model.classes if not each.background] if model else []
        if (classes, setup) == self._shown:
            return
        if not (isinstance(self._shown, tuple) and self._shown[0] == classes):
            while self._rows.rowCount():
                self._rows.removeRow(0)
            self.roles = {each.value: self._add_row(each.name) for each in classes}
        self._shown = classes, setup
        for value, combo in self.roles.items():
            has = [setup is not None and value in getattr(setup, role) for role in ROLES]
            combo.setCurrentIndex([*has, True].index(True))
        if setup:
            self.settings.load(setup.settings)

    def _add_row(self, name: str) -> QComboBox:
        label = QLabel(self.fontMetrics().elidedText(name, Qt.TextElideMode.ElideRight, 130))
        label.setTextFormat(Qt.TextFormat.PlainText)
        combo = narrow_combo("What this class is to a cell. Several classes may be nuclei.")
        combo.addItems(_CHOICES)
        combo.activated.connect(lambda _: self._choose())
        self._rows.addRow(label, combo)
        return combo

    def _read(self) -> None:
        roles = {
            role: tuple(value for value, box in self.roles.items() if box.currentIndex() == index)
            for index, role in enumerate(ROLES)
        }
        if not roles["nucleus"] and (roles["cytoplasm"] or not roles["anucleate"]):
            raise ValueError("No class is the nucleus. Choose one.")
        self._setups.choose(roles, self.settings.read())
