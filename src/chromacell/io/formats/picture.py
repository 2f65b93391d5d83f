"""PNG, JPEG and the other formats of plain pictures."""

import io
from functools import partial
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import NDArray
from PIL import (
    BmpImagePlugin,
    ExifTags,
    GifImagePlugin,
    ImageFile,
    Jpeg2KImagePlugin,
    JpegImagePlugin,
    PngImagePlugin,
    WebPImagePlugin,
)

from chromacell.io.errors import RefusedError
from chromacell.io.formats.stored import Stored, StoredScene, require_decodable

# PIL.Image.open refuses stitched photographs as too large, so its decoders are called directly.
_DECODERS: dict[bytes, type[ImageFile.ImageFile]] = {
    b"\x89P": PngImagePlugin.PngImageFile,
    b"\xff\xd8": JpegImagePlugin.JpegImageFile,
    b"BM": BmpImagePlugin.BmpImageFile,
    b"GI": GifImagePlugin.GifImageFile,
    b"RI": WebPImagePlugin.WebPImageFile,
    b"\0\0": Jpeg2KImagePlugin.Jpeg2KImageFile,
    b"\xff\x4f": Jpeg2KImagePlugin.Jpeg2KImageFile,
}
_PNG_BIT_DEPTH_AT = 24
_JPEG_END = b"\xff\xd9"


def scenes(path: Path) -> list[StoredScene]:
    return [StoredScene(partial(_load, path))]


def upright(pixels: NDArray[Any], axes: str, orientation: int) -> NDArray[Any]:
    """Undo one of the eight orientations of EXIF and TIFF."""
    y, x = axes.index("Y"), axes.index("X")
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(y, x)
    flips = {2: (x,), 3: (y, x), 4: (y,), 6: (x,), 7: (y, x), 8: (y,)}
    return np.flip(pixels, flips.get(orientation, ()))


def _load(path: Path) -> Stored:
    content = path.read_bytes()
    picture = _DECODERS[content[:2]](io.BytesIO(content))
    require_decodable((picture.height, picture.width, len(picture.getbands())), 1)
    if getattr(picture, "n_frames", 1) > 1:
        raise RefusedError(f"it is an animated {picture.format}. Save the frames as a TIFF stack.")
    pixels = _decode(picture, content)
    axes = "YXS"[: pixels.ndim]
    # To look for EXIF in a PNG, Pillow would decode the pixels again.
    if picture.format != "PNG" or b"eXIf" in content:
        pixels = upright(pixels, axes, picture.getexif().get(ExifTags.Base.Orientation, 1))
    palette = _palette(picture) if picture.mode == "P" else None
    samples = pixels.shape[2:] if palette is None else palette.shape[1:]
    alpha: Any = "straight" if samples in ((2,), (4,)) else None
    return Stored([pixels], axes, palette=palette, alpha=alpha)


def _decode(picture: ImageFile.ImageFile, content: bytes) -> NDArray[Any]:
    """Use imagecodecs where it serves: it is twice as fast as Pillow, and keeps 16-bit colour."""
    if picture.format == "JPEG2000":
        return imagecodecs.jpeg2k_decode(content)
    plain = picture.mode in ("L", "RGB", "RGBA")
    # libjpeg fills in what a short file lacks, so such a file goes to Pillow, which refuses it.
    if picture.format == "JPEG" and plain and content.endswith(_JPEG_END):
        return imagecodecs.jpeg8_decode(content)
    depth = content[_PNG_BIT_DEPTH_AT] if picture.format == "PNG" else None
    if depth == 16:
        return imagecodecs.png_decode(content)
    if picture.mode == "RGB" and "transparency" in picture.info:  # one colour stands for none
        return np.array(picture.convert("RGBA"))
    if depth == 8 and plain:
        return imagecodecs.spng_decode(content)
    if plain or picture.mode in ("P", "LA"):
        return np.array(picture)
    return np.array(picture.convert("L" if picture.mode == "1" else "RGB"))


def _palette(picture: ImageFile.ImageFile) -> NDArray[Any]:
    mode = "RGBA" if picture.has_transparency_data else "RGB"
    picture.apply_transparency()
    return np.reshape(picture.getpalette(mode) or [], (-1, len(mode)))
