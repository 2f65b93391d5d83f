"""Which files are images, and which module reads each."""

import importlib
from pathlib import Path

from chromacell.io.errors import RefusedError
from chromacell.io.formats.stored import StoredScene

COMPANION = ".companion.ome"
INDEX_SUFFIXES = (COMPANION, ".mrxs", ".vms", ".vmu")
"""Files that only list the others of their image."""

IMAGE_SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".bmp", ".gif", ".webp", ".jp2", ".j2k"),
    *(".tif", ".tiff", ".btf", ".tf8", ".tf2", ".lsm", ".stk", ".zarr", ".czi", ".nd2", ".lif"),
    *(".svs", ".ndpi", ".qptiff", ".scn", ".bif", ".svslide", ".dcm", ".dicom", *INDEX_SUFFIXES),
)
UNREAD_SUFFIXES = (
    *(".vsi", ".isyntax", ".i2syntax", ".kfb", ".sdpc", ".tmap", ".mds", ".mdsx"),  # scanners
    *(".oib", ".oif", ".oir", ".ims", ".lof", ".lei", ".zvi", ".ics", ".dv", ".r3d", ".flex"),
    *(".c01", ".im3", ".mcd", ".sld", ".mrc", ".nii", ".nrrd"),  # microscopes, and their programs
    *(".heic", ".heif", ".avif", ".jxl", ".jpx", ".pgm", ".ppm", ".tga", ".psd"),  # pictures
    *(".dng", ".cr2", ".cr3", ".nef", ".arw", ".avi", ".mov", ".mp4"),  # cameras
)
"""Images that we cannot read, and so name as failed. Some would pass for their thumbnail."""

# Most files go by their first bytes, so one with the wrong suffix still opens.
_SIGNATURES = {
    "picture": (
        b"\x89PNG",
        b"\xff\xd8\xff",
        b"BM",
        b"GIF8",
        b"RIFF",
        b"\0\0\0\x0cjP",
        b"\xffO\xffQ",
    ),
    "tiff.scenes": (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"),
    "czi": (b"ZISRAWFILE",),
    "nd2": (b"\xda\xce\xbe\x0a",),
    "lif": (b"\x70\0\0\0",),
}
_BY_SUFFIX = {".ome": "tiff.scenes"} | dict.fromkeys((".mrxs", ".vms", ".vmu", ".svslide"), "slide")
_VENDOR_FORMATS = ("czi", "nd2", "lif")
_ZARR_METADATA = ("zarr.json", ".zattrs", ".zgroup", ".zarray")
_CONVERT = "Convert it to OME-TIFF, with QuPath or with Bio-Formats' bfconvert."


def is_image(path: Path) -> bool:
    """Tell whether a file or a folder is an image, be it one that we cannot read."""
    if path.is_dir():
        return path.suffix.lower() == ".zarr" or _zarr_metadata(path) is not None
    if path.name.lower().endswith((*IMAGE_SUFFIXES, *UNREAD_SUFFIXES)):
        return True
    # DICOM files often have no suffix, or a dotted number for a name.
    is_bare = not path.suffix.strip(".0123456789") and path.name != "DICOMDIR"
    try:
        return is_bare and path.is_file() and is_dicom(path)
    except OSError:
        return False


def is_dicom(path: Path) -> bool:
    return first_bytes(path)[128:132] == b"DICM"


def first_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(256)


def file_state(path: Path) -> tuple[int, int]:
    """Give what changes when a file is written again, or the metadata of a Zarr folder."""
    try:
        status = ((path.is_dir() and _zarr_metadata(path)) or path).stat()
    except FileNotFoundError:
        return 0, 0
    return status.st_size, status.st_mtime_ns


def stored_scenes(path: Path) -> list[StoredScene]:
    name = _format(path)
    try:
        module = importlib.import_module(f"chromacell.io.formats.{name}")
    except ImportError:
        if name not in _VENDOR_FORMATS:
            raise
        raise RefusedError(
            f"{name.upper()} files need an extra. In the folder that you installed from, run: "
            'pip install ".[vendor]"'
        ) from None
    return module.scenes(path)


def _format(path: Path) -> str:
    suffix = path.suffix.lower()
    if path.is_dir():
        if _zarr_metadata(path) is None:
            raise RefusedError("it is a folder, and not OME-Zarr. Choose an image inside it.")
        return "ome_zarr"
    if suffix in UNREAD_SUFFIXES:
        raise RefusedError(f"{suffix[1:].upper()} files are not read. {_CONVERT}")
    if suffix in _BY_SUFFIX:
        return _BY_SUFFIX[suffix]
    if is_dicom(path):  # its first 128 bytes are free, and may make it a TIFF as well
        return "dicom"
    start = first_bytes(path)
    if suffix == ".nd2" and start[4:6] == b"jP":  # the old kind is built on JPEG 2000
        return "nd2"
    for name, signatures in _SIGNATURES.items():
        if start.startswith(signatures):
            return name
    raise RefusedError(f"it is not a PNG, JPEG, TIFF or another image that is read. {_CONVERT}")


def _zarr_metadata(folder: Path) -> Path | None:
    return next((folder / name for name in _ZARR_METADATA if (folder / name).is_file()), None)
