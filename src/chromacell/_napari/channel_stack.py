"""Channel layers seen as one array, with no copy."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from chromacell.image import Array


class ChannelStack:
    """Arrays of one shape, stacked along `axis`. Only the part that is asked for is joined."""

    def __init__(self, channels: Sequence[Array], axis: int) -> None:
        self.channels, self.axis = tuple(channels), axis
        shape = tuple(channels[0].shape)
        self.shape = (*shape[:axis], len(channels), *shape[axis:])
        self.ndim = len(self.shape)
        self.dtype = np.result_type(*(channel.dtype for channel in channels))

    def __getitem__(self, key: Any) -> NDArray[Any]:
        """Take a slice or a whole number per axis."""
        parts = list(key) if isinstance(key, tuple) else [key]
        parts += [slice(None)] * (self.ndim - len(parts))
        chosen = parts.pop(self.axis)
        if not isinstance(chosen, slice):
            return np.asarray(self.channels[chosen][tuple(parts)], self.dtype)
        axis = sum(isinstance(part, slice) for part in parts[: self.axis])
        blocks = [np.asarray(channel[tuple(parts)]) for channel in self.channels[chosen]]
        return np.stack(blocks, axis, dtype=self.dtype)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self[:], dtype)
