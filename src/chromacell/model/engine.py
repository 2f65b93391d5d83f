"""What the predictor asks of the code that serves one kind of recipe."""

from collections.abc import Mapping
from typing import Any, Literal, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from chromacell.image import Box, Triple

Output: TypeAlias = Literal["classes", "confidence", "unfamiliar", "prototypes"]
Maps: TypeAlias = Mapping[Output, NDArray[Any]]

OUTPUT_DTYPES: dict[Output, type[np.generic]] = {
    "classes": np.uint8,
    "confidence": np.float32,
    "unfamiliar": np.bool_,
    "prototypes": np.uint16,
}


class Engine(Protocol):
    """One model, bound to one time point of one image and to that time point's statistics."""

    def tile(self, box: Box) -> Triple:
        """Give the (z, y, x) shape of the parts in which a box is done fastest."""

    def fill(self, box: Box, maps: Maps) -> None:
        """Write a box's results into (z, y, x) arrays. Any thread may call this."""
