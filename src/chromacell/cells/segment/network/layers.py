"""Layers of a convolutional network in NumPy, each with its derivative.

Arrays are (batch, y, x, channel) float32. A convolution is one matrix product, which BLAS does
faster than the libraries that could run this network without adding to the install.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float32]
Weights: TypeAlias = Mapping[str, Floats]
"""By layer, shape (input, output): the kernel's rows, and then a row of biases."""

Pullback: TypeAlias = Callable[[Floats, dict[str, Floats]], Floats]
"""Turns the gradient of an output into that of the input, and notes those of the weights."""

_STRIP_PIXELS = 2048  # so that the unrolled windows stay in the cache


@dataclass(frozen=True)
class Conv:
    """A rectifier and a convolution of `size` 1 or 3. The `first` layer has no rectifier."""

    name: str
    before: int
    after: int
    size: int = 3
    first: bool = False

    @property
    def shape(self) -> tuple[int, int]:
        return self.size**2 * self.before + 1, self.after

    def __call__(self, weights: Weights, maps: Floats, tape: list[Pullback] | None) -> Floats:
        kernel, bias = weights[self.name][:-1], weights[self.name][-1]
        active = _padded(maps, self.size, -np.inf if self.first else 0)

        def pullback(gradient: Floats, gradients: dict[str, Floats]) -> Floats:
            total = sum(
                rows.T @ gradient[strip].reshape(-1, self.after)
                for strip, rows in _windows(active, self.size)
            )
            flat = gradient.reshape(-1, self.after)
            gradients[self.name] = np.vstack([total, np.ones(len(flat), np.float32) @ flat])
            if self.first:
                return np.zeros_like(maps)
            turned = kernel.reshape(-1, self.before, self.after)[::-1].swapaxes(1, 2)
            padded = _padded(gradient, self.size, -np.inf)
            return _convolved(padded, turned.reshape(-1, self.before), self.size) * (maps > 0)

        if tape is not None:
            tape.append(pullback)
        result = _convolved(active, kernel, self.size)
        # NumPy is several times faster along a whole row than along a few channels.
        result.reshape(-1, maps.shape[2] * self.after)[:] += np.tile(bias, maps.shape[2])
        return result


@dataclass(frozen=True)
class Shuffle:
    """Moves squares of 2 × 2 pixels into the channels or, going `up`, out of them."""

    up: bool

    def __call__(self, weights: Weights, maps: Floats, tape: list[Pullback] | None) -> Floats:
        if tape is not None:
            tape.append(lambda gradient, _: Shuffle(not self.up).moved(gradient))
        return self.moved(maps)

    def moved(self, maps: Any) -> Any:
        n, height, width, _ = maps.shape
        if self.up:
            squares = maps.reshape(n, height, width, 2, -1).swapaxes(2, 3)
            return squares.reshape(n, 2 * height, 2 * width, -1)
        squares = maps.reshape(n, height // 2, 2, width // 2, -1).swapaxes(2, 3)
        return squares.reshape(n, height // 2, width // 2, -1)


@dataclass(frozen=True)
class Chain:
    """Layers in a row. If `residual`, their output is added to their input."""

    layers: tuple["Conv | Shuffle | Chain", ...]
    residual: bool = False

    def __call__(self, weights: Weights, maps: Floats, tape: list[Pullback] | None) -> Floats:
        own: list[Pullback] = []
        result = maps
        for layer in self.layers:
            result = layer(weights, result, None if tape is None else own)

        def pullback(gradient: Floats, gradients: dict[str, Floats]) -> Floats:
            inner = gradient
            for step in reversed(own):
                inner = step(inner, gradients)
            return inner + gradient if self.residual else inner

        if tape is not None:
            tape.append(pullback)
        return np.add(result, maps, out=result) if self.residual else result

    def convolutions(self) -> Iterator[Conv]:
        for layer in self.layers:
            if isinstance(layer, Chain):
                yield from layer.convolutions()
            elif isinstance(layer, Conv):
                yield layer


def _padded(maps: Floats, size: int, floor: float) -> Floats:
    """Copy the maps, no lower than `floor`, inside a rim of zeros for a kernel to reach into."""
    n, height, width, channels = maps.shape
    rim = size // 2
    padded = np.zeros((n, height + 2 * rim, width + 2 * rim, channels), np.float32)
    np.maximum(maps, floor, out=padded[:, rim : rim + height, rim : rim + width])
    return padded


def _windows(padded: Floats, size: int) -> Iterator[tuple[Any, Floats]]:
    """Yield strips of the output, each with a row per pixel that holds its window."""
    n, height, width, channels = np.subtract(padded.shape, (0, size - 1, size - 1, 0))
    picture, row, pixel, channel = padded.strides
    shape = n, height, width, size, size * channels
    windows = as_strided(padded, shape, (picture, row, pixel, row, channel))
    rows = max(_STRIP_PIXELS // width, 1)
    pictures = max(rows // height, 1)
    for first in range(0, n, pictures):
        for top in range(0, height, rows):
            strip = np.s_[first : first + pictures, top : top + rows]
            yield strip, windows[strip].reshape(-1, size * size * channels)


def _convolved(padded: Floats, kernel: Floats, size: int) -> Floats:
    n, height, width, _ = padded.shape
    result = np.empty((n, height - size + 1, width - size + 1, kernel.shape[1]), np.float32)
    for strip, rows in _windows(padded, size):
        np.matmul(rows, kernel, out=result[strip].reshape(len(rows), -1))
    return result
