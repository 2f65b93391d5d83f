"""Searching folders for the files that may hold a specimen."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from chromacell.io.formats.detect import first_bytes, is_image
from chromacell.io.formats.marks import OVERLAY_COMMENT
from chromacell.io.images.channel_words import THUMBNAIL
from chromacell.io.images.source import stem_of

# Bins, snapshots and thumbnails, of Windows, macOS and network drives.
_SYSTEM_FOLDER = re.compile(
    r"\$recycle\.bin|recycler|system volume information|__macosx|lost\+found|[@#~]snapshots?"
    r"|[@#]recycle|@eadir|@recently-snapshot|@__thumb",
    re.IGNORECASE,
)
_PROGRAMS_OWN = {"data": "project.qpproj", "replaced": ".chromacell"}  # by what lies beside them
_SIDE_PICTURE = re.compile(
    r"(?P<of>.+?)[ _.-]+(label|macro|thumb|thumbnail|overview|preview)([ _]?image)?", re.IGNORECASE
)
_LABEL_FILE = re.compile(r".+\.(classes|cells|tracks)\.ome\b.*", re.IGNORECASE)


class FoundFile(NamedTuple):
    """A file that was given itself, or that lies `depth` parts down in a folder that was."""

    path: Path
    depth: int = 1
    is_given: bool = False
    problem: str = ""


def walk(folder: Path, depth: int = 1, seen: set[Path] | None = None) -> Iterator[FoundFile]:
    """Yield the image files of a folder, and of the folders in it."""
    seen = set() if seen is None else seen
    seen.add(folder.resolve())
    try:
        paths = sorted(path for path in folder.iterdir() if not path.name.startswith((".", "~$")))
    except OSError as error:
        problem = f"Cannot read {folder}: {error.strerror}. Check its permissions."
        yield FoundFile(folder, depth=depth, problem=problem)
        return
    images = [path for path in paths if is_image(path)]
    names = {name for path in images for name in (path.name, stem_of(path))}
    for path in images:
        if not (_is_side_picture(path, names) or is_output(path)):
            yield FoundFile(path, depth=depth)
    for path in filter(Path.is_dir, sorted(set(paths) - set(images))):
        if not _is_litter(path) and path.resolve() not in seen:
            yield from walk(path, depth + 1, seen)


def is_output(path: Path) -> bool:
    """Tell whether a file is a run's labels or overlay, or a copy of them."""
    if has_label_name(path):
        return True
    if path.suffix.lower() not in (".jpg", ".jpeg", ".png"):
        return False
    # Overlays were not always marked, but a run writes none without its classes.
    name = path.name.removesuffix(".overlay.jpg")
    if name != path.name and any(
        os.path.lexists(path.with_name(f"{name}.classes.ome.{end}")) for end in ("tif", "zarr")
    ):
        return True
    with suppress(OSError):
        return OVERLAY_COMMENT in first_bytes(path)
    return False


def has_label_name(path: Path) -> bool:
    return _LABEL_FILE.fullmatch(path.name) is not None


def _is_side_picture(path: Path, neighbours: set[str]) -> bool:
    """Tell whether a file is the label or a small view of the image that it is named after."""
    named = _SIDE_PICTURE.fullmatch(stem_of(path))
    return bool((named and named["of"] in neighbours) or THUMBNAIL.search(stem_of(path)))


def _is_litter(folder: Path) -> bool:
    if mark := _PROGRAMS_OWN.get(folder.name):
        return folder.with_name(mark).exists()
    return _SYSTEM_FOLDER.fullmatch(folder.name) is not None
