"""DICOM slides. The files of one series, a file per level and side picture, are one image."""

import subprocess
import sys
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path

import pydicom
from pydicom.uid import VLWholeSlideMicroscopyImageStorage

from chromacell.io.errors import DamageError, RefusedError, reading
from chromacell.io.formats import slide
from chromacell.io.formats.detect import file_state, is_dicom
from chromacell.io.formats.stored import Stored, StoredScene

_TRIAL = "import sys, openslide; openslide.OpenSlide(sys.argv[1]).read_region((0, 0), 0, (1, 1))"


def scenes(path: Path) -> list[StoredScene]:
    if (series := _series(path, file_state(path))) is None:
        raise RefusedError("it is DICOM, but not a whole slide. Convert it to OME-TIFF.")
    files = []
    for other in sorted(path.parent.iterdir()):
        with suppress(ValueError, OSError), reading(other):  # a damaged one is named on its own
            if other.is_file() and _series(other, file_state(other)) == series:
                files.append(other)
    files.sort(key=lambda file: -file.stat().st_size)  # it is named after its finest level
    return [StoredScene(partial(_load, files[0]), files=tuple(files))]


def _load(path: Path) -> Stored:
    # OpenSlide ends the whole process on some damaged headers, so another process tries first.
    trial = subprocess.run(
        [sys.executable, "-P", "-c", _TRIAL, path], capture_output=True, check=False
    )
    if trial.returncode not in (0, 1):
        raise DamageError("OpenSlide crashes on its header")
    return slide.load(path)


@lru_cache(maxsize=16_384)  # each slide of a folder asks about all its neighbours
def _series(path: Path, state: tuple[int, int]) -> str | None:
    if not is_dicom(path):
        return None
    with path.open("rb") as file:
        header = pydicom.filereader.read_partial(file, lambda tag, *_: tag.group > 0x20)
    is_slide = header.file_meta.MediaStorageSOPClassUID == VLWholeSlideMicroscopyImageStorage
    return str(header.SeriesInstanceUID) if is_slide else None
