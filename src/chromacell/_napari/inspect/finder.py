"""Keeping the cells up to date with the image, the model and the set-up."""

from dataclasses import replace
from functools import partial
from weakref import WeakKeyDictionary

from chromacell._napari.background import Runner, after_pause
from chromacell._napari.inspect.desk import Desk
from chromacell._napari.inspect.finding import Previewer, blocks_in_view, find_all
from chromacell._napari.inspect.proof import Proof, Request
from chromacell._napari.panel import Panel
from chromacell._napari.source import Source
from chromacell._napari.view import visible_box

_PREVIEW_ABOVE = 2**24  # pixels in a plane


class Finder:
    """Finds cells by itself while the widget is in front, but replaces edits only if asked."""

    def __init__(self, panel: Panel) -> None:
        self._panel, self._session = panel, panel.session
        self._desk: Desk = panel.session.part(Desk)
        self._runner, self._previewer = Runner(), Previewer()
        self._tried: Request | None = None
        self._at_opening: WeakKeyDictionary[Proof, Request | None] = WeakKeyDictionary()
        self._asked = False
        self._soon = after_pause(120, panel.guarded(self._check), panel.native)
        panel.status.follow(self._runner)
        panel.frame.opened.connect(self._on_change)
        self._session.changed.connect(self._on_change)
        self._desk.sheet.rows_changed.connect(self._on_change)
        viewer = self._session.viewer
        camera = viewer.scene.camera.events
        for event in (camera.center, camera.zoom, viewer.dims.events.point):
            event.connect(self._on_view_changed)
        self._soon.start()

    @property
    def busy(self) -> bool:
        return self._runner.busy or self._soon.isActive()

    def find(self) -> None:
        """Find the cells anew: all of them, or on a slide, those in view."""
        source = self._session.require_source()
        self._start(source, self._request(source, source.is_slide), asked=True)

    def _check(self) -> None:
        source = self._session.require_source()
        proof = self._desk.held(source)
        if proof and proof.request is None and not self._has_moved_on(source, proof):
            self._rest()
            return
        self._desk.retype()
        whole = self._request(source, preview=False)
        if proof and proof.request == whole:
            self._rest()
        elif whole != self._tried:
            _, height, width = source.image.volume_shape
            large = source.is_slide or height * width > _PREVIEW_ABOVE
            request = self._request(source, large and not (proof and proof.is_edited))
            if request != self._tried:
                self._start(source, request, asked=False)

    def _rest(self) -> None:
        """Drop a search that is no longer needed, unless the user asked for it."""
        if not self._asked:
            self._runner.cancel()
            self._tried = None

    def _has_moved_on(self, source: Source, proof: Proof) -> bool:
        """Tell whether the model or the set-up has changed since cells were opened from a file."""
        usable = self._desk.setups.current() is not None
        request = self._request(source, preview=False) if usable else None
        return self._at_opening.setdefault(proof, request) != request

    def _request(self, source: Source, preview: bool) -> Request:
        setup, model = self._desk.setups.current(), self._session.model
        if model is None:
            raise ValueError("There is no model yet. Draw samples in “Classify from samples”.")
        if setup is None:
            raise ValueError("Say which class is the nucleus, under “Classes and settings”.")
        view = visible_box(self._session.viewer, source) if preview else None
        if preview and view is None:
            raise ValueError("No part of the image is in view. Move to it.")
        blocks = blocks_in_view(source.image, view) if view else ()
        names = tuple(model.class_names.values())
        return Request(source.image, model.fingerprint, names, replace(setup, types=None), blocks)

    def _start(self, source: Source, request: Request, asked: bool) -> None:
        model, setup, old = (
            self._session.model,
            self._desk.setups.current(),
            self._desk.held(source),
        )
        assert model is not None
        assert setup is not None
        self._tried, self._asked = request, asked
        if request.blocks:
            work = partial(self._previewer.find, request, model, setup.types)
        else:
            edits = old.require_editor().to_data() if old and old.is_edited else None
            work = partial(find_all, request, model, setup.types, edits)
        self._runner.start(work, partial(self._accept, source, asked), "Finding cells…")

    def _accept(self, source: Source, asked: bool, new: Proof) -> None:
        self._asked = False
        if source not in self._session.sources:
            return
        old = self._desk.held(source)
        if old and old.editor and (old.is_edited or self._desk.queue.busy):
            carried = new.editor and new.editor.to_data() == old.editor.to_data()
            if carried and not (old.restored or self._desk.queue.busy):
                new.revision, new.saved_revision = old.revision, old.saved_revision
            elif not (asked and self._panel.confirm(_replacing(source))):
                self._panel.status.say(
                    "Your edited cells are kept, though the model or settings have changed. "
                    "Press Find cells to replace them."
                )
                return
        self._tried = new.request if new.is_preview else None
        self._desk.adopt(source, new)
        self._panel.status.say(_report(new))

    def _on_change(self) -> None:
        if self._panel.is_open:
            self._soon.start()

    def _on_view_changed(self) -> None:
        if self._desk.proof is None or self._desk.proof.is_preview:
            self._on_change()


def _replacing(source: Source) -> str:
    return f"The cells of {source.name} have been edited. Replace them, and lose the edits?"


def _report(proof: Proof) -> str:
    count, setup, names = len(proof.table), proof.scene.setup, proof.scene.class_names
    text = f"Found {count:,} cell{'s' * (count != 1)} ({', '.join(names[v] for v in setup.values)})"
    if proof.is_preview:
        text += " in a preview that follows the view"
    if not proof.scene.spacing:
        text += ". Sizes are in pixels, as the pixel size is unknown"
    if proof.types and "type" not in proof.table:
        text += ". The model's cell types need other measurements: name examples again"
    return f"{text}."
