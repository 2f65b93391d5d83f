"""What we take from the JSON of other programs. Once checked, it can be used without a doubt."""

from functools import cache
from typing import Annotated, Any, NotRequired, Required, TypeAlias

from pydantic import Field, TypeAdapter, ValidationError
from typing_extensions import TypedDict

from chromacell.io.errors import DamageError

_Line: TypeAlias = list[Annotated[list[float], Field(min_length=2)]]
_Polygon: TypeAlias = list[Annotated[_Line, Field(min_length=1)]]
_Vertices: TypeAlias = list[tuple[float, float, float, float]]
_Byte: TypeAlias = Annotated[int, Field(ge=0, le=255)]

PARTS: dict[str, Any] = {"Point": _Line, "LineString": list[_Line], "Polygon": list[_Polygon]}
"""The coordinates of a geometry's parts, by its type without "Multi"."""


class _Plane(TypedDict, total=False):
    t: float
    z: float


class Geometry(TypedDict, total=False):
    type: Required[str]
    plane: _Plane | None
    coordinates: Any
    geometries: list["Geometry"]


class _Classification(TypedDict, total=False):
    name: str | float | None
    names: list[str]
    color: int | str | Annotated[list[_Byte], Field(min_length=3)] | None
    colorRGB: int | None


class _ExactShape(TypedDict):
    kind: str
    vertices: _Vertices
    holes: list[_Vertices]
    width: float


class _Properties(TypedDict, total=False):
    name: Any
    objectType: Any
    isMissing: Any
    classification: str | _Classification | None
    chromacell: _ExactShape


class Feature(TypedDict):
    geometry: Geometry | None
    nucleusGeometry: NotRequired[Geometry | None]
    properties: NotRequired[_Properties | None]


class Versioned(TypedDict):
    version: Any


class DrawnClass(TypedDict):
    value: int
    name: str
    color: str
    background: bool


class _Step(TypedDict, total=False):
    scale: list[float]
    translation: list[float]


class _Dataset(TypedDict):
    path: str
    coordinateTransformations: NotRequired[list[_Step] | None]


class _Axis(TypedDict):
    name: str
    type: NotRequired[str | None]
    unit: NotRequired[Any]


class _Multiscale(TypedDict, total=False):
    name: Any
    datasets: Required[Annotated[list[_Dataset], Field(min_length=1)]]
    axes: list[str | _Axis]
    coordinateTransformations: list[_Step] | None


class _Member(TypedDict):
    path: str


class _Lists(TypedDict, total=False):
    channels: list[dict[str, Any]]
    wells: list[_Member]
    images: list[_Member]


ZarrGroup = TypedDict(
    "ZarrGroup",
    {
        "multiscales": list[_Multiscale],
        "omero": _Lists,
        "plate": _Lists,
        "well": _Lists,
        "image-label": Any,
        "bioformats2raw.layout": Any,
    },
    total=False,
)


MicroManagerSummary = TypedDict(
    "MicroManagerSummary",
    {
        "ChNames": list[Any],
        "StagePositions": list[dict[str, Any]] | None,
        "InitialPositionList": list[dict[str, Any]] | None,
        "PixelSize_um": Any,
        "z-step_um": Any,
        "Interval_ms": Any,
    },
    total=False,
)


def checked(document: Any, schema: Any, name: str) -> Any:
    """Give the part of a document that a schema describes, or say where it breaks the schema."""
    try:
        return _adapter(schema).validate_python(document)
    except ValidationError as error:
        first = max(error.errors(), key=lambda each: len(each["loc"]))
        raise DamageError(f"{'.'.join(map(str, (name, *first['loc'])))}: {first['msg']}") from None


_adapter = cache(TypeAdapter)
