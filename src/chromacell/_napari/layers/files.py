"""napari's readers, its writer and its sample data."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from napari.utils.notifications import show_info, show_warning

from chromacell._napari.layers.drawn.shapes import (
    Imported,
    class_names,
    colors_of,
    drawable,
    shapes_from,
)
from chromacell._napari.layers.images import METADATA_KEY, LayerData, image_layers, labels_layer
from chromacell._napari.layers.internals import CLASS_COLUMN
from chromacell.errors import InputError
from chromacell.image import GRID_AXES
from chromacell.io.formats.detect import is_image
from chromacell.io.images.find import describe_groups, find_files, find_images
from chromacell.io.images.read import read
from chromacell.io.shapes.containers import holds_shapes
from chromacell.model.classes import PixelClass, default_class, hex_color
from chromacell.shapes import Shape

Paths = str | Sequence[str]
Reader = Callable[[Any], list[Any]]

PLUGIN, FIRST_WIDGET = "napari-chromacell", "Classify from samples"
_MOST_LAYERS = 12  # images. napari slows down with every layer, and a project does not.


def project_reader(path: Paths) -> Reader:
    return _open_in_widget


def image_reader(path: Paths) -> Reader | None:
    """Take an image, or a folder that holds some. Several files are taken if they are one image."""
    paths = _listed(path)
    if len(paths) > 1:
        return _read_images if len(find_images(paths)) == 1 else None
    found = (each for each in find_files(paths) if not each.problem)
    return _read_images if any(is_image(each.path) for each in found) else None


def shapes_reader(path: Paths) -> Reader | None:
    return _read_shapes if isinstance(path, str) and holds_shapes(Path(path)) else None


def write_shapes_layer(path: str, data: Sequence[Any], attributes: dict[str, Any]) -> list[str]:
    """Save a layer's shapes, in its own pixels, with the class and the colour of each."""
    from chromacell.io.shapes.drawings import write_shapes

    labels = [label.upper() for label in attributes["axis_labels"]]
    named = set(labels) <= set(GRID_AXES) and len(set(labels)) == len(labels)
    axes = labels if named else GRID_AXES[-len(labels) :]
    if len(axes) != len(labels):
        raise InputError(f"The shapes have {len(labels)} axes. Only T, Z, Y and X can be saved.")
    to_grid = np.array([[axis == letter for letter in GRID_AXES] for axis in axes], float)
    names = class_names(attributes["features"], len(data))
    colors = {
        name: rgba for name, rgba in zip(names, attributes["edge_color"], strict=False) if name
    }
    classes = [
        replace(default_class(value, name), color=hex_color(255 * rgba[:3]))
        for value, (name, rgba) in enumerate(colors.items(), 1)
    ]
    vertices = [corners @ to_grid for corners in data]
    columns = (attributes[column] for column in ("edge_width", "z_index"))
    write_shapes(path, shapes_from(vertices, attributes["shape_type"], names, *columns), classes)
    return [path]


def smear() -> list[LayerData]:
    return _example("smear")


def stack() -> list[LayerData]:
    return _example("stack")


def immunohistochemistry() -> list[LayerData]:
    return _example("immunohistochemistry")


def _example(key: str) -> list[LayerData]:
    from chromacell.synthetic.examples import EXAMPLES

    example = EXAMPLES[key]()
    images = image_layers(example.image, example.name)
    data, options, kind = _shapes_layer(example.shapes, example.classes, example.image.label_axes)
    where = {key: images[0][1][key] for key in ("scale", "units")}
    return [*images, (data, options | where | {"name": f"samples · {example.name}"}, kind)]


def _open_in_widget(paths: Paths) -> list[Any]:
    import napari

    if (viewer := napari.current_viewer()) is None:
        raise InputError(f"{_listed(paths)[0]} opens in a napari window, and there is none.")
    _, widget = viewer.window.add_plugin_dock_widget(PLUGIN, FIRST_WIDGET)
    widget.open(_listed(paths))
    return [(None,)]


def _read_images(paths: Paths) -> list[Any]:
    """Give a layer per channel. A bad file does not stop the others, and is named at the end."""
    sources = find_images(_listed(paths))
    if len(sources) > _MOST_LAYERS:
        return _open_in_widget(paths)
    for line in describe_groups(sources):
        show_info(line)
    described, problems = [], []
    for source in sources:
        try:
            image = read(source)
        except (InputError, OSError) as error:
            problems.append(str(error))
            continue
        if source.is_labels and image.n_channels == 1 and image.data.dtype.kind in "iu":
            described.append(labels_layer(image, source.title))
        else:
            described += image_layers(image, source.title, source)
    if problems and not described:
        raise InputError("\n".join(problems))
    if problems:
        show_warning("\n".join(problems))
    return described


def _read_shapes(path: str) -> list[LayerData]:
    """Open our shapes, QuPath's GeoJSON or ImageJ's ROIs."""
    from chromacell.io.shapes.drawings import read_shapes

    shapes, classes = read_shapes(path)
    planes = np.array([shape.vertices[:, :2].any(axis=0) for shape in shapes]).reshape(-1, 2)
    axes = "".join(np.compress(planes.any(axis=0), list("TZ"))) + "YX"
    data, options, kind = _shapes_layer(shapes, classes, axes)
    return [(data, options | {"name": Path(path).name}, kind)]


def _shapes_layer(shapes: Sequence[Shape], classes: Sequence[PixelClass], axes: str) -> LayerData:
    parts, columns = drawable(shapes), [GRID_AXES.index(axis) for axis in axes]
    options: dict[str, Any] = {"ndim": len(axes), "axis_labels": tuple(axes), "opacity": 1}
    options["metadata"] = {METADATA_KEY: Imported(shapes, classes)}
    if names := [part.class_name for part in parts]:
        options |= colors_of(names, {each.name: each.color for each in classes}, "55")
        options["shape_type"] = [part.kind for part in parts]
        options["edge_width"] = [part.width for part in parts]
        options["features"] = {CLASS_COLUMN: np.array(names, object)}
    return [part.vertices[:, columns] for part in parts], options, "shapes"


def _listed(paths: Paths) -> list[Path]:
    return [Path(path) for path in ([paths] if isinstance(paths, str | Path) else paths)]
