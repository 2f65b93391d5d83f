"""Opening a model file."""

import os
from pathlib import Path
from typing import Any

from chromacell.errors import InputError
from chromacell.model.format import version1
from chromacell.model.format.archive import Archive
from chromacell.model.format.document import FORMAT, VERSION, model_fields
from chromacell.model.format.entry import Entry
from chromacell.model.model import Model

SUFFIX = ".chromacell"

_MIGRATIONS = [version1.migrated]  # each to the next version


def load_model(path: str | os.PathLike[str]) -> Model:
    """Read a model that `Model.save` wrote, in this or an earlier release. Nothing in it is run.

    Raises
    ------
    InputError
        If the file is damaged, is no model, or comes from a newer version.
    OSError
        If it cannot be opened.
    """
    with Path(path).open("rb") as file:
        try:
            archive = Archive(file)
            document = archive.document()
            version = _version(document)
            if 1 <= version <= VERSION:
                content = Entry(archive.resolve(document.get("model")), "model")
                for migrated in _MIGRATIONS[version - 1 :]:
                    content = Entry(migrated(content), "model")
                return Model(**model_fields(content))
        except InputError as error:
            raise InputError(
                f"{path} is damaged or is not a chromacell model: {str(error)[:300].rstrip('.')}. "
                "Use another copy of the model, or train it again."
            ) from error
    if version > VERSION:
        raise InputError(
            f"{path} is a model of format version {version}, newer than the {VERSION} "
            "that this chromacell reads. Upgrade napari-chromacell."
        )
    raise InputError(f"{path} is not a chromacell model. Choose a file that chromacell saved.")


def _version(document: Any) -> int:
    """Give the version of a model's document, or 0 for any other."""
    is_ours = isinstance(document, dict) and document.get("format") == FORMAT
    return Entry(document, "the document")["version"].whole() if is_ours else 0
