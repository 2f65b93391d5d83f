"""Writes that either finish or leave the old file whole."""

import os
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

PARTIAL_PREFIX = ".partial-"

_PAUSES = (0.01, 0.03, 0.1, 0.3, 0.6, 1.0)  # seconds


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path, which takes the name `path` once the block has written a file there.

    The scratch name ends like the final one, so writers that go by the suffix work on it.
    """
    final = Path(path)
    require_folder_of(final)
    scratch = final.with_name(f"{PARTIAL_PREFIX}{secrets.token_hex(4)}{final.name[-24:]}")
    try:
        yield scratch
        with scratch.open("r+b") as written:
            os.fsync(written.fileno())
        if final.is_file():
            shutil.copymode(final, scratch)
        rename(scratch, final)
    finally:
        with suppress(OSError):
            scratch.unlink()


def require_folder_of(path: Path) -> None:
    if not path.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: its folder does not exist. Create it first.")


def rename(source: Path, target: Path) -> None:
    """Move a file or a folder, over any file that is there.

    Windows refuses while another program has either open, as virus scanners and sync clients
    briefly do with every new file. So a refusal counts only if it lasts.
    """
    for pause in _PAUSES:
        try:
            source.replace(target)
        except PermissionError:
            time.sleep(pause)
        else:
            return
    source.replace(target)
