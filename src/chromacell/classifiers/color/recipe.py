"""A pixel's own values as its features."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from chromacell.classifiers.protocol import Recipe


@dataclass(frozen=True)
class ColorRecipe(Recipe):
    """The raw values of `n_channels` channels, under the Euclidean distance."""

    kind: ClassVar[str] = "color"

    n_channels: int = 3

    @property
    def n_features(self) -> int:
        return self.n_channels

    @property
    def takes_absolute_values(self) -> bool:
        return True

    def is_pointwise(self, dtype: np.dtype[Any]) -> bool:
        return True
