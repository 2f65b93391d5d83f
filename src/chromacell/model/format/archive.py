"""A zip of one JSON document and .npy arrays, read without trusting it."""

import io
import json
import math
import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from chromacell.atomic import atomic_path
from chromacell.errors import InputError
from chromacell.model.format.plain import from_plain, to_plain

DOCUMENT = "model.json"
MAX_BYTES = 2**32
MAX_DOCUMENT_BYTES = 2**26

# Below this size a member may be packed at any ratio. Larger ones are stored as they are, so a
# small file can never unpack to much.
_FREE_BYTES = 2**26


def write_archive(path: str | os.PathLike[str], content: dict[str, Any]) -> None:
    """Write plain data with arrays in it. The same content gives the same bytes."""
    members: dict[str, bytes] = {}
    pictures = set()  # which would take long to pack, and hardly shrink

    def store(array: NDArray[Any]) -> str:
        if array.dtype.kind not in "buif":
            raise InputError(f"A model cannot keep an array of {array.dtype}. Use real numbers.")
        name, buffer = f"arrays/{len(members)}.npy", io.BytesIO()
        npy.write_array(buffer, np.asarray(array, order="C"), (1, 0), allow_pickle=False)
        members[name] = buffer.getvalue()
        if array.ndim == 3:
            pictures.add(name)
        return name

    document = json.dumps(to_plain(content, store), indent=1, allow_nan=False).encode()
    members = {DOCUMENT: document, **members}
    size = sum(map(len, members.values()))
    if size > MAX_BYTES or len(document) > MAX_DOCUMENT_BYTES:
        raise InputError(f"The model holds {size:,} bytes, too many for {path}. Use fewer samples.")
    packing = zipfile.ZIP_DEFLATED if size <= _FREE_BYTES else zipfile.ZIP_STORED
    with atomic_path(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        for name, data in members.items():
            info = zipfile.ZipInfo(name)
            info.external_attr = 0o644 << 16
            how = zipfile.ZIP_STORED if name in pictures else packing
            archive.writestr(info, data, how, compresslevel=1)


class Archive:
    """Reads what `write_archive` wrote. An `InputError` gives the cause, for the caller to word."""

    def __init__(self, file: BinaryIO) -> None:
        on_disk = file.seek(0, os.SEEK_END)
        with _decoding():
            self._zip = zipfile.ZipFile(file)
        self._arrays: dict[str, NDArray[Any]] = {}
        size = sum(member.file_size for member in self._zip.infolist())
        if size > min(_FREE_BYTES + 20 * on_disk, MAX_BYTES):
            raise InputError(f"its {on_disk:,} bytes would unpack to {size:,}")

    def document(self) -> Any:
        """Give the JSON document, or None if the zip has none."""
        if DOCUMENT not in self._zip.namelist():
            return None
        data = self._read(DOCUMENT, MAX_DOCUMENT_BYTES)
        with _decoding():
            return json.loads(data)

    def resolve(self, document: Any) -> Any:
        """Put the arrays back into the document."""
        return from_plain(document, self._array)

    def _array(self, name: str) -> NDArray[Any]:
        if name in self._arrays:
            raise InputError(f"{name} is used twice")
        data = self._read(name, MAX_BYTES)
        stream = io.BytesIO(data)
        with _decoding():
            npy.read_magic(stream)
            shape, _, dtype = npy.read_array_header_1_0(stream)
        # NumPy would allocate whatever the header claims, before reading.
        count = math.prod(shape)
        if dtype.kind not in "buif" or count * dtype.itemsize != len(data) - stream.tell():
            raise InputError(f"{name} does not hold the real numbers that its header describes")
        stream.seek(0)
        with _decoding():
            self._arrays[name] = npy.read_array(stream, allow_pickle=False)
        return self._arrays[name]

    def _read(self, name: str, limit: int) -> bytes:
        if name not in self._zip.NameToInfo:
            raise InputError(f"{name} is missing")
        info = self._zip.getinfo(name)
        if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise InputError(f"{name} is packed by a method other than deflate")
        if info.file_size > limit:
            raise InputError(f"{name} has {info.file_size:,} bytes, where the limit is {limit:,}")
        with _decoding(), self._zip.open(info) as member:
            # With a size, no more is unpacked than the directory declares.
            return member.read(info.file_size + 1)


@contextmanager
def _decoding() -> Iterator[None]:
    """Wrap a library's call, and nothing of ours: each has its own ways to report bad bytes."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        raise InputError(str(error)) from error
