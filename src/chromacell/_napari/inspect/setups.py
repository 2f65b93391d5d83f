"""The cell set-up and the examples of types, which the session's model carries."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from chromacell._napari.inspect.examples import Examples
from chromacell._napari.inspect.roles import ROLES, guess_roles
from chromacell._napari.session import Session
from chromacell.cells.settings import CellSettings
from chromacell.cells.setup import CellSetup


class Setups:
    """Keeps the set-up in the model, so that a saved model and a run find the same cells."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._published: Mapping[str, Any] = {}
        self._setup: CellSetup | None = None
        self._damage: ValueError | None = None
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
        if self._damage:
            raise self._damage
        if model is None:
            return None
        if kept and not self._is_guess and set(kept.values) <= set(model.class_names):
            return kept
        roles = guess_roles(model.classes)
        if not roles["nucleus"]:
            return None
        if not self._has(roles):
            self._publish(self._changed(roles, kept.settings if kept else CellSettings()))
        return self._setup

    def choose(self, roles: Mapping[str, tuple[int, ...]], settings: CellSettings) -> None:
        setup = self._changed(roles, settings)
        self._is_guess, self._damage = self._is_guess and self._has(roles), None
        self._publish(setup)

    def unsaved(self) -> list[str]:
        model = self._session.model
        examples = model.cells.get("examples") if model else None
        if examples and examples != self._session.saved.examples:
            return ["The examples of cell types are not saved. “Save model” keeps them."]
        return []

    def learn_types(self, columns: list[str]) -> None:
        if setup := self.current():
            self._publish(replace(setup, types=self.examples.learn(columns)))

    def _has(self, roles: Mapping[str, tuple[int, ...]]) -> bool:
        return all(getattr(self._setup, role, None) == roles[role] for role in ROLES)

    def _changed(self, roles: Mapping[str, Any], settings: CellSettings) -> CellSetup:
        """Other roles give other measurements, to which the types do not apply."""
        types = self._setup.types if self._setup and self._has(roles) else None
        return CellSetup(**roles, settings=settings, types=types)

    def _read_model(self) -> None:
        """Take over what a model that was just opened brings, which may be nothing."""
        model = self._session.model
        if model is None or model.cells == self._published:
            return
        self._published, self._is_guess = model.cells, not model.cells
        self._setup, self._examples, self._damage = None, Examples(), None
        try:
            self._setup = CellSetup.from_model(model)
            self._examples = Examples(model.cells.get("examples", ()))
        except ValueError as error:
            self._damage = error

    def _publish(self, setup: CellSetup) -> None:
        self._setup = setup
        if model := self._session.model:
            self._published = setup.to_data() | {"examples": self._examples.to_data()}
            self._session.set_model(replace(model, cells=self._published), self._session.class_map)
