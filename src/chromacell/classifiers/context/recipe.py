"""The recipe of the default model: a pixel's colour, texture and surroundings."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from chromacell.classifiers.protocol import Recipe
from chromacell.errors import InputError

_SHARED_FEATURES = 15


@dataclass(frozen=True, eq=False, kw_only=True)
class ContextRecipe(Recipe):
    """Context features under a learned metric, and the colours that the samples had.

    Parameters
    ----------
    sign
        1 for a bright signal on a dark field, -1 for a dark signal on a bright one.
    backgrounds
        Shape (image, channel): the background levels of the training images that show one.
    span, contrast
        They scale the tone curve; see `tone_curve`.
    usual_levels
        Shape (2, channel): the training images' signal and noise, or 0 where unknown. In
        transmitted light they are shares of white.
    by_intensity
        Whether classes differ by intensity alone; see `relative_gain`.
    evens_light
        Whether shading is taken out.
    ceilings
        Shape (measure, channel): the most that the wide measures count for.
    center, projection
        Prototypes live at ``(features - center) @ projection``.
    palette, palette_classes
        Shapes (colour, channel) and (colour,): typical densities of each class.
    color_metric
        Shape (channel, channel): densities times this scatter by 1 around the palette.
    color_weight
        How much a pixel's colour counts beside its context, from 0 to 1.
    """

    kind: ClassVar[str] = "context"
    uses_surroundings: ClassVar[bool] = True

    sign: float
    backgrounds: NDArray[np.float64]
    span: NDArray[np.float64]
    contrast: float
    usual_levels: NDArray[np.float64]
    by_intensity: bool
    evens_light: bool = True
    ceilings: NDArray[np.float32]
    center: NDArray[np.float32]
    projection: NDArray[np.float32]
    palette: NDArray[np.float32]
    palette_classes: NDArray[np.uint8]
    color_metric: NDArray[np.float32]
    color_weight: float

    def __post_init__(self) -> None:
        # The kernels check no bounds, and a recipe may come from a damaged file.
        channels, raw = self.n_channels, raw_feature_count(self.n_channels)
        expected = {
            "backgrounds": (len(self.backgrounds), channels),
            "span": (channels,),
            "usual_levels": (2, channels),
            "ceilings": (3, channels),
            "center": (raw,),
            "projection": (raw, self.n_features),
            "palette": (len(self.palette), channels),
            "palette_classes": (len(self.palette),),
            "color_metric": (channels, channels),
        }
        for name, shape in expected.items():
            array = getattr(self, name)
            if array.shape != shape or not np.isfinite(array).all():
                raise InputError(f"The recipe's {name} must be finite and of shape {shape}.")
        if not channels:
            raise InputError("The recipe must have a channel.")
        if self.sign not in (1, -1) or not 0 < self.contrast < np.inf or (self.span <= 0).any():
            raise InputError("The recipe's sign must be 1 or -1, and its scales positive.")
        if not 0 <= self.color_weight <= 1:
            raise InputError(f"The recipe's color_weight is {self.color_weight}. Use 0 to 1.")

    @property
    def n_channels(self) -> int:
        return len(self.span)

    @property
    def n_features(self) -> int:
        return self.projection.shape[-1]

    @property
    def takes_absolute_values(self) -> bool:
        return self.sign > 0 and not self.usual_levels.any()

    def check_prototypes(self, classes: NDArray[np.uint8]) -> None:
        sampled = set(self.palette_classes.tolist())
        if len(sampled) < 2 or sampled != set(classes.tolist()):
            raise InputError(
                "The palette and the prototypes must cover the same two or more classes."
            )


def raw_feature_count(n_channels: int) -> int:
    """Count the features before the metric projects them."""
    return 4 * n_channels + _SHARED_FEATURES
