"""A pixel's own values as its features."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ColorRecipe:
    """The raw values of `n_channels` channels, under the Euclidean distance."""

    n_channels: int

    @property
    def n_features(self) -> int:
        return self.n_channels
