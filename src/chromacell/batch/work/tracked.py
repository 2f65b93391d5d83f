"""The tracks of a stored film. Only a few frames are in memory at a time."""

from collections.abc import Callable, Generator
from functools import partial
from threading import Condition
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from cachetools import LRUCache, cached
from numpy.typing import NDArray

from chromacell.batch.work.stored import StoredCells
from chromacell.errors import InputError
from chromacell.image import Image
from chromacell.io.lazy import LazyArray, assemble, rearranged

if TYPE_CHECKING:
    from chromacell.tracking.tracks import Tracks


def require_film(image: Image) -> None:
    if "T" not in image.axes:
        raise InputError(
            f"it has the axes {image.axes}, so one frame, and nothing to track. If one of them is "
            "time, name it T with --axes. Otherwise leave --track out."
        )


def tracking(stored: StoredCells) -> Generator[float, None, "Tracks"]:
    from chromacell.tracking.measuring import FoundCells
    from chromacell.tracking.tracks import tracking_cells

    return tracking_cells(FoundCells(stored.labels, stored.scene, stored.parts, stored.table))


def track_numbers(tracks: "Tracks", image: Image) -> LazyArray:
    return _by_frame(tracks.frame, image, int(tracks.table["track"].to_numpy().max(initial=0)))


def mended_labels(tracks: "Tracks", image: Image) -> LazyArray:
    """View the cells as tracking has mended them, with the labels that their rows have."""
    labels, numbers = (tracks.cells[name].to_numpy() for name in ("label", "track"))
    rows: Any = tracks.cells.groupby("time").indices

    def frame(t: int) -> NDArray[np.int32]:
        here = rows.get(t, [])
        by_track = np.zeros(numbers[here].max(initial=0) + 1, np.int32)
        by_track[numbers[here]] = labels[here]
        return by_track[tracks.frame(t)]

    return _by_frame(frame, image, int(labels.max(initial=0)))


def track_figures(table: pd.DataFrame) -> dict[str, Any]:
    """Give a film's columns of the summary. Its speed is all the distance over all the time."""
    distance, duration, speed = (
        table.filter(regex=f"^{name}_").iloc[:, 0] for name in ("distance", "duration", "speed")
    )
    daughters = table.loc[table["parent"] > 0, "parent"].value_counts()
    return {
        "tracks": len(table),
        "divisions": int((daughters > 1).sum()),
        str(speed.name): float(distance.sum() / duration.sum()) if duration.any() else None,
    }


def _by_frame(frame: Callable[[int], NDArray[Any]], image: Image, highest: int) -> LazyArray:
    """View (z, y, x) frames with the image's label axes. Writers ask for a plane at a time."""
    dtype = np.uint16 if highest < 2**16 else np.uint32
    recent = cached(LRUCache(2), condition=Condition())(frame)
    read = partial(assemble, (1, *image.volume_shape), dtype, lambda at: recent(at[0])[None])
    grid = LazyArray((image.n_times, *image.volume_shape), dtype, read)
    return rearranged(grid, ["TZYX".index(axis) for axis in image.label_axes])
