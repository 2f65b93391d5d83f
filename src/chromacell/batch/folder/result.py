"""One image of a run."""

import base64
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from chromacell.batch.folder.output import OutputFolder
from chromacell.batch.folder.records import Entry, Receipt
from chromacell.io.images.source import ImageSource


@dataclass(frozen=True)
class Result:
    """One image of a run, and what has become of it. Only a finished one has a `receipt`."""

    entry: Entry
    receipt: Receipt | None = field(repr=False)
    image: ImageSource

    @property
    def source(self) -> Path:
        """Its file, or the first of its files."""
        return self.image.path

    @property
    def name(self) -> str:
        """What its output files are named after."""
        return self.entry.name

    @property
    def file(self) -> str:
        """What the tables call it."""
        return self.entry.file

    @property
    def scene(self) -> str | None:
        return self.entry.scene

    @property
    def problem(self) -> str:
        return self.entry.problem

    @property
    def status(self) -> Literal["done", "proofread", "failed", "pending"]:
        if self.receipt is None:
            return "failed" if self.problem else "pending"
        return "proofread" if self.receipt.proofread else "done"

    @property
    def summary(self) -> dict[str, Any]:
        return self.receipt.summary if self.receipt else {}

    @property
    def cells(self) -> int | None:
        """Its number of cells. Of a film, that of its average frame."""
        return self.summary.get("cells")

    @property
    def unfamiliar_share(self) -> float | None:
        return self.summary.get("unfamiliar_share")

    @property
    def doubt(self) -> float:
        """How much it needs a look: 1 if its cells cannot be right, else its unfamiliar share."""
        return self.summary.get("doubt") or self.unfamiliar_share or 0.0

    @property
    def notes(self) -> list[str]:
        if self.receipt is None:
            return []
        changed = ", ".join(self.entry.outdated)
        kept = f"It keeps its proofread cells, though this has changed since: {changed}."
        return [*self.receipt.notes, *[kept] * bool(changed)]

    @property
    def thumbnail(self) -> bytes:
        """A small overlay, as the content of a JPEG file."""
        return base64.b64decode(self.receipt.thumbnail) if self.receipt else b""


def listed_results(folder: OutputFolder) -> list[Result]:
    """Give the images that the tables list, in an order that does not depend on past runs."""
    results = []
    for entry in sorted(folder.entries.values(), key=lambda entry: entry.file):
        if entry.version:
            receipt = None if entry.problem else folder.receipt(entry)
            current = receipt if receipt and receipt.version == entry.version else None
            results.append(Result(entry, current, folder.image(entry)))
    return results
