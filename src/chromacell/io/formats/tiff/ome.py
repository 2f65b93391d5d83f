"""OME-TIFF's description, which may lie in another file than the pixels."""

from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from tifffile import TiffFile

from chromacell.io.errors import DamageError, RefusedError
from chromacell.io.formats.units import micrometres, number, seconds, usual_interval


def described_in(tiff: Any, folder: Path) -> Path | None:
    """Give the file that describes a TIFF which holds nothing but pixels."""
    if not tiff.is_ome or "BinaryOnly" not in tiff.ome_metadata:
        return None
    pointer = ElementTree.fromstring(tiff.ome_metadata).find("{*}BinaryOnly")
    if pointer is None:
        return None
    if not (described := folder / pointer.get("MetadataFile", "")).is_file():
        raise RefusedError(
            f"it holds some planes of an image that {described.name} describes, and that file is "
            "missing. Keep them in one folder under their first names."
        )
    return described


def open_companion(path: Path) -> Any:
    """Open the first TIFF that a companion file lists, with the companion as its description."""
    description = path.read_text("utf-8-sig").strip()
    listed = named_files(ElementTree.fromstring(description), path.parent)
    if (first := next(filter(Path.is_file, listed), None)) is None:
        raise RefusedError("none of the files that it lists is beside it. Keep them together.")
    return TiffFile(first, omexml=description, is_shaped=False)


def child(element: Element, name: str) -> Element:
    if (found := element.find(f"{{*}}{name}")) is None:
        raise DamageError(f"its description lacks the element {name}")
    return found


def named_files(element: Element, folder: Path) -> list[Path]:
    names = (uuid.get("FileName") for uuid in element.iterfind(".//{*}UUID"))
    return [folder / name for name in dict.fromkeys(names) if name]


def images(tiff: Any) -> tuple[list[Element | None], list[Element]]:
    """Give the description of each series, and those of the images whose files are all missing."""
    if tiff.series[0].kind != "ome":
        return [None] * len(tiff.series), []
    listed = ElementTree.fromstring(tiff.ome_metadata).findall("{*}Image")
    if len(listed) == len(tiff.series):
        return list(listed), []
    present: list[Any] = []
    missing: list[Element] = []
    for image in listed:
        if image.find(".//{*}TiffData") is not None:
            files = named_files(image, Path(tiff.filehandle.dirname))
            (missing if files and not any(map(Path.is_file, files)) else present).append(image)
    if len(present) == len(tiff.series):
        return present, missing
    by_name = {image.get("Name"): image for image in listed}
    return [by_name.get(series.name) for series in tiff.series], []


def spacing(image: Element) -> dict[str, float | None]:
    pixels = child(image, "Pixels")
    sizes = {
        axis: micrometres(
            pixels.get(f"PhysicalSize{axis}"), pixels.get(f"PhysicalSize{axis}Unit", "um")
        )
        for axis in "ZYX"
    }
    timed = [plane for plane in pixels.iterfind("{*}Plane[@DeltaT]") if _is_first_of_frame(plane)]
    times = sorted(number(plane.attrib["DeltaT"]) for plane in timed)
    clocked = usual_interval(times, timed[0].get("DeltaTUnit", "s")) if timed else None
    planned = seconds(pixels.get("TimeIncrement"), pixels.get("TimeIncrementUnit", "s"))
    return sizes | {"T": planned or clocked}


def channel_names(image: Element) -> list[str]:
    channels = image.iterfind("{*}Pixels/{*}Channel")
    return [channel.get("Name") or channel.get("Fluor", "") for channel in channels]


def _is_first_of_frame(plane: Element) -> bool:
    return plane.get("TheC", "0") == plane.get("TheZ", "0") == "0"
