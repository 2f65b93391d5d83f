"""Writing labels, with their axes and pixel size."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from chromacell.errors import InputError
from chromacell.image import Array, Image, ImageLike
from chromacell.io.errors import PathLike
from chromacell.io.labels.grid import label_grid
from chromacell.model.classes import PixelClass


def write_labels(
    path: PathLike,
    labels: Array | Image,
    image: ImageLike | None = None,
    *,
    axes: str | None = None,
    spacing: Mapping[str, float] | None = None,
    classes: Sequence[PixelClass] = (),
) -> None:
    """Write a class map or cell labels, with their exact values. Large ones get a pyramid.

    Parameters
    ----------
    path
        Ends in ``.ome.tif`` for OME-TIFF, or in ``.ome.zarr`` for OME-Zarr 0.5.
    labels
        Any array of whole numbers. A lazy one is read once, from several threads, in aligned
        blocks of at most 2048 × 4096 pixels, so memory does not follow its size.
    image
        The image that the labels lie on. It gives the axes, the spacing and the origin.
    axes, spacing
        The same, where there is no image.
    classes
        What the values of a class map stand for.
    """
    path = Path(path)
    grid = label_grid(labels, image, axes, spacing)
    if path.suffix.lower() in (".tif", ".tiff", ".btf"):
        from chromacell.io.labels import ome_tiff

        ome_tiff.write(path, grid, classes)
    elif path.suffix.lower() == ".zarr":
        from chromacell.io.labels import ome_zarr

        ome_zarr.write(path, grid, classes)
    else:
        raise InputError(f"Cannot write labels to {path}. End the name in .ome.tif or .ome.zarr.")
