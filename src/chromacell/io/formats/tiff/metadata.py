"""Pixel size, frame interval and channel names, from wherever each dialect of TIFF keeps them."""

import re
from typing import Any
from xml.etree import ElementTree

import numpy as np

from chromacell.io.errors import DamageError
from chromacell.io.formats.tiff import micro_manager
from chromacell.io.formats.tiff.ome import child
from chromacell.io.formats.units import micrometres, number, seconds, usual_interval

_RESOLUTION_UNITS = {2: "inch", 3: "cm", 4: "mm", 5: "um"}
_TIFFFILE_AS_IMAGEJ = "1.11a"


def spacing(tiff: Any, series: Any) -> dict[str, float | None]:
    page = series.keyframe
    if tiff.is_lsm:
        lsm = tiff.lsm_metadata
        sizes = {axis: micrometres(lsm.get(f"VoxelSize{axis}"), "m") for axis in "ZYX"}
        return sizes | {"T": seconds(lsm.get("TimeIntervall"), "s")}
    if tiff.is_svs and (found := re.search(r"\bMPP\s*=\s*(\d*[.,]?\d+)", page.description)):
        return dict.fromkeys("YX", micrometres(found[1].replace(",", "."), "um"))
    imagej = tiff.imagej_metadata or {}
    unit = imagej.get("unit", _RESOLUTION_UNITS.get(page.resolutionunit))
    sizes = {
        "Y": micrometres(_pixel_length(page, "YResolution"), imagej.get("yunit", unit)),
        "X": micrometres(_pixel_length(page, "XResolution"), unit),
        "T": seconds(imagej.get("finterval"), imagej.get("tunit", "s")),
    }
    if "unit" in imagej:
        # ImageJ itself leaves out a step of exactly 1.
        default = 1 if sizes["X"] and imagej.get("ImageJ") != _TIFFFILE_AS_IMAGEJ else None
        sizes["Z"] = micrometres(imagej.get("spacing", default), imagej.get("zunit", unit))
    return sizes | {axis: size for axis, size in _own_spacing(tiff, series).items() if size}


def channel_names(tiff: Any, series: Any) -> list[str]:
    if series.kind == "qpi":
        return [_xml(page.description).findtext("Name", "") for page in series]
    if series.kind == "scn":
        return [
            each.get("name", "") for each in _leica_image(tiff, series).iterfind(".//{*}channel")
        ]
    if tiff.is_lsm:
        return list((tiff.lsm_metadata.get("ChannelColors") or {}).get("ColorNames", []))
    if names := _micro_manager_summary(tiff).get("ChNames"):
        return list(names)
    imagej = tiff.imagej_metadata or {}
    labels, count = imagej.get("Labels"), imagej.get("channels", 0)
    # ImageJ labels planes. The labels name channels only if they repeat through the stack.
    if count and isinstance(labels, list) and labels == labels[:count] * (len(labels) // count):
        return [label.partition("\n")[0] for label in labels[:count]]
    return []


def position_names(tiff: Any) -> list[str]:
    summary = _micro_manager_summary(tiff)
    listed = summary.get("StagePositions") or summary.get("InitialPositionList") or []
    return [str(position.get("Label", "")) for position in listed]


def is_leica_macro(tiff: Any, series: Any) -> bool:
    """Tell whether a series of an SCN file is the picture that spans the whole slide."""
    whole = child(_xml(tiff.pages.first.description), "collection")
    view = child(_leica_image(tiff, series), "view")
    return all(view.get(size) == whole.get(size) for size in ("sizeX", "sizeY"))


def _own_spacing(tiff: Any, series: Any) -> dict[str, float | None]:
    """Give what a dialect keeps in a place of its own."""
    if series.kind == "scn":
        view = child(_leica_image(tiff, series), "view").attrib
        page = series.keyframe
        sizes: dict[str, Any] = {
            "Y": number(view.get("sizeY")) / page.imagelength,
            "X": number(view.get("sizeX")) / page.imagewidth,
            "Z": view.get("spacingZ"),
        }
        return {axis: micrometres(size, "nm") for axis, size in sizes.items()}
    if series.kind == "stk":
        stk = tiff.stk_metadata
        if "ZDistance" not in stk:
            raise DamageError("its list of planes is missing")
        unit = stk.get("CalibrationUnits") if stk.get("SpatialCalibration") else None
        sizes = {axis: micrometres(stk.get(f"{axis}Calibration"), unit) for axis in "YX"}
        step = micrometres(abs(np.median(stk["ZDistance"])), "um")
        return sizes | {"Z": step, "T": usual_interval(stk["TimeCreated"].astype(float), "ms")}
    if tiff.is_micromanager:
        summary = _micro_manager_summary(tiff)
        plane = series.keyframe.tags.valueof("MicroManagerMetadata")
        size = isinstance(plane, dict) and plane.get("PixelSizeUm")
        return dict.fromkeys(
            "YX", micrometres(size or summary.get("PixelSize_um"), "um")
        ) | micro_manager.steps(summary)
    return {}


def _micro_manager_summary(tiff: Any) -> dict[str, Any]:
    summary = (tiff.micromanager_metadata or {}).get("Summary")
    return micro_manager.checked_summary(summary) if summary else {}


def _leica_image(tiff: Any, series: Any) -> ElementTree.Element:
    shows_it = f".//{{*}}dimension[@ifd='{series.keyframe.index}']"
    images = _xml(tiff.pages.first.description).iterfind("{*}collection/{*}image")
    for image in images:
        if image.find(shows_it) is not None:
            return image
    raise DamageError(f"its page {series.keyframe.index} is not described")


def _xml(text: str) -> ElementTree.Element:
    # tifffile has decoded it, so an encoding that it declares no longer holds.
    return ElementTree.fromstring(re.sub(r"^\s*<\?xml.*?\?>", "", text))


def _pixel_length(page: Any, tag: str) -> float | None:
    if np.shape(fraction := page.tags.valueof(tag, (0, 0))) != (2,):
        raise DamageError(f"its {tag} is no fraction")
    pixels, units = fraction
    return units / pixels if pixels else None
