"""The cell set-up and the examples of types, which the session's model carries."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from psygnal import Signal

from chromacell._napari.inspect.examples import Examples
from chromacell._napari.inspect.roles import ROLES, guess_roles
from chromacell._napari.session import Session
from chromacell.cells.setup import CellSetup


class Setups:
    """Keeps the set-up in the model, so that a saved model and a run find the same cells."""

    changed = Signal()

    def __init__(self, session: Session) -> None:
        self._session = session
        self._published: Mapping[str, Any] = {}
        self._setup: CellSetup | None = None
        self._is_guess = True
        self._examples = Examples()

    @property
    def examples(self) -> Examples:
        self._read_model()
        return self._examples

    def current(self) -> CellSetup | None:
        """Give the set-up that was chosen, or else the one that the class names suggest."""
        self._read_model()
        model, kept = self._session.model, self._setup
        if model is None:
            return None
        if kept and not self._is_guess and set(kept.values) <= set(model.class_names):
            return kept
        roles: dict[str, Any] = guess_roles(model.classes)
        if not roles["nucleus"]:
            return None
        if not (kept and all(getattr(kept, role) == roles[role] for role in ROLES)):
            self._publish(replace(kept, **roles) if kept else CellSetup(**roles))
        return self._setup

    def choose(self, setup: CellSetup) -> None:
        self._is_guess = False
        self._publish(setup)

    def learn_types(self, columns: list[str]) -> None:
        if setup := self.current():
            self._publish(replace(setup, types=self.examples.learn(columns)))

    def _read_model(self) -> None:
        """Take over what a model that was just opened brings."""
        model = self._session.model
        if model and model.cells and model.cells != self._published:
            self._setup, self._is_guess = CellSetup.from_model(model), False
            self._examples = Examples(model.cells.get("examples", ()))
            self._published = model.cells

    def _publish(self, setup: CellSetup) -> None:
        self._setup = setup
        if model := self._session.model:
            self._published = setup.to_data() | {"examples": self._examples.to_data()}
            self._session.set_model(replace(model, cells=self._published), self._session.class_map)
        self.changed.emit()
