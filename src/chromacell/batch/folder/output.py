"""The output folder, and the hidden record of what runs have put there."""

import json
import os
import secrets
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from chromacell.atomic import atomic_path, rename
from chromacell.batch.folder.records import Entry, Receipt, Staged
from chromacell.batch.folder.stamps import size_on_disk, stamp
from chromacell.batch.job import digest
from chromacell.errors import InputError
from chromacell.io.errors import PathLike
from chromacell.io.images.source import ImageSource

STATE = ".chromacell"
REPLACED = "replaced"
CELLS, TRACKS, SUMMARY, BREAKDOWN = "cells.csv", "tracks.csv", "summary.csv", "breakdown.csv"
REPORT, RECORD = "report.html", "run.json"
SHARED_FILES = (CELLS, SUMMARY, BREAKDOWN, REPORT, RECORD)

_FORMAT = 2


class OutputFolder:
    """Reads and changes an output folder, such that a kill at any moment loses nothing.

    Attributes
    ----------
    entries
        The images, by their keys.
    method, methods
        The `Job.method` of the last run, and those of all runs by their digests.
    """

    entries: dict[str, Entry]
    _shared: dict[str, list[str]]  # the stamps that each of the shared files may have

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path).resolve()
        self.state = self.path / STATE
        self.staging = self.state / "staging" / secrets.token_hex(4)
        self._parked = self.state / "renaming"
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
            raise InputError(
                f"Another run is writing to {self.path}. Wait for it, or choose another folder."
            ) from None
        with lock:
            self._load()
            self._unpark()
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
            "methods": self.methods,
            "entries": [vars(entry) for entry in self.entries.values()],
            "shared": self._shared,
            "contents": self._contents,
        }
        self._write_json(self.state / "index.json", index)

    def image(self, entry: Entry) -> ImageSource:
        """Find an entry's files, where they were or where they moved together with this folder."""
        path, moved = Path(entry.source), Path(os.path.normpath(self.path / entry.relative))
        path = moved if not path.exists() and moved.exists() else path
        files = tuple(Path(os.path.normpath(path.parent / file)) for file in entry.files)
        return ImageSource(
            path,
            entry.scene,
            files,
            entry.is_file_per_channel,
            stem=entry.name if entry.is_file_per_channel else "",
        )

    def home(self, entry: Entry) -> Path:
        return self.state / "images" / entry.key

    def output(self, entry: Entry, suffix: str) -> Path:
        return self.path / f"{entry.name}.{suffix}"

    def model_path(self, method: str) -> Path:
        return self.state / f"{method}.chromacell"

    def receipt(self, entry: Entry) -> Receipt | None:
        path = self.home(entry) / "receipt.json"
        if not path.is_file():
            return None
        try:
            return Receipt(**json.loads(path.read_bytes()))
        except (ValueError, TypeError):
            raise InputError(
                f"{path} is damaged. Delete it to segment {entry.title} again."
            ) from None

    def has_store(self, entry: Entry, receipt: Receipt) -> bool:
        return size_on_disk(self.home(entry) / receipt.store) == receipt.store_bytes

    def has_outputs(self, entry: Entry, receipt: Receipt) -> bool:
        sizes = {self.output(entry, suffix): size for suffix, size in receipt.outputs.items()}
        if receipt.tables:
            sizes[self.home(entry) / receipt.tables] = receipt.tables_bytes
        return all(size_on_disk(path) == size for path, size in sizes.items())

    def replace_entries(self, entries: Mapping[str, Entry]) -> None:
        """Save the index, and rename the outputs of the images whose names have changed.

        They wait in a hidden folder meanwhile, so that two images can swap their names.
        """
        for key, old in self.entries.items():
            if key in entries and entries[key].name != old.name and (receipt := self.receipt(old)):
                (parked := self._parked / key).mkdir(parents=True, exist_ok=True)
                for suffix in receipt.outputs:
                    with suppress(FileNotFoundError, PermissionError):  # it is written anew
                        rename(self.output(old, suffix), parked / suffix)
        self.entries = dict(entries)
        self.save()
        self._unpark()

    def commit(self, entry: Entry, staged: Staged) -> None:
        """Give an image's outputs their names.

        The old files go before the receipt changes and the new ones come after, so no receipt
        ever vouches for a file of another version.
        """
        old, new = self.receipt(entry), staged.receipt
        ours = old.outputs if old else {}
        for suffix in sorted(ours.keys() | new.outputs.keys()):
            if (size := size_on_disk(path := self.output(entry, suffix))) is not None:
                with _replacing(path):
                    if size == ours.get(suffix):
                        rename(path, staged.folder / f"old {suffix}")
                    else:
                        self._set_aside(path)
        self._write_json(self.home(entry) / "receipt.json", vars(new))
        for suffix in new.outputs:
            with _replacing(path := self.output(entry, suffix)):
                rename(staged.folder / suffix, path)
        shutil.rmtree(staged.folder, ignore_errors=True)
        for store in self.home(entry).iterdir():
            if store.is_dir() and store.name not in (new.store, new.tables):
                shutil.rmtree(store, ignore_errors=True)

    def has_shared_files(self, contents: str) -> bool:
        """Tell whether the tables and the report are as written, and for these `contents`."""
        files = ((self.path / name, stamps) for name, stamps in self._shared.items())
        return contents == self._contents and all(p.is_file() and stamp(p) in s for p, s in files)

    def commit_shared_files(self, staged: Mapping[str, Path], contents: str) -> None:
        """Replace the tables and the report, keeping any that someone else has changed.

        One that another program holds open does not keep back the others.
        """
        stamps = {name: [stamp(path)] for name, path in staged.items()}
        # Until the new files are in place, the old ones count as ours too.
        names = sorted({*stamps, *self._shared})
        self._shared = {name: self._shared.get(name, []) + stamps.get(name, []) for name in names}
        self._contents = ""
        self.save()
        refusals = []
        for name in names:
            try:
                with _replacing(path := self.path / name):
                    if path.exists() and stamp(path) not in self._shared[name]:
                        self._set_aside(path)
                    if name in staged:
                        rename(staged[name], path)
                    else:
                        path.unlink(missing_ok=True)
            except PermissionError as error:
                refusals.append(error)
        if refusals:
            raise refusals[0]
        self._shared, self._contents = stamps, contents
        self.save()

    def _load(self) -> None:
        self.entries = {}
        self.method: dict[str, Any] = {}
        self.methods: dict[str, dict[str, Any]] = {}
        self.notes: list[str] = []
        self._shared = {}
        self._contents = ""
        if not self.is_used:
            return
        path = self.state / "index.json"
        try:
            index = json.loads(path.read_bytes())
            if index["format"] <= _FORMAT:
                # In format 1, an image's name was its key, and all had the one method.
                entries = (Entry(**{"key": each["name"]} | each) for each in index["entries"])
                self.entries = {entry.key: entry for entry in entries}
                self.method, self._shared = index["method"], index["shared"]
                self.methods = index.get("methods") or {digest(self.method): self.method}
                self._contents = index["contents"]
                return
        except (ValueError, LookupError, TypeError):
            raise InputError(f"{path} is damaged. Put a copy back, or use a new folder.") from None
        raise InputError(f"A newer release wrote to {self.path}. Upgrade napari-chromacell.")

    def _unpark(self) -> None:
        for parked in sorted(self._parked.glob("*/*")):
            if entry := self.entries.get(parked.parent.name):
                with suppress(PermissionError):
                    if (path := self.output(entry, parked.name)).exists():
                        self._set_aside(path)
                    rename(parked, path)
        shutil.rmtree(self._parked, ignore_errors=True)

    def _refuse_foreign_tables(self) -> None:
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"Cannot write results to {self.path}: it is a file. Name a folder.")
        for name in () if self.is_used else SHARED_FILES:
            if (self.path / name).exists():
                raise InputError(
                    f"{self.path / name} would be overwritten, and no run here wrote it. "
                    "Move it, or choose another folder."
                )

    def _set_aside(self, path: Path) -> None:
        (self.path / REPLACED).mkdir(exist_ok=True)
        places = (self.path / REPLACED / f"{number}-{path.name}" for number in count(1))
        rename(path, kept := next(place for place in places if not place.exists()))
        self.notes.append(f"{path.name} was changed by something else, so it was moved to {kept}.")

    def _write_json(self, path: Path, content: Any) -> None:
        # Staged, so that a kill leaves its scratch file where the next run clears up.
        with atomic_path(staged := self.staging / path.name) as scratch:
            scratch.write_text(json.dumps(content), "ascii")
        rename(staged, path)


@contextmanager
def _replacing(path: Path) -> Iterator[None]:
    try:
        yield
    except PermissionError as error:
        raise PermissionError(
            f"Cannot replace {path}: {error.strerror}. Close any program that has it open, and "
            "run again. What was finished is kept."
        ) from error
