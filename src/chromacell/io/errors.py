"""One-line errors that name the file."""

import errno
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path
from traceback import walk_tb
from typing import TypeAlias

from chromacell.errors import InputError

PathLike: TypeAlias = str | os.PathLike[str]

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_DECODERS = re.compile(
    r"(PIL|imagecodecs|tifffile|openslide|pydicom|zarr|numcodecs|liffile|nd2|pylibCZIrw|roifile"
    r"|json|xml|configparser|zipfile|gzip|zlib|struct|pandas\.io)\b"
)


class RefusedError(InputError):
    """A cause and its remedy, to which `naming` or `reading` adds the name of the file."""


class DamageError(InputError):
    """What our own checks find wrong with a file's content. `reading` reports it as damage."""


_NEVER_FROM_DAMAGE = (RefusedError, MemoryError, ImportError, NameError, Warning)


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Name the file in a refusal, be it ours or the system's."""
    try:
        yield
    except RefusedError as error:
        raise InputError(f"Cannot read {path}: {error}") from None
    except MemoryError:
        raise InputError(f"Cannot read {path}: it does not fit in memory.") from None
    except OSError as error:
        if error.filename is None:
            raise
        raise type(error)(f"Cannot read {path}: {error.strerror}.") from error


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Act as `naming`, and report what a decoder raises, or what we refuse, as damage."""
    with naming(path):
        try:
            yield
        except Exception as error:
            if not _tells_of_damage(error):
                raise
            detail = " ".join(str(error).split())[:160] or type(error).__name__
            raise InputError(
                f"Cannot read {path}: it is damaged or cut short ({detail}). "
                "Copy or export it again."
            ) from error


def _tells_of_damage(error: Exception) -> bool:
    """Go by where an error arose, since decoders meet bad bytes with every kind of exception."""
    is_of_system = isinstance(error, OSError) and error.filename is not None
    if is_of_system or isinstance(error, _NEVER_FROM_DAMAGE):
        return False
    callers = [frame.f_globals.get("__name__", "") for frame, _ in walk_tb(error.__traceback__)]
    below_us = takewhile(lambda name: not name.startswith("chromacell."), reversed(callers))
    # A decoder in C leaves no frame, but has its own class of error.
    is_a_decoders = any(map(_DECODERS.match, (*below_us, type(error).__module__)))
    return is_a_decoders or isinstance(error, InputError | UnicodeDecodeError)


@contextmanager
def about(path: Path) -> Iterator[None]:
    """Name the file whose content a user's mistake is about."""
    try:
        yield
    except InputError as error:
        if f"{path}:" in str(error):
            raise
        raise InputError(f"Cannot use {path}: {error}") from None


@contextmanager
def writing_to(place: Path) -> Iterator[None]:
    """Name the file or folder, and the remedy, if the system refuses a write."""
    try:
        yield
    except OSError as error:
        if error.errno is None:
            raise
        remedy = "Choose a place that you may write to, and close any program that has a file open"
        if is_disk_full(error):
            remedy = "Make room, and run again. What was finished is kept"
        raise type(error)(f"Cannot write to {place}: {error.strerror}. {remedy}.") from error


def is_disk_full(error: BaseException) -> bool:
    return getattr(error, "errno", None) in _NO_ROOM


def require_content(path: Path, max_bytes: float = float("inf")) -> None:
    """Refuse a file that is missing, empty or too large."""
    if not path.exists():
        raise FileNotFoundError(f"Cannot read {path}: there is no such file. Check the name.")
    if path.is_dir():
        return
    size = path.stat().st_size
    if size == 0:
        raise InputError(f"Cannot read {path}: the file is empty. Copy or export it again.")
    if size > max_bytes:
        raise InputError(
            f"Cannot read {path}: it has {size >> 20} MiB, and the limit for its kind is "
            f"{int(max_bytes) >> 20} MiB. Split it."
        )
