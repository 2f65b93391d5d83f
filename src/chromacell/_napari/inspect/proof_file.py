"""Proofread cells in one file, which reopens whatever has become of the model."""

import json
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from chromacell._napari.inspect.proof import Proof
from chromacell.atomic import atomic_path
from chromacell.cells.measure.given import restore_cells
from chromacell.cells.scene import Scene
from chromacell.cells.setup import CellSetup
from chromacell.image import Image
from chromacell.io.errors import RefusedError, reading, require_content
from chromacell.model.model import Model

SUFFIX = ".cells.npz"
_VERSION = 1
_MAX_TEXT_BYTES = 64 << 20


def save_proof(path: Path, proof: Proof, image_name: str) -> None:
    cells = proof.require_editor().cells
    about = {
        "version": _VERSION,
        "image": image_name,
        "axes": cells.axes,
        "setup": replace(cells.setup, types=proof.types).to_data(),
        "class_names": list(cells.scene.class_names.items()),
        "named": list(proof.named.items()),
    }
    with atomic_path(path) as scratch, scratch.open("wb") as file:
        np.savez_compressed(
            file, labels=cells.labels, classes=cells.classes, about=json.dumps(about)
        )


def load_proof(path: Path, image: Image, model: Model | None) -> tuple[Proof, str]:
    """Give the cells, measured again on `image`, and the name of the image they were saved for."""
    require_content(path)
    with reading(path):
        with zipfile.ZipFile(path) as archive:
            sizes = {entry.filename: entry.file_size for entry in archive.infolist()}
        if set(sizes) != {"labels.npy", "classes.npy", "about.npy"}:
            raise RefusedError(
                f"it does not hold saved cells. Choose a file that ends in {SUFFIX}."
            )
        elsewhere = RefusedError("its cells belong to an image of another size. Open that first.")
        if max(sizes.values()) > 4 * np.prod(image.label_shape, dtype=float) + _MAX_TEXT_BYTES:
            raise elsewhere
        with np.load(path, allow_pickle=False) as saved:
            about, labels, classes = (
                json.loads(saved["about"].item()),
                saved["labels"],
                saved["classes"],
            )
        if about["version"] > _VERSION:
            raise RefusedError("a newer version wrote it. Upgrade napari-chromacell.")
        if (about["axes"], labels.shape) != (image.label_axes, image.label_shape):
            raise elsewhere
        setup, names = CellSetup.from_data(about["setup"]), dict(about["class_names"])
        named = {int(label): str(name) for label, name in about["named"]}
        knows_them = model is not None and model.class_names == names
        scene = Scene(
            classes, replace(setup, types=None), image=image, model=model if knows_them else None
        )
        scene.class_names = names
        return Proof.of(
            restore_cells(labels, scene), named=named, types=setup.types, restored=True
        ), str(about["image"])
