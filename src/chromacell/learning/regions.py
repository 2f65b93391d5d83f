"""Connected regions of one class, as labels."""

import numpy as np
from numpy.typing import NDArray

from chromacell.image import Array, ImageLike, as_image


def connected_regions(classes: Array, image: ImageLike | None = None) -> NDArray[np.int32]:
    """Give each connected region of one class its own number, from 1. Class 0 stays 0.

    Parameters
    ----------
    classes
        A class map, as `Model.predict` gives it. Pixels that touch at a corner are connected.
    image
        The image that it came from, which names the axes of a stack. Regions join across depth,
        and never across time.
    """
    from skimage.measure import label

    layout = as_image(classes if image is None else image)
    grid = layout.to_grid(np.asarray(classes))
    regions, count = np.empty(grid.shape, np.int32), 0
    for volume, numbered in zip(grid, regions, strict=True):
        found, added = label(volume[0] if len(volume) == 1 else volume, return_num=True)
        numbered[:] = np.where(found > 0, found + count, 0) if count else found
        count += added
    return layout.from_grid(regions)
