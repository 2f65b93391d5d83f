"""One-line errors that name the file."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

PathLike: TypeAlias = str | os.PathLike[str]

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class RefusedError(ValueError):
    """A cause and its remedy, to which `reading` adds the name of the file."""


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Name the file in whatever goes wrong while it is read."""
    try:
        yield
    except RefusedError as error:
        raise ValueError(f"Cannot read {path}: {error}") from None
    except MemoryError:
        raise ValueError(f"Cannot read {path}: it does not fit in memory.") from None
    # Decoders meet damaged bytes with every kind of exception, from KeyError to struct.error.
    except Exception as error:
        if isinstance(error, OSError) and error.filename is not None:
            raise type(error)(f"Cannot read {path}: {error.strerror}.") from error
        detail = " ".join(str(error).split())[:160] or type(error).__name__
        raise ValueError(
            f"Cannot read {path}: it is damaged or cut short ({detail}). Copy or export it again."
        ) from error


@contextmanager
def about(path: Path) -> Iterator[None]:
    """Name the file whose content a ValueError is about."""
    try:
        yield
    except ValueError as error:
        if f"{path}:" in str(error):
            raise
        raise ValueError(f"Cannot use {path}: {error}") from None


@contextmanager
def writing_to(place: Path) -> Iterator[None]:
    """Name the file or folder, and the remedy, if the system refuses a write."""
    try:
        yield
    except OSError as error:
        if error.errno is None:
            raise
        remedy = "Choose a place that you may write to, and close any program that has a file open"
        if error.errno in NO_ROOM:
            remedy = "Make room, and run again. What was finished is kept"
        raise type(error)(f"Cannot write to {place}: {error.strerror}. {remedy}.") from error


def require_content(path: Path, max_bytes: float = float("inf")) -> None:
    """Refuse a file that is missing, empty or too large."""
    if not path.exists():
        raise FileNotFoundError(f"Cannot read {path}: there is no such file. Check the name.")
    if path.is_dir():
        return
    size = path.stat().st_size
    if size == 0:
        raise ValueError(f"Cannot read {path}: the file is empty. Copy or export it again.")
    if size > max_bytes:
        raise ValueError(
            f"Cannot read {path}: it has {size >> 20} MiB, and the limit for its kind is "
            f"{int(max_bytes) >> 20} MiB. Split it."
        )
