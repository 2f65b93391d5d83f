"""What a results folder notes of each image."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from chromacell.batch.folder.stamps import checksum, stamp
from chromacell.batch.job import ALGORITHM, software
from chromacell.io.images.source import ImageSource


@dataclass(frozen=True, kw_only=True)
class Entry:
    """An image that the folder knows.

    Parameters
    ----------
    key
        Names its hidden folder, and never changes.
    name, file
        What its outputs are named after, and what the tables call it. They follow it if it moves.
    source, relative
        Its path, and its path from the output folder in case both are moved.
    files, is_file_per_channel
        As in `ImageSource`, with paths from the folder of `source`.
    content
        Its `Fingerprint.content`, by which it is known again in another place.
    version
        The `Receipt.version` that the tables want of it. Empty if they leave it out.
    problem
        Why the last run failed on it.
    outdated
        What the last run would have done otherwise, had it not kept the proofread cells.
    """

    key: str
    name: str = ""
    file: str = ""
    source: str = ""
    relative: str = ""
    scene: str | None = None
    files: Sequence[str] = ()
    is_file_per_channel: bool = False
    content: str = ""
    version: str = ""
    problem: str = ""
    outdated: Sequence[str] = ()

    @property
    def title(self) -> str:
        return self.file if self.scene is None else f"{self.file} ({self.scene})"


@dataclass(frozen=True, kw_only=True)
class Receipt:
    """What was made of an image, and from what.

    Parameters
    ----------
    version
        A fingerprint of all that decided its labels when they were found: the next five.
    method, stamp
        Fingerprints of `Job.method` and of the files.
    software, algorithm
        The release, and its `ALGORITHM`. A receipt that names none is from the first.
    options, presentation
        The settings that may differ between images: those that change labels, and the others.
    checksum
        Of the files that were proofread, so that the edits outlive a copy with another date.
    named
        The types that were given by hand, as pairs with their labels. None if that is not known.
    links
        The edits of its tracks, from `Tracks.to_data`.
    is_searched_whole, has_stale_rows
        Of proofread cells that later runs have kept: whether they were looked for in the whole
        image, and whether they are now measured otherwise than in the rows of their store.
    store, store_bytes, outputs
        Its block store and its files, with their sizes.
    tables, tables_bytes
        The folder of its tracks, and of its rows where the tables do not show those of the store.
    columns, track_columns, summary, breakdown, notes, thumbnail
        What the tables and the report show of it.
    """

    version: str
    method: str
    stamp: str
    software: str
    algorithm: int = 1
    options: dict[str, Any]
    presentation: dict[str, Any]
    store: str
    proofread: bool = False
    checksum: str = ""
    named: list[tuple[int, str]] | None = None
    links: list[dict[str, Any]] = field(default_factory=list)
    is_searched_whole: bool = False
    has_stale_rows: bool = False
    store_bytes: int = 0
    tables: str = ""
    tables_bytes: int = 0
    outputs: dict[str, int] = field(default_factory=dict)
    columns: list[str] = field(default_factory=list)
    track_columns: list[str] = field(default_factory=list)
    summary: dict[str, Any] = field(default_factory=dict)
    breakdown: list[dict[str, Any]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    thumbnail: str = ""

    @property
    def made_by(self) -> str:
        return f"{self.software}, algorithm {self.algorithm}"

    @property
    def rows(self) -> str:
        """The folder of the rows that ``cells.csv`` shows."""
        return f"{self.tables}/cells" if self.tables else self.store

    @property
    def track_rows(self) -> str:
        """The folder of the rows that ``tracks.csv`` shows, if it has `track_columns`."""
        return f"{self.tables}/tracks"

    @property
    def is_of_this_version(self) -> bool:
        return (self.software, self.algorithm) == (software(), ALGORITHM)

    def is_of(self, image: ImageSource, known_stamp: str = "") -> bool:
        """Tell whether an image's files are as they were."""
        with suppress(OSError):
            return (
                self.stamp == (known_stamp or stamp(*image.files))
                # The first algorithm stamped one file of a set, and a plate as a whole.
                or (self.algorithm == 1 and self.stamp in map(stamp, {image.path, *image.files}))
                or (bool(self.checksum) and self.checksum == checksum(*image.files))
            )
        return False


class Staged(NamedTuple):
    """An image's complete outputs, waiting in `folder` for their final names."""

    receipt: Receipt
    folder: Path
