"""Which cells to look at first."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

_SIZE_COLUMNS = r"^(nucleus_)?(area|volume)_"
_SHAPE_COLUMNS = r"^(solidity|circularity|sphericity)$"


def cell_doubt(table: pd.DataFrame) -> NDArray[np.float64]:
    """Rate each row from 0 to 1 by how likely its cell is wrong.

    A cell is doubtful if the model was unsure of its pixels or had seen none like them, if it is
    far larger or smaller than others of its class, or if its outline is far more ragged.
    """
    trust = np.ones(len(table))
    groups = table["class"].to_numpy() if "class" in table else np.zeros(len(table))
    for _, sizes in table.filter(regex=_SIZE_COLUMNS).items():
        trust *= _usual(np.abs(_deviations(np.log(sizes.where(sizes > 0)), groups, 0.15)))
    for _, shapes in table.filter(regex=_SHAPE_COLUMNS).items():
        trust *= _usual(np.minimum(_deviations(shapes, groups, 0.03), 0))
    if "confidence" in table:
        trust *= 0.5 + 0.5 * table["confidence"].fillna(1).to_numpy()
    if "unfamiliar_share" in table:
        trust *= 1 - 0.9 * table["unfamiliar_share"].fillna(0).to_numpy()
    return 1 - trust


def _deviations(
    values: pd.Series, groups: NDArray[np.generic], floor: float
) -> NDArray[np.float64]:
    """Count the robust standard deviations from the median of each cell's own group."""
    offsets = values - values.groupby(groups).transform("median")
    spread = 1.4826 * offsets.abs().groupby(groups).transform("median")
    return (offsets / spread.clip(lower=floor)).fillna(0).to_numpy()


def _usual(deviations: NDArray[np.float64]) -> NDArray[np.float64]:
    return 1 / (1 + (deviations / 4) ** 2)
