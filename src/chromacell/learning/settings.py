"""The settings of the learners."""

from dataclasses import dataclass, field
from numbers import Integral
from typing import Literal

from chromacell.errors import InputError
from chromacell.settings import Settings

MAX_NEURONS = 253

CHOICE_NAMES = {
    "auto": "Automatic",
    "metric": "Matrix LVQ (learned metric)",
    "lvq1": "LVQ1 on a Kohonen map",
    "context": "Colour, texture and surroundings",
    "color": "Colour only",
    "random": "Random order",
    "cyclic": "Cyclic order",
    "hue_som": "Hue SOM",
    "grid": "Grid (as published)",
    "ring": "Ring",
    "kmeans": "k-means",
    "competitive": "Competitive learning with splitting",
    "sobel": "Sobel edges",
    "canny": "Canny edges",
}
"""What the papers call each value of the settings below, and of ``model.settings["method"]``."""


@dataclass(frozen=True, kw_only=True)
class TrainSettings(Settings):
    """How a model learns from samples.

    Parameters
    ----------
    method
        "metric" learns a metric along with the prototypes. "lvq1" is the published method. "auto"
        is metric for context features and lvq1 for colour.
    features
        "context" looks at a pixel's surroundings, "color" at the pixel alone. "auto" is colour
        for lvq1 and for a table of samples, and context otherwise.
    prototypes
        How many prototypes there are in all. Left out, lvq1 has 200 and metric 3 per class.
    order
        Whether lvq1 sees the samples at random or in turn.
    seed
        The same seed and samples give the same model.
    """

    method: Literal["auto", "metric", "lvq1"] = "auto"
    features: Literal["auto", "context", "color"] = "auto"
    prototypes: int | None = field(default=None, metadata={"min": 2, "max": 4096})
    order: Literal["random", "cyclic"] = "random"
    seed: int = field(default=0, metadata={"min": 0, "max": 2**31 - 1})


@dataclass(frozen=True, kw_only=True)
class HueSettings(Settings):
    """How the hue SOM divides colours.

    Parameters
    ----------
    grid
        The rows and columns of neurons. Each neuron takes an arc of hues.
    topology
        "grid" is the published map, on which some neurons never win. "ring" puts as many neurons
        on a circle, where all win and the arcs are even.
    delta_v
        A pixel this dark or darker is black, as a share of the full range.
    delta_s
        A pixel with this saturation or less is white or grey. Lower it for pale cytoplasm.
    fuzziness
        0 is the published rule. Above 0, both thresholds blur by this share, and a pixel that is
        both rather dark and rather pale gets no hue.
    full_range
        The pixel value of white. Left out, it is 255 for 8-bit and found from the pixels otherwise.
    seed
        The same seed gives the same map.
    """

    grid: tuple[int, int] = (4, 4)
    topology: Literal["grid", "ring"] = "grid"
    delta_v: float = field(default=0.2, metadata={"min": 0.0, "max": 1.0})
    delta_s: float = field(default=0.2, metadata={"min": 0.0, "max": 1.0})
    fuzziness: float = field(default=0.0, metadata={"min": 0.0, "max": 1.0})
    full_range: float | None = field(default=None, metadata={"min": 1e-9, "max": 1e12})
    seed: int = field(default=0, metadata={"min": 0, "max": 2**31 - 1})

    def __post_init__(self) -> None:
        super().__post_init__()
        sides = tuple(self.grid) if hasattr(self.grid, "__iter__") else ()
        whole = len(sides) == 2 and all(isinstance(side, Integral) and side > 0 for side in sides)
        if not (whole and int(sides[0]) * int(sides[1]) <= MAX_NEURONS):
            raise InputError(
                f"grid is {self.grid!r}. Give rows and columns, such as (4, 4), "
                f"for at most {MAX_NEURONS} neurons."
            )
        object.__setattr__(self, "grid", tuple(map(int, sides)))


@dataclass(frozen=True, kw_only=True)
class ClusterSettings(Settings):
    """How colours are clustered without samples.

    Parameters
    ----------
    classes
        How many clusters there are. They are numbered from dark to light.
    method
        "kmeans" keeps the best of a few random starts. "competitive" needs no random start: it
        splits one cluster at a time, with competitive learning after each split.
    seed
        The same seed and image give the same clusters.
    """

    classes: int = field(default=4, metadata={"min": 1, "max": 255})
    method: Literal["kmeans", "competitive"] = "kmeans"
    seed: int = field(default=0, metadata={"min": 0, "max": 2**31 - 1})


@dataclass(frozen=True, kw_only=True)
class EdgeSettings(Settings):
    """How outlines are finished.

    Parameters
    ----------
    method
        "sobel" moves every outline to the steepest slope nearby. "canny" moves an outline only
        where there is a clear edge.
    reach
        How far an outline may move, in pixels.
    sigma
        How much the image is smoothed before edges are found, in pixels.
    """

    method: Literal["sobel", "canny"] = "sobel"
    reach: int = field(default=2, metadata={"min": 1, "max": 50})
    sigma: float = field(default=1.0, metadata={"min": 0.0, "max": 20.0})
