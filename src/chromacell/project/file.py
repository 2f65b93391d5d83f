"""The project file: a zip of one JSON document, a model file and files of saved cells."""

import json
import os
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict, fields, replace
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from chromacell.atomic import atomic_path
from chromacell.batch.settings import RunSettings
from chromacell.cells.setup import CellSetup
from chromacell.errors import InputError
from chromacell.image import checked_spacing
from chromacell.io.errors import (
    DamageError,
    PathLike,
    RefusedError,
    reading,
    require_content,
    writing_to,
)
from chromacell.io.images.source import ImageSource
from chromacell.io.schemas import checked
from chromacell.learning.settings import TrainSettings
from chromacell.model.classes import PixelClass
from chromacell.model.file import load_model
from chromacell.model.model import Model
from chromacell.model.samples import Samples
from chromacell.project.classes import all_samples, as_in_model
from chromacell.project.image import DRAWING_KINDS, Edits, ProjectImage, Sampled
from chromacell.project.project import Project
from chromacell.project.schema import Document, Place, StoredEdits, StoredShape, StoredSource
from chromacell.shapes import Shape

SUFFIX = ".chromaproj"
FORMAT, VERSION = "chromacell project", 1
_DOCUMENT, _MODEL = "project.json", "model.chromacell"
_FREE_BYTES = 2**28  # Past this, a small file may not unpack to much more than its size.


