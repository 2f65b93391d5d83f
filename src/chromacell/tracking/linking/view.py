"""The field of view, which the stage moves about and cells enter and leave."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from chromacell.tracking.blobs import Blobs, Floats


class FieldOfView:
    """Tells how cells lie to the image's edges. Positions have the stage's shifts taken out.

    Attributes
    ----------
    size
        Along each axis, in radii of a typical cell.
    stage
        Shape (time, d): what to add to a position to get that in the image.
    """

    def __init__(self, size: Floats, n_times: int) -> None:
        self.size = size
        self.stage = np.zeros((n_times, len(size)))

    def distances(self, blobs: Blobs, times: Any) -> Floats:
        """Give (n, d): how far each centre lies inside the image, along each axis."""
        centres = blobs.centres + self.stage[times]
        return np.minimum(centres, self.size - centres)

    def at_edge(self, blobs: Blobs, times: Any, step: Floats) -> NDArray[np.bool_]:
        """Mark the cells that the edge cuts, or may cut after a step."""
        # The cells of a thin stack all reach its first or last plane, and are not leaving.
        reach = blobs.extents * [0.5, 1, 1][-blobs.ndim :] + 2 * step + self._moves(times)
        return np.asarray((self.distances(blobs, times) < reach).any(axis=1))

    def in_passing(self, blobs: Blobs, times: Any, step: Floats) -> NDArray[np.bool_]:
        """Mark the cells that a step could take out of view."""
        depths = self.distances(blobs, times) + blobs.extents
        return np.asarray((depths < 0.5 + 3 * step + self._moves(times)).any(axis=1))

    def _moves(self, times: Any) -> Floats:
        return np.abs(self.stage[times] - self.stage[np.maximum(times - 1, 0)])
