"""Proofread cells in one file, which reopens whatever has become of the model or the finder."""

import json
import math
import os
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from chromacell.atomic import atomic_path
from chromacell.cells.measure.given import restore_cells
from chromacell.cells.result import Cells
from chromacell.cells.review.types import typed
from chromacell.cells.scene import Scene
from chromacell.cells.setup import CellSetup
from chromacell.errors import InputError
from chromacell.image import ImageLike, as_image

if TYPE_CHECKING:
    from chromacell.cells.review.types import CellTypes
    from chromacell.model.model import Model

SUFFIX = ".cells.npz"
_VERSION = 2
_MAX_TEXT_BYTES = 64 << 20
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError)


class SavedCells(NamedTuple):
    """What `save_cells` was given. `types` are the saved ones, even if they fit no longer."""

    cells: Cells
    image_name: str
    types: "CellTypes | None"
    named: dict[int, str]
    links: list[dict[str, Any]]


def save_cells(
    path: str | os.PathLike[str],
    cells: Cells,
    *,
    image_name: str = "",
    types: "CellTypes | None" = None,
    named: Mapping[int, str] | None = None,
    links: Sequence[Mapping[str, Any]] = (),
) -> None:
    """Save cells as they stand, by their pixels, usually as ``NAME.cells.npz``.

    Parameters
    ----------
    image_name
        Lets a reader check that they are laid on the right image.
    types
        In place of those of the cells' set-up.
    named
        Types that were given by hand, by label.
    links
        The edits of their tracks, from `Tracks.to_data`.
    """
    about = {
        "version": _VERSION,
        "image": image_name,
        "axes": cells.axes,
        "setup": replace(cells.setup, types=types or cells.setup.types).to_data(),
        "class_names": list(cells.scene.class_names.items()),
        "named": list((named or {}).items()),
        "links": list(links),
    }
    text = json.dumps(about, default=lambda number: number.item())
    with atomic_path(path) as scratch, scratch.open("wb") as file:
        np.savez_compressed(file, labels=cells.labels, classes=cells.classes, about=text)


def load_cells(
    path: str | os.PathLike[str], image: ImageLike, model: "Model | None" = None
) -> SavedCells:
    """Open saved cells, and measure them again on `image`. A model adds its confidence."""
    path, image = Path(path), as_image(image)
    elsewhere = f"The cells of {path} belong to an image of another size. Open that first."
    try:
        with zipfile.ZipFile(path) as archive:
            sizes = {entry.filename: entry.file_size for entry in archive.infolist()}
        if set(sizes) != {"labels.npy", "classes.npy", "about.npy"}:
            raise InputError(f"{path} does not hold saved cells. Choose a {SUFFIX} file.")
        if max(sizes.values()) > 4 * math.prod(image.label_shape) + _MAX_TEXT_BYTES:
            raise InputError(elsewhere)
        with np.load(path, allow_pickle=False) as saved:
            about = json.loads(saved["about"].item())
            if about["version"] > _VERSION:
                raise InputError(f"A newer version wrote {path}. Upgrade napari-chromacell.")
            labels, classes = saved["labels"], saved["classes"]
        if (about["axes"], labels.shape) != (image.label_axes, image.label_shape):
            raise InputError(elsewhere)
        setup, names = CellSetup.from_data(about["setup"]), dict(about["class_names"])
        named = {int(label): str(name) for label, name in about["named"]}
        image_name, links = str(about["image"]), list(about.get("links", ()))
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(
            f"{path} is damaged, or holds no saved cells. Use another copy."
        ) from error
    model = model if model is not None and model.class_names == names else None
    scene = Scene(classes, replace(setup, types=None), image=image, model=model)
    scene.class_names = names
    cells = restore_cells(labels, scene)
    if setup.types is not None and set(setup.types.columns) <= set(cells.table):
        scene.setup = setup
    cells.table = typed(cells.table, setup.types, named)
    return SavedCells(cells, image_name, setup.types, named, links)
