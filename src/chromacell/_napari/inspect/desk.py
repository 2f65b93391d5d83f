"""The cells of every open image. They outlast the widget, and edited ones outlast their image."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from psygnal import Signal
from qtpy.QtCore import QTimer

from chromacell._napari.background import after_pause
from chromacell._napari.dialogs import listed
from chromacell._napari.inspect.coloring import distinct_color
from chromacell._napari.inspect.proof import Proof
from chromacell._napari.inspect.queue import Queue
from chromacell._napari.inspect.setups import Setups
from chromacell._napari.inspect.sheet import Sheet
from chromacell._napari.session import Session
from chromacell._napari.source import Source

if TYPE_CHECKING:
    from chromacell.cells.review.editor import CellEditor, Change

_MOST_EXAMPLES_AT_ONCE = 500
_Key = Source | tuple[Path, int | None, str]


class Desk:
    """Holds a proof per image, puts the chosen image's on the sheet, and changes it."""

    said = Signal(str)
    attended = Signal(bool)
    """Whether a widget that is about cells is in front, so that the cells should be on show."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._proofs: dict[_Key, Proof] = {}
        self.setups: Setups = session.part(Setups)
        self.sheet, self.queue = Sheet(), Queue()
        self.proof: Proof | None = None
        self._in_front: set[str] = set()
        self._keep_soon = after_pause(500, self.keep_edits)
        session.changed.connect(self._follow_image)

    @property
    def busy(self) -> bool:
        return self.queue.busy or self._keep_soon.isActive()

    def attend(self, widget: str, in_front: bool) -> None:
        (self._in_front.add if in_front else self._in_front.discard)(widget)
        QTimer.singleShot(0, self._tell)  # One tab leaves the front just before the next comes.

    def _tell(self) -> None:
        self.attended.emit(bool(self._in_front))

    def held(self, source: Source) -> Proof | None:
        return self._proofs.get(_key(source))

    def unsaved(self) -> list[str]:
        names = [
            key.name if isinstance(key, Source) else key[-1]
            for key, proof in self._proofs.items()
            if proof.is_unsaved and (proof.is_edited or proof.keep)
        ]
        remedy = "“Files > Save edited cells” in “Inspect cells” keeps them."
        return [f"The cell edits on {listed(names)} are not saved. {remedy}"] if names else []

    def require_proof(self) -> Proof:
        if self.proof is None:
            raise ValueError("There are no cells yet. Press Find cells.")
        return self.proof

    def adopt(self, source: Source, proof: Proof) -> None:
        """Make these the image's cells. The caller has asked before replacing any edits."""
        key, examples = _key(source), self.setups.examples
        self._proofs[key] = proof
        examples.follow(key, proof)
        self._follow_image()
        if proof.request and (named := examples.named(key)):
            proof.named = named
            if not proof.is_preview:
                self.setups.learn_types(list(proof.table.columns))
            self._retabulate(proof)

    def edit(self, action: Callable[["CellEditor"], "Change | None"], done: str) -> None:
        proof = self.require_proof()
        editor = proof.require_editor()

        def work() -> "Change | None":
            if change := action(editor):
                proof.retabulate(proof.types)
                proof.revision += 1
            return change

        def show(change: "Change | None") -> None:
            self.said.emit(done if change else "There is no such edit.")
            if change and proof is self.proof:
                self._show(same_cells=True)
                self.sheet.pick(change.added)
            if proof.keep:
                self._keep_soon.start()

        self.queue.add(work, show)

    def when_kept(self, then: Callable[[], object]) -> None:
        """Call once the runs have every edit that was made to their cells."""
        self._keep_soon.stop()
        self.keep_edits()
        self.queue.add(lambda: None, lambda _: then())

    def name_selected(self, name: str | None) -> None:
        """Make the selected cells examples of a type, or with None, take their names back."""
        proof, rows = self.require_proof(), self.sheet.table[self.sheet.selected]
        if not 0 < len(rows) <= _MOST_EXAMPLES_AT_ONCE:
            raise ValueError(
                f"{len(rows):,} cells are selected. Click one cell, or up to "
                f"{_MOST_EXAMPLES_AT_ONCE}, and then its type."
            )
        self.setups.examples.give(_key(self._session.require_source()), rows, name)
        given = proof.named | dict.fromkeys(rows["label"].tolist(), name)
        proof.named = {label: each for label, each in given.items() if each is not None}
        self._learn_types(proof)

    def remove_type(self, name: str) -> None:
        current = self.require_proof()
        self.setups.examples.remove(name)
        for proof in self._proofs.values():
            proof.named = {label: each for label, each in proof.named.items() if each != name}
        self._learn_types(current)

    def retype(self) -> None:
        """Bring the types of the cells on show up to date with the model's."""
        setup = self.setups.current()
        if self.proof and setup and self.proof.types is not setup.types:
            self._retabulate(self.proof)

    def _learn_types(self, proof: Proof) -> None:
        self.setups.learn_types(list(proof.table.columns))
        self._retabulate(proof)

    def _retabulate(self, proof: Proof) -> None:
        setup = self.setups.current()

        def work() -> None:
            proof.retabulate(setup.types if setup else None)
            proof.revision += bool(proof.keep)

        self.queue.add(work, self._show_types)

    def _show_types(self, _: None) -> None:
        self._show(same_cells=True)
        if any(proof.keep for proof in self._proofs.values()):
            self._keep_soon.start()

    def keep_edits(self) -> None:
        """Write the edits of a run's cells back to it."""

        def keep(proof: Proof) -> None:
            if proof.keep and proof.is_unsaved:
                revision = proof.revision
                proof.keep(proof)
                proof.saved_revision = revision

        for proof in self._proofs.values():
            if proof.keep and proof.is_unsaved:
                self.queue.add(
                    partial(keep, proof), lambda _: self.said.emit("The run's table has the edits.")
                )

    def _follow_image(self) -> None:
        source, still_open = self._session.source, set(map(_key, self._session.sources))
        self._proofs = {
            key: proof
            for key, proof in self._proofs.items()
            if key in still_open or proof.is_unsaved
        }
        proof = self.held(source) if source else None
        if source and proof:
            old, new = proof.scene.frame, source.image
            if (old.label_axes, old.label_shape) != (new.label_axes, new.label_shape):
                proof = None
        if proof is not self.proof:
            self.proof = proof
            self._show()

    def _show(self, same_cells: bool = False) -> None:
        model, types = self._session.model, self.setups.examples.names
        colors = {name: distinct_color(index) for index, name in enumerate(types)}
        colors = {each.name: each.color for each in (model.classes if model else ())} | colors
        self.sheet.load(self.proof.table if self.proof else None, colors, same_cells)


def _key(source: Source) -> _Key:
    """Tell images apart, so that a file that is closed and opened again finds its edits."""
    return (source.path, source.scene, source.name) if source.path else source
