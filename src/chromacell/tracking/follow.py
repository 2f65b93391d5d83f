"""From labels, read a frame at a time, to mended cells and their links."""

from collections.abc import Callable, Generator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chromacell.image import Triple
from chromacell.threads import map_threads
from chromacell.tracking.blobs import Blobs, Floats, Indices, Runs
from chromacell.tracking.linking.hindsight import review
from chromacell.tracking.linking.linker import Linker, rehearse
from chromacell.tracking.linking.view import FieldOfView
from chromacell.tracking.mending import MendedFrame, mended_frames

_REHEARSED_FRAMES = 8


def following(
    read: Callable[[int], NDArray[Any]], n_times: int, shape: Triple
) -> Generator[float, None, list[MendedFrame]]:
    """Yield the share of the work done. Only a few numbers per cell are kept of each frame."""

    def describe(t: int) -> tuple[Indices, Blobs]:
        runs = Runs(read(t))
        return runs.labels.astype(np.int64), runs.blobs()

    found = []
    for frame in map_threads(describe, range(n_times)):
        found.append(frame)
        yield len(found) / n_times / 3
    filled = [blobs for _, blobs in found if len(blobs)]
    if not filled:
        return [MendedFrame(blobs, none, none, none, none) for none, blobs in found]
    sample = Blobs.joined(*filled[:: len(filled) // 32 + 1])
    radii = _typical_radii(sample)
    # With pixel centres at halves, the field runs from 0 to its size.
    frames = (blobs.moved(0.5).scaled(1 / radii) for _, blobs in found)
    first = [blobs.moved(0.5).scaled(1 / radii) for blobs in filled[:_REHEARSED_FRAMES]]
    size = shape[-len(radii) :] / radii
    linker = Linker(rehearse(first, sample.scaled(1 / radii), size), FieldOfView(size, n_times))
    for t, blobs in enumerate(frames):
        linker.add(blobs)
        yield (1 + t / n_times) / 3
    review(linker)
    history = linker.history
    wanted = history.blobs.moved(linker.view.stage[history.times]).scaled(radii).moved(-0.5)
    mended = []
    for cells in mended_frames(history, wanted, found, read):
        mended.append(cells)
        yield (2 + len(mended) / n_times) / 3
    return mended


def _typical_radii(blobs: Blobs) -> Floats:
    """Give a cell's radius in pixels along each axis, so that a stack needs no calibration.

    Larger cells weigh more, or specks and pieces would set it.
    """
    extents = blobs.extents
    extents[:, -2:] = np.sqrt(extents[:, -2:].prod(axis=1, keepdims=True))
    return np.quantile(extents, 0.5, axis=0, weights=np.sqrt(blobs.sizes), method="inverted_cdf")
