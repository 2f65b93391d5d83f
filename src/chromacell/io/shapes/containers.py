"""Getting at the ROIs or the GeoJSON in a file, which may be packed."""

import gzip
import re
import zipfile
from pathlib import Path

from chromacell.io.errors import RefusedError

SHAPE_SUFFIXES = (".geojson", ".json", ".geojson.gz", ".json.gz", ".roi", ".zip")
MAX_DRAWING_BYTES = 1 << 30

_MEMBER = re.compile(r"(.*/)?[^./][^/]*\.(roi|geojson|json)", re.IGNORECASE)


def is_drawing(path: Path) -> bool:
    """Tell by its name whether a file may hold shapes."""
    return path.name.lower().endswith(SHAPE_SUFFIXES)


def holds_shapes(path: Path) -> bool:
    """Tell a file of shapes from any other ZIP archive, without unpacking it."""
    if path.suffix.lower() != ".zip":
        return is_drawing(path)
    try:
        with zipfile.ZipFile(path) as archive:
            return any(not each.filename.lower().endswith(".json") for each in _members(archive))
    except (OSError, zipfile.BadZipFile):
        return False


def unpack(path: Path) -> tuple[list[tuple[str, bytes]], list[bytes]]:
    """Give the name and the content of each ImageJ ROI, and the content of each GeoJSON file."""
    if path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path) as archive:
            members = _members(archive)
            _require_limit(sum(each.file_size for each in members))
            contents = [(Path(each.filename), archive.read(each)) for each in members]
        if not contents:
            raise RefusedError(
                "it holds neither ImageJ ROIs nor GeoJSON. Save them from the ROI Manager, or "
                "export them from QuPath."
            )
    elif path.suffix.lower() == ".gz":
        with gzip.open(path) as file:
            _require_limit(file.seek(MAX_DRAWING_BYTES + 1))
            file.rewind()
            contents = [(path, file.read())]
    else:
        contents = [(path, path.read_bytes())]
    rois = [(name.stem, content) for name, content in contents if name.suffix.lower() == ".roi"]
    return rois, [content for name, content in contents if name.suffix.lower() != ".roi"]


def _members(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    return [each for each in archive.infolist() if _MEMBER.fullmatch(each.filename)]


def _require_limit(size: int) -> None:
    if size > MAX_DRAWING_BYTES:
        raise RefusedError(
            f"it unpacks to over the limit of {MAX_DRAWING_BYTES >> 20} MiB. Split it."
        )
