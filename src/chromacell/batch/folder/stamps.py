"""Noticing that a file has changed, and knowing it again under another name."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

_HASHED_WHOLE = 32 << 20
_PIECES, _PIECE_BYTES = 32, 1 << 16


class Fingerprint(NamedTuple):
    """What is quickly known of some files. For small ones, both are the hash of every byte.

    Parameters
    ----------
    content
        Is the same for a copy. Of a slide it covers the size and pieces from all over.
    stamp
        Changes whenever the files do, since it covers the dates of what is not read whole.
    """

    content: str
    stamp: str


def fingerprint(path: Path) -> Fingerprint:
    if path.is_dir():
        files = {file.relative_to(path).as_posix(): file.stat() for file in _files_in(path)}
        dated = "".join(ascii((name, s.st_size, s.st_mtime_ns)) for name, s in files.items())
        sizes = ascii([(name, status.st_size) for name, status in files.items()])
        pieces = [_piece(path / name, 0) for name in list(files)[:: len(files) // _PIECES + 1]]
        return Fingerprint(_hash(sizes.encode(), *pieces), _hash(dated.encode()))
    if (size := (status := path.stat()).st_size) <= _HASHED_WHOLE:
        return Fingerprint(whole := _hash(path.read_bytes()), whole)
    pieces = [_piece(path, (size - _PIECE_BYTES) * at // (_PIECES - 1)) for at in range(_PIECES)]
    facts = (ascii(each).encode() for each in (size, (size, int(status.st_mtime))))
    return Fingerprint(*(_hash(fact, *pieces) for fact in facts))


def combined(parts: Sequence[Fingerprint]) -> Fingerprint:
    """Give the fingerprint of an image from those of its files."""
    if len(parts) == 1:
        return parts[0]
    return Fingerprint(*(_hash("".join(hashes).encode()) for hashes in zip(*parts, strict=True)))


def stamp(*paths: Path) -> str:
    return combined(list(map(fingerprint, paths))).stamp


def checksum(*paths: Path) -> str:
    """Hash every byte, however long that takes."""
    hashes = []
    for file in (file for path in paths for file in (_files_in(path) if path.is_dir() else [path])):
        with file.open("rb") as opened:
            hashes.append(hashlib.file_digest(opened, "sha256").digest())
    return _hash(*hashes)


def size_on_disk(path: Path) -> int | None:
    """Count the bytes of a file or a folder. What does not exist has no size."""
    if path.is_dir():
        return sum(file.stat().st_size for file in _files_in(path))
    return path.stat().st_size if path.exists() else None


def _hash(*contents: bytes) -> str:
    return hashlib.sha256(b"".join(contents)).hexdigest()[:32]


def _piece(path: Path, start: int) -> bytes:
    with path.open("rb") as file:
        file.seek(start)
        return file.read(_PIECE_BYTES)


def _files_in(folder: Path) -> list[Path]:
    # File managers leave such files in any folder that they show.
    litter = (".DS_Store", "._", "Thumbs.db", "desktop.ini")
    return sorted(p for p in folder.rglob("*") if p.is_file() and not p.name.startswith(litter))
