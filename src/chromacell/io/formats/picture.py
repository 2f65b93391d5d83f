"""PNG, JPEG and BMP."""

from pathlib import Path
from typing import Any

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


def load(path: Path, choose: ChooseScene) -> Stored:
    choose([""])
    with path.open("rb") as file:
        header = file.read(32)
        file.seek(0)
        picture = _DECODERS[header[:2]](file)
        require_decodable((picture.height, picture.width, len(picture.getbands())), 1)
        if getattr(picture, "n_frames", 1) > 1:
            raise RefusedError("it is an animated PNG. Save the frames as a TIFF stack.")
        palette = None
        if picture.format == "PNG" and header[_PNG_BIT_DEPTH_AT] == 16:
            pixels = _deep_png(path)
        elif picture.mode == "P":
            pixels, palette = np.array(picture), np.reshape(picture.getpalette() or [], (-1, 3))
        elif picture.mode in ("L", "RGB", "RGBA"):
            pixels = np.array(picture)
        else:
            pixels = np.array(picture.convert("L" if picture.mode in ("1", "LA") else "RGB"))
        orientation = picture.getexif().get(ExifTags.Base.Orientation, 1)
    axes = "YXS"[: pixels.ndim]
    return Stored([upright(pixels, axes, orientation)], axes, palette=palette)


def upright(pixels: NDArray[Any], axes: str, orientation: int) -> NDArray[Any]:
    """Undo one of the eight orientations of EXIF and TIFF."""
    y, x = axes.index("Y"), axes.index("X")
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(y, x)
    flips = {2: (x,), 3: (y, x), 4: (y,), 6: (x,), 7: (y, x), 8: (y,)}
    return np.flip(pixels, flips.get(orientation, ()))


def _deep_png(path: Path) -> NDArray[Any]:
    """Decode all 16 bits of each sample, where Pillow would keep 8 of a colour picture's."""
    import imagecodecs

    pixels = imagecodecs.png_decode(path.read_bytes())
    return pixels[..., 0] if pixels.shape[2:] == (2,) else pixels
