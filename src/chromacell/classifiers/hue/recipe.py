"""A pixel's hue as its feature, with a rule for the pixels that have none."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from chromacell.classifiers.protocol import Recipe
from chromacell.errors import InputError

BLACK, GREY, FIRST_NEURON = 0, 1, 2
"""Rows of a hue model's prototypes. Black and grey have no hue, so their rows hold zeros."""

_CAMERA_BITS = (8, 10, 12, 14, 16, 32, 64)
_FLOAT_OVERSHOOT = 1.25


@dataclass(frozen=True)
class HueRecipe(Recipe):
    """The unit vector (cos h, sin h) of the HSV hue h. `HueSettings` describes the fields.

    Red, green and blue are first multiplied by `balance`, which makes the image's white neutral.
    """

    kind: ClassVar[str] = "hue"
    painted_dtype: ClassVar[type[np.generic] | None] = np.uint8

    delta_v: float
    delta_s: float
    fuzziness: float = 0.0
    full_range: float | None = None
    balance: tuple[float, ...] = (1.0, 1.0, 1.0)

    def __post_init__(self) -> None:
        shares = (self.delta_v, self.delta_s, self.fuzziness)
        if not all(0 <= share <= 1 for share in shares):
            raise InputError(f"delta_v, delta_s and fuzziness are {shares}. Use 0 to 1 for each.")
        if self.full_range is not None and not 0 < self.full_range < math.inf:
            raise InputError(f"full_range is {self.full_range}. Give the value of white, as 4095.")
        if len(self.balance) != 3 or not all(0 < factor <= 1 for factor in self.balance):
            raise InputError(f"balance is {self.balance}. Give three factors of at most 1.")

    @property
    def n_channels(self) -> int:
        return 3

    @property
    def n_features(self) -> int:
        return 2

    def is_pointwise(self, dtype: np.dtype[Any]) -> bool:
        return self.known_range(dtype) is not None

    def check_prototypes(self, classes: NDArray[np.uint8]) -> None:
        if not FIRST_NEURON < len(classes) <= 255:
            raise InputError(f"There are {len(classes)} prototypes. Give a hue SOM 3 to 255.")

    def wrong_channels(self, count: int) -> str:
        found = "is grey, so it has no hue" if count == 1 else f"has {count} channels"
        return (
            f"The image {found}, and the hue SOM takes three channels as red, green and blue. "
            "Cluster its values instead (cluster), or classify it from samples (train)."
        )

    def known_range(self, dtype: np.dtype[Any]) -> float | None:
        """Give the value of white, unless it has to be estimated from the pixels."""
        return self.full_range or (255.0 if dtype == np.uint8 else None)


def estimate_full_range(pixels: NDArray[Any]) -> float:
    """Tell which value stands for white, since a dtype is often wider than the camera was."""
    kind = pixels.dtype.kind
    if kind == "b":
        return 1.0
    finite = np.append(pixels[np.isfinite(pixels)], pixels.dtype.type(0))
    # A quantile, so that a few hot pixels do not darken all the others.
    rank = len(finite) - 1 - len(finite) // 1000
    peak = float(np.partition(finite, rank)[rank])
    if kind == "f":
        peak /= _FLOAT_OVERSHOOT
        if peak < 16:
            return 2.0 ** math.ceil(math.log2(max(peak, 1)))
    white = next((2**bits - 1 for bits in _CAMERA_BITS if peak < 2**bits), peak)
    return float(white if kind == "f" else min(white, np.iinfo(pixels.dtype).max))
