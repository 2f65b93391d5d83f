"""What the samples of a TIFF's pixels mean."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from chromacell.image import Array
from chromacell.io.errors import DamageError, RefusedError
from chromacell.io.formats.stored import Stored, white_of
from chromacell.io.formats.tiff.tiles import white_of_page
from chromacell.io.lazy import LazyArray, Region, probe

_GREY = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.PALETTE)
_JPEG = (COMPRESSION.JPEG, COMPRESSION.OJPEG, COMPRESSION.APERIO_JP2000_YCBC)
_ALPHA = {EXTRASAMPLE.ASSOCALPHA: "premultiplied", EXTRASAMPLE.UNASSALPHA: "straight"}
_ROUGH_PALETTE = 8  # mean step between neighbouring entries; a display ramp's is 1 to 3
_SIGNED_IN_IMAGEJ = {"cf": 0, "c0": -32768, "c1": 1}


def with_colors(stored: Stored, tiff: Any, series: Any) -> Stored:
    """Add how the values stand for colours, and tell colours from channels stored like them."""
    page, imagej = series.keyframe, tiff.imagej_metadata or {}
    decodes_to_rgb = page.photometric == PHOTOMETRIC.YCBCR and page.compression in _JPEG
    if page.photometric not in (*_GREY, PHOTOMETRIC.RGB) and not decodes_to_rgb:
        name = getattr(page.photometric, "name", page.photometric)
        raise RefusedError(f"its colours are stored as {name}, not as RGB or grey. Save it as RGB.")
    if page.dtype == np.uint16 and all(imagej.get(k) == v for k, v in _SIGNED_IN_IMAGEJ.items()):
        signed = [LazyArray(each.shape, np.int16, partial(_signed, each)) for each in stored.levels]
        stored = replace(stored, levels=signed)
    # ImageJ marks its inverted display so, and means the values as they are.
    if page.photometric == PHOTOMETRIC.MINISWHITE and page.dtype.kind in "bu" and not imagej:
        stored = replace(stored, white_at_zero=int(white_of_page(page)))
    if "S" in stored.axes:
        stored = _with_samples(stored, tiff, series)
    return replace(stored, palette=_palette(tiff, series))


def _signed(level: Array, region: Region) -> NDArray[np.int16]:
    return (level[region] ^ np.uint16(0x8000)).view(np.int16)


def _with_samples(stored: Stored, tiff: Any, series: Any) -> Stored:
    page, axes = series.keyframe, stored.axes
    extra = page.samplesperpixel - (1 if page.photometric in _GREY else 3)
    is_bare = series.kind == "shaped"  # tifffile.imwrite stores any four planes as RGB and alpha
    if page.samplesperpixel == 4 and is_bare and not axes.endswith("S"):
        return replace(stored, axes=axes.replace("S", "Q"))
    alpha = _alpha(stored, page, is_bare) if extra == 1 else None
    composite = (tiff.imagej_metadata or {}).get("channels") == page.samplesperpixel
    is_color = alpha is not None or (page.photometric not in _GREY and extra == 0)
    if is_color and ("C" in axes or not (composite or tiff.is_lsm)):
        return replace(stored, alpha=alpha)
    return replace(stored, axes=axes.replace("S", "Q" if "C" in axes else "C"))


def _alpha(stored: Stored, page: Any, is_bare: bool) -> Any:
    """Tell whether the one extra sample is alpha, and not one more channel."""
    declared = _ALPHA.get(page.extrasamples[0]) if page.extrasamples else None
    if declared and not is_bare:
        return declared
    values = probe(stored.levels[-1], stored.axes)[:, -1]
    opaque = np.count_nonzero(values == white_of(values.dtype))
    if declared:
        return declared if 2 * opaque >= np.count_nonzero(values) else None
    return "straight" if opaque == len(values) else None  # padding


def _palette(tiff: Any, series: Any) -> NDArray[Any] | None:
    """Give the colours of an indexed picture, but not a microscope's table for display."""
    page = series.keyframe
    if page.photometric != PHOTOMETRIC.PALETTE or page.colormap is None or page.bitspersample > 8:
        return None
    if np.ndim(page.colormap) != 2:
        raise DamageError("its palette is incomplete")
    colors = page.colormap.T.astype(int)
    colors = colors >> 8 if colors.max() > 255 else colors
    if tiff.is_imagej or tiff.is_ome or tiff.is_lsm or tiff.is_stk:
        rough = np.abs(np.diff(colors, axis=0)).mean() > _ROUGH_PALETTE
        return colors if rough and series.ndim == 2 else None
    return colors
