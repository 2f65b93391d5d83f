"""The classes that the user draws, and the one that is in hand."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from psygnal import Signal

from chromacell.model.classes import MAX_CLASSES, PixelClass, default_class

_READY_MADE = ("background", "cytoplasm", "nucleus")


class ClassList:
    """Classes with names of their own. Shapes refer to them by name, and brush strokes by value."""

    changed = Signal()
    renamed = Signal(str, str)
    picked = Signal()

    def __init__(self) -> None:
        self._classes = [default_class(value, name) for value, name in enumerate(_READY_MADE, 1)]
        self._picked: int | None = None
        self._untouched = True

    def __iter__(self) -> Iterator[PixelClass]:
        return iter(self._classes)

    def __len__(self) -> int:
        return len(self._classes)

    def __getitem__(self, index: int) -> PixelClass:
        return self._classes[index]

    @property
    def current(self) -> PixelClass:
        return next((each for each in self if each.value == self._picked), self[0])

    @property
    def has_pick(self) -> bool:
        return any(each.value == self._picked for each in self)

    def named(self, name: str) -> PixelClass | None:
        return next((each for each in self if each.name == name), None)

    def pick(self, pixel_class: PixelClass) -> None:
        self._picked, self._untouched = pixel_class.value, False
        self.picked.emit()

    def add(self, name: str | None = None, like: PixelClass | None = None) -> PixelClass:
        """Give the class with this name, adding it if it is new, in the colour of `like`."""
        self._untouched = False
        if name and (known := self.named(name)):
            return known
        free = set(range(1, MAX_CLASSES + 1)) - {each.value for each in self}
        if not free:
            raise ValueError(f"There are {MAX_CLASSES} classes, which is the limit. Remove one.")
        new = default_class(min(free), name)
        while self.named(new.name):
            new = replace(new, name=f"{new.name}+")
        if like and like.color not in {each.color for each in self}:
            new = replace(like, value=new.value)
        self._set([*self, new])
        return new

    def merge(self, classes: Sequence[PixelClass]) -> dict[int, int]:
        """Add classes from a file, in place of unused ready-made ones. Gives their values here."""
        if self._untouched and len(classes) > 1:
            self._set(classes)
        return {each.value: self.add(each.name, like=each).value for each in classes}

    def edit(self, pixel_class: PixelClass, **changes: Any) -> None:
        """Change a class's `name`, `color` or `background`."""
        new, self._untouched = replace(pixel_class, **changes), False
        if not new.name.strip():
            raise ValueError("A class needs a name. Type one.")
        if new.name != pixel_class.name and self.named(new.name):
            raise ValueError(f"There is a class named {new.name!r} already. Choose another name.")
        self._classes = [new if each.value == new.value else each for each in self]
        if new.name != pixel_class.name:
            self.renamed.emit(pixel_class.name, new.name)
        self.changed.emit()

    def remove(self, pixel_class: PixelClass) -> None:
        if len(self) <= 2:
            raise ValueError("A model needs two classes. Rename this one instead.")
        self._set(each for each in self if each != pixel_class)

    def take_over(self, classes: Sequence[PixelClass], in_use: Collection[str]) -> dict[int, int]:
        """Switch to a model's classes, keeping those `in_use`. Gives old values their new ones."""
        kept = [each for each in self if each.name in in_use]
        with self.changed.blocked():
            self._set(classes)
            moved = {each.value: self.add(each.name, like=each).value for each in kept}
        self.changed.emit()
        return moved

    def _set(self, classes: Iterable[PixelClass]) -> None:
        self._untouched = False
        self._classes = sorted(classes, key=lambda each: each.value)
        self.changed.emit()
