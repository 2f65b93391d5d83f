"""napari's way in to `chromacell.find_images` and `chromacell.read`."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from napari.components import ViewerModel
from napari.layers import Layer

from chromacell._napari.image_layers import LayerData, image_layers, labels_layer
from chromacell.errors import InputError

if TYPE_CHECKING:
    from chromacell.io.images.source import ImageSource

Paths = str | Sequence[str]

_MOST_IMAGES = 100  # napari slows down with every layer


def image_reader(path: Paths) -> Callable[[Paths], list[LayerData]] | None:
    """Take an image, or a folder that holds some. Several files are taken if they are one image."""
    from chromacell.io.formats.detect import is_image
    from chromacell.io.images.find import find_files, find_images

    paths = _listed(path)
    if len(paths) > 1:
        return read_images if len(find_images(paths)) == 1 else None
    found = (each for each in find_files(paths) if not each.problem)
    return read_images if any(is_image(each.path) for each in found) else None


def read_images(paths: Paths) -> list[LayerData]:
    """Give the layers of every image, with a layer per channel."""
    return [layer for source in _found(_listed(paths)) for layer in _layers(source)]


def open_images(viewer: ViewerModel, paths: Sequence[str | Path]) -> list[str]:
    """Open files with our reader, and say which were taken for one image.

    A bad one does not stop the others, and is named at the end.
    """
    from chromacell.io.images.find import describe_groups

    sources, problems = _found(list(map(Path, paths))), []
    for source in sources:
        try:
            for layer in _layers(source):
                viewer.add_layer(Layer.create(*layer))
        except (InputError, OSError) as error:
            problems.append(str(error))
    if problems:
        raise InputError("\n".join(problems))
    return describe_groups(sources)


def _found(paths: list[Path]) -> list["ImageSource"]:
    from chromacell.io.formats.detect import is_image
    from chromacell.io.images.find import find_images

    sources = find_images(paths)
    if len(sources) > _MOST_IMAGES and any(path.is_dir() and not is_image(path) for path in paths):
        raise InputError(
            f"{paths[0]} holds {len(sources):,} images, and at most {_MOST_IMAGES} open together. "
            "Open a few to draw on, and run the whole folder in “Batch”."
        )
    return sources


def _layers(source: "ImageSource") -> list[LayerData]:
    from chromacell.io.images.read import read
    from chromacell.io.images.scenes import scene_index

    image = read(source)
    if source.is_labels and image.n_channels == 1 and image.data.dtype.kind in "iu":
        return [labels_layer(image, source.title)]
    channels = source.files if source.is_file_per_channel else ()
    return image_layers(image, source.title, source.path, scene_index(source), channels)


def _listed(paths: Paths) -> list[Path]:
    return [Path(path) for path in ([paths] if isinstance(paths, str | Path) else paths)]