def save_project(path: PathLike, project: Project) -> None:
    """Write a project as one file of plain data, usually ``NAME.chromaproj``.

    Images are named by their paths, both from the file and in full, so that it can be moved with
    them or alone.
    """
    path = Path(path).absolute()
    members = {}
    if project.classifier:
        members[_MODEL] = _model_bytes(project.classifier, all_samples(project))
    images = []
    for index, (name, entry) in enumerate(project.images.items()):
        images.append({"name": name} | _image_data(entry, path.parent))
        if entry.edits:
            members[f"{index}.cells.npz"] = entry.edits.found
    document = {
        "format": FORMAT,
        "version": VERSION,
        "images": images,
        "current": project.current,
        "assumed_axes": project.assumed_axes,
        "assumed_spacing": project.assumed_spacing,
        "assumed_from": project.assumed_from,
        "classes": list(map(asdict, project.classes)),
        "training": asdict(project.training),
        "kept": len(project.kept),
        "learned_from": project.learned_from,
        "taught_from": project.taught_from,
        "roles": list(project.roles.items()),
        "cells": project.cells and project.cells.to_data(),
        "folder": project.folder and _place(path.parent, project.folder),
        "results": project.results and _place(path.parent, project.results),
        "run": asdict(project.run),
    }
    with writing_to(path), atomic_path(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        archive.writestr(_DOCUMENT, json.dumps(document, default=float), zipfile.ZIP_DEFLATED, 1)
        for name, content in members.items():
            archive.writestr(name, content)


def load_project(path: PathLike) -> Project:
    """Open a project. Nothing in it is run, and no image is read.

    An image that is neither beside it as before, nor where it was, `is_missing`.
    """
    path = Path(path).absolute()
    require_content(path)
    with reading(path), zipfile.ZipFile(path) as archive:
        if (
            sum(each.file_size for each in archive.infolist())
            > _FREE_BYTES + 20 * path.stat().st_size
        ):
            raise RefusedError("it would unpack to far more than its size. Use another copy.")
        has_document = _DOCUMENT in archive.namelist()
        document = json.loads(archive.read(_DOCUMENT)) if has_document else None
        if not isinstance(document, dict) or document.get("format") != FORMAT:
            raise RefusedError(f"it is no ChromaCell project. Choose a {SUFFIX} file.")
        if (version := checked(document.get("version"), int, "version")) > VERSION:
            raise RefusedError(
                f"it has format version {version}, newer than the {VERSION} that this release "
                "reads. Upgrade napari-chromacell."
            )
        return _project(checked(document, Document, "project"), archive, path.parent)


@contextmanager
def scratch_file(name: str, content: bytes = b"") -> Iterator[Path]:
    """Yield the path of a file that lasts for the block, for the formats that a project embeds."""
    with TemporaryDirectory() as folder:
        (path := Path(folder, name)).write_bytes(content)
        yield path


@lru_cache(maxsize=1)
def _model_bytes(model: Model, samples: tuple[Samples, ...]) -> bytes:
    with scratch_file(_MODEL) as path:
        replace(model, samples=as_in_model(samples)).save(path)
        return path.read_bytes()


def _place(home: Path, path: Path) -> Place:
    with suppress(ValueError):  # There is no way from one drive to another.
        return Path(os.path.relpath(path, home)).as_posix(), path.as_posix()
    return path.as_posix(), path.as_posix()


def _found(home: Path, place: Place) -> Path:
    beside, before = Path(os.path.normpath(home / place[0])), Path(place[1])
    return beside if beside.exists() or not before.exists() else before


def _image_data(entry: ProjectImage, home: Path) -> dict[str, Any]:
    data: dict[str, Any] = {"axes": entry.axes, "spacing": dict(entry.spacing)}
    if source := entry.source:
        files = source.files if source.files != (source.path,) else ()
        data["source"] = {key: getattr(source, key) for key in StoredSource.__annotations__}
        data["source"] |= {
            "path": _place(home, source.path),
            "files": [_place(home, f) for f in files],
        }
    data["edits"] = entry.edits and {
        key: getattr(entry.edits, key) for key in StoredEdits.__annotations__
    }
    data["sampled"] = entry.sampled and entry.sampled[1:]
    data |= {kind: list(map(_shape_data, getattr(entry, kind))) for kind in DRAWING_KINDS}
    return {key: value for key, value in data.items() if value}


def _shape_data(shape: Shape) -> StoredShape:
    rings = [ring.tolist() for ring in (shape.vertices, *shape.holes)]
    return {"kind": shape.kind, "name": shape.class_name, "width": shape.width, "rings": rings}


def _shape(data: StoredShape) -> Shape:
    vertices, *holes = map(np.array, data["rings"] or [[]])
    return Shape(data["kind"], vertices, data["name"], data["width"], tuple(holes))


def _project(data: Document, archive: zipfile.ZipFile, home: Path) -> Project:
    model = _model(archive.read(_MODEL)) if _MODEL in archive.namelist() else None
    samples = model.samples if model else ()
    own_samples, images = iter(samples[data["kept"] :]), {}
    for index, stored in enumerate(data["images"]):
        parts: dict[str, Any] = {k: tuple(map(_shape, stored.get(k, ()))) for k in DRAWING_KINDS}
        if source := stored.get("source"):
            files = tuple(_found(home, each) for each in source["files"])
            moved: dict[str, Any] = {**source, "path": _found(home, source["path"]), "files": files}
            parts["source"] = ImageSource(**moved)
        if "edits" in stored:
            parts["edits"] = Edits(archive.read(f"{index}.cells.npz"), **stored["edits"])
        if "sampled" in stored and (own := next(own_samples, None)):
            parts["sampled"] = Sampled(own, *stored["sampled"])
        spacing = checked_spacing(stored.get("spacing", {}))
        images[stored["name"]] = ProjectImage(axes=stored.get("axes"), spacing=spacing, **parts)
    if len({each["value"] for each in data["classes"]}) < max(len(data["classes"]), 1):
        raise DamageError("its classes are missing, or come twice")
    return Project(
        images=images,
        current=data["current"] if data["current"] in images else None,
        assumed_axes=data["assumed_axes"],
        assumed_spacing=checked_spacing(data["assumed_spacing"]),
        assumed_from=data["assumed_from"],
        classes=tuple(PixelClass(**each) for each in data["classes"]),
        training=_settings(TrainSettings, data["training"]),
        kept=samples[: data["kept"]],
        classifier=model,
        learned_from=data["learned_from"],
        taught_from=tuple(data.get("taught_from", ())),
        roles=dict(data["roles"]),
        cells=None if data["cells"] is None else CellSetup.from_data(data["cells"]),
        folder=data["folder"] and _found(home, data["folder"]),
        results=data["results"] and _found(home, data["results"]),
        run=_settings(RunSettings, data["run"]),
    )


def _model(content: bytes) -> Model:
    with scratch_file(_MODEL, content) as path:
        try:
            return load_model(path)
        except InputError as error:
            raise RefusedError(str(error).replace(str(path), "its model")) from None


def _settings(kind: Any, values: Mapping[str, Any]) -> Any:
    if unknown := values.keys() - {each.name for each in fields(kind)}:
        raise DamageError(f"it has the unknown setting {min(unknown)}")
    return kind(**values)
