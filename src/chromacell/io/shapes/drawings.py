"""Saving shapes with their classes, and loading ours, QuPath's and ImageJ's."""

import json
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from chromacell.errors import InputError
from chromacell.image import Image
from chromacell.io.errors import PathLike, RefusedError, reading, require_content
from chromacell.io.images.source import stem_of
from chromacell.io.schemas import DrawnClass, Versioned, checked
from chromacell.io.shapes import geojson, imagej
from chromacell.io.shapes.containers import MAX_DRAWING_BYTES, unpack
from chromacell.model.classes import MAX_CLASSES, PixelClass, default_class
from chromacell.shapes import Shape

VERSION = 1

_OURS = "chromacell"


class Drawing(NamedTuple):
    """Shapes, from the bottom one to the top one, and the classes that they name."""

    shapes: list[Shape]
    classes: list[PixelClass]


def write_shapes(
    path: PathLike, shapes: Sequence[Shape], classes: Sequence[PixelClass] = ()
) -> None:
    """Save shapes and classes exactly, as GeoJSON that QuPath opens too."""
    if Path(path).suffix.lower() not in (".geojson", ".json"):
        raise InputError(f"Cannot write shapes to {path}. End the name in .geojson.")
    by_name = {each.name: each for each in _completed(classes, shapes, {})}
    features = (
        geojson.shape_feature(shape, by_name.get(shape.class_name), **{_OURS: _exact(shape)})
        for shape in shapes
    )
    listed = [asdict(each) | {"value": int(each.value)} for each in by_name.values()]
    geojson.write_features(path, features, **{_OURS: {"version": VERSION, "classes": listed}})


def read_shapes(path: PathLike, image: Image | None = None) -> Drawing:
    """Load shapes that `write_shapes` saved, QuPath's GeoJSON, or ImageJ's ROIs.

    They may be packed in a ``.zip`` or a ``.gz``. A shape's class is its classification, or else
    its name, or else the name of the file.

    Parameters
    ----------
    image
        The image that the shapes were drawn on. It tells whether the slices that another program
        counted are depths or time points.
    """
    path = Path(path)
    require_content(path, MAX_DRAWING_BYTES)
    with reading(path):
        rois, features, header = _contents(path, image)
        if header is not None:
            return _from_ours(header, features)
        shapes = _placed([*rois, *(s for each in features for s in _from_qupath(each))], image)
        nameless = "unclassified" if any(shape.class_name for shape in shapes) else stem_of(path)
        shapes = [
            each if each.class_name else replace(each, class_name=nameless) for each in shapes
        ]
        return Drawing(shapes, _completed((), shapes, dict(map(geojson.classification, features))))


def read_objects(path: Path, image: Image, nuclei: bool) -> list[Shape]:
    """Load shapes that may each have a name of their own. `nuclei` stand in for QuPath's cells."""
    require_content(path, MAX_DRAWING_BYTES)
    with reading(path):
        rois, features, header = _contents(path, image)
        if header is not None:
            return _from_ours(header, features).shapes
        for feature in features if nuclei else ():
            feature["geometry"] = feature.get("nucleusGeometry") or feature["geometry"]
        return _placed([*rois, *(s for each in features for s in _from_qupath(each))], image)


def _contents(path: Path, image: Image | None) -> tuple[list[Shape], list[geojson.Json], Any]:
    """Give a file's ROIs, its GeoJSON features, and the header if it is one of ours."""
    rois, texts = unpack(path)
    if rois:
        return imagej.read_rois(rois, image), [], None
    try:
        # QuPath writes NaN for a missing measurement, which only this parser takes.
        documents = [json.loads(text.decode("utf-8-sig")) for text in texts]
    except UnicodeDecodeError:
        raise RefusedError("it is not GeoJSON in UTF-8, nor named .roi or .zip.") from None
    features = [feature for each in documents for feature in geojson.features_of(each)]
    return [], features, documents[0].get(_OURS) if isinstance(documents[0], dict) else None


def _exact(shape: Shape) -> geojson.Json:
    vertices, *holes = (
        np.ascontiguousarray(ring, float if ring.dtype.kind == "f" else np.int64)
        for ring in (shape.vertices, *shape.holes)
    )
    return {"kind": shape.kind, "vertices": vertices, "width": float(shape.width), "holes": holes}


def _from_ours(header: geojson.Json, features: list[geojson.Json]) -> Drawing:
    if checked(header, Versioned, _OURS)["version"] != VERSION:
        raise RefusedError(
            f"it has format version {header['version']!r}, and this release reads version "
            f"{VERSION}. Upgrade napari-chromacell."
        )
    listed = checked(header.get("classes"), list[DrawnClass], "classes")
    classes = [PixelClass(**each) for each in listed]
    if not len(classes) == len({c.value for c in classes}) == len({c.name for c in classes}):
        raise RefusedError("two of its classes have the same name or value. Make them differ.")
    shapes = []
    for feature in features:
        if (exact := (feature.get("properties") or {}).get(_OURS)) is None:
            shapes += _from_qupath(feature)
            continue
        vertices, *holes = (np.array(ring, float) for ring in (exact["vertices"], *exact["holes"]))
        name = geojson.classification(feature)[0]
        shapes.append(Shape(exact["kind"], vertices, name, float(exact["width"]), tuple(holes)))
    return Drawing(shapes, _completed(classes, shapes, {}))


def _from_qupath(feature: geojson.Json) -> list[Shape]:
    name = geojson.classification(feature)[0] or (feature.get("properties") or {}).get("name")
    return list(geojson.shapes_of(feature["geometry"], str(name or "")))


def _placed(shapes: list[Shape], image: Image | None) -> list[Shape]:
    if image is not None and image.n_times > 1 and image.volume_shape[0] == 1:
        # ImageJ and QuPath take the planes of a plain stack for depths.
        for ring in (ring for shape in shapes for ring in (shape.vertices, *shape.holes)):
            ring[:, 0], ring[:, 1] = ring[:, 0] + ring[:, 1], 0
    return shapes


def _completed(
    classes: Sequence[PixelClass], shapes: Sequence[Shape], colors: dict[str, Any]
) -> list[PixelClass]:
    """Add a class for each name that only the shapes have."""
    known = {"", *(each.name for each in classes)}
    names = [name for name in dict.fromkeys(s.class_name for s in shapes) if name not in known]
    free = sorted(set(range(1, MAX_CLASSES + 1)) - {each.value for each in classes})
    if len(names) > len(free):
        raise RefusedError(
            f"the shapes have {len(names) + len(classes)} different names, and the limit is "
            f"{MAX_CLASSES} classes. Give the shapes of one class the same name."
        )
    added = [default_class(value, name) for value, name in zip(free, names, strict=False)]
    return [*classes, *(replace(c, color=colors.get(c.name) or c.color) for c in added)]
