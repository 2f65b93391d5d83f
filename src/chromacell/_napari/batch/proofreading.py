"""Bringing one image of a run back into the viewer, with its cells."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from napari.layers import Layer

from chromacell._napari.colormaps import class_style
from chromacell._napari.image_layers import image_layers
from chromacell._napari.inspect.desk import Desk
from chromacell._napari.inspect.files import may_replace
from chromacell._napari.inspect.proof import Proof
from chromacell._napari.inspect.regions import Regions
from chromacell._napari.panel import Panel, open_widget
from chromacell._napari.source import Source
from chromacell.batch.folder.result import Result
from chromacell.batch.results import Reopened, Results
from chromacell.batch.work.regions import shapes_from_data
from chromacell.cells.scene import Scene
from chromacell.io.images.scenes import scene_index

_CLASSES = "classes of the run"
_Loaded = tuple[Reopened, Proof | None, int | None]


class Proofreading:
    """Opens results one at a time, so that going through a folder does not fill the viewer."""

    def __init__(self, panel: Panel) -> None:
        self._panel, self._session = panel, panel.session
        self._desk: Desk = panel.session.part(Desk)
        self._opened: Source | None = None

    def open(self, results: Results, result: Result, label: int | None = None) -> None:
        """Show an image's cells in “Inspect cells”, at the cell `label` if one is given."""
        load, show = partial(_load, results, result), partial(self._show, label)
        self._desk.when_kept(
            partial(self._panel.runner.start, load, show, f"Opening {result.file}…")
        )

    def _show(self, label: int | None, loaded: _Loaded) -> None:
        reopened, proof, scene = loaded
        source = self._source_of(reopened, scene)
        if proof is None:
            classes = reopened.classes
            self._session.remove(source, _CLASSES)
            data = [classes.data, *classes.levels] if classes.levels else classes.data
            self._session.show(source, _CLASSES, data, **class_style(reopened.model.classes))
        elif may_replace(self._panel, source):
            if receipt := reopened.result.receipt:
                proof.regions = shapes_from_data(receipt.options["regions"])
            self._desk.adopt(source, proof)
            self._session.part(Regions).restore(source, proof.regions)
            inspect = _inspect_widget(self._session.viewer)
            saving = "Edits go into the run's table." if proof.keep else "A slide takes no edits."
            self._desk.said.emit(f"{reopened.result.file}, as the run left it. {saving}")
            if label is not None and inspect is not None:
                inspect.show_cell(label)

    def _source_of(self, reopened: Reopened, scene: int | None) -> Source:
        session, image, result = self._session, reopened.image, reopened.result
        for source in session.sources:
            same_file = source.path and source.path.resolve() == result.source.resolve()
            if same_file and source.scene == scene and source.image.axes == image.axes:
                session.select(source)
                return source
        found = result.image
        channels = found.files if found.is_file_per_channel else ()
        for data in image_layers(image, found.title, found.path, scene, channels):
            session.viewer.add_layer(Layer.create(*data))
        before, self._opened = self._opened, session.require_source()
        if before and before in session.sources and not _has_drawings(before):
            for layer in (*before.companions.values(), *before.layers):
                session.viewer.layers.remove(layer)
        return self._opened


def _has_drawings(source: Source) -> bool:
    shapes = (getattr(layer, "nshapes", 0) for layer in source.companions.values())
    return "brush" in source.companions or any(shapes)


def _inspect_widget(viewer: Any) -> Any:
    return open_widget(viewer, "Inspect cells") if hasattr(viewer, "window") else None


def _load(results: Results, result: Result) -> _Loaded:
    reopened = results.reopen(result.name)
    scene = scene_index(result.image)
    setup, labels, table = reopened.setup, reopened.labels, reopened.table
    if setup is None or labels is None or table is None:
        return reopened, None, scene
    if reopened.cells is None:
        lazy = Scene(reopened.classes, setup, image=reopened.image, model=reopened.model)
        return reopened, Proof(lazy, labels, None, table), scene
    named = {}
    if "type" in table:  # Those that the run's model would not give were given by hand.
        learned = setup.types.predict(table) if setup.types else np.full(len(table), "")
        given = table[table["type"].fillna("") != learned]
        named = dict(zip(given["label"].tolist(), given["type"], strict=True))
    keep: Callable[[Proof], object] = partial(_keep, results, reopened.result)
    return reopened, Proof.of(reopened.cells, named=named, keep=keep), scene


def _keep(results: Results, result: Result, proof: Proof) -> None:
    results.save_edits(result, replace(proof.require_editor().cells, table=proof.measurements))
