"""The settings of the learners."""

from dataclasses import dataclass, field
from typing import Literal

from chromacell.settings import Settings


@dataclass(frozen=True, kw_only=True)
class TrainSettings(Settings):
    """How a model learns from samples.

    Parameters
    ----------
    method
        "gmlvq" learns a metric along with the prototypes. "lvq1" is the published method.
    features
        "context" looks at a pixel's surroundings, "color" at the pixel alone. "auto" is context
        for gmlvq and colour for lvq1.
    prototypes
        How many prototypes there are in all. Left out, lvq1 has 200 and gmlvq a few per class.
    order
        Whether lvq1 sees the samples at random or in turn.
    seed
        The same seed and samples give the same model.
    """

    method: Literal["gmlvq", "lvq1"] = "gmlvq"
    features: Literal["auto", "context", "color"] = "auto"
    prototypes: int | None = field(default=None, metadata={"min": 2, "max": 4096})
    order: Literal["random", "cyclic"] = "random"
    seed: int = field(default=0, metadata={"min": 0, "max": 2**31 - 1})
