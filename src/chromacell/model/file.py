"""Opening a model file."""

import os
from pathlib import Path

from chromacell.model.archive import Archive
from chromacell.model.document import FORMAT, VERSION, model_fields
from chromacell.model.model import Model

SUFFIX = ".chromacell"


def load_model(path: str | os.PathLike[str]) -> Model:
    """Read a model that `Model.save` wrote. Nothing in the file is ever run.

    Raises
    ------
    ValueError
        If the file is damaged, is no model, or comes from a newer version.
    OSError
        If it cannot be opened.
    """
    with Path(path).open("rb") as file:
        try:
            archive = Archive(file)
            document = archive.document()
            ours = isinstance(document, dict) and document.get("format") == FORMAT
            if ours and document["version"] == VERSION:
                return Model(**model_fields(archive.resolve(document["model"])))
            newer = ours and document["version"] > VERSION
        except MemoryError:
            raise
        # zipfile, zlib, json and NumPy each have their own ways to report bad bytes.
        except Exception as error:
            cause = f"{error} is missing" if type(error) is KeyError else str(error)
            raise ValueError(
                f"{path} is damaged or is not a chromacell model: {cause[:300].rstrip('.')}. "
                "Use another copy of the model, or train it again."
            ) from error
    if newer:
        raise ValueError(
            f"{path} is a model of format version {document['version']}, newer than the {VERSION} "
            "that this chromacell reads. Upgrade napari-chromacell."
        )
    raise ValueError(f"{path} is not a chromacell model. Choose a file that chromacell saved.")
