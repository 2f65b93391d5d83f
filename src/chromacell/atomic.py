"""Writes that either finish or leave the old file whole."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PARTIAL_PREFIX = ".partial-"


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path, which takes the name `path` once the block has written a file there.

    The scratch name ends like the final one, so writers that go by the suffix work on it.
    """
    final = Path(path)
    if not final.parent.is_dir():
        raise FileNotFoundError(
            f"Cannot write {final}: its folder does not exist. Create it first."
        )
    scratch = final.with_name(f"{PARTIAL_PREFIX}{secrets.token_hex(4)}{final.name[-24:]}")
    try:
        yield scratch
        with scratch.open("r+b") as written:
            os.fsync(written.fileno())
        if final.is_file():
            shutil.copymode(final, scratch)
        scratch.replace(final)
    finally:
        scratch.unlink(missing_ok=True)
