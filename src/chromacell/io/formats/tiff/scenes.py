"""The scenes of a TIFF, and of the other files that it belongs with."""

import math
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element

import numpy as np
from tifffile import COMPRESSION, TiffFile

from chromacell.io.errors import RefusedError
from chromacell.io.formats.marks import LABELS_SOFTWARE
from chromacell.io.formats.picture import upright
from chromacell.io.formats.stored import (
    Stored,
    StoredScene,
    known_axes,
    names_side_picture,
    require_decodable,
)
from chromacell.io.formats.tiff import metadata, micro_manager, ome, tiles
from chromacell.io.formats.tiff.colors import with_colors
from chromacell.io.formats.tiff.damage import require_whole

_APERIO_JPEG_2000 = (COMPRESSION.APERIO_JP2000_YCBC, COMPRESSION.APERIO_JP2000_RGB)
_STITCHED_BY_OPENSLIDE = ("philips", "trestle", "ventana")
_XMP = 700
_MAX_PAGES = 2**22


class _Part(NamedTuple):
    """A series, or one stage position of it."""

    name: str
    pages: list[Any]
    shape: tuple[int, ...]


def scenes(path: Path) -> list[StoredScene]:
    if path.suffix.lower() == ".ome":
        with ome.open_companion(path) as tiff:
            return [replace(each, files=(path, *each.files)) for each in _listed(tiff)]
    with TiffFile(path) as tiff:
        require_whole(tiff)
        if _needs_openslide(tiff, path):
            from chromacell.io.formats import slide

            return slide.scenes(path)
        if described := ome.described_in(tiff, path.parent):
            return scenes(described)
        if tiff.is_micromanager and micro_manager.is_plane(path):
            return [micro_manager.scene_of_planes(path, _load_plane)]
        return list(_listed(tiff))


def _load_plane(path: Path) -> Stored:
    with TiffFile(path) as tiff:
        return next(_listed(tiff)).load()


def _needs_openslide(tiff: Any, path: Path) -> bool:
    """Tell whether our own reader, which is faster, would give other pixels."""
    page = tiff.pages.first
    if tiff.is_svs:
        return page.compression in _APERIO_JPEG_2000 and page.samplesperpixel == 3 and page.is_tiled
    if tiff.is_ome or tiff.is_imagej or tiff.is_shaped or not (page.is_tiled or _XMP in page.tags):
        return False
    from chromacell.io.formats import slide

    return slide.vendor(path) in _STITCHED_BY_OPENSLIDE


def _listed(tiff: Any) -> Iterator[StoredScene]:
    described, missing = ome.images(tiff)
    for series, image in zip(tiff.series, described, strict=True):
        kind: Any = "labels" if tiff.pages.first.software == LABELS_SOFTWARE else "specimen"
        if _is_side_picture(tiff, series):
            kind = "side picture"
        for part in _parts(tiff, series):
            files = dict.fromkeys(
                page.parent.filehandle.path for page in part.pages if page is not None
            )
            load = _loader(tiff, series, part, image)
            yield StoredScene(load, part.name, tuple(map(Path, files)), kind)
    for image in missing:
        files = dict.fromkeys(ome.named_files(image, Path(tiff.filehandle.dirname)))
        error = RefusedError(f"{next(iter(files)).name}, which it lists, is missing. Put it back.")
        yield StoredScene(partial(_raise, error), image.get("Name", ""), tuple(files))


def _is_side_picture(tiff: Any, series: Any) -> bool:
    if series.kind == "scn":
        return metadata.is_leica_macro(tiff, series)
    page, first = series.keyframe, tiff.series[0]
    if len(tiff.series) == 1:
        return tiff.is_svs and bool(re.search(r"\n(label|macro) ", page.description))
    # Scanners that name nothing add their pictures, in strips, to a pyramid of tiles.
    is_added = series.kind == "generic" and first.is_pyramidal and first.keyframe.is_tiled
    is_named = names_side_picture(series.name) or names_side_picture(page.description[:64])
    return is_named or (
        series is not first and (page.is_reduced or (is_added and not page.is_tiled))
    )


