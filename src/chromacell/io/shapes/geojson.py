"""GeoJSON as QuPath speaks it: x before y, in pixels, with whole numbers at pixel corners."""

from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias

import numpy as np
import orjson
import shapely
from numpy.typing import NDArray

from chromacell.atomic import atomic_path
from chromacell.io.errors import PathLike, RefusedError
from chromacell.io.schemas import PARTS, Feature, checked
from chromacell.io.shapes.rings import Polygon, on_plane
from chromacell.model.classes import PixelClass
from chromacell.shapes import Shape

Json: TypeAlias = dict[str, Any]

MISSING_CORE = "Missing core*"

_QUPATH_GRID = 0.01  # it rounds every vertex to this, which could make rings cross again


def write_features(path: PathLike, features: Iterable[Json], **members: Any) -> None:
    """Write a collection, a feature a line, without holding it in memory."""
    with atomic_path(path) as scratch, scratch.open("wb") as file:
        file.write(orjson.dumps({"type": "FeatureCollection", **members})[:-1] + b',"features":[')
        for index, each in enumerate(features):
            file.write(b",\n" if index else b"\n")
            file.write(orjson.dumps(each, option=orjson.OPT_SERIALIZE_NUMPY))
        file.write(b"\n]}\n")


def cell_feature(
    label: int, t: int, z: int, polygons: list[Polygon], pixel_class: PixelClass | None
) -> Json:
    return _feature(_area(polygons), t, z, pixel_class, objectType="detection", name=str(label))


def cell_object(
    label: int,
    t: int,
    z: int,
    cell: list[Polygon],
    nucleus: list[Polygon] | None,
    pixel_class: PixelClass | None,
    **properties: Any,
) -> Json:
    """Describe a cell. QuPath looks for its nucleus beside the geometry, not in the properties."""
    feature = _feature(
        _area(cell), t, z, pixel_class, objectType="cell", name=str(label), **properties
    )
    return feature | ({"nucleusGeometry": _geometry(_area(nucleus), t, z)} if nucleus else {})


def shape_feature(shape: Shape, pixel_class: PixelClass | None, **properties: Any) -> Json:
    """Describe a shape as an annotation. One that is not on a YX plane is seen from above."""
    outline, *holes = (
        np.ascontiguousarray(ring[:, [3, 2]] + 0.5) for ring in (shape.outline(), *shape.holes)
    )
    geometry: tuple[str, Any]
    if shape.kind == "pixels" or np.ptp(outline, axis=0).max() <= _QUPATH_GRID:
        geometry = "MultiPoint", outline
    elif shape.is_stroke or not (polygons := _valid_polygons(outline, holes)):
        geometry = "LineString", outline
    else:
        geometry = _area(polygons)
    t, z = (max(round(float(at)), 0) for at in shape.vertices[0, :2])
    return _feature(geometry, t, z, pixel_class, objectType="annotation", **properties)


def features_of(document: Any) -> list[Json]:
    """List the features of a collection, of a bare list, or of one feature or geometry."""
    items = document if isinstance(document, list) else [document]
    if not all(isinstance(item, dict) and "type" in item for item in items):
        raise RefusedError("it is JSON, but not GeoJSON. In QuPath, export the objects as GeoJSON.")
    listed = (checked(item.get("features", [item]), list[Any], "features") for item in items)
    features = (each for some in listed for each in some)
    bare = ({"geometry": f} if isinstance(f, dict) and "geometry" not in f else f for f in features)
    return [checked(each, Feature, f"feature {at}") for at, each in enumerate(bare, 1)]


def classification(feature: Json) -> tuple[str, str | None]:
    """Give the name and the colour of a feature's class, as far as it has them."""
    properties = feature.get("properties") or {}
    if properties.get("isMissing"):  # a core of a tissue microarray
        return MISSING_CORE, None
    found = properties.get("classification") or {}
    if isinstance(found, str):
        return found, None
    name = found.get("name") or ": ".join(found.get("names", []))
    color = found.get("color", found.get("colorRGB"))
    if isinstance(color, int):  # packed, before QuPath 0.4
        return str(name), f"#{color & 0xFFFFFF:06x}"
    return str(name), "#" + bytes(color[:3]).hex() if isinstance(color, list) else None


def shapes_of(geometry: Json | None, name: str, plane: Json | None = None) -> Iterator[Shape]:
    if geometry is None:
        return
    plane = geometry.get("plane") or plane or {}
    t, z = plane.get("t", 0), plane.get("z", 0)
    kind = geometry["type"]
    if kind == "GeometryCollection":
        for member in geometry.get("geometries", ()):
            yield from shapes_of(member, name, plane)
        return
    if (single := kind.removeprefix("Multi")) not in PARTS:
        raise RefusedError(f"it holds a geometry of type {kind!r}, which GeoJSON does not have.")
    coordinates = checked(geometry.get("coordinates"), list[Any], "coordinates")
    parts = [part for part in (coordinates if single != kind else [coordinates]) if part != []]
    parts = checked(parts, PARTS[single], "coordinates")
    if single == "Point":
        if parts:
            yield Shape("pixels", on_plane(np.floor(_points(parts)), t, z), name)
    elif single == "LineString":
        yield from (Shape("path", on_plane(_points(part) - 0.5, t, z), name) for part in parts)
    else:
        for part in parts:
            outer, *holes = (on_plane(_opened(_points(ring)) - 0.5, t, z) for ring in part)
            yield Shape("polygon", outer, name, holes=tuple(holes))


def _area(polygons: list[Polygon]) -> tuple[str, Any]:
    return ("Polygon", polygons[0]) if len(polygons) == 1 else ("MultiPolygon", polygons)


def _valid_polygons(outline: NDArray[Any], holes: list[NDArray[Any]]) -> list[Polygon]:
    """Cover what a shape does with rings that never cross, as QuPath's geometry library demands."""
    area = shapely.difference(
        _filled(outline), shapely.union_all([*map(_filled, holes)]), grid_size=_QUPATH_GRID
    )
    parts = [part for part in shapely.get_parts(area) if part.area]
    return [[*map(shapely.get_coordinates, shapely.get_rings(part))] for part in parts]


def _filled(ring: NDArray[Any]) -> Any:
    """Fill a ring by the even-odd rule, as `Shape.covers` does."""
    mended = shapely.make_valid(shapely.Polygon(ring if len(ring) > 2 else None))
    return shapely.MultiPolygon([p for p in shapely.get_parts(shapely.get_parts(mended)) if p.area])


def _feature(
    figure: tuple[str, Any], t: int, z: int, pixel_class: PixelClass | None, **properties: Any
) -> Json:
    if pixel_class is not None:
        color = list(bytes.fromhex(pixel_class.color[1:]))
        properties["classification"] = {"name": pixel_class.name, "color": color}
    return {"type": "Feature", "geometry": _geometry(figure, t, z), "properties": properties}


def _geometry(figure: tuple[str, Any], t: int, z: int) -> Json:
    geometry = {"type": figure[0], "coordinates": figure[1]}
    return geometry | ({"plane": {"c": -1, "z": z, "t": t}} if t or z else {})


def _points(coordinates: Any) -> NDArray[np.float64]:
    return np.array([point[:2] for point in coordinates], float)


def _opened(ring: NDArray[np.float64]) -> NDArray[np.float64]:
    return ring[:-1] if len(ring) > 1 and (ring[0] == ring[-1]).all() else ring
