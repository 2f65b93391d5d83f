"""A model's maps as layers."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from chromacell._napari.layers.canvas import Canvas
from chromacell._napari.layers.colors import class_style, display_colors, doubt_colors, label_colors
from chromacell._napari.state.preview import Preview, Shown
from chromacell._napari.state.session import CLASS_STEPS
from chromacell.classifiers.protocol import Output
from chromacell.model.model import Model

_CLASS_ROLES = {"draw": "classes", "hue": "hues", "cluster": "clusters"}
_EXTRA_ROLES: dict[Output, str] = {
    "confidence": "confidence",
    "unfamiliar": "unfamiliar",
    "prototypes": "recoloured",
}
_MAX_CONTOUR = 4
_RING: Any = {"face_color": "transparent", "border_color": "#d55e00", "border_width": 0.1}


class ClassLayers:
    """Shows the preview. A layer's name says "preview" while it covers only a part."""

    def __init__(self, canvas: Canvas, preview: Preview) -> None:
        self._canvas, self._session, self._preview = canvas, canvas.session, preview
        self._drawn: dict[str, tuple[Any, ...]] = {}
        self._styled: tuple[Any, ...] = ()
        self._marked: object = None

    @property
    def layer(self) -> Any:
        return self._canvas[_CLASS_ROLES.get(self._session.step, "")]

    def mark(self, point: ArrayLike, size: float) -> None:
        """Ring a grid point, until the model or the image changes."""
        if frame := self._canvas.frame:
            self._canvas.remove("hint")
            self._canvas.show("hint", frame.from_grid(point)[None], "points", size=size, **_RING)
            self._marked = self._preview.model, frame

    def finish(self, classes: NDArray[Any], model: Model) -> None:
        """Show another class map in place of the preview, until the model or the image changes."""
        self._canvas.show("finished", classes, **class_style(model.classes))
        self._marked = model, self._canvas.frame
        if self.layer is not None:
            self.layer.visible = False

    def follow(self) -> None:
        canvas, preview, step = self._canvas, self._preview, self._session.step
        model, shown, frame = preview.model, preview.shown, canvas.frame
        if self._marked != (model, frame) or step != "draw":
            if canvas["finished"] is not None and self.layer is not None:
                self.layer.visible = True
            canvas.remove("hint", "finished")
        roles: dict[Output, str] = {}
        if model and frame and step in CLASS_STEPS and not preview.misfit:
            roles["classes"] = _CLASS_ROLES[step]
            roles |= {output: _EXTRA_ROLES[output] for output in preview.wanted_extras}
        every = (*_CLASS_ROLES.values(), *_EXTRA_ROLES.values())
        canvas.remove(*(role for role in every if role not in roles.values()))
        if not (model and frame and roles):
            return
        for output, role in roles.items():
            if shown and output in shown.maps and shown.extent.image is frame.image:
                if self._drawn.get(role) != (canvas[role], shown, frame):
                    self._draw(role, output, shown, model)
                    self._drawn[role] = canvas[role], shown, frame
            elif canvas[role] is not None and self._drawn.pop(role, ()):
                # The layer waits for the next image, since making another takes longer.
                blank = np.zeros(
                    (1,) * frame.layer.ndim + (3,) * (output == "prototypes"), np.uint8
                )
                canvas.show(role, blank)
        if shown and self.layer is not None:
            self._style(model, 1.5 * frame.screen_pixel / shown.extent.step[-1])

    def _draw(self, role: str, output: Output, shown: Shown, model: Model) -> None:
        extent, data, kind, style = shown.extent, shown.maps[output], "labels", {}
        if output == "confidence":
            kind, style = (
                "image",
                {"colormap": doubt_colors(), "contrast_limits": (0, 1), "rgb": False},
            )
        elif output == "unfamiliar":
            data, style = data.view(np.uint8), {"colormap": label_colors({1: "#ff00ff"})}
        elif output == "prototypes":
            colors = display_colors(model.prototype_colors)
            kind, data, style = "image", colors.take(data, axis=0, mode="clip"), {"rgb": True}
        else:
            style = class_style(model.classes)
        layer = self._canvas.show(role, data, kind, extent.corner, (1, *extent.step), **style)
        name = role + (
            "" if extent.is_whole else " (rough preview)" if extent.level else " (preview)"
        )
        if layer.name != name:
            layer.name = name

    def _style(self, model: Model, width: float) -> None:
        layer, outlines = self.layer, self._preview.outlines
        if self._styled != (layer, model.classes, outlines):
            self._styled = layer, model.classes, outlines
            layer.opacity = 1 if outlines else 0.45 if self._session.step == "draw" else 0.7
            for name, value in class_style(model.classes).items():
                setattr(layer, name, value)
        # Outlines stay about as thick on the screen at any zoom, or they would break up.
        is_outlined = outlines and self._canvas.viewer.dims.ndisplay == 2
        if layer.contour != (contour := int(np.clip(round(width), 1, _MAX_CONTOUR)) * is_outlined):
            layer.contour = contour
