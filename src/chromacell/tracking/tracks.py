"""Following cells through a film, and what comes of it."""

import math
import uuid
from collections.abc import Generator, Iterable, Mapping
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from chromacell.cells.measure.given import plain_scene, read_volume
from chromacell.cells.measure.shape import ratio
from chromacell.cells.result import Cells
from chromacell.errors import InputError
from chromacell.image import Array, Image, ImageLike
from chromacell.steps import finish
from chromacell.threads import map_threads
from chromacell.tracking.edits import LinkEditor
from chromacell.tracking.follow import following
from chromacell.tracking.lineage import Lineage
from chromacell.tracking.linking.history import NONE
from chromacell.tracking.measuring import FoundCells, measure_tracked
from chromacell.tracking.mending import MENDS, MendedFrame


def track_cells(
    cells: Cells | Image, *, image: ImageLike | None = None, interval: float = 0.0
) -> "Tracks":
    """Follow cells through a film, in 2-D or 3-D, through divisions and gaps.

    Cells that were missed, falsely split or falsely merged are mended from the neighbouring
    frames. What is passed in is not changed, and must not change while the tracks are in use.

    Parameters
    ----------
    cells
        The result of `find_cells`, or labels from any tool as an `Image` with a T axis. Labels
        that lie in a file are read a frame at a time.
    image
        With labels: gives the pixel size, the frame interval and the intensities.
    interval
        The time between frames, in seconds. 0 takes it from the image.
    """
    return finish(tracking_cells(cells, image=image, interval=interval))


def tracking_cells(
    cells: Cells | Image | FoundCells, *, image: ImageLike | None = None, interval: float = 0.0
) -> Generator[float, None, "Tracks"]:
    """Yield the share of the work done, and return the tracks. Closing the generator cancels."""
    if not 0 <= interval < math.inf:
        raise InputError(f"interval is {interval!r}. Give the seconds between frames, or 0.")
    if isinstance(cells, Cells):
        named = cells.scene.named
        found = FoundCells(named(cells.labels), cells.scene, named(cells.classes), cells.table)
    elif isinstance(cells, FoundCells):
        found = cells
    elif isinstance(cells, Image):
        scene = plain_scene(cells, image)
        found = FoundCells(scene.named(cells), scene)
    else:
        raise InputError(
            f"Cells are tracked in a {type(cells).__name__}, whose axes have no names. Pass the "
            'result of find_cells, or labels as chromacell.Image(labels, axes="TYX").'
        )
    frame = found.scene.frame
    if "T" not in frame.axes:
        raise InputError(
            f"The image has the axes {frame.axes}, and no T, so there is nothing to follow. If one "
            "of them is time, name it T: with axes= in Python, or with --axes."
        )
    read = partial(read_volume, found.labels)
    frames = yield from following(read, frame.n_times, frame.volume_shape)
    interval = interval or frame.spacing.get("T") or found.labels.spacing.get("T", 0.0)
    return Tracks(found, frames, interval)


