"""The cells of a linked film, and the pixels of those that were mended."""

from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from chromacell.cells.scene import make_box
from chromacell.image import Box
from chromacell.tracking.blobs import Blobs, Floats, Indices, Runs
from chromacell.tracking.linking.history import NONE, History

MENDS = ("", "filled in", "united", "parted")
_FILLED, _UNITED, _PARTED = 1, 2, 3
_CORE = 0.75
_REACH = 2.5  # no pixel of a cell is expected beyond so many times its ellipse


class Patch(NamedTuple):
    """The pixels of a cell that was not found by itself. They were found in `origin`."""

    box: Box
    mask: NDArray[np.bool_]
    origin: Box


@dataclass(eq=False)
class MendedFrame:
    """The cells of one time point, and how to paint them from the labels that were found.

    Parameters
    ----------
    blobs, mends
        Per cell: its moments in pixels, and what was done to it, as an index into `MENDS`.
    labels
        Per cell: the label that it was found with, or a new one.
    previous
        Per cell: itself or its mother when last seen, counted through the film, or NONE.
    owners, patches
        The cell of each found label, ascending; and what is painted over that, by cell.
    """

    blobs: Blobs
    mends: Indices
    labels: Indices
    previous: Indices
    owners: Indices
    patches: dict[int, Patch] = field(default_factory=dict)

    def paint(self, found: NDArray[Any], values: NDArray[Any] | None = None) -> NDArray[np.int32]:
        """Give each cell its value, by default its place in the frame's order from 1."""
        values = np.arange(len(self.mends)) + 1 if values is None else values
        frame = Runs(found).painted(values[self.owners])
        for cell, patch in self.patches.items():
            frame[patch.box.slices][patch.mask] = values[cell]
        return frame


def mended_frames(
    history: History,
    wanted: Blobs,
    found: list[tuple[Indices, Blobs]],
    read: Callable[[int], NDArray[Any]],
) -> Generator[MendedFrame, None, None]:
    """Make the cells that a history tells of. Only frames with something to mend are read.

    Parameters
    ----------
    wanted
        The history's blobs, in pixels.
    found
        Per frame: its labels, ascending, and their blobs in pixels.
    read
        Gives the found labels of a time point, as (z, y, x).
    """
    by_time = history.frames(len(found))
    # Per row of the history: the cell that it became, or else its latest ancestor that did.
    became = np.full(history.count + 1, NONE)
    count = first_source = 0
    last_label = max(int(labels.max(initial=0)) for labels, _ in found)
    before = None
    for t, (rows, (labels, blobs)) in enumerate(zip(by_time, found, strict=True)):
        became[rows] = became[history.previous[rows]]
        rows = rows[history.is_cell[history.owners[rows]]]
        own, seen = np.unique(history.owners[rows]), rows[history.sources[rows] != NONE]
        pairs = history.sources[seen] - first_source, own.searchsorted(history.owners[seen])
        sources, cells = np.divmod(np.unique(pairs[0] * len(own) + pairs[1]), max(len(own), 1))
        mends = np.where(np.bincount(cells, minlength=len(own)) > 1, _UNITED, 0)
        mends[cells[np.bincount(sources)[sources] > 1]] = _PARTED
        mends[history.sources[own] == NONE] = _FILLED
        owners = cells[np.searchsorted(sources, np.arange(len(labels)))]
        frame = MendedFrame(wanted[own], mends, np.zeros(len(own), np.int64), became[own], owners)
        if mends.any():
            pixels = read(t)
            for source in np.flatnonzero(np.bincount(sources) > 1).tolist():
                box = _around(t, blobs[[source]], pixels.shape)
                _part(
                    frame,
                    source,
                    cells[sources == source],
                    box,
                    pixels[box.slices] == labels[source],
                )
            painted = frame.paint(pixels)
            for cell in np.flatnonzero(mends == _UNITED).tolist():
                _close_seam(frame, painted, cell, t)
            if before is not None and _FILLED in mends:
                _fill(frame, painted, before, before.paint(read(t - 1)), count, t)
            own = own[_keep_painted(frame, Runs(painted))]
        else:
            frame.blobs = blobs[np.argsort(owners)]
        by_size = np.argsort(blobs.sizes, kind="stable")
        frame.labels[frame.owners[by_size]] = labels[by_size]
        new = np.flatnonzero(frame.labels == 0)
        frame.labels[new] = last_label + 1 + np.arange(len(new))
        became[own] = count + np.arange(len(own))
        count, first_source = count + len(own), first_source + len(labels)
        last_label, before = last_label + len(new), frame
        yield frame


