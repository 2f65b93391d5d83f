"""The output folder, and the hidden record of what runs have put there."""

import json
import os
import secrets
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout

from chromacell.atomic import atomic_path
from chromacell.batch.folder.stamps import size_on_disk, stamp
from chromacell.io.errors import PathLike, reading

STATE = ".chromacell"
REPLACED = "replaced"
CELLS, SUMMARY, BREAKDOWN = "cells.csv", "summary.csv", "breakdown.csv"
REPORT, RECORD = "report.html", "run.json"
SHARED_FILES = (CELLS, SUMMARY, BREAKDOWN, REPORT, RECORD)

_FORMAT = 1


@dataclass(frozen=True, kw_only=True)
class Entry:
    """An image that the folder knows.

    Parameters
    ----------
    name, file
        What its outputs are named after, and what the tables call it. Neither ever changes.
    source, relative
        Its path, and its path from the output folder in case both are moved.
    version
        The `Receipt.version` that the tables want of it. Empty if they leave it out.
    problem
        Why the last run failed on it.
    """

    name: str
    file: str
    source: str
    relative: str
    scene: str | None
    version: str = ""
    problem: str = ""

    @property
    def title(self) -> str:
        return self.file if self.scene is None else f"{self.file} ({self.scene})"


@dataclass(frozen=True, kw_only=True)
class Receipt:
    """What was made of an image, and from what.

    Parameters
    ----------
    version
        A fingerprint of all that decides its labels: `method`, `stamp` and `options`.
    method, stamp
        Fingerprints of `Job.method` and of the file.
    options, presentation
        The settings that may differ between images: those that change labels, and the others.
    store, store_bytes, outputs
        Its block store and its files, with their sizes.
    columns, summary, breakdown, notes, thumbnail
        What the tables and the report show of it.
    """

    version: str
    method: str
    stamp: str
    options: dict[str, Any]
    presentation: dict[str, Any]
    software: str
    store: str
    proofread: bool = False
    store_bytes: int = 0
    outputs: dict[str, int] = field(default_factory=dict)
    columns: list[str] = field(default_factory=list)
    summary: dict[str, Any] = field(default_factory=dict)
    breakdown: list[dict[str, Any]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    thumbnail: str = ""


class Staged(NamedTuple):
    """An image's complete outputs, waiting in `folder` for their final names."""

    receipt: Receipt
    folder: Path


class OutputFolder:
    """Reads and changes an output folder, such that a kill at any moment loses nothing.

    Attributes
    ----------
    entries
        The images, by name.
    method
        The `Job.method` of the last run.
    """

    _shared: dict[str, list[str]]  # the stamps that each of the shared files may have

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path).resolve()
        self.state = self.path / STATE
        self.staging = self.state / "staging" / secrets.token_hex(4)
        self._load()

    @property
    def is_used(self) -> bool:
        return (self.state / "index.json").is_file()

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Take the folder for this process alone. The system frees it if the process dies."""
        self._refuse_foreign_tables()
        self.state.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.state / "lock", thread_local=False).acquire(blocking=False)
        except Timeout:
            raise ValueError(
                f"Another run is writing to {self.path}. Wait for it, or choose another folder."
            ) from None
        with lock:
            self._load()
            shutil.rmtree(self.staging.parent, ignore_errors=True)
            self.staging.mkdir(parents=True)
            try:
                yield
            finally:
                shutil.rmtree(self.staging.parent, ignore_errors=True)

    def save(self) -> None:
        index = {
            "format": _FORMAT,
            "method": self.method,
            "entries": [vars(entry) for entry in self.entries.values()],
            "shared": self._shared,
            "contents": self._contents,
        }
        self._write_json(self.state / "index.json", index)

    def source(self, entry: Entry) -> Path:
        """Find an entry's file, where it was or where it moved together with this folder."""
        moved = Path(os.path.normpath(self.path / entry.relative))
        return moved if moved.exists() and not Path(entry.source).exists() else Path(entry.source)

    def home(self, name: str) -> Path:
        return self.state / "images" / name

    def output(self, name: str, suffix: str) -> Path:
        return self.path / f"{name}.{suffix}"

    def model_path(self, method: str) -> Path:
        return self.state / f"{method}.chromacell"

    def receipt(self, name: str) -> Receipt | None:
        path = self.home(name) / "receipt.json"
        if not path.is_file():
            return None
        try:
            return Receipt(**json.loads(path.read_bytes()))
        except (ValueError, TypeError):
            raise ValueError(f"{path} is damaged. Delete it to segment {name} again.") from None

    def has_store(self, name: str, receipt: Receipt) -> bool:
        return size_on_disk(self.home(name) / receipt.store) == receipt.store_bytes

    def has_outputs(self, name: str, receipt: Receipt) -> bool:
        sizes = receipt.outputs.items()
        return all(size_on_disk(self.output(name, suffix)) == size for suffix, size in sizes)

    def commit(self, name: str, staged: Staged) -> None:
        """Give an image's outputs their names.

        The old files go before the receipt changes and the new ones come after, so no receipt
        ever vouches for a file of another version.
        """
        old, new = self.receipt(name), staged.receipt
        ours = old.outputs if old else {}
        for suffix in ours.keys() | new.outputs.keys():
            path = self.output(name, suffix)
            if (size := size_on_disk(path)) is None:
                continue
            if size == ours.get(suffix):
                path.rename(staged.folder / f"old {suffix}")
            else:
                self._set_aside(path)
        self._write_json(self.home(name) / "receipt.json", vars(new))
        for suffix in new.outputs:
            (staged.folder / suffix).rename(self.output(name, suffix))
        shutil.rmtree(staged.folder, ignore_errors=True)
        self.drop_stores(name, but=new.store)

    def drop_stores(self, name: str, but: str) -> None:
        for store in self.home(name).iterdir():
            if store.is_dir() and store.name != but:
                shutil.rmtree(store, ignore_errors=True)

    def has_shared_files(self, contents: str) -> bool:
        """Tell whether the tables and the report are as written, and for these `contents`."""
        files = ((self.path / name, stamps) for name, stamps in self._shared.items())
        return contents == self._contents and all(p.is_file() and stamp(p) in s for p, s in files)

    def commit_shared_files(self, staged: Mapping[str, Path], contents: str) -> None:
        """Replace the tables and the report, keeping any that someone else has changed."""
        for name in {*staged, *self._shared}:
            if (path := self.path / name).exists() and stamp(path) not in self._shared.get(
                name, ()
            ):
                self._set_aside(path)
        stamps = {name: [stamp(path)] for name, path in staged.items()}
        # Until the new files are in place, the old ones count as ours too.
        names = {*stamps, *self._shared}
        self._shared = {n: self._shared.get(n, []) + stamps.get(n, []) for n in sorted(names)}
        self._contents = ""
        self.save()
        for name in names:
            if name in staged:
                staged[name].replace(self.path / name)
            else:
                (self.path / name).unlink(missing_ok=True)
        self._shared, self._contents = stamps, contents
        self.save()

    def _load(self) -> None:
        self.entries: dict[str, Entry] = {}
        self.method: dict[str, Any] = {}
        self.notes: list[str] = []
        self._shared = {}
        self._contents = ""
        if not self.is_used:
            return
        with reading(path := self.state / "index.json"):
            index = json.loads(path.read_bytes())
            if index["format"] == _FORMAT:
                self.entries = {each["name"]: Entry(**each) for each in index["entries"]}
                self.method, self._shared = index["method"], index["shared"]
                self._contents = index["contents"]
                return
        raise ValueError(f"A newer release wrote to {self.path}. Upgrade napari-chromacell.")

    def _refuse_foreign_tables(self) -> None:
        if self.path.exists() and not self.path.is_dir():
            raise ValueError(f"Cannot write results to {self.path}: it is a file. Name a folder.")
        for name in () if self.is_used else SHARED_FILES:
            if (self.path / name).exists():
                raise ValueError(
                    f"{self.path / name} would be overwritten, and no run here wrote it. "
                    "Move it, or choose another folder."
                )

    def _set_aside(self, path: Path) -> None:
        (self.path / REPLACED).mkdir(exist_ok=True)
        places = (self.path / REPLACED / f"{number}-{path.name}" for number in count(1))
        kept = path.rename(next(place for place in places if not place.exists()))
        self.notes.append(f"{path.name} was changed by something else, so it was moved to {kept}.")

    def _write_json(self, path: Path, content: Any) -> None:
        # Staged, so that a kill leaves its scratch file where the next run clears up.
        with atomic_path(staged := self.staging / path.name) as scratch:
            scratch.write_text(json.dumps(content), "ascii")
        staged.replace(path)
