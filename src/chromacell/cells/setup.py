"""Which classes make a cell, with the settings and types that go with them."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from numbers import Integral
from typing import TYPE_CHECKING, Any, TypeAlias

from chromacell.cells.class_names import ROLES, guess_roles
from chromacell.cells.review.examples import TypeExamples
from chromacell.cells.review.types import CellTypes
from chromacell.cells.settings import CellSettings
from chromacell.errors import InputError

if TYPE_CHECKING:
    from chromacell.model.model import Model

ClassChoice: TypeAlias = int | str | Iterable[int | str] | None
"""One class or several, each by its value or, given a model, by its name."""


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
    spots
        The values of the classes whose objects belong to the cell around them, such as foci.
    settings
        How the classes become cells.
    types
        Gives the table its "type" column.
    examples
        The cells that taught the types, so that more can be added later.
    """

    nucleus: tuple[int, ...] = ()
    cytoplasm: tuple[int, ...] = ()
    anucleate: tuple[int, ...] = ()
    spots: tuple[int, ...] = ()
    settings: CellSettings = field(default_factory=CellSettings)
    types: CellTypes | None = None
    examples: TypeExamples = field(default_factory=TypeExamples, compare=False, repr=False)

    def __post_init__(self) -> None:
        if not self.nucleus and (self.cytoplasm or not self.anucleate):
            raise InputError(
                "No nucleus class is chosen. Choose one with nucleus=, or give only anucleate= "
                "for objects that have none."
            )
        if self.settings.ring and (self.cytoplasm or not self.nucleus):
            raise InputError(
                "A ring stands in for the cytoplasm around a nucleus. Choose a nucleus class and "
                "no cytoplasm class, or set ring to 0."
            )
        for value in self.values:
            if not (isinstance(value, Integral) and 1 <= value <= 255):
                raise InputError(f"A class is given as {value!r}. Use a value from 1 to 255.")
            if self.values.count(value) > 1:
                raise InputError(f"Class {value} is chosen twice. Give each class one role.")

    @property
    def values(self) -> tuple[int, ...]:
        """Every class that is part of a cell."""
        return self.nucleus + self.cytoplasm + self.anucleate + self.spots

    @property
    def has_cytoplasm(self) -> bool:
        """Whether a cell is more than its nucleus."""
        return bool(self.cytoplasm or self.settings.ring)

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
        spots: ClassChoice = None,
        *,
        model: "Model | None" = None,
        **settings: Any,
    ) -> "CellSetup":
        """Choose classes by value or name, and any fields of `CellSettings`.

        What is not given comes from the set-up that the model keeps, if it keeps one. Its
        classes are used only if none is given, and its types only for the same kind of cell.
        """
        choices = zip(ROLES, (nucleus, cytoplasm, anucleate, spots), strict=True)
        roles: dict[str, Any] = {role: _values(choice, model) for role, choice in choices}
        kept = None if model is None else cls.from_model(model)
        if kept is None:
            return cls(**roles, settings=CellSettings(**settings))
        if not (roles["nucleus"] or roles["cytoplasm"] or roles["anucleate"]):
            roles = kept.roles | {"spots": kept.spots if spots is None else roles["spots"]}
        if roles["cytoplasm"]:
            settings = {"ring": 0.0} | settings
        return kept.with_roles(roles, replace(kept.settings, **settings))

    @classmethod
    def guess(cls, model: "Model") -> "CellSetup | None":
        """Give the set-up that the model keeps, or else the one that its class names suggest."""
        kept = cls.from_model(model)
        if kept and set(kept.values) <= set(model.class_names):
            return kept
        roles: dict[str, Any] = guess_roles(model.classes)
        if not any(roles.values()):
            return None
        return kept.with_roles(roles) if kept else cls(**roles)

    @property
    def roles(self) -> dict[str, tuple[int, ...]]:
        return {role: getattr(self, role) for role in ROLES}

    def with_roles(
        self, roles: Mapping[str, Any], settings: CellSettings | None = None
    ) -> "CellSetup":
        """Give the classes other roles. The types go if their cells or columns change."""
        roles = {role: roles.get(role, ()) for role in ROLES}
        if settings is None:
            settings = replace(self.settings, ring=0.0) if roles["cytoplasm"] else self.settings
        same = self.nucleus == roles["nucleus"] and self.cytoplasm == roles["cytoplasm"]
        same &= set(self.anucleate) <= set(roles["anucleate"]) or bool(self.nucleus)
        same &= self.spots in ((), roles["spots"]) and bool(self.settings.ring) == bool(
            settings.ring
        )
        return replace(self, **roles, settings=settings, types=self.types if same else None)

    def with_examples(self, examples: TypeExamples, columns: Iterable[str]) -> "CellSetup":
        """Keep examples, and the types that they teach for a table with these columns."""
        return replace(self, examples=examples, types=examples.learn(columns))

    @classmethod
    def from_model(cls, model: "Model") -> "CellSetup | None":
        """Give the set-up that a model keeps, if it keeps one."""
        return cls.from_data(model.cells) if model.cells else None

    def into_model(self, model: "Model") -> "Model":
        """Give a copy of the model that keeps this set-up."""
        return replace(model, cells=self.to_data())

    def to_data(self) -> dict[str, Any]:
        """Describe the set-up with what JSON can hold."""
        data: dict[str, Any] = {role: list(map(int, values)) for role, values in self.roles.items()}
        data["settings"] = asdict(self.settings) | {"grades": list(self.settings.grades)}
        data["types"] = None if self.types is None else self.types.to_data()
        return data | ({"examples": self.examples.to_data()} if self.examples.all else {})

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> "CellSetup":
        """Undo `to_data`."""
        try:
            roles: dict[str, Any] = {role: tuple({"spots": (), **data}[role]) for role in ROLES}
            examples = TypeExamples.from_data(data.get("examples", ()))
            types = data["types"] and CellTypes.from_data(data["types"], examples.table())
            settings = CellSettings(**data["settings"])
            return cls(**roles, settings=settings, types=types, examples=examples)
        except (KeyError, TypeError) as error:
            raise InputError(
                f"The saved cell settings are damaged ({error!r}). Choose and save them again."
            ) from error


def _values(choice: ClassChoice, model: "Model | None") -> tuple[int, ...]:
    if choice is None:
        return ()
    if isinstance(choice, str):
        if model is None:
            raise InputError(
                f"The class {choice!r} is given by name. Pass model= too, or give its value."
            )
        return (model.class_value(choice),)
    if isinstance(choice, Iterable):
        return tuple(value for item in choice for value in _values(item, model))
    if model is not None and choice not in model.class_names:
        raise InputError(f"The model has no class {choice!r}. Use one of {model.class_names}.")
    return (int(choice) if isinstance(choice, Integral) else choice,)
