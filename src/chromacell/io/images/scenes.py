"""Choosing among the scenes of a file, which is parsed once however many of them are read."""

import os
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from chromacell.io.errors import PathLike, RefusedError, naming, reading, require_content
from chromacell.io.formats.detect import file_state, stored_scenes
from chromacell.io.formats.stored import StoredScene

_SCENES_SHOWN = 12


class Dataset:
    """The scenes of a file, and of the other files that it belongs with.

    Attributes
    ----------
    scenes
        The images, by names that differ. Side pictures and doubles are not among them.
    """

    def __init__(self, path: Path) -> None:
        require_content(path)
        self._states = {path: file_state(path)}
        with reading(path):
            listed = stored_scenes(path)
        real = Path(os.path.realpath(path)), Path(os.path.realpath(path.parent))
        listed = [replace(each, files=_as_given(each.files, path, *real)) for each in listed]
        named = dict(zip(_distinct([each.name for each in listed]), listed, strict=True))
        self.scenes = {n: each for n, each in named.items() if each.kind in ("specimen", "labels")}
        self._doubles = {name: each for name, each in named.items() if each.kind == "double"}
        self._held: dict[Path, list[str]] = {}
        for name, scene in self.scenes.items():
            for file in scene.files:
                self._held.setdefault(file, []).append(name)
        self._states = {file: file_state(file) for file in self._held} | self._states
        if not self.scenes:
            with naming(path):
                raise RefusedError("it shows only a slide's label or outline. Choose the scan.")
        if len(self._states) > 1 or len(self.scenes) > 1:
            _recent.appendleft(self)

    def held_in(self, path: Path) -> list[str]:
        """Name the scenes that a file has a part of. An index or a folder stands for all."""
        return self._held.get(path) or list(self.scenes)

    def choose(self, path: Path, wanted: int | str | None) -> str:
        if wanted is None and len(held := self.held_in(path)) == 1:
            return held[0]
        if wanted in self.scenes or wanted in self._doubles:
            return str(wanted)
        names = list(self.scenes)
        if str(wanted).isdecimal() and int(str(wanted)) < len(names):
            return names[int(str(wanted))]
        listed = ", ".join(f"{index}: {name!r}" for index, name in enumerate(names[:_SCENES_SHOWN]))
        listed += ", ..." * (len(names) > _SCENES_SHOWN)
        cause = f"it holds {len(names)} scenes" if wanted is None else f"it has no scene {wanted!r}"
        raise RefusedError(f"{cause}. Choose one with scene= or --scene ({listed}).")

    def scene(self, path: Path, wanted: int | str | None) -> StoredScene:
        name = self.choose(path, wanted)
        return self.scenes.get(name) or self._doubles[name]

    def is_current(self, files: Sequence[Path]) -> bool:
        return all(
            file in self._states and self._states[file] == file_state(file) for file in files
        )


_recent: deque[Dataset] = deque(maxlen=4)


def list_scenes(path: PathLike) -> list[str]:
    """Name the images in a file, without reading their pixels. Most files have one."""
    return list(Dataset(Path(path).absolute()).scenes)


def find_scene(path: Path, wanted: int | str | None) -> StoredScene:
    """Give a scene by its name or its index, or else the only one that the file holds."""
    with naming(path):
        return _dataset(path.absolute(), wanted).scene(path.absolute(), wanted)


def _dataset(path: Path, wanted: int | str | None) -> Dataset:
    """Parse a file, unless that was done lately and the scene's files are as they were."""
    for dataset in list(_recent):
        with suppress(RefusedError):
            if dataset.is_current([path]) and dataset.is_current(dataset.scene(path, wanted).files):
                return dataset
    return Dataset(path)


def _as_given(
    files: Sequence[Path], path: Path, real_path: Path, real_folder: Path
) -> tuple[Path, ...]:
    """Undo the following of links, since an image is named by where the user sees it."""
    beside = (path.parent / file.name if file.parent == real_folder else file for file in files)
    return tuple(path if f == real_path else b for f, b in zip(files, beside, strict=True)) or (
        path,
    )


def _distinct(names: Sequence[str]) -> list[str]:
    if all(names) and len(set(names)) == len(names):
        return list(names)
    return [f"{name or 'scene'} {index}" for index, name in enumerate(names)]
