"""Refusing the damage that tifffile only logs, before it returns what it could find."""

import struct
from typing import Any

import numpy as np
from tifffile import TIFF

from chromacell.io.errors import DamageError
from chromacell.io.formats.units import number

_VITAL_TAGS = {"BitsPerSample", "ColorMap", "ImageDescription", "JPEGTables", "XResolution"}


def require_whole(tiff: Any) -> None:
    _require_all_pages(tiff)
    _require_vital_tags(tiff)
    if not tiff.series:
        raise DamageError("it holds no image")


def _require_all_pages(tiff: Any) -> None:
    if len(tiff.pages) == 0:
        raise DamageError("it holds no image")
    tiff.filehandle.seek(tiff.pages.next_page_offset)
    (following,) = struct.unpack(tiff.tiff.offsetformat, tiff.filehandle.read(tiff.tiff.offsetsize))
    promised = number((tiff.imagej_metadata or {}).get("images", 1))
    if following or (promised > len(tiff.pages) and tiff.series[0].kind == "generic"):
        raise DamageError(f"only {len(tiff.pages)} of its pages are there")


def _require_vital_tags(tiff: Any) -> None:
    """Refuse a first page of which tifffile had to skip a tag that changes the image."""
    page, layout = tiff.pages.first, tiff.tiff
    tiff.filehandle.seek(page.offset)
    (count,) = struct.unpack(layout.tagnoformat, tiff.filehandle.read(layout.tagnosize))
    entries = tiff.filehandle.read(count * layout.tagsize)
    codes = np.frombuffer(entries, f"{tiff.byteorder}u2")[:: layout.tagsize // 2]
    for name in (TIFF.TAGS.get(int(code), None) for code in codes):
        if name in _VITAL_TAGS and name not in page.tags:
            raise DamageError(f"its {name} is missing")
