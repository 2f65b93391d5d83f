"""Finding the images among files and folders."""

import os
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from chromacell.batch.folder.output import REPLACED, OutputFolder
from chromacell.batch.work.publish import OUTPUTS
from chromacell.io.errors import PathLike
from chromacell.io.images.read import is_image


class Input(NamedTuple):
    """A file, with how many parts of its path name it within what was given, or else a problem."""

    path: Path
    depth: int = 1
    problem: str = ""


def find_images(inputs: PathLike | Iterable[PathLike]) -> list[Path]:
    """List the images that a run would read."""
    return [each.path for each in find_inputs(inputs) if not each.problem]


def find_inputs(inputs: PathLike | Iterable[PathLike]) -> list[Input]:
    """Search folders to any depth. Each file comes once, and what runs have written never does."""
    given = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    written = cache(_written_by_runs)
    found: dict[Path, Input] = {}
    for path in (Path(os.path.abspath(each)) for each in given):  # noqa: PTH100 (keeps links)
        inside = [Input(path)]
        if path.is_dir() and not _is_zarr(path):
            inside = list(_walk(path, 1, set()))
        inside = [each for each in inside if each.path.name not in written(each.path.parent)]
        if not inside and path.is_dir() and not _is_zarr(path):
            inside = [Input(path, problem=f"{path} holds no images. Choose a folder that does.")]
        for each in inside:
            found.setdefault(Path(os.path.realpath(each.path)), each)
    return list(found.values())


def _walk(folder: Path, depth: int, seen: set[Path]) -> Iterator[Input]:
    seen.add(folder.resolve())
    try:
        paths = sorted(folder.iterdir())
    except OSError as error:
        yield Input(
            folder, depth, f"Cannot read {folder}: {error.strerror}. Check its permissions."
        )
        return
    for path in paths:
        if path.name.startswith("."):
            continue
        if is_image(path):
            yield Input(path, depth)
        elif path.is_dir() and path.resolve() not in seen:
            is_ours = path.name == REPLACED and OutputFolder(folder).is_used
            yield from () if is_ours else _walk(path, depth + 1, seen)


def _is_zarr(folder: Path) -> bool:
    return is_image(folder) or any((folder / name).is_file() for name in ("zarr.json", ".zattrs"))


def _written_by_runs(folder: Path) -> set[str]:
    return {f"{name}.{suffix}" for name in OutputFolder(folder).entries for suffix in OUTPUTS}
