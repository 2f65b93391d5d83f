"""What the reader of each format hands over: pixels and metadata, as the file has them."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from numpy.typing import NDArray

from chromacell.image import Array
from chromacell.io.errors import RefusedError

EAGER_BYTES = 128 << 20
"""Images up to this size are read at once. Larger ones stay in their file."""

MAX_WHOLE_BYTES = 3 << 30
"""The most that is decoded in one piece: a PNG, a JPEG, or a strip or tile of a TIFF."""

ChooseScene: TypeAlias = Callable[[Sequence[str]], int]
"""Takes the names of a file's scenes, and gives the index of the one to read."""


@dataclass(frozen=True, eq=False)
class Stored:
    """One scene of a file.

    Parameters
    ----------
    levels
        The pyramid, finest first. None of them may keep the file open.
    axes
        A letter per axis, those of length 1 included.
    spacing
        Pixel size in µm, or None where the file gives none.
    palette
        Shape (n, 3), where the pixels are indices of colours.
    """

    levels: Sequence[Array]
    axes: str
    spacing: Mapping[str, float | None] = field(default_factory=dict)
    channel_names: Sequence[str] = ()
    palette: NDArray[Any] | None = None


def known_axes(letters: Sequence[str], shape: Sequence[int], spectral: str = "") -> str:
    """Translate a library's axes to ours. Wavelengths are channels; other strangers are unnamed."""
    long = [letter for letter, size in zip(letters, shape, strict=True) if size > 1]
    axes = ""
    for letter, size in zip(letters, shape, strict=True):
        if letter in set(spectral) and "C" not in long:
            letter = "C"
        known = letter in set("YX") or (letter in set("TZCS") and size > 1)
        axes += letter if known and letter not in axes else "Q"
    return axes


def require_decodable(shape: Sequence[int], itemsize: int) -> None:
    if math.prod(shape) * itemsize > MAX_WHOLE_BYTES:
        raise RefusedError(
            f"it stores {' × '.join(map(str, shape))} values in one piece, and the limit is "
            f"{MAX_WHOLE_BYTES >> 30} GiB. Convert it to tiled OME-TIFF or to OME-Zarr."
        )
