"""Cells in memory: their labels, classes and table."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from chromacell.cells.measure.summary import summarize
from chromacell.cells.scene import Scene
from chromacell.cells.setup import CellSetup
from chromacell.shapes import Shape


@dataclass(eq=False)
class Cells:
    """The cells of an image. The arrays have the image's axes without C and S.

    Parameters
    ----------
    labels, nuclei
        One number per cell, the same in both, and unique across time points.
    classes
        The class map, made to agree with the cells.
    table
        A row per cell, by ascending "label".
    scene
        What they were found in.
    """

    labels: NDArray[np.int32] = field(repr=False)
    nuclei: NDArray[np.int32] = field(repr=False)
    classes: NDArray[np.uint8] = field(repr=False)
    table: pd.DataFrame
    scene: Scene = field(repr=False)

    @property
    def setup(self) -> CellSetup:
        return self.scene.setup

    @property
    def axes(self) -> str:
        return self.scene.frame.label_axes

    @property
    def spacing(self) -> dict[str, float]:
        """The pixel size in µm that the table uses, typed in or not. Empty if it is in pixels."""
        return self.scene.spacing

    def summary(self, regions: Sequence[Shape] = (), positive: Any = None) -> pd.DataFrame:
        """Count the cells of each class, in the image or in drawn regions. See `summarize`."""
        return summarize(self.table, self.scene, regions=regions, positive=positive)
