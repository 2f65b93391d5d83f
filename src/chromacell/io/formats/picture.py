"""PNG, JPEG and BMP."""

import io
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import NDArray
from PIL import BmpImagePlugin, ExifTags, ImageFile, JpegImagePlugin, PngImagePlugin

from chromacell.io.errors import RefusedError
from chromacell.io.formats.stored import ChooseScene, Stored, require_decodable

# PIL.Image.open refuses stitched photographs as too large, so its decoders are called directly.
_DECODERS: dict[bytes, type[ImageFile.ImageFile]] = {
    b"\x89P": PngImagePlugin.PngImageFile,
    b"\xff\xd8": JpegImagePlugin.JpegImageFile,
    b"BM": BmpImagePlugin.BmpImageFile,
}
_PNG_BIT_DEPTH_AT = 24
_JPEG_END = b"\xff\xd9"


def load(path: Path, choose: ChooseScene) -> Stored:
    choose([""])
    content = path.read_bytes()
    picture = _DECODERS[content[:2]](io.BytesIO(content))
    require_decodable((picture.height, picture.width, len(picture.getbands())), 1)
    if getattr(picture, "n_frames", 1) > 1:
        raise RefusedError("it is an animated PNG. Save the frames as a TIFF stack.")
    pixels = _decode(picture, content)
    axes = "YXS"[: pixels.ndim]
    # To look for EXIF in a PNG, Pillow would decode the pixels again.
    if picture.format != "PNG" or b"eXIf" in content:
        pixels = upright(pixels, axes, picture.getexif().get(ExifTags.Base.Orientation, 1))
    palette = np.reshape(picture.getpalette() or [], (-1, 3)) if picture.mode == "P" else None
    return Stored([pixels], axes, palette=palette)


def upright(pixels: NDArray[Any], axes: str, orientation: int) -> NDArray[Any]:
    """Undo one of the eight orientations of EXIF and TIFF."""
    y, x = axes.index("Y"), axes.index("X")
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(y, x)
    flips = {2: (x,), 3: (y, x), 4: (y,), 6: (x,), 7: (y, x), 8: (y,)}
    return np.flip(pixels, flips.get(orientation, ()))


def _decode(picture: ImageFile.ImageFile, content: bytes) -> NDArray[Any]:
    """Use imagecodecs where it serves: it is twice as fast as Pillow, and keeps 16-bit colour."""
    plain = picture.mode in ("L", "RGB", "RGBA")
    # libjpeg fills in what a short file lacks, so such a file goes to Pillow, which refuses it.
    if picture.format == "JPEG" and plain and content.endswith(_JPEG_END):
        return imagecodecs.jpeg8_decode(content)
    depth = content[_PNG_BIT_DEPTH_AT] if picture.format == "PNG" else None
    if depth == 16 or (depth == 8 and plain):
        pixels = (imagecodecs.png_decode if depth == 16 else imagecodecs.spng_decode)(content)
        return pixels[..., 0] if pixels.shape[2:] == (2,) else pixels
    if plain or picture.mode == "P":
        return np.array(picture)
    return np.array(picture.convert("L" if picture.mode in ("1", "LA") else "RGB"))
