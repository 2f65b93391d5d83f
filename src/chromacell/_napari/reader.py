"""napari's way in to `chromacell.read`."""

from collections.abc import Callable, Sequence
from pathlib import Path

from napari.components import ViewerModel
from napari.layers import Layer

from chromacell._napari.image_layers import LayerData, image_layers

Paths = str | Sequence[str]


def image_reader(path: Paths) -> Callable[[Paths], list[LayerData]] | None:
    """Take any image that `chromacell.read` does. A list of files is left to napari to stack."""
    from chromacell.io.images.read import is_image

    return read_image if len(_listed(path)) == 1 and is_image(_listed(path)[0]) else None


def read_image(paths: Paths) -> list[LayerData]:
    """Give the layers of every scene in a file, with a layer per channel."""
    from chromacell.io.images.read import list_scenes, read

    (path,) = _listed(paths)
    scenes = list_scenes(path)
    names = [f"{path.name}: {scene}" for scene in scenes] if len(scenes) > 1 else [path.name]
    return [
        layer
        for index, name in enumerate(names)
        for layer in image_layers(
            read(path, scene=index), name, path, index if len(names) > 1 else None
        )
    ]


def open_images(viewer: ViewerModel, paths: Sequence[str | Path]) -> None:
    """Open files with our reader. A bad one does not stop the others, and is named at the end."""
    problems = []
    for path in paths:
        try:
            for layer in read_image(str(path)):
                viewer.add_layer(Layer.create(*layer))
        except (ValueError, OSError) as error:
            problems.append(str(error))
    if problems:
        raise ValueError("\n".join(problems))


def _listed(paths: Paths) -> list[Path]:
    return [Path(path) for path in ([paths] if isinstance(paths, str | Path) else paths)]
