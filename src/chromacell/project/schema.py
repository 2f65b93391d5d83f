"""The document in a project file, in version 1 of its format."""

from typing import Any, Literal, NotRequired, TypeAlias

from typing_extensions import TypedDict

from chromacell.io.schemas import DrawnClass
from chromacell.shapes import ShapeKind

Place: TypeAlias = tuple[str, str]
"""A path from the folder of the project's file, and the same in full."""


class StoredShape(TypedDict):
    kind: ShapeKind
    name: str
    width: float
    rings: list[list[tuple[float, float, float, float]]]  # the outline, and then any holes


class StoredSource(TypedDict):
    path: Place
    files: list[Place]
    scene: str | None
    is_file_per_channel: bool
    stem: str


class StoredEdits(TypedDict):
    steps: dict[str, Any]
    method: str
    accepted: tuple[int, ...]
    links: tuple[dict[str, Any], ...]


class StoredImage(TypedDict):
    name: str
    source: NotRequired[StoredSource]
    axes: NotRequired[str]
    spacing: NotRequired[dict[str, float]]
    shapes: NotRequired[list[StoredShape]]
    outlines: NotRequired[list[StoredShape]]
    regions: NotRequired[list[StoredShape]]
    edits: NotRequired[StoredEdits]  # made on the cells in the member INDEX.cells.npz
    sampled: NotRequired[tuple[str, float | None, float | None]]  # with the model's next samples


class Document(TypedDict):
    images: list[StoredImage]
    current: str | None
    assumed_axes: str | None
    assumed_spacing: dict[str, float]
    assumed_from: dict[str, str]
    classes: list[DrawnClass]
    training: dict[str, str | int | None]
    kept: int  # how many of the model's first samples belong to no image
    learned_from: str
    taught_from: NotRequired[list[str]]
    roles: list[tuple[int, Literal["", "nucleus", "cytoplasm", "anucleate", "spots"]]]
    cells: dict[str, Any] | None
    folder: Place | None
    results: Place | None
    run: dict[str, str | bool | int | float | None]
