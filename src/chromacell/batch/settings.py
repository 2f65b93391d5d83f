"""The settings of a run over files."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, TypeAlias

from chromacell.settings import Settings

if TYPE_CHECKING:
    from chromacell.shapes import Shape

Regions: TypeAlias = "Sequence[Shape] | str | os.PathLike[str]"

_SIZE, _SECONDS = {"min": 0, "max": 10_000}, {"min": 0, "max": 10_000_000}


@dataclass(frozen=True, kw_only=True)
class RunSettings(Settings):
    """How files are read, worked on and written.

    Parameters
    ----------
    axes
        Names the axes that a file leaves unnamed, as in T, or all its axes, as in TZYX.
    interval
        The time between frames, in seconds. 0 takes it from the file.
    scene
        Read only this scene of each file, by name or by index from 0. Left out, all are read.
    join_channels
        Take files named like A01_w1.tif and A01_w2.tif for the channels of one image.
    positive
        The nucleus class that percent_positive counts. Left out, it is any class named like
        "positive" or "Ki67+".
    track
        Follow the cells of each film: every row gets its track and speed, and tracks.csv has a row
        per track.
    ctc
        Also write the tracks in the format of the Cell Tracking Challenge. It implies track.
    qupath
        Also write the cells for QuPath, with their nuclei, classes, measurements and regions.
    format
        Whether labels are written as OME-TIFF or as OME-Zarr.
    tile
        The side of the tiles that the model works on, in pixels. It never changes a result.
    scheduler
        The address of a dask.distributed scheduler, such as tcp://node1:8786. Left out, the work
        runs on this machine's cores.
    discard_edits
        Segment proofread images again if their model, settings or file changed, losing the edits.
        Left out, they keep their cells.
    """

    axes: str | None = None
    interval: float = field(default=0.0, metadata=_SECONDS)
    scene: str | None = None
    join_channels: bool = True
    positive: str | None = None
    track: bool = False
    ctc: bool = False
    qupath: bool = False
    format: Literal["tiff", "zarr"] = "tiff"
    tile: int | None = field(default=None, metadata={"min": 16, "max": 16_384})
    scheduler: str | None = None
    discard_edits: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "track", self.track or self.ctc)


@dataclass(frozen=True, kw_only=True)
class ImageSettings(Settings):
    """What holds for one image of a run. It overrules the run's settings, and the file.

    Parameters
    ----------
    pixel_size, z_step
        In µm. 0 leaves them to the run.
    interval
        The time between frames, in seconds. 0 leaves it to the run.
    axes
        As in `RunSettings`. None leaves them to the run.
    regions
        Shapes, or a file of them. None leaves them to the run, and no shapes is the whole image.
    """

    pixel_size: float = field(default=0.0, metadata=_SIZE)
    z_step: float = field(default=0.0, metadata=_SIZE)
    interval: float = field(default=0.0, metadata=_SECONDS)
    axes: str | None = None
    regions: "Regions | None" = None
