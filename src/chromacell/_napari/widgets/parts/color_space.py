"""A plot of a model's prototypes among its samples, in colour space."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from chromacell._napari.widgets.parts.actions import Part
from chromacell._napari.widgets.parts.dialogs import show_window
from chromacell.errors import InputError
from chromacell.image import Image
from chromacell.model.model import Model

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_POINTS_PER_CLASS = 500


def show_color_space(part: Part, model: Model | None) -> None:
    """Show a model in a window of its own. matplotlib is loaded in the background."""
    if model is None:
        raise InputError("There is no model to show yet.")

    def show(figure: "Figure") -> None:
        from matplotlib.backends.backend_qtagg import FigureCanvasQTAgg

        show_window(part, "Colour space", FigureCanvasQTAgg(figure))

    plot = partial(_figure, model, part.session.require_image()[1])
    part.session.jobs.start("check", plot, show, "Plotting…")


def _figure(model: Model, image: Image) -> "Figure":
    """Plot the first three channels. A model with no samples is shown among the image's pixels."""
    from matplotlib.figure import Figure
    from mpl_toolkits.mplot3d.art3d import Line3DCollection

    figure = Figure(figsize=(5.6, 5), layout="constrained")
    axes: Any = figure.add_subplot(projection="3d", computed_zorder=False)
    values, classes = _samples(model, image)
    prototypes = _in_three_dimensions(model.prototype_colors)
    if len(model.map_edges):
        edges = Line3DCollection(
            prototypes[model.map_edges], colors="0.3", linewidths=0.4, zorder=2
        )
        axes.add_collection(edges)
    for each in model.classes:
        own = values[classes == each.value]
        points = _in_three_dimensions(own[:: len(own) // _POINTS_PER_CLASS + 1])
        axes.scatter(*points.T, s=9, color=each.color, alpha=0.6, linewidths=0, zorder=1)
        axes.scatter(
            *prototypes[model.prototype_classes == each.value].T,
            s=45,
            color=each.color,
            edgecolors="black",
            linewidths=0.6,
            depthshade=False,
            zorder=3,
        )
    legend = figure.legend(
        axes.collections[-2 * len(model.classes) + 1 :: 2],
        [each.name for each in model.classes],
        loc="outside lower center",
        ncols=3,
        frameon=False,
    )
    names = ("red", "green", "blue") if image.axes.count("S") else image.channel_names
    names = names or tuple(f"channel {number + 1}" for number in range(image.n_channels))
    for axis, name in zip((axes.xaxis, axes.yaxis, axes.zaxis), names, strict=False):
        axis.set_label_text(name, parse_math=False)
    for text in legend.get_texts():
        text.set_parse_math(False)
    axes.set_box_aspect(None, zoom=0.9)
    axes.set_title("Prototypes (large) among the samples (small). Drag to turn.", fontsize=10)
    return figure


def _samples(model: Model, image: Image) -> tuple[NDArray[Any], NDArray[Any]]:
    if model.samples:
        values = np.concatenate([each.values for each in model.samples])
        return values, np.concatenate([each.classes for each in model.samples])
    from chromacell.classifiers.pixels import sample_pixels

    values = sample_pixels(image, 0, 4000)
    return values, model.predict(Image(values[None], "YXC"))[0]


def _in_three_dimensions(values: NDArray[Any]) -> NDArray[np.float64]:
    return np.pad(values[:, :3].astype(float), ((0, 0), (0, max(3 - values.shape[1], 0))))
