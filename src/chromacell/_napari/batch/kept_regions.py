"""The regions of a run, kept beside its results so that it can be resumed on another day."""

from collections.abc import Sequence
from pathlib import Path

from chromacell.shapes import Shape


def keep_regions(image: Path, out: Path, regions: Sequence[Shape]) -> None:
    from chromacell.io.shapes.drawings import write_shapes

    if regions:
        write_shapes(_path(image, out), regions, [])
    else:
        _path(image, out).unlink(missing_ok=True)


def kept_regions(image: Path, out: Path) -> list[Shape]:
    if not _path(image, out).is_file():
        return []
    from chromacell.io.shapes.drawings import read_shapes

    return list(read_shapes(_path(image, out))[0])


def _path(image: Path, out: Path) -> Path:
    return out / f"{image.name}.regions.geojson"
