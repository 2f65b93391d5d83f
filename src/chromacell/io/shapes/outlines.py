"""Cell outlines for QuPath and ImageJ."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from chromacell.errors import InputError
from chromacell.image import Array, Image, ImageLike, as_image
from chromacell.io.errors import PathLike
from chromacell.io.labels.grid import label_grid
from chromacell.io.shapes import geojson, imagej
from chromacell.io.shapes.qupath import Legend
from chromacell.io.shapes.tracing import outlines_in, windows
from chromacell.model.classes import PixelClass


def write_outlines(
    path: PathLike,
    labels: Array | Image,
    image: ImageLike | None = None,
    *,
    axes: str | None = None,
    names: Mapping[int, str] | None = None,
    classes: Sequence[PixelClass] = (),
) -> None:
    """Write an outline for each cell in each plane, which encloses exactly the cell's pixels.

    Parameters
    ----------
    path
        Ends in ``.geojson`` for QuPath, or in ``.zip`` for ImageJ's ROI Manager.
    labels
        A number per cell, and 0 between cells. A lazy array is read block by block.
    image, axes
        Either gives the axes of a stack.
    names
        The class or type of each cell, by its number.
    classes
        The colours of those names. Others get colours of their own.
    """
    grid = label_grid(labels, image, axes).data
    names = {} if names is None else dict(names)
    legend = Legend(classes, None)
    by_name = {
        name: legend[name] for name in sorted({n for n in names.values() if isinstance(n, str)})
    }
    cells = (
        (label, t, z, polygons, by_name.get(names.get(label, "")))
        for t, z in np.ndindex(grid.shape[:2])
        for window in windows(grid, t, z)
        for label, polygons in outlines_in(window)
    )
    suffix = Path(path).suffix.lower()
    if suffix in (".geojson", ".json"):
        geojson.write_features(path, (geojson.cell_feature(*cell) for cell in cells))
    elif suffix == ".zip":
        stack = (*grid.shape[:2], 1 if image is None else as_image(image).sizes.get("C", 1))
        imagej.write_rois(path, (imagej.cell_roi(*cell, stack) for cell in cells))
    else:
        raise InputError(
            f"Cannot write outlines to {path}. End the name in .geojson (QuPath) or .zip (ImageJ)."
        )
