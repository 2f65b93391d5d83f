"""The settings of a run over files."""

from dataclasses import dataclass, field
from typing import Literal

from chromacell.settings import Settings


@dataclass(frozen=True, kw_only=True)
class RunSettings(Settings):
    """How files are read, worked on and written.

    Parameters
    ----------
    axes
        Names the axes that a file leaves unnamed, as in T, or all its axes, as in TZYX.
    scene
        Read only this scene of each file, by name or by index from 0. Left out, all are read.
    join_channels
        Take files named like A01_w1.tif and A01_w2.tif for the channels of one image.
    positive
        The nucleus class that percent_positive counts. Left out, it is any class named like
        "positive" or "Ki67+".
    format
        Whether labels are written as OME-TIFF or as OME-Zarr.
    tile
        The side of the tiles that the model works on, in pixels. It never changes a result.
    scheduler
        The address of a dask.distributed scheduler, such as tcp://node1:8786. Left out, the work
        runs on this machine's cores.
    discard_edits
        Segment proofread images again if their model, settings or file changed, losing the edits.
    """

    axes: str | None = None
    scene: str | None = None
    join_channels: bool = True
    positive: str | None = None
    format: Literal["tiff", "zarr"] = "tiff"
    tile: int | None = field(default=None, metadata={"min": 16, "max": 16_384})
    scheduler: str | None = None
    discard_edits: bool = False