def _parts(tiff: Any, series: Any) -> Iterator[_Part]:
    """Split a series along the axes that count stage positions, or the fields of a mosaic."""
    if len(series) > _MAX_PAGES:
        raise RefusedError(
            f"it declares {len(series):,} planes, and the limit is {_MAX_PAGES:,}. Check its "
            "metadata, or cut it into parts."
        )
    pages, shape = list(series), tuple(series.shape)
    letters = {"mmstack": "R", "ndtiff": "R", "lsm": "PM"}.get(series.kind, "")
    outer = shape[: len(shape) - series.keyframe.ndim]
    if not letters or math.prod(outer) != len(pages):
        yield _Part(series.name, pages, shape)
        return
    grids = [np.arange(len(pages)).reshape(outer)]
    for axis in (at for at, letter in enumerate(series.axes) if letter in letters):
        grids = [part for grid in grids for part in np.split(grid, outer[axis], axis)]
    names = metadata.position_names(tiff)
    if len(names) != len(grids):
        names = [f"position {number}" for number in range(len(grids))]
    for name, grid in zip(names, grids, strict=True):
        if "T" in series.axes:
            grid = _finished_frames(grid, series.axes.index("T"), pages)
        own = [pages[at] for at in grid.flat]
        if any(page is not None for page in own):  # or else its file is not among these
            yield _Part(name, own, (*grid.shape, *shape[len(outer) :]))


def _finished_frames(grid: Any, time_axis: int, pages: list[Any]) -> Any:
    """Drop the planned time points that a recording did not reach, because it was stopped."""
    frames = np.moveaxis(grid, time_axis, 0)
    whole = [t for t, frame in enumerate(frames) if all(pages[i] is not None for i in frame.flat)]
    return grid.take(range(whole[-1] + 1), time_axis) if whole else grid


def _loader(tiff: Any, series: Any, part: _Part, image: Element | None) -> Callable[[], Stored]:
    """Describe a scene while its file is open. What is wrong with it spoils no other scene."""
    page = series.keyframe
    try:
        with ExitStack() as stack:
            if (file := page.parent.filehandle).closed:  # it lies in another file of the set
                file.open()
                stack.callback(file.close)
            stored = Stored(
                _levels(series, part),
                known_axes(series.axes, part.shape, spectral="E"),
                metadata.spacing(tiff, series) if image is None else ome.spacing(image),
                metadata.channel_names(tiff, series) if image is None else ome.channel_names(image),
            )
            stored = with_colors(stored, tiff, series)
    except Exception as error:
        return partial(_raise, error)
    # Every box that is read would have to decode such an image again.
    is_one_piece = page.compression != 1 and math.prod(page.chunks) >= series.size
    is_slow = is_one_piece and series.nbytes > tiles.CACHE_BYTES
    return partial(_load, stored, page.tags.valueof("Orientation", 1), is_slow)


def _levels(series: Any, part: _Part) -> list[Any]:
    if part.shape != tuple(series.shape):
        return [tiles.decoded(series, part.pages, part.shape)]
    is_in_one_file = len({getattr(page, "parent", None) for page in part.pages}) == 1
    return [
        tiles.mapped(level)
        if is_in_one_file and level.dataoffset is not None and level.transform is None
        else tiles.decoded(level, list(level), tuple(level.shape))
        for level in series.levels
    ]


def _load(stored: Stored, orientation: int, at_once: bool) -> Stored:
    if orientation == 1 and not at_once:
        return stored
    require_decodable(stored.levels[0].shape, stored.levels[0].dtype.itemsize)
    levels = [upright(np.asarray(level), stored.axes, orientation) for level in stored.levels]
    turned = {"Y": stored.spacing.get("X"), "X": stored.spacing.get("Y")} if orientation > 4 else {}
    return replace(stored, levels=levels, spacing={**stored.spacing, **turned})


def _raise(error: Exception) -> Stored:
    raise error
