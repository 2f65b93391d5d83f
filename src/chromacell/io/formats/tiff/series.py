"""TIFF and its dialects: ImageJ, OME and the slide scanners'."""

import math
import struct
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TIFF, TiffFile

from chromacell.io.errors import RefusedError
from chromacell.io.formats.picture import upright
from chromacell.io.formats.stored import (
    EAGER_BYTES,
    ChooseScene,
    Stored,
    known_axes,
    require_decodable,
)
from chromacell.io.formats.tiff import metadata, tiles
from chromacell.io.lazy import rearranged

_SIDE_PICTURES = {"thumbnail", "label", "macro", "overview", "map", "probability"}
_VITAL_TAGS = {"BitsPerSample", "ColorMap", "ImageDescription", "JPEGTables", "XResolution"}
_GREY = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.PALETTE)
_JPEG = (COMPRESSION.JPEG, COMPRESSION.OJPEG, COMPRESSION.APERIO_JP2000_YCBC)
_ROUGH_PALETTE = 8  # mean step between neighbouring entries; a display ramp's is 1 to 3


def load(path: Path, choose: ChooseScene) -> Stored:
    with TiffFile(path) as tiff:
        _require_all_pages(tiff)
        _require_vital_tags(tiff)
        scenes = [series for series in tiff.series if not _is_side_picture(series)]
        scenes = scenes or tiff.series[:1]
        series = scenes[choose([scene.name for scene in scenes])]
        page = series.keyframe
        _require_known_colors(page)
        axes = known_axes(series.axes, series.shape, spectral="E")
        spacing = metadata.spacing(tiff, series)
        levels: list[Any] = [tiles.pixels(level) for level in series.levels]
        orientation = page.tags.valueof("Orientation", 1)
        if orientation != 1:
            require_decodable(series.shape, series.dtype.itemsize)
            levels = [upright(np.asarray(level), axes, orientation) for level in levels]
            if orientation > 4:
                spacing |= {"Y": spacing.get("X"), "X": spacing.get("Y")}
        elif series.nbytes <= EAGER_BYTES or _is_one_large_piece(series):
            levels[0] = series.asarray()
        if "S" in axes and page.samplesperpixel == 2 and _has_alpha(page):
            kept = [index for index, axis in enumerate(axes) if axis != "S"]
            levels, axes = [rearranged(level, kept) for level in levels], axes.replace("S", "")
        axes = axes.replace("S", _meaning_of_samples(tiff, series, axes))
        names = metadata.channel_names(tiff, series)
        return Stored(levels, axes, spacing, names, _palette(tiff, series))


def _require_all_pages(tiff: Any) -> None:
    """Refuse what tifffile only logs, before it returns the planes that it could find."""
    if len(tiff.pages) == 0:
        raise EOFError("it holds no image")
    tiff.filehandle.seek(tiff.pages.next_page_offset)
    (following,) = struct.unpack(tiff.tiff.offsetformat, tiff.filehandle.read(tiff.tiff.offsetsize))
    promised = (tiff.imagej_metadata or {}).get("images", 1)
    if following or (promised > len(tiff.pages) and tiff.series[0].kind == "generic"):
        raise EOFError(f"only {len(tiff.pages)} of its pages are there")


def _require_vital_tags(tiff: Any) -> None:
    """Refuse a first page of which tifffile had to skip a tag that changes the image."""
    page, layout = tiff.pages.first, tiff.tiff
    tiff.filehandle.seek(page.offset)
    (count,) = struct.unpack(layout.tagnoformat, tiff.filehandle.read(layout.tagnosize))
    entries = tiff.filehandle.read(count * layout.tagsize)
    codes = np.frombuffer(entries, f"{tiff.byteorder}u2")[:: layout.tagsize // 2]
    for name in (TIFF.TAGS.get(int(code), None) for code in codes):
        if name in _VITAL_TAGS and name not in page.tags:
            raise EOFError(f"its {name} is missing")


def _is_side_picture(series: Any) -> bool:
    name = series.name.casefold().removesuffix(" image")
    is_first = series is series.parent.series[0]
    return series.keyframe.is_reduced or (name in _SIDE_PICTURES and not is_first)


def _is_one_large_piece(series: Any) -> bool:
    """Tell whether every box that is read would have to decode the whole image again."""
    whole = series.dataoffset is None and math.prod(series.keyframe.chunks) >= series.size
    return bool(whole and series.nbytes > tiles.CACHE_BYTES)


def _require_known_colors(page: Any) -> None:
    decodes_to_rgb = page.photometric == PHOTOMETRIC.YCBCR and page.compression in _JPEG
    if page.photometric not in (*_GREY, PHOTOMETRIC.RGB) and not decodes_to_rgb:
        name = getattr(page.photometric, "name", page.photometric)
        raise RefusedError(f"its colours are stored as {name}, not as RGB or grey. Save it as RGB.")


def _has_alpha(page: Any) -> bool:
    return any(extra != EXTRASAMPLE.UNSPECIFIED for extra in page.extrasamples)


def _meaning_of_samples(tiff: Any, series: Any, axes: str) -> str:
    """Tell colours from channels that are only stored like them."""
    page = series.keyframe
    if page.samplesperpixel == 4 and series.kind == "shaped" and not axes.endswith("S"):
        return "Q"  # tifffile.imwrite stores any stack of four planes as RGB and alpha
    composite = (tiff.imagej_metadata or {}).get("channels") == page.samplesperpixel
    is_color = page.photometric not in _GREY and page.samplesperpixel in (3, 4)
    if "C" in axes:
        return "S" if is_color else "Q"
    return "S" if is_color and not composite and not tiff.is_lsm else "C"


def _palette(tiff: Any, series: Any) -> NDArray[Any] | None:
    """Give the colours of an indexed picture, but not a microscope's table for display."""
    page = series.keyframe
    if page.photometric != PHOTOMETRIC.PALETTE or page.colormap is None:
        return None
    colors = page.colormap.T.astype(int)
    colors = colors >> 8 if colors.max() > 255 else colors
    if tiff.is_imagej or tiff.is_ome or tiff.is_lsm:
        rough = np.abs(np.diff(colors, axis=0)).mean() > _ROUGH_PALETTE
        return colors if rough and series.ndim == 2 else None
    return colors
