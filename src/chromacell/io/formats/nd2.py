"""Nikon ND2. Each stage position is a scene."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from nd2 import ND2File
from numpy.typing import NDArray

from chromacell.io.formats.stored import ChooseScene, Stored, known_axes
from chromacell.io.formats.units import micrometres
from chromacell.io.lazy import LazyArray, Region, region_shape

_FRAME_AXES = "CYXS"


def load(path: Path, choose: ChooseScene) -> Stored:
    with path.open("rb") as handle, ND2File(handle) as file:
        sizes = dict(file.sizes)
        loops = {axis: size for axis, size in sizes.items() if axis not in _FRAME_AXES}
        frames = np.arange(np.prod([*loops.values()], dtype=int)).reshape(*loops.values(), 1)
        if frames.size > file.attributes.sequenceCount:
            raise EOFError(f"{file.attributes.sequenceCount} of {frames.size} frames are there")
        position = choose([""] * sizes.pop("P", 1))
        if "P" in loops:
            frames = frames.take(position, list(loops).index("P"))
        channels = file.metadata.channels or []
        spacing = {}
        if channels:
            volume = channels[0].volume
            calibration = zip("XYZ", volume.axesCalibration, volume.axesCalibrated, strict=True)
            spacing = {axis: micrometres(size, "um") for axis, size, real in calibration if real}
        shape = tuple(sizes.values())
        read = partial(_read, path, frames[..., 0], "S" in sizes)
        pixels = LazyArray(shape, file.dtype, read)
    names = [channel.channel.name for channel in channels]
    return Stored([pixels], known_axes(list(sizes), shape), spacing, names)


def _read(path: Path, frames: NDArray[Any], is_color: bool, region: Region) -> NDArray[Any]:
    wanted, within = np.asarray(frames[region[: frames.ndim]]), region[frames.ndim :]
    with ND2File(path) as file:
        pixels = np.empty(region_shape(region), file.dtype)
        samples = slice(None, None, -1 if is_color else 1)  # colours are stored as BGR
        for index in np.ndindex(wanted.shape):
            pixels[index] = file.read_frame(wanted[index])[..., samples][within]
    return pixels
