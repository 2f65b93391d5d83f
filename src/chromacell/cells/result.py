"""Cells in memory: their labels, classes and table."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from chromacell.cells.measure.spots import label_spots
from chromacell.cells.measure.stains import grade_cells
from chromacell.cells.measure.summary import summarize
from chromacell.cells.measure.sums import only
from chromacell.cells.measure.table import graded_column
from chromacell.cells.scene import Scene
from chromacell.cells.setup import CellSetup
from chromacell.errors import InputError
from chromacell.shapes import Shape


class CellSizes(NamedTuple):
    """What the finder took to hold for the cells, which `CellSettings` can overrule.

    Attributes
    ----------
    diameters
        By class name, in the image's pixels. That of a cytoplasm class is the whole cell's.
    lobes
        Whether a cell could have several pieces of nucleus. None without a cytoplasm class.
    pixel_size
        The size in µm that the model learned at, if it knows one.
    """

    diameters: Mapping[str, float] = {}
    lobes: bool | None = None
    pixel_size: float | None = None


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
    sizes
        What was learned or estimated about them, at the first time point.
    problem
        Empty, unless they do not account for the class map or lie far from what was learned.
    """

    labels: NDArray[np.int32] = field(repr=False)
    nuclei: NDArray[np.int32] = field(repr=False)
    classes: NDArray[np.uint8] = field(repr=False)
    table: pd.DataFrame
    scene: Scene = field(repr=False)
    sizes: CellSizes = field(default_factory=CellSizes)
    problem: str = ""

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

    def summary(
        self, regions: Sequence[Shape] = (), positive: Any = None, per_time: bool = True
    ) -> pd.DataFrame:
        """Count the cells of each class, in the image or in drawn regions. See `summarize`."""
        return summarize(
            self.table, self.scene, regions=regions, positive=positive, per_time=per_time
        )

    def graded(self, grades: Sequence[float]) -> "Cells":
        """Give these cells with other thresholds for 1+, 2+ and 3+. The arrays are shared."""
        column, scene = graded_column(self.scene), copy(self.scene)
        if column not in self.table:
            raise InputError(
                "These cells have no DAB density. Find them in a bright-field RGB image."
            )
        scene.setup = replace(
            self.setup, settings=replace(self.setup.settings, grades=tuple(grades))
        )
        values = grade_cells(self.table[column], grades)
        if self.setup.anucleate:
            values = np.where(self.table.get("lobes", 0) > 0, values, np.nan)
        return replace(self, table=self.table.assign(grade=values), scene=scene)

    def spots(self) -> NDArray[np.int32]:
        """Number the spots that "spot_count" counts, from 1 at each time point."""
        frame = self.scene.frame
        grids = map(frame.to_grid, (self.labels, self.nuclei, self.classes))
        volumes = []
        for t, (labels, nuclei, classes) in enumerate(zip(*grids, strict=True)):
            view, cells = (
                self.scene.view(frame.volume(t)),
                only(labels, np.unique(labels[labels > 0])),
            )
            volumes.append(label_spots(self.scene, view, cells, nuclei, classes))
        return frame.from_grid(np.stack(volumes))
