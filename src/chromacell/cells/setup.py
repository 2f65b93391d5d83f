"""Which classes make a cell, with the settings and types that go with them."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from numbers import Integral
from typing import TYPE_CHECKING, Any, TypeAlias

from chromacell.cells.review.types import CellTypes
from chromacell.cells.settings import CellSettings

if TYPE_CHECKING:
    from chromacell.model.model import Model

ClassChoice: TypeAlias = int | str | Iterable[int | str] | None
"""One class or several, each by its value or, given a model, by its name."""

_ROLES = ("nucleus", "cytoplasm", "anucleate")


@dataclass(frozen=True, kw_only=True)
class CellSetup:
    """All that is needed to find the same cells again. A model file keeps it.

    Parameters
    ----------
    nucleus
        The values of the nucleus classes, such as positive and negative.
    cytoplasm
        The values of the classes that surround a nucleus and belong to its cell.
    anucleate
        The values of the classes whose objects have no nucleus, such as red cells.
    settings
        How the classes become cells.
    types
        Gives the table its "type" column.
    """

    nucleus: tuple[int, ...] = ()
    cytoplasm: tuple[int, ...] = ()
    anucleate: tuple[int, ...] = ()
    settings: CellSettings = field(default_factory=CellSettings)
    types: CellTypes | None = None

    def __post_init__(self) -> None:
        if not self.nucleus and (self.cytoplasm or not self.anucleate):
            raise ValueError(
                "No nucleus class is chosen. Choose one with nucleus=, or give only anucleate= "
                "for objects that have none."
            )
        for value in self.values:
            if not (isinstance(value, Integral) and 1 <= value <= 255):
                raise ValueError(f"A class is given as {value!r}. Use a value from 1 to 255.")
            if self.values.count(value) > 1:
                raise ValueError(f"Class {value} is chosen twice. Give each class one role.")

    @property
    def values(self) -> tuple[int, ...]:
        """Every class that is part of a cell."""
        return self.nucleus + self.cytoplasm + self.anucleate

    @property
    def kinds(self) -> tuple[int, ...]:
        """The classes that a cell as a whole can have."""
        return self.nucleus + self.anucleate

    @classmethod
    def choose(
        cls,
        nucleus: ClassChoice = None,
        cytoplasm: ClassChoice = None,
        anucleate: ClassChoice = None,
        *,
        model: "Model | None" = None,
        **settings: Any,
    ) -> "CellSetup":
        """Choose classes by value or name, and any fields of `CellSettings`.

        What is not given comes from the set-up that the model keeps, if it keeps one. Its
        classes are used only if none is given, and its types only with those same classes.
        """
        choices = zip(_ROLES, (nucleus, cytoplasm, anucleate), strict=True)
        roles: dict[str, Any] = {role: _values(choice, model) for role, choice in choices}
        kept = None if model is None else cls.from_model(model)
        if kept is None:
            return cls(**roles, settings=CellSettings(**settings))
        if any(roles.values()) and any(roles[role] != getattr(kept, role) for role in _ROLES):
            kept = cls(**roles, settings=kept.settings)
        return replace(kept, settings=replace(kept.settings, **settings))

    @classmethod
    def from_model(cls, model: "Model") -> "CellSetup | None":
        """Give the set-up that a model keeps, if it keeps one."""
        return cls.from_data(model.cells) if model.cells else None

    def into_model(self, model: "Model") -> "Model":
        """Give a copy of the model that keeps this set-up."""
        return replace(model, cells=self.to_data())

    def to_data(self) -> dict[str, Any]:
        """Describe the set-up with what JSON can hold."""
        roles = {role: [int(value) for value in getattr(self, role)] for role in _ROLES}
        types = None if self.types is None else self.types.to_data()
        return {**roles, "settings": asdict(self.settings), "types": types}

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> "CellSetup":
        """Undo `to_data`."""
        try:
            roles: dict[str, Any] = {role: tuple(data[role]) for role in _ROLES}
            types = None if data["types"] is None else CellTypes.from_data(data["types"])
            return cls(**roles, settings=CellSettings(**data["settings"]), types=types)
        except (KeyError, TypeError) as error:
            raise ValueError(
                f"The saved cell settings are damaged ({error!r}). Choose and save them again."
            ) from error


def _values(choice: ClassChoice, model: "Model | None") -> tuple[int, ...]:
    if choice is None:
        return ()
    if isinstance(choice, str):
        if model is None:
            raise ValueError(
                f"The class {choice!r} is given by name. Pass model= too, or give its value."
            )
        return (model.class_value(choice),)
    if isinstance(choice, Iterable):
        return tuple(value for item in choice for value in _values(item, model))
    if model is not None and choice not in model.class_names:
        raise ValueError(f"The model has no class {choice!r}. Use one of {model.class_names}.")
    return (int(choice) if isinstance(choice, Integral) else choice,)
