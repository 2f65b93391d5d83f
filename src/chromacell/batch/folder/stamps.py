"""Noticing that a file has changed."""

import hashlib
from pathlib import Path

_HASHED_WHOLE = 32 << 20
_PIECES, _PIECE_BYTES = 32, 1 << 16


def stamp(path: Path) -> str:
    """Fingerprint a file's content. A slide goes by its size, its date and pieces from all over.

    A Zarr folder goes by the names, sizes and dates of its files.
    """
    content = hashlib.sha256()
    if path.is_dir():
        for file in sorted(_files_in(path)):
            status = file.stat()
            name = file.relative_to(path).as_posix()
            content.update(ascii((name, status.st_size, status.st_mtime_ns)).encode())
    elif (status := path.stat()).st_size <= _HASHED_WHOLE:
        content.update(path.read_bytes())
    else:
        content.update(ascii((status.st_size, int(status.st_mtime))).encode())
        with path.open("rb") as opened:
            for piece in range(_PIECES):
                opened.seek((status.st_size - _PIECE_BYTES) * piece // (_PIECES - 1))
                content.update(opened.read(_PIECE_BYTES))
    return content.hexdigest()[:32]


def size_on_disk(path: Path) -> int | None:
    """Count the bytes of a file or a folder. What does not exist has no size."""
    if path.is_dir():
        return sum(file.stat().st_size for file in _files_in(path))
    return path.stat().st_size if path.exists() else None


def _files_in(folder: Path) -> list[Path]:
    # File managers leave such files in any folder that they show.
    litter = (".DS_Store", "._", "Thumbs.db", "desktop.ini")
    return [p for p in folder.rglob("*") if p.is_file() and not p.name.startswith(litter)]
