"""Pixel size and channel names, from wherever each dialect of TIFF keeps them."""

import re
from typing import Any
from xml.etree import ElementTree

from chromacell.io.formats.units import micrometres

_RESOLUTION_UNITS = {2: "inch", 3: "cm", 4: "mm", 5: "um"}
_TIFFFILE_AS_IMAGEJ = "1.11a"


def spacing(tiff: Any, series: Any) -> dict[str, float | None]:
    page = series.keyframe
    if (pixels := _ome_pixels(tiff, series)) is not None:
        return {
            axis: micrometres(
                pixels.get(f"PhysicalSize{axis}"), pixels.get(f"PhysicalSize{axis}Unit", "um")
            )
            for axis in "ZYX"
        }
    if tiff.is_lsm:
        return {axis: micrometres(tiff.lsm_metadata.get(f"VoxelSize{axis}"), "m") for axis in "ZYX"}
    if tiff.is_svs and (found := re.search(r"\bMPP\s*=\s*(\d*[.,]?\d+)", page.description)):
        return dict.fromkeys("YX", micrometres(found[1].replace(",", "."), "um"))
    imagej = tiff.imagej_metadata or {}
    unit = imagej.get("unit", _RESOLUTION_UNITS.get(page.resolutionunit))
    sizes = {
        "Y": micrometres(_pixel_length(page, "YResolution"), imagej.get("yunit", unit)),
        "X": micrometres(_pixel_length(page, "XResolution"), unit),
    }
    if "unit" in imagej:
        # ImageJ itself leaves out a step of exactly 1.
        default = 1 if sizes["X"] and imagej.get("ImageJ") != _TIFFFILE_AS_IMAGEJ else None
        sizes["Z"] = micrometres(imagej.get("spacing", default), imagej.get("zunit", unit))
    return sizes


def channel_names(tiff: Any, series: Any) -> list[str]:
    if (pixels := _ome_pixels(tiff, series)) is not None:
        return [channel.get("Name", "") for channel in pixels.findall("{*}Channel")]
    imagej = tiff.imagej_metadata or {}
    labels, count = imagej.get("Labels"), imagej.get("channels", 0)
    # ImageJ labels planes. The labels name channels only if they repeat through the stack.
    if count and isinstance(labels, list) and labels == labels[:count] * (len(labels) // count):
        return [label.partition("\n")[0] for label in labels[:count]]
    return []


def _pixel_length(page: Any, tag: str) -> float | None:
    pixels, units = page.tags.valueof(tag, (0, 0))
    return units / pixels if pixels else None


def _ome_pixels(tiff: Any, series: Any) -> ElementTree.Element | None:
    if series.kind != "ome":
        return None
    images = ElementTree.fromstring(tiff.ome_metadata).findall("{*}Image")
    if len(images) == len(tiff.series):
        index = next(index for index, other in enumerate(tiff.series) if other is series)
        return images[index].find("{*}Pixels")
    named = (image.find("{*}Pixels") for image in images if image.get("Name") == series.name)
    return next(named, None)
