"""Nikon ND2. Each stage position is a scene."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from nd2 import ND2File
from numpy.typing import NDArray

from chromacell.io.errors import DamageError
from chromacell.io.formats.handles import Handles
from chromacell.io.formats.stored import Stored, StoredScene, known_axes
from chromacell.io.formats.units import micrometres, usual_interval
from chromacell.io.lazy import LazyArray, Region, region_shape

_FRAME_AXES = "CYXS"
_FRAMES_TIMED = 16


def scenes(path: Path) -> list[StoredScene]:
    with path.open("rb") as handle, ND2File(handle) as file:
        sizes, dtype = dict(file.sizes), file.dtype
        loops = {axis: size for axis, size in sizes.items() if axis not in _FRAME_AXES}
        frames = np.arange(np.prod([*loops.values()], dtype=int)).reshape(*loops.values(), 1)
        if frames.size > file.attributes.sequenceCount:
            raise DamageError(f"{file.attributes.sequenceCount} of {frames.size} frames are there")
        channels = file.metadata.channels or []
        spacing = {}
        if channels:
            volume = channels[0].volume
            calibration = zip("XYZ", volume.axesCalibration, volume.axesCalibrated, strict=True)
            spacing = {axis: micrometres(size, "um") for axis, size, real in calibration if real}
        if "T" in loops and not file.is_legacy:
            spacing["T"] = _interval(file, np.moveaxis(frames, list(loops).index("T"), 0))
    handles = Handles(partial(ND2File, path))
    handles.n_scenes = sizes.pop("P", 1)
    names, shape = [channel.channel.name for channel in channels], tuple(sizes.values())

    def load(position: int) -> Stored:
        own = frames.take(position, list(loops).index("P")) if "P" in loops else frames
        pixels = LazyArray(shape, dtype, partial(_read, handles, own[..., 0], "S" in sizes))
        return Stored([pixels], known_axes(list(sizes), shape), spacing, names)

    return [StoredScene(partial(load, position)) for position in range(handles.n_scenes)]


def _interval(file: Any, frames: NDArray[Any]) -> float | None:
    """Go by the clock, since the planned period is 0 for "as fast as possible"."""
    firsts = (file.frame_metadata(int(each.flat[0])) for each in frames[:_FRAMES_TIMED])
    return usual_interval([first.channels[0].time.relativeTimeMs for first in firsts], "ms")


def _read(handles: Handles, frames: NDArray[Any], is_color: bool, region: Region) -> NDArray[Any]:
    wanted, within = np.asarray(frames[region[: frames.ndim]]), region[frames.ndim :]
    with handles.borrowed() as file:
        pixels = np.empty(region_shape(region), file.dtype)
        samples = slice(None, None, -1 if is_color else 1)  # colours are stored as BGR
        for index in np.ndindex(wanted.shape):
            pixels[index] = file.read_frame(wanted[index])[..., samples][within]
    return pixels