def _around(t: int, blob: Blobs, shape: tuple[int, ...]) -> Box:
    centre, reach = in_3d(blob.centres)[0], _REACH * in_3d(blob.extents)[0] + 1
    return make_box(t, np.maximum(centre - reach, 0), np.minimum(centre + reach + 1, shape))


def in_3d(positions: Floats) -> Floats:
    """Give (n, 2) positions a depth of 0."""
    return positions if positions.shape[1] == 3 else np.c_[np.zeros(len(positions)), positions]


def _part(
    frame: MendedFrame, source: int, cells: Indices, box: Box, merged: NDArray[np.bool_]
) -> None:
    """Give each pixel of a merged object to the cell that it lies deepest in."""
    parts, pixels = frame.blobs[cells], np.argwhere(merged)
    offsets = (pixels + box.start)[:, None, -parts.ndim :] - parts.centres
    depths = np.einsum("pci,cij,pcj->pc", offsets, np.linalg.inv(parts.spreads), offsets)
    nearest = cells[depths.argmin(axis=1)]
    if not len(nearest):
        return
    frame.owners[source] = np.bincount(nearest).argmax()
    for cell in set(nearest.tolist()) - {frame.owners[source]}:
        _add_patch(frame, cell, box.t, pixels[nearest == cell] + box.start)


def _close_seam(frame: MendedFrame, painted: NDArray[np.int32], cell: int, t: int) -> None:
    """Give a united cell the background between its pieces, if they do not touch."""
    blob = frame.blobs[[cell]]
    box = _around(t, blob, painted.shape)
    near = painted[box.slices]
    if ndimage.label(near == cell + 1, np.ones((3, 3, 3)))[1] > 1:
        free = np.argwhere(near == 0) + box.start
        free = free[blob.depth(free[:, -blob.ndim :]) < _CORE]
        if len(free):
            painted[tuple(free.T)] = cell + 1
            _add_patch(frame, cell, t, free)


def _fill(
    frame: MendedFrame,
    painted: NDArray[np.int32],
    before: MendedFrame,
    painted_before: NDArray[np.int32],
    count: int,
    t: int,
) -> None:
    """Give each missed cell its outline of the frame before, where no other cell lies."""
    models = frame.previous - (count - len(before.mends))
    has_model = (frame.mends == _FILLED) & (frame.previous != NONE) & (models >= 0)
    for cell in np.flatnonzero(has_model).tolist():
        model, blob = models[cell], before.blobs[[models[cell]]]
        box = _around(t - 1, blob, painted.shape)
        shift = np.rint(in_3d(frame.blobs.centres[[cell]] - blob.centres)[0]).astype(int)
        pixels = np.argwhere(painted_before[box.slices] == model + 1) + box.start + shift
        pixels = pixels[((pixels >= 0) & (pixels < painted.shape)).all(axis=1)]
        if frame.blobs.sizes[cell] < 0.8 * blob.sizes[0]:  # a daughter, after her mother
            pixels = pixels[frame.blobs[[cell]].depth(pixels[:, -blob.ndim :]) < 1]
        free = pixels[painted[tuple(pixels.T)] == 0]
        if len(free) > len(pixels) / 2:
            painted[tuple(free.T)] = cell + 1
            then = t - 1
            if before.mends[model] == _FILLED:
                earlier = before.patches[model]
                then, shift = earlier.origin.t, shift + earlier.box.start - earlier.origin.start
            _add_patch(frame, cell, t, free, then, shift)


def _add_patch(
    frame: MendedFrame, cell: int, t: int, pixels: Indices, then: int | None = None, shift: Any = 0
) -> None:
    if cell in frame.patches:
        earlier = frame.patches[cell]
        pixels = np.vstack([pixels, np.argwhere(earlier.mask) + earlier.box.start])
    start, stop = pixels.min(axis=0), pixels.max(axis=0) + 1
    mask = np.zeros(stop - start, bool)
    mask[tuple((pixels - start).T)] = True
    origin = make_box(t if then is None else then, start - shift, stop - shift)
    frame.patches[int(cell)] = Patch(make_box(t, start, stop), mask, origin)


def _keep_painted(frame: MendedFrame, painted: Runs) -> Indices:
    """Drop the cells that found no room, and give the others their true moments."""
    kept = painted.labels - 1
    frame.blobs, frame.owners = painted.blobs(), kept.searchsorted(frame.owners)
    frame.mends, frame.labels = frame.mends[kept], frame.labels[kept]
    frame.previous = frame.previous[kept]
    frame.patches = {
        int(kept.searchsorted(cell)): patch for cell, patch in frame.patches.items() if cell in kept
    }
    return kept
