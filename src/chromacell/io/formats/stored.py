"""What the reader of each format hands over: pixels and metadata, as the file has them."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from chromacell.image import Array
from chromacell.io.errors import RefusedError

EAGER_BYTES = 128 << 20
"""Images up to this size are read at once. Larger ones stay in their file."""

MAX_WHOLE_BYTES = 3 << 30
"""The most that is decoded in one piece: a PNG, a JPEG, or a strip or tile of a TIFF."""

_SIDE_PICTURE = re.compile(
    r"(.* - |.*\[)?(slide ?)?(label|macro|macro mask|thumbnail|overview|preview|map|probability)"
    r"([ _]?image)?\]?",
    re.IGNORECASE,
)


@dataclass(frozen=True, eq=False)
class Stored:
    """The pixels of one scene, and what its file says of them.

    Parameters
    ----------
    levels
        The pyramid, finest first.
    axes
        A letter per axis, those of length 1 included.
    spacing
        Pixel size in µm and frame interval in seconds, or None where the file gives none.
    palette
        Shape (n, 3), where the pixels are indices of colours.
    alpha
        How the last sample along S tells what is transparent, if it does.
    white_at_zero
        The value of black, in a grey picture whose 0 is white.
    origin
        As in `Image`.
    """

    levels: Sequence[Array]
    axes: str
    spacing: Mapping[str, float | None] = field(default_factory=dict)
    channel_names: Sequence[str] = ()
    palette: NDArray[Any] | None = None
    alpha: Literal["straight", "premultiplied"] | None = None
    white_at_zero: int | None = None
    origin: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class StoredScene:
    """One image of a file, as it is listed before any pixel is read.

    Parameters
    ----------
    load
        Works from any thread, and at a cost that does not follow the number of other scenes.
    files
        The files and folders that hold it, unless that is the listed file alone.
    kind
        A "side picture" shows the slide's label or the whole slide, and is never read. A "double"
        is part of another scene, and is read only by its name. "labels" are a segmentation.
    """

    load: Callable[[], Stored]
    name: str = ""
    files: tuple[Path, ...] = ()
    kind: Literal["specimen", "side picture", "double", "labels"] = "specimen"


def names_side_picture(name: str) -> bool:
    """Tell whether a scanner or a converter gives this name to a picture of the label or slide."""
    return _SIDE_PICTURE.fullmatch(name.strip()) is not None


def white_of(dtype: np.dtype[Any]) -> float:
    return np.iinfo(dtype).max if dtype.kind in "iu" else 1


def empty_glass(pixels: NDArray[Any], white: float) -> float:
    """Give the value for missing pixels, from some (n, sample) pixels that are there.

    Empty glass is white in transmitted light, and black in fluorescence.
    """
    if not len(pixels):
        return 0
    # A stain darkens some colours far, while fluorescence hardly ever lights all three.
    darkest_lit = 0.5 if pixels.shape[1] == 1 else 0.15
    return white if np.median(pixels.min(axis=1)) > darkest_lit * white else 0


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