class Tracks:
    """The tracks of a film. A track runs from a cell's birth or arrival to its division or loss.

    A cell is given as (time, track). Tables and labels follow each edit.

    Attributes
    ----------
    interval
        The seconds between frames, or 0 if that is not known.
    """

    def __init__(self, found: FoundCells, frames: list[MendedFrame], interval: float) -> None:
        self.interval = interval
        self._found, self._frames, self._scene = found, frames, found.scene
        self._lineage = Lineage(frames)
        self._editor = LinkEditor(self._lineage)
        self._length = "um" if found.scene.spacing else "px"
        self._speed = f"speed_{self._length}_per_{'s' if interval else 'frame'}"

    def __repr__(self) -> str:
        return f"Tracks({len(self.table)} tracks in {len(self._frames)} frames)"

    @property
    def axes(self) -> str:
        return self._scene.frame.label_axes

    @property
    def spacing(self) -> dict[str, float]:
        """The pixel size in µm and the frame interval in seconds, as far as they are known."""
        return self._scene.spacing | ({"T": self.interval} if self.interval else {})

    @cached_property
    def labels(self) -> Array:
        """Each cell's track number. It is a dask array if the labels were not in memory either."""
        frame = self._scene.frame
        if isinstance(self._found.labels.data, np.ndarray):
            grid = np.empty((frame.n_times, *frame.volume_shape), np.int32)
            for t, volume in enumerate(map_threads(self.frame, range(frame.n_times))):
                grid[t] = volume
            return frame.from_grid(grid)
        return self._lazy(self._lineage.tracks)

    def frame(self, t: int) -> NDArray[np.int32]:
        """Paint the track numbers of one time point, as (z, y, x)."""
        return self._paint(self._lineage.tracks, t)

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row per track."""
        figures = self._lineage.figures(self._scene.voxel)
        duration = (figures["last"] - figures["first"]) * (self.interval or 1)
        columns = {name: figures[name] for name in ("track", "parent", "first", "last")}
        columns["duration_s" if self.interval else "duration_frames"] = duration
        columns |= {
            f"{name}_{self._length}": figures[name] for name in ("distance", "displacement")
        }
        columns[self._speed] = ratio(figures["distance"], duration)
        return pd.DataFrame(columns | {"mended_frames": figures["mended"]})

    @cached_property
    def cells(self) -> pd.DataFrame:
        """A row per cell and frame, by ascending label, with its track and its speed."""
        table, lineage = self._measured.copy(deep=False), self._lineage
        lengths, frames = lineage.steps(self._scene.voxel)
        new: dict[str, Any] = {"time_s": lineage.times * self.interval} if self.interval else {}
        new |= {"track": lineage.tracks, self._speed: lengths / frames / (self.interval or 1)}
        new["mended"] = np.array(MENDS, object)[lineage.mends]
        for place, (name, values) in enumerate(new.items(), list(table).index("time") + 1):
            table.insert(place, name, values)
        return table.sort_values(["label", "time"], ignore_index=True)

    def napari_tracks(self) -> tuple[NDArray[np.float64], dict[int, list[int]]]:
        """Give a Tracks layer's data and graph: rows of track, t, (z,) y and x, in pixels."""
        lineage, table = self._lineage, self.table[self.table["parent"] > 0]
        centres = lineage.centres[:, 0 if "Z" in self.axes else 1 :]
        data = np.column_stack([lineage.tracks, lineage.times, centres])
        graph = {
            int(track): [int(parent)] for track, parent in table[["track", "parent"]].to_numpy()
        }
        return data[np.argsort(lineage.tracks, kind="stable")], graph

    def challenge_format(self) -> tuple[Array, pd.DataFrame]:
        """Give the Cell Tracking Challenge's masks, lazily, and the four columns of its text file.

        It allows no gap in a track, so these are numbered apart from `labels`.
        """
        numbers, table = self._lineage.without_gaps()
        return self._lazy(numbers), table

    @property
    def can_undo(self) -> bool:
        return bool(self._editor.done)

    @property
    def can_redo(self) -> bool:
        return bool(self._editor.undone)

    def cut(self, cell: tuple[int, int]) -> None:
        """Cut a cell off from its past, or a daughter from her mother."""
        self._editor.link(self._editor.row(*cell), NONE)
        self._follow_edit()

    def join(self, first: tuple[int, int], second: tuple[int, int]) -> None:
        """Let the later of two cells come from the earlier, in place of where it came from.

        If the earlier one goes on already, it divides.
        """
        earlier, later = sorted(self._editor.row(*cell) for cell in (first, second))
        self._editor.link(later, earlier)
        self._follow_edit()

    def undo(self) -> None:
        """Take back the last edit, if there is one."""
        if self._editor.undo():
            self._follow_edit()

    def redo(self) -> None:
        """Make the last edit that was undone again, if there is one."""
        if self._editor.redo():
            self._follow_edit()

    def to_data(self) -> list[dict[str, Any]]:
        """Describe the edits in force with what JSON can hold. Cells go by their positions."""
        return self._editor.to_data()

    def replay(self, data: Iterable[Mapping[str, Any]]) -> list[Mapping[str, Any]]:
        """Make saved edits again, also on cells that were found anew. Give those that fit none."""
        left = self._editor.replay(data)
        self._follow_edit()
        return left

    @cached_property
    def _measured(self) -> pd.DataFrame:
        return measure_tracked(self._found, self._frames, self._lineage)

    def _paint(self, numbers: NDArray[Any], t: int) -> NDArray[np.int32]:
        found = read_volume(self._found.labels, t)
        return self._frames[t].paint(found, numbers[self._lineage.rows(t)])

    def _lazy(self, numbers: NDArray[Any]) -> Array:
        import dask.array as da

        def paint(block_id: tuple[int, ...]) -> NDArray[np.int32]:
            return self._paint(numbers, block_id[0])[None]

        frame = self._scene.frame
        chunks = ((1,) * frame.n_times, *((length,) for length in frame.volume_shape))
        name, meta = f"tracks-{uuid.uuid4().hex}", np.empty((0,) * 4, np.int32)
        return frame.from_grid(da.map_blocks(paint, chunks=chunks, name=name, meta=meta))

    def _follow_edit(self) -> None:
        lineage, cached = self._lineage, vars(self)
        before = lineage.tracks
        lineage.renumber()
        cached.pop("table", None)
        cached.pop("cells", None)
        if isinstance(cached.get("labels"), np.ndarray):  # in place, since a layer may show it
            grid = self._scene.frame.to_grid(self.labels)
            for t in np.unique(lineage.times[before != lineage.tracks]):
                grid[t] = self.frame(t)
        else:
            cached.pop("labels", None)
