"""Exporting cells, and saving and reopening them with their edits."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from magicgui import widgets
from qtpy.QtWidgets import QMenu

from chromacell._napari.inspect.counts import count_cells
from chromacell._napari.inspect.desk import Desk
from chromacell._napari.inspect.proof import Proof
from chromacell._napari.inspect.regions import Regions
from chromacell._napari.panel import MODEL_FILES, Panel
from chromacell._napari.source import Source

_CSV = "Tables (*.csv)"
_SAVED_CELLS = "Saved cells (*.npz)"
_Write = Callable[[], object]


class CellFiles:
    """The buttons for files. Writing waits its turn behind the edits, so it never sees half of one.

    Attributes
    ----------
    actions
        What each entry of the menu does, by its text.
    """

    def __init__(self, panel: Panel) -> None:
        self._panel, self._session = panel, panel.session
        self._desk: Desk = panel.session.part(Desk)
        self.table_button = panel.button(
            "Save CSV…",
            "Save a row for every cell of this image, filtered out or not.",
            partial(self._export, "Save the table", _CSV, ".cells.csv", self._table),
        )
        self.more_button = widgets.PushButton(
            text="Files", tooltip="Export labels, outlines or a picture. Save or reopen your edits."
        )
        exports = (
            ("Counts as CSV", _CSV, ".summary.csv", self._summary),
            ("Labels as OME-TIFF", "OME-TIFF (*.ome.tif)", ".cells.ome.tif", self._labels),
            ("Overlay picture", "Pictures (*.png *.jpg)", ".overlay.png", self._overlay),
            ("Outlines for QuPath", "GeoJSON (*.geojson)", ".cells.geojson", self._outlines),
            ("Outlines for ImageJ", "ROI sets (*.zip)", ".rois.zip", self._outlines),
            ("Save edited cells", _SAVED_CELLS, ".cells.npz", self._proof),
        )
        self.actions: dict[str, Callable[[], object]] = {
            export[0]: partial(self._export, *export) for export in exports
        }
        self.actions |= {"Open edited cells": self._open, "Save the model": self._save_model}
        self._menu = QMenu(self.more_button.native)
        for text, action in self.actions.items():
            if text.startswith("Save"):
                self._menu.addSeparator()
            self._menu.addAction(f"{text}…", panel.guarded(action))
        self.more_button.native.setMenu(self._menu)

    def _export(
        self,
        title: str,
        filters: str,
        ending: str,
        prepare: Callable[[Path, Source, Proof], _Write],
    ) -> None:
        source, proof = self._session.require_source(), self._desk.require_proof()
        if proof.is_preview:
            proof.require_editor()
        stem = Path(source.name).stem.removesuffix(".ome")
        if path := self._panel.ask_path(title, filters, stem + ending):
            if path in [each.path for each in self._session.sources]:
                raise ValueError(f"{path.name} is one of the open images. Choose another name.")
            self._write(path, prepare(path, source, proof))

    def _write(self, path: Path, write: _Write) -> None:
        self._panel.status.say(f"Saving {path.name}…")
        self._desk.queue.add(write, lambda _: self._desk.said.emit(f"Saved {path.name}."))

    def _table(self, path: Path, source: Source, proof: Proof) -> _Write:
        from chromacell.io.tables.write import write_table

        name = source.path.name if source.path else source.name

        def write() -> None:
            table = proof.measurements
            table.insert(0, "file", name)
            write_table(path, table)

        return write

    def _summary(self, path: Path, source: Source, proof: Proof) -> _Write:
        from chromacell.io.tables.write import write_table

        regions = self._session.part(Regions).read(source)
        return lambda: write_table(path, count_cells(proof, regions))

    def _labels(self, path: Path, _source: Source, proof: Proof) -> _Write:
        from chromacell.io.labels.write import write_labels

        scene = proof.scene
        return partial(write_labels, path, proof.labels, scene.image, spacing=scene.spacing or None)

    def _overlay(self, path: Path, _source: Source, proof: Proof) -> _Write:
        from chromacell.io.labels.overlay import write_overlay

        classes = proof.editor.cells.classes if proof.editor else None
        return partial(
            write_overlay, path, proof.scene.frame, classes, self._classes(proof), proof.labels
        )

    def _outlines(self, path: Path, _source: Source, proof: Proof) -> _Write:
        from chromacell.io.shapes.outlines import write_outlines

        classes = self._classes(proof)

        def write() -> None:
            table = proof.table.set_index("label")
            names = table.get("type", table.get("class"))
            names = None if names is None else names[names != ""].astype(str).to_dict()
            write_outlines(path, proof.labels, proof.scene.image, names=names, classes=classes)

        return write

    def _proof(self, path: Path, source: Source, proof: Proof) -> _Write:
        from chromacell._napari.inspect.proof_file import save_proof

        name = source.name

        def write() -> None:
            save_proof(path, proof, name)
            if not proof.keep:
                proof.saved_revision = proof.revision

        return write

    def _classes(self, proof: Proof) -> Any:
        model = self._session.model
        return model.classes if model and model.class_names == proof.scene.class_names else ()

    def _open(self) -> None:
        from chromacell._napari.inspect.proof_file import load_proof

        source = self._session.require_source()
        if path := self._panel.ask_path("Open edited cells", _SAVED_CELLS):
            load = partial(load_proof, path, source.image, self._session.model)
            self._panel.runner.start(load, partial(self._take, source), f"Opening {path.name}…")

    def _take(self, source: Source, loaded: tuple[Proof, str]) -> None:
        proof, name = loaded
        question = f"These cells were saved for {name}. Lay them on {source.name}?"
        if (name == source.name or self._panel.confirm(question)) and may_replace(
            self._panel, source
        ):
            self._desk.adopt(source, proof)
            self._panel.status.say(f"Opened {len(proof.table):,} cells.")

    def _save_model(self) -> None:
        if path := self._panel.ask_path("Save the model", MODEL_FILES, "model.chromacell"):
            self._panel.save_model(path)


def may_replace(panel: Panel, source: Source) -> bool:
    """Ask before other cells take the place of edits that are saved nowhere."""
    old = panel.session.part(Desk).held(source)
    question = f"The edits of {source.name} are not saved. Replace its cells, and lose them?"
    return not (old and old.is_unsaved and old.is_edited) or panel.confirm(question)
