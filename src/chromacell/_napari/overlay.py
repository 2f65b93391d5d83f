"""A model's results as layers that follow the view."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray
from psygnal import Signal

from chromacell._napari.background import Runner, after_pause
from chromacell._napari.colormaps import class_style, display_colors, doubt_colors, label_colors
from chromacell._napari.panel import Panel
from chromacell._napari.regions import Region
from chromacell._napari.source import Source
from chromacell._napari.view import screen_pixel, visible_box
from chromacell.classifiers.protocol import Output
from chromacell.image import UNNAMED_AXIS, Image
from chromacell.model.model import Model
from chromacell.model.predictor import Predictor

_UNFAMILIAR_COLOR = "#ff00ff"
_FILL_OPACITY = 0.5
_MAX_CONTOUR = 4
_ROUGH = "This preview is rough, from a coarse level of the image. Zoom in for the exact one."
_CLASS_ROLES = ("classes", "hues", "clusters", "finished")


@dataclass(frozen=True)
class _Shown:
    model: Model
    region: Region
    data: NDArray[Any]


class Overlay:
    """Shows a model on the chosen image: the visible part by itself, and all of it on request.

    Each output has one layer per image. Its name says "preview" while it covers only a part.

    Parameters
    ----------
    roles
        The name of each output's layer, where it is not the output's own.
    opacity
        Of the filled classes.
    """

    drawn = Signal(object)
    """The layers now show this region."""

    def __init__(
        self, panel: Panel, roles: Mapping[Output, str] = {}, opacity: float = _FILL_OPACITY
    ) -> None:
        self._session, self._status, self._roles = panel.session, panel.status, roles
        self._opacity = opacity
        self._model: Model | None = None
        self._predictor: Predictor | None = None
        self._previewed: Region | None = None
        self._shown: WeakKeyDictionary[Source, dict[Output, _Shown]] = WeakKeyDictionary()
        self._applying: Image | None = None
        self._refusal: str | None = None
        self._open = True
        self.outputs: list[Output] = ["classes"]
        self.live = True
        self.outlines = False
        self._applier, self._previewer = Runner(), Runner()
        panel.status.follow(self._applier)
        panel.status.follow(self._previewer)
        self._applier.finished.connect(self._on_view_changed)
        self._settled = after_pause(40, self.refresh, panel.native)
        viewer = self._session.viewer
        camera, dims = viewer.scene.camera.events, viewer.dims.events
        for event in (
            camera.center,
            camera.zoom,
            dims.point,
            dims.order,
            viewer.canvas.events.size,
        ):
            event.connect(self._on_view_changed)
        dims.ndisplay.connect(self._on_view_changed)
        self._session.changed.connect(self._on_view_changed)
        panel.frame.opened.connect(self._on_opened)

    @property
    def busy(self) -> bool:
        return self._previewer.busy or self._applier.busy or self._settled.isActive()

    @property
    def model(self) -> Model | None:
        return self._model

    def layer(self, output: Output = "classes") -> Any:
        source = self._session.source
        return source.companions.get(self._roles.get(output, output)) if source else None

    def result(self) -> tuple[Region, NDArray[Any]] | None:
        """Give the model's classes as they are shown on the chosen image, and where they lie."""
        shown = self._current("classes")
        return (shown.region, shown.data) if shown else None

    def set_model(self, model: Model | None) -> None:
        before, self._model = self._model, model
        if not _predicts_alike(before, model):
            self._previewer.cancel()
            self._applier.cancel()
        if model is None and before is not None:
            self._remove(*self.outputs)
        elif before and model and before.classes != model.classes and self.result():
            self._style(self.layer(), model)
        self.refresh()

    def set_output(self, output: Output, shown: bool) -> None:
        self.outputs = [each for each in self.outputs if each != output] + [output] * shown
        if not shown:
            self._remove(output)
        self.refresh(force=True)

    def set_outlines(self, outlines: bool) -> None:
        self.outlines = outlines
        if (layer := self.layer()) is not None and self._model:
            self._style(layer, self._model)

    def reveal(self) -> None:
        """Show these classes, and hide the other widgets', which they would mix with."""
        source, own = self._session.source, self.layer()
        for role, layer in source.companions.items() if source else ():
            if role in _CLASS_ROLES and layer.visible != (layer is own):
                layer.visible = layer is own

    def hide(self) -> None:
        for layer in filter(None, map(self.layer, self.outputs)):
            layer.visible = False

    def predictor(self, region: Region) -> Predictor:
        """Bind the model to a region's image, reusing the image's statistics where possible."""
        if self._model is None:
            raise ValueError("There is no model yet. Draw samples of two classes.")
        last, bound = self._previewed, self._predictor
        same = last and last.image is region.image and last.level == region.level
        if not (same and bound and _predicts_alike(bound.model, self._model)):
            bound = Predictor(self._model, region.level_image)
        self._previewed, self._predictor = region, bound
        return bound

    def refresh(self, force: bool = False) -> None:
        """Bring the visible part up to date."""
        self._settled.stop()
        source = self._session.source
        if not (source and self._applying is source.image):
            self._applier.cancel()
        if not (source and self._model and self._open and (self.live or force)):
            return
        if UNNAMED_AXIS in source.image.axes or self._applier.busy:
            return
        self._fit_outlines()
        if self._status.text == self._refusal:
            self._status.say("")
        if view := visible_box(self._session.viewer, source):
            try:
                self._compute(self._previewer, source, Region.preview(source.image, view))
            except ValueError as error:
                self._status.fail(error)
                self._refusal = str(error)

    def apply(self, plane_only: bool, then: Callable[[], object] | None = None) -> None:
        """Compute all of the image, or all of the plane that is shown."""
        source = self._session.require_source()
        if source.is_slide:
            raise ValueError(
                "The image is too large for its result to fit in memory. Save the model, "
                "and run it with the Batch widget, which writes to a file."
            )
        view = visible_box(self._session.viewer, source) if plane_only else None
        if plane_only and view is None:
            raise ValueError("No plane of the image is in view. Move to one.")
        self._previewer.cancel()
        self._applying = source.image
        region = Region.plane(source.image, view) if view else Region.whole(source.image)
        self._compute(self._applier, source, region, then)
        self.reveal()

    def _current(self, output: Output) -> _Shown | None:
        source, layer = self._session.source, self.layer(output)
        shown = self._shown.get(source, {}).get(output) if source else None
        if source and shown and layer and _predicts_alike(shown.model, self._model):
            return shown if shown.region.image is source.image else None
        return None

    def _compute(
        self,
        runner: Runner,
        source: Source,
        region: Region,
        then: Callable[[], object] | None = None,
    ) -> None:
        shown = {output: self._current(output) for output in self.outputs}
        needed = [output for output, s in shown.items() if not (s and s.region.covers(region))]
        if not needed:
            runner.cancel()
            if then:
                then()
            return
        predictor = self.predictor(region)

        def done(maps: Mapping[Output, NDArray[Any]]) -> None:
            if source is self._session.source and source.image is region.image:
                for output in [each for each in self.outputs if each in maps]:
                    self._draw(source, output, _Shown(predictor.model, region, maps[output]))
                if region.level or self._status.text == _ROUGH:
                    self._status.say(_ROUGH if region.level else "")
                self.drawn.emit(region)
                if then:
                    then()
            self._on_view_changed()

        runner.start(partial(region.compute, predictor, needed), done, "Classifying…")

    def _draw(self, source: Source, output: Output, shown: _Shown) -> None:
        region, role, data = shown.region, self._roles.get(output, output), shown.data
        is_new = role not in source.companions
        kind, style = "labels", {}
        if output == "confidence":
            kind, style = "image", {"colormap": doubt_colors(), "contrast_limits": (0, 1)}
        elif output == "unfamiliar":
            data, style = data.view(np.uint8), {"colormap": label_colors({1: _UNFAMILIAR_COLOR})}
        elif output == "prototypes":
            kind, data = "image", display_colors(shown.model.prototype_colors)[data]
        layer = self._session.show(
            source,
            role,
            data,
            kind,
            offset=source.from_grid(region.corner),
            step=source.from_grid((1, *region.step)),
            **(style if is_new else {}),
        )
        extent = "" if region.is_whole else " (rough preview)" if region.level else " (preview)"
        layer.name = f"{role}{extent} · {source.name}"
        before = self._shown.setdefault(source, {}).get(output)
        self._shown[source][output] = shown
        model = self._model or shown.model
        if output == "classes" and (
            is_new
            or before is None
            or before.model.classes != model.classes
            or bool(layer.contour) != self.outlines
        ):
            self._style(layer, model)
        if output == "classes" and is_new:
            self.reveal()

    def _style(self, layer: Any, model: Model) -> None:
        layer.opacity = 1 if self.outlines else self._opacity
        for name, value in class_style(model.classes).items():
            setattr(layer, name, value)
        self._fit_outlines()

    def _fit_outlines(self) -> None:
        """Keep outlines about as thick on the screen at any zoom, or they would break up."""
        source, shown = self._session.source, self._current("classes")
        if source and shown:
            width = 1.5 * screen_pixel(self._session.viewer, source) / shown.region.step[-1]
            flat = self._session.viewer.dims.ndisplay == 2
            contour = int(np.clip(round(width), 1, _MAX_CONTOUR)) * (self.outlines and flat)
            if self.layer().contour != contour:
                self.layer().contour = contour

    def _remove(self, *outputs: Output) -> None:
        for source in self._session.sources:
            for output in outputs:
                self._session.remove(source, self._roles.get(output, output))

    def _on_view_changed(self) -> None:
        if self._open:
            self._settled.start()

    def _on_opened(self, opened: bool) -> None:
        self._open = opened
        if opened and self.layer() is not None:
            self.reveal()
        self._on_view_changed()


def _predicts_alike(first: Model | None, second: Model | None) -> bool:
    """Tell whether two models differ at most in their names and colours."""
    if first is None or second is None:
        return False
    return first.prototypes is second.prototypes and first.recipe is second.recipe
