"""napari's way in to `chromacell.find_images` and `chromacell.read`."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from napari.components import ViewerModel
from napari.layers import Layer
from napari.utils.notifications import show_info, show_warning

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
    layers, problems = _all_layers(_listed(paths))
    if problems and not layers:
        raise InputError(problems)
    if problems:
        show_warning(problems)
    return layers


def open_images(viewer: ViewerModel, paths: Sequence[str | Path]) -> None:
    """Open files with our reader. A bad one does not stop the others, and is named at the end."""
    layers, problems = _all_layers(list(map(Path, paths)))
    for layer in layers:
        viewer.add_layer(Layer.create(*layer))
    if problems:
        raise InputError(problems)


def _all_layers(paths: list[Path]) -> tuple[list[LayerData], str]:
    """Give the layers of the images that can be read, and a line for each that cannot."""
    layers, problems = [], []
    for source in _found(paths):
        try:
            layers += _layers(source)
        except (InputError, OSError) as error:
            problems.append(str(error))
    return layers, "\n".join(problems)


def _found(paths: list[Path]) -> list["ImageSource"]:
    """Find the images, and say which files were taken for one."""
    from chromacell.io.formats.detect import is_image
    from chromacell.io.images.find import describe_groups, find_images

    sources = find_images(paths)
    if len(sources) > _MOST_IMAGES and any(path.is_dir() and not is_image(path) for path in paths):
        raise InputError(
            f"{paths[0]} holds {len(sources):,} images, and at most {_MOST_IMAGES} open together. "
            "Open a few to draw on, and run the whole folder in “Batch”."
        )
    for line in describe_groups(sources):
        show_info(line)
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
